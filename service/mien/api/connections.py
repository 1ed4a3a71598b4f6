"""Uvicorn's protocols, with the bounds that they lack on what one connection may hold and for how long."""

import asyncio
import sys
from typing import Any

from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle
from uvicorn.protocols.utils import ClientDisconnected
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame
from websockets.protocol import State

from mien.api import messages
from mien.api.protocol import refusal
from mien.errors import MienError
from mien.frames.header import MAX_BYTES

INBOX = "inbox"  # a key of the scope's state, which the app sets for a stream that it has admitted
USUAL_BYTES = 2**22  # that a stream may always hold

_CONNECTIONS = 500 if sys.platform == "win32" else 2048  # per worker. Windows' `select` fails past 512 sockets.
_HEAD_BYTES = 65_536
_PIPELINED = 64  # requests that wait behind the one being answered
_ALL_STRANGERS_BYTES = 2**26  # of a worker's streams that are not admitted yet; past it, each has a head's worth
_ALL_STREAMS_BYTES = 4 * MAX_BYTES  # One stream holds at most three large messages, so alone it never gets here.
_UNSENT_BYTES = 2**22  # The app stops at 64 kB, so only the pongs for a client that pings and never reads get here.
_FRAGMENTS = 65_536  # of one message. Empty ones do not count towards its size.
_TOO_LONG = " " * (messages.LONGEST + 1)  # stands for any text that the app refuses by its length alone
_FAREWELL = 1  # seconds for a client to answer the close frame at a shutdown


