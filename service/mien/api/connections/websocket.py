"""One WebSocket connection: bounds on what it holds, and a close that reaches the client."""

from typing import Any

from uvicorn.protocols.utils import ClientDisconnected
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.frames import CloseCode, Frame
from websockets.protocol import State

from mien.api import messages
from mien.api.connections.deadlines import Deadline, Impatient
from mien.api.protocol import refusal
from mien.errors import MienError
from mien.frames.header import MAX_BYTES

INBOX = "inbox"  # a key of the scope's state, which the app sets for a stream that it has admitted
USUAL_BYTES = 2**22  # that a stream may always hold

_FREE_BYTES = 2**16  # that a stream may hold before it is admitted, whatever the others do
_ALL_STRANGERS_BYTES = 2**26  # of a worker's streams that are not admitted yet
_ALL_STREAMS_BYTES = 4 * MAX_BYTES  # One stream holds at most three large messages, so alone it never gets here.
_UNSENT_BYTES = 2**22  # The app stops at 64 kB, so only the pongs for a client that pings and never reads get here.
_FRAGMENTS = 65_536  # of one message. Empty ones do not count towards its size.
_TOO_LONG = " " * (messages.LONGEST + 1)  # stands for any text that the app refuses by its length alone
_FAREWELL = 1  # seconds for a client to answer the close frame at a shutdown


class StreamConnection(Impatient, WebSocketsSansIOProtocol):
    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_closing = Deadline(transport, self.config.timeout_keep_alive)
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
        if INBOX in self._state or (own := self._held_bytes()) <= _FREE_BYTES:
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
