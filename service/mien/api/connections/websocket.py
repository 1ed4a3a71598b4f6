"""One WebSocket connection, on the Sans-I/O protocol of websockets: its pings, its limits and its closing.

Uvicorn hands the connection over at the upgrade. Messages go straight to the stream's inbox and not through ASGI,
which has no way to say how many bytes a connection holds, nor to replace a frame that is waiting.
"""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Iterator
from http import HTTPStatus
from typing import Any

from starlette.datastructures import Headers, QueryParams
from uvicorn import Config
from uvicorn.server import ServerState
from websockets import CloseCode, Frame, Opcode, Request, ServerProtocol, State

from mien.api import messages
from mien.api.connections.deadline import Deadline
from mien.api.inbox import STREAM_BYTES, Inbox, Message
from mien.api.problems import counted_error_reply
from mien.errors import MienError
from mien.frames.header import MAX_BYTES

Handler = Callable[["WebSocketConnection"], Coroutine[None, None, None]]

_UNADMITTED_BYTES = 2**16  # that a stream may hold before it is admitted, whatever the others do
_ALL_UNADMITTED_BYTES = 2**26  # of a worker's streams that are not admitted yet
_ALL_ADMITTED_BYTES = 4 * MAX_BYTES  # One stream holds at most three large messages, so alone it never gets here.
_MAX_UNSENT_BYTES = 2**22  # Replies stop at 64 kB, so only the pongs for a client that pings and never reads get here.
_MAX_FRAGMENTS = 65_536  # of one message. Empty ones do not count towards its size.
_TOO_LONG = " " * (messages.MAX_JSON_BYTES + 1)  # replaces a text that will be refused for its length alone
_SHUTDOWN_SECONDS = 1  # for a client to answer the close frame at a shutdown