class _Deadline:
    """Drops the connection. Closing it would wait for ever for a client that does not read."""

    def __init__(self, transport: asyncio.Transport, seconds: float) -> None:
        self._transport, self._seconds = transport, seconds
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._transport.abort)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class _Impatient(asyncio.Protocol):
    """Drops a client that leaves its replies unread for `timeout_keep_alive`."""

    config: Config

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_reading = _Deadline(transport, self.config.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        self._for_reading.stop()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._for_reading.start()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._for_reading.stop()


class HttpConnection(_Impatient, HttpToolsProtocol):
    """`timeout_keep_alive` is also the time for a request's head to arrive."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_head = _Deadline(transport, self.timeout_keep_alive)
        self._head_bytes = 0  # since the last head or piece of a body; the parser keeps them all, trailers too
        self._running: RequestResponseCycle | None = None
        self._unparsed_from: int | None = None
        self._for_head.start()
        if len(self.connections) > _CONNECTIONS:
            transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._for_head.stop()
        self.cycle = self._running or self.cycle  # Uvicorn would tell only the last of several pipelined requests.
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        start, self._unparsed_from = self._unparsed_from, None
        if start is not None and not self.transport.is_closing():
            self.data_received(self._head_without_upgrade() + data[start:])
        elif self._head_bytes > _HEAD_BYTES:
            self.send_400_response("The request's head is too long.")

    def _offers_another_protocol(self) -> bool:
        """Java's client and `curl --http2` offer h2c. The parser then skips the body, so it gets the request again."""
        return self.parser.should_upgrade() and self._get_upgrade() not in (None, b"websocket")

    def _unsupported_upgrade_warning(self) -> None:
        if self._offers_another_protocol() and (stop := sys.exception()):
            self._unparsed_from = stop.args[0]

    def _head_without_upgrade(self) -> bytes:
        first = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        return b"\r\n".join([first, *(b"%s: %s" % field for field in self.headers if field[0] != b"upgrade"), b"\r\n"])

    def on_message_complete(self) -> None:
        if not self._offers_another_protocol():
            super().on_message_complete()

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        self._for_head.stop()
        if self._offers_another_protocol():
            return
        if len(self.pipeline) < _PIPELINED:
            super().on_headers_complete()
        else:
            self.transport.abort()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        super()._start_asgi_task(cycle, app)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        if not self.pipeline:
            self._for_head.start()
        super().on_response_complete()

    def handle_websocket_upgrade(self) -> None:
        self._for_head.stop()
        self._for_reading.stop()
        super().handle_websocket_upgrade()


class StreamConnection(_Impatient, WebSocketsSansIOProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_closing = _Deadline(transport, self.config.timeout_keep_alive)
        self._queued_bytes = 0
        self._state: dict[str, Any] = {}  # the scope's, once there is one

    def connection_lost(self, exc: Exception | None) -> None:
        self._for_closing.stop()
        self._forget_unfinished_message()
        super().connection_lost(exc)

    def _forget_unfinished_message(self) -> None:
        """The parser is part of a cycle, so it lives until a full collection."""
        self.conn.reader.discard()
        self.conn.current_size, self.frames = None, []

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.transport.is_closing():
            return
        unsent = self.transport.get_write_buffer_size()
        if self._is_greedy_stranger() or len(self.frames) > _FRAGMENTS or unsent > _UNSENT_BYTES:
            self.transport.abort()
            return
        if self._held_bytes() > USUAL_BYTES and self._held_by_all(admitted=True) > _ALL_STREAMS_BYTES:
            self._turn_away(MienError("at_capacity", "too many large frames are being sent at once"))
        if self.conn.eof_sent:
            self.transport.write_eof()

    def _held_bytes(self) -> int:
        inbox = self._state.get(INBOX)
        unfinished = len(self.conn.reader.buffer) + (self.conn.current_size or 0)
        return unfinished + self._queued_bytes + (int(inbox.held_bytes()) if inbox else 0)

    def _held_by_all(self, *, admitted: bool) -> int:
        streams = (each for each in self.connections if isinstance(each, StreamConnection))
        return sum(stream._held_bytes() for stream in streams if (INBOX in stream._state) == admitted)

    def _is_greedy_stranger(self) -> bool:
        """It has room for the frames that are sent right behind its token."""
        if INBOX in self._state or (own := self._held_bytes()) <= _HEAD_BYTES:
            return False
        return own > USUAL_BYTES or self._held_by_all(admitted=False) > _ALL_STRANGERS_BYTES

    def _turn_away(self, error: MienError) -> None:
        if self.conn.state is State.OPEN:
            self.conn.send_text(refusal(error).encode())
        self._fail(CloseCode.TRY_AGAIN_LATER, error.code)

    def _fail(self, code: CloseCode, reason: str) -> None:
        self.conn.fail(code, reason)
        self.handle_parser_exception()

    def handle_parser_exception(self) -> None:
        """The parser discards what follows, such as the rest of a message that is too large."""
        self._forget_unfinished_message()
        if not self.close_sent:
            self._say_farewell(CloseCode.ABNORMAL_CLOSURE)
            self.close_timer = self.loop.call_later(self.config.timeout_keep_alive, self.transport.abort)

    def _say_farewell(self, code: CloseCode) -> None:
        """Reads on until the client closes: closing on unread data resets the connection, and our close is lost."""
        self.stop_keepalive()
        self.queue.put_nowait({"type": "websocket.disconnect", "code": code})
        self.transport.write(b"".join(self.conn.data_to_send()))
        self.close_sent, self.read_paused = True, False
        self.transport.resume_reading()

    def handle_events(self) -> None:
        last = self.conn.events[-1] if self.conn.events else None
        super().handle_events()
        if isinstance(last, Frame):
            last.data = b""  # The parser would keep it for as long as the stream is idle.

    def send_receive_event_to_app(self) -> None:
        data, self.frames = b"".join(self.frames), []
        if self.close_sent:
            return
        if self.curr_msg_data_type == "bytes":
            self.queue.put_nowait({"type": "websocket.receive", "bytes": data})
        else:
            try:
                text = data.decode() if len(data) <= messages.LONGEST else _TOO_LONG
            except UnicodeDecodeError:  # Uvicorn would log a traceback.
                self._fail(CloseCode.INVALID_DATA, "a text message must be UTF-8")
                return
            self.queue.put_nowait({"type": "websocket.receive", "text": text})
        self._queued_bytes += len(data)
        # Uvicorn would stop and restart reading for every message, also for one that the app takes at once.
        if not self.read_paused and (self.queue.qsize() > 1 or len(data) > USUAL_BYTES):
            self.read_paused = True
            self.transport.pause_reading()

    async def run_asgi(self) -> None:
        self._state = self.scope["state"]
        await super().run_asgi()
        while not self.queue.empty():
            self.queue.get_nowait()
        self._queued_bytes = 0
        if not self.disconnected:
            self._for_closing.start()

    async def receive(self) -> Any:
        message = await super().receive()
        if self.queue.empty():
            self._queued_bytes = 0
        # Under back-pressure the pong waits behind the client's frames, and each of those is as good a sign of life.
        if self.pong_timer and self.ping_timeout:
            self.pong_timer.cancel()
            self.pong_timer = self.loop.call_later(self.ping_timeout, self.keepalive_timeout)
        return message

    async def send(self, message: Any) -> None:
        await self.writable.wait()
        if self.close_sent or self.transport.is_closing():  # Uvicorn would take it for a fault in the app.
            raise ClientDisconnected
        await super().send(message)

    def shutdown(self) -> None:
        if self.close_sent or not self.handshake_complete or self.transport.is_closing():
            self.transport.close()
        else:
            self.conn.send_close(CloseCode.SERVICE_RESTART)
            self._say_farewell(CloseCode.SERVICE_RESTART)
        self.close_timer = self.loop.call_later(_FAREWELL, self.transport.abort)
