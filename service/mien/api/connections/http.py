"""One HTTP connection: uvicorn's protocol, with limits on a request's head and on a client's time.

It overrides only the callbacks of `asyncio.Protocol` and of the httptools parser, and reads none of uvicorn's state.
The limits hold because it chooses which bytes uvicorn gets: a head line by line, and one request at a time.
"""

import asyncio
import re
from typing import Any

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn import Config
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol
from uvicorn.server import ServerState

from mien.api.connections.deadline import Deadline
from mien.api.connections.limit import ConnectionLimit

_MAX_HEAD_BYTES = 65_536
_HEAD_TOO_LONG = (
    b"HTTP/1.1 400 Bad Request\r\ncontent-type: text/plain\r\nconnection: close\r\n\r\nThe request's head is too long."
)
# Java's client and `curl --http2` offer an upgrade to h2c. The parser would then skip the request's body.
_OTHER_UPGRADE = re.compile(rb"upgrade:(?![ \t]*websocket\s*$)", re.IGNORECASE)


class HttpConnection(HttpToolsProtocol):
    """`timeout_keep_alive` is also the time for a request's head to arrive, and for a response to be read."""

    def __init__(self, config: Config, server_state: ServerState, app_state: dict[str, Any], **others: Any) -> None:
        self._request_state = app_state | {"connection": self}  # Each request's scope gets a copy.
        super().__init__(config, server_state, self._request_state, **others)
        self._timeout, self._all_connections = config.timeout_keep_alive, server_state.connections
        self._limit: ConnectionLimit = app_state["connection_limit"]
        self._held = b""  # an unfinished line of a head, or requests that wait for the one being answered
        self._head_bytes = 0  # since the last head or piece of a body: the parser keeps trailers too
        self._body_bytes_left = 0  # stays 0 for a chunked body
        self._in_body = self._answering = self._paused = False

    # Called by asyncio

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._transport: asyncio.Transport = transport
        self._head_deadline, self._write_deadline = (Deadline(transport, self._timeout) for _ in range(2))
        self._start_idling()
        self._limit.enforce(len(self._all_connections))

    def connection_lost(self, exc: Exception | None) -> None:
        self._detach()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        data, start = self._held + data, 0
        while start < len(data) and (self._in_body or not self._answering) and not self._transport.is_closing():
            end = self._feed_body(data, start) if self._in_body else self._feed_line(data, start)
            if end == start:
                break
            start = end
        self._held = data[start:]
        if self._transport.is_closing():
            return
        if self._transport.get_protocol() is not self:  # Uvicorn has handed it to a `WebSocketConnection`.
            self._detach()
        elif self._held and self._answering:
            self._paused = True
            self._transport.pause_reading()
        elif self._head_bytes + len(self._held) > _MAX_HEAD_BYTES:
            self._transport.write(_HEAD_TOO_LONG)
            self._transport.close()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._write_deadline.start()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._write_deadline.stop()

    # Called by the parser

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        if not self._in_body and name.lower() == b"content-length":
            self._body_bytes_left = int(value)  # The parser has checked it.

    def on_headers_complete(self) -> None:
        self._head_bytes, self._in_body, self._answering = 0, True, True
        self._stop_idling()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes, self._body_bytes_left, self._in_body = 0, 0, False
        super().on_message_complete()

    # Called by `NextRequestMiddleware`

    def take_next_request(self) -> None:
        self._answering = False
        if self._transport.is_closing():
            return
        self._start_idling()
        if self._paused:
            self._paused = False
            self._transport.resume_reading()
            asyncio.get_running_loop().call_soon(self.data_received, b"")  # once uvicorn has finished with the last

    def _feed_line(self, data: bytes, start: int) -> int:
        """Returns where the line ends, or `start` if it is unfinished or makes the head too long."""
        end = data.find(b"\n", start) + 1
        if not end or self._head_bytes + end - start > _MAX_HEAD_BYTES:
            return start
        self._head_bytes += end - start
        if not _OTHER_UPGRADE.match(line := data[start:end]):
            super().data_received(line)
        return end

    def _feed_body(self, data: bytes, start: int) -> int:
        """Stops wherever the body could end, because another request may follow it. Returns where it stopped."""
        if self._body_bytes_left:
            end = min(start + self._body_bytes_left, len(data))
            self._body_bytes_left -= end - start
        # A chunked body ends with a blank line, which may have begun before `start`.
        elif (found := data.find(b"\n", start, start + 2)) >= 0:
            end = found + 1
        else:
            end = found + 3 if (found := data.find(b"\n\r\n", start)) >= 0 else len(data)
        self._head_bytes += end - start
        super().data_received(data[start:end])
        return end

    def _start_idling(self) -> None:
        self._head_deadline.start()
        self._limit.mark_idle(self._transport)

    def _stop_idling(self) -> None:
        self._head_deadline.stop()
        self._limit.unmark_idle(self._transport)

    def _detach(self) -> None:
        self._stop_idling()
        self._write_deadline.stop()
        self._request_state.pop("connection", None)  # The cycle would keep its buffers until a collection.


class NextRequestMiddleware:
    """Tells the connection that its request is answered. It must be outside every middleware that may answer."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._app(scope, receive, send)
        finally:
            if scope["type"] == "http":
                scope["state"].pop("connection").take_next_request()
