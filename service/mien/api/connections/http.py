"""One HTTP connection: bounds on its head, its pipeline and its time."""

import sys
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

from mien.api.connections.deadlines import Deadline, Impatient

_CONNECTIONS = 500 if sys.platform == "win32" else 2048  # per worker. Windows' `select` fails past 512 sockets.
_HEAD_BYTES = 65_536
_PIPELINED = 64  # requests that wait behind the one being answered


class HttpConnection(Impatient, HttpToolsProtocol):
    """`timeout_keep_alive` is also the time for a request's head to arrive."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_head = Deadline(transport, self.timeout_keep_alive)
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
