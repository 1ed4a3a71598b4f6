"""The client for asyncio. synchronous.py has the same methods."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from mien.actions.baselines import Baseline
from mien.client import calls, replies
from mien.client.images import Image
from mien.client.stream_messages import StreamMessages
from mien.errors import MienError
from mien.results import FrameResult, Summary

Reply = TypeVar("Reply")


class AsyncClient:
    """`timeout` is the seconds to wait for any one reply, or for a frame to be taken.

    Options are those of `mien.Session`.
    """

    def __init__(self, url: str = calls.DEFAULT_URL, *, token: str | None = None, timeout: float = 30) -> None:
        self._endpoint = calls.Endpoint(url, token, timeout)
        self._http = httpx.AsyncClient(**self._endpoint.http_arguments())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def analyze(self, image: Image, **options: object) -> FrameResult:
        """One still picture. Unless `faces` says otherwise, every face in it."""
        return replies.result(FrameResult, await self._call("POST", "/v1/analyze", **calls.image_body(image, options)))

    async def analyze_video(self, path: str | os.PathLike[str], **options: object) -> AsyncIterator[FrameResult]:
        """Uploads the file, and gives each frame's result as it is computed."""
        with calls.open_video(Path(path)) as file, self._endpoint.connection_errors():
            upload = self._http.stream("POST", "/v1/videos", content=_chunks(file), params=calls.query(options))
            async with upload as response:
                if not response.is_success:
                    await response.aread()
                    raise calls.error_of(response)
                async for line in response.aiter_lines():
                    yield replies.line(line)

    async def ticket(self) -> str:
        """A short-lived token for one stream, to hand to a web page."""
        return calls.text_field(await self._call("POST", "/v1/tickets"), "ticket")

    @contextlib.asynccontextmanager
    async def session(self, **options: object) -> AsyncIterator["AsyncRestSession"]:
        """A session over REST, which ends with the block."""
        created = await self._call("POST", "/v1/sessions", **calls.json_body(options))
        session = AsyncRestSession(self._call, calls.text_field(created, "id"))
        try:
            yield session
        finally:
            with contextlib.suppress(MienError):  # It expires anyway, and this must not hide the block's own error.
                await self._call("DELETE", session.path)

    @contextlib.asynccontextmanager
    async def stream(self, *, rules: object = None, **options: object) -> AsyncIterator["AsyncStream"]:
        """A session over a WebSocket, which ends with the block."""
        async with contextlib.AsyncExitStack() as stack:
            with self._endpoint.connection_errors():
                socket = await stack.enter_async_context(connect(**self._endpoint.websocket_arguments(options)))
            stream = AsyncStream(socket, self._endpoint)
            await stream.flush()
            if rules is not None:
                await stream.set_rules(rules)
            yield stream

    async def _call(self, method: str, path: str, **arguments: Any) -> replies.Json:
        with self._endpoint.connection_errors():
            return calls.reply_of(await self._http.request(method, path, **arguments))


class AsyncRestSession:
    """The methods of `mien.Session`, each as one request."""

    def __init__(self, call: Callable[..., Awaitable[replies.Json]], name: str) -> None:
        self._call, self.path = call, f"/v1/sessions/{name}"

    async def update(self, image: Image, t: float) -> FrameResult:
        """After a `disconnected` error it is safe to send the same frame again."""
        arguments = calls.image_body(image, {"t": calls.checked_time(t)})
        return replies.result(FrameResult, await self._call("POST", f"{self.path}/frames", **arguments))

    async def calibrate(self, face: int | None = None) -> None:
        await self._call("POST", f"{self.path}/calibrate", **calls.json_body({"face": face}))

    async def baseline(self, face: int | None = None) -> Baseline:
        return replies.baseline(await self._call("GET", f"{self.path}/baseline", params=calls.query({"face": face})))

    async def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        await self._call("PUT", f"{self.path}/baseline", **calls.json_body(baseline, face))

    async def reset(self) -> None:
        await self._call("POST", f"{self.path}/reset")

    async def summary(self) -> Summary:
        return replies.result(Summary, await self._call("GET", self.path))


class AsyncStream:
    """The methods of `mien.Session` over one WebSocket. For one task at a time, but `send` may have its own."""

    def __init__(self, socket: ClientConnection, endpoint: calls.Endpoint) -> None:
        self._socket, self._endpoint, self._messages = socket, endpoint, StreamMessages()

    async def update(self, image: Image, t: float) -> FrameResult:
        """Sends a frame and waits for its result."""
        number, message = self._messages.frame(image, t)
        await self._send_all(message)
        return await self._wait(lambda: self._messages.result(number))

    async def send(self, image: Image, t: float) -> int:
        """Sends a frame without waiting, and returns the `id` that its result will have."""
        number, message = self._messages.frame(image, t)
        with self._endpoint.connection_errors():
            await self._send(message)
        return number

    async def receive(self) -> FrameResult:
        """The next result of a `send`. A live stream has none for the frames that it dropped."""
        return await self._wait(lambda: self._messages.result(None))

    async def flush(self) -> None:
        """Waits until all that was sent has taken effect."""
        await self._command(None)

    async def calibrate(self, face: int | None = None) -> None:
        await self._command("calibrate", face=face)

    async def baseline(self, face: int | None = None) -> Baseline:
        return replies.baseline((await self._command("baseline", face=face)).get("baseline", {}))

    async def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        await self._command("baseline", baseline=baseline, face=face)

    async def set_rules(self, rules: object) -> None:
        await self._command("rules", rules=rules)

    async def reset(self) -> None:
        await self._command("reset")

    async def _command(self, kind: str | None, **fields: object) -> replies.Json:
        await self._send_all(*self._messages.command(kind, fields))
        return await self._wait(self._messages.answer)

    async def _send_all(self, *messages: str | bytes) -> None:
        with self._endpoint.connection_errors(), contextlib.suppress(ConnectionClosed):  # `_wait` finds out why.
            for message in messages:
                await self._send(message)

    async def _send(self, message: str | bytes) -> None:
        try:
            async with asyncio.timeout(self._endpoint.timeout):
                await self._socket.send(message)
        except TimeoutError:
            self._socket.transport.abort()  # Whatever came next would be stuck behind it.
            raise

    async def _wait(self, collect: Callable[[], Reply | None]) -> Reply:
        with self._endpoint.connection_errors():
            try:
                while (reply := collect()) is None:
                    async with asyncio.timeout(self._endpoint.timeout):
                        self._messages.add(await self._socket.recv())
            except ConnectionClosed as closing:
                raise self._messages.closing_error(closing) from closing
        return reply


async def _chunks(file: BinaryIO) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, 2**18):
        yield chunk