class WebSocketConnection(asyncio.Protocol):
    """Runs the handler that `app_state["websocket_routes"]` has for the path, and cancels it when it is closed."""

    headers: Headers
    query: QueryParams

    def __init__(self, config: Config, server_state: ServerState, app_state: dict[str, Any], **_: object) -> None:
        self._timeout, self._server_state = config.timeout_keep_alive, server_state
        self._routes: dict[str, Handler] = app_state["websocket_routes"]
        self._protocol = ServerProtocol(max_size=config.ws_max_size)
        self._tasks: list[asyncio.Task[None]] = []
        self._writable = asyncio.Event()
        self._fragments: list[bytes] = []
        self._fragment_bytes = self._unparsed_bytes = 0
        self._is_text = self._paused = self._is_on_hold = False
        self._is_alive = False  # whether the client has shown since the last ping that it is there
        self._is_discarding = False  # once our side has ended, as after a message that is too large
        self.inbox = Inbox()
        self.admitted = False  # The handler sets it. Until then the connection may hold only a little.

    # Called by the handler

    def take(self) -> Message:
        """The oldest message of the inbox."""
        message = self.inbox.take()
        self._regulate_reading()
        return message

    @contextlib.contextmanager
    def reading_paused(self) -> Iterator[None]:
        self._is_on_hold = True
        self._regulate_reading()
        try:
            yield
        finally:
            self._is_on_hold = False
            self._regulate_reading()

    async def send(self, text: str) -> None:
        """Waits while the client is behind with reading."""
        self._send_now(text)
        await self._writable.wait()

    def close(self, code: CloseCode, reason: str = "", last_text: str | None = None) -> None:
        if last_text:
            self._send_now(last_text)
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(code, reason)
            self._flush()

    # Called by uvicorn and asyncio

    def shutdown(self) -> None:
        self.close(CloseCode.SERVICE_RESTART)
        Deadline(self._transport, _SHUTDOWN_SECONDS).start()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._close_deadline, self._write_deadline = (Deadline(transport, self._timeout) for _ in range(2))
        self._server_state.connections.add(self)  # type: ignore[arg-type]
        self._writable.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._server_state.connections.discard(self)
        self._close_deadline.stop()
        self._write_deadline.stop()
        self._protocol.receive_eof()  # It frees the parser's buffer now, and not at the next full collection.
        self._stop()

    def data_received(self, data: bytes) -> None:
        if self._is_discarding:
            return
        self._protocol.receive_data(data)
        self._unparsed_bytes += len(data)
        for event in self._protocol.events_received():
            if isinstance(event, Frame):
                # What is left came in this read. The frames' headers are not subtracted, so this errs on the high side.
                self._unparsed_bytes = min(self._unparsed_bytes - len(event.data), len(data))
                self._receive_frame(event)
            elif isinstance(event, Request):
                self._open(event)
        self._flush()
        if not self._is_discarding:
            self._enforce_limits()
            self._regulate_reading()

    def pause_writing(self) -> None:
        self._writable.clear()
        self._write_deadline.start()

    def resume_writing(self) -> None:
        self._writable.set()
        self._write_deadline.stop()

    def _open(self, request: Request) -> None:
        path, _, query = request.path.partition("?")
        if path not in self._routes:
            self._protocol.send_response(self._protocol.reject(HTTPStatus.NOT_FOUND, "There is no such route.\n"))
            return
        self._protocol.send_response(self._protocol.accept(request))
        if self._protocol.state is State.OPEN:
            fields = request.headers.raw_items()
            self.headers = Headers(raw=[(name.lower().encode(), value.encode("latin-1")) for name, value in fields])
            self.query = QueryParams(query.encode(errors="replace"))
            self._tasks = [asyncio.create_task(work) for work in (self._routes[path](self), self._keep_alive())]
            for task in self._tasks:
                self._server_state.tasks.add(task)
                task.add_done_callback(self._server_state.tasks.discard)

    def _receive_frame(self, frame: Frame) -> None:
        data, frame.data = bytes(frame.data), b""  # The parser keeps its last frame for as long as the stream is idle.
        if frame.opcode is Opcode.PONG:
            self._is_alive = True
        if frame.opcode not in (Opcode.BINARY, Opcode.TEXT, Opcode.CONT) or self._protocol.state is not State.OPEN:
            return
        if frame.opcode is not Opcode.CONT:
            self._is_text = frame.opcode is Opcode.TEXT
        self._fragments.append(data)
        self._fragment_bytes += len(data)
        if frame.fin:
            message, self._fragments, self._fragment_bytes = b"".join(self._fragments), [], 0
            self._receive_message(message)

    def _receive_message(self, data: bytes) -> None:
        self._is_alive = True  # A pong may be waiting behind the client's frames.
        if not self._is_text:
            self.inbox.put_frame(data)
            return
        try:
            self.inbox.put_text(data.decode() if len(data) <= messages.MAX_JSON_BYTES else _TOO_LONG)
        except UnicodeDecodeError:
            self._protocol.fail(CloseCode.INVALID_DATA, "a text message must be UTF-8")

    async def _keep_alive(self) -> None:
        await asyncio.sleep(self._timeout)
        while True:
            self._is_alive = self._paused  # A pong cannot arrive while the socket is not read.
            self._protocol.send_ping(b"")
            self._flush()
            await asyncio.sleep(self._timeout)
            if not self._is_alive:
                self._protocol.fail(CloseCode.INTERNAL_ERROR, "no answer to a ping")
                return self._flush()

    def _held_bytes(self) -> int:
        return self._unparsed_bytes + self._fragment_bytes + self.inbox.held_bytes

    def _held_by_all(self, *, admitted: bool) -> int:
        connections: set[Any] = self._server_state.connections
        streams = (each for each in connections if isinstance(each, WebSocketConnection))
        return sum(stream._held_bytes() for stream in streams if stream.admitted == admitted)

    def _enforce_limits(self) -> None:
        held = self._held_bytes()
        if len(self._fragments) > _MAX_FRAGMENTS or self._transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            self._transport.abort()
        elif not self.admitted:
            # It has room for the frames that a client sends right behind its token.
            crowded = held > _UNADMITTED_BYTES and self._held_by_all(admitted=False) > _ALL_UNADMITTED_BYTES
            if crowded or held > STREAM_BYTES:
                self._transport.abort()
        elif held > STREAM_BYTES and self._held_by_all(admitted=True) > _ALL_ADMITTED_BYTES:
            error = MienError("at_capacity", "too many large frames are being sent at once")
            self._send_now(counted_error_reply(error))
            self._protocol.fail(CloseCode.TRY_AGAIN_LATER, error.code)
            self._flush()

    def _regulate_reading(self) -> None:
        if (self._is_on_hold or self.inbox.is_full()) == self._paused or self._transport.is_closing():
            return
        self._paused = not self._paused
        if self._paused:
            self._transport.pause_reading()
        else:
            self._transport.resume_reading()

    def _send_now(self, text: str) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_text(text.encode())
            self._flush()

    def _flush(self) -> None:
        for data in self._protocol.data_to_send():
            if self._transport.is_closing():
                break
            if data:
                self._transport.write(data)
            else:
                self._transport.write_eof()
                self._is_discarding, self._unparsed_bytes = True, 0
        if self._protocol.close_expected():
            # It reads on until the client closes. Closing on unread data resets the connection, and our close is lost.
            self._close_deadline.start()
            self._stop()
            self._regulate_reading()

    def _stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        self._tasks, self._fragments, self._fragment_bytes = [], [], 0
        self.inbox.clear()
