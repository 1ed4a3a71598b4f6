"""POST /v1/videos. Each upload is read by a process of its own, which has a low priority and can crash alone."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from mien.api import metrics
from mien.api.messages import ErrorReply
from mien.api.problems import counted_error_reply
from mien.api.video_job import Job
from mien.api.worker import Worker
from mien.errors import MienError
from mien.options import Options

Result = TypeVar("Result")

MEDIA_TYPE = "application/jsonl"
TEXT_TYPE = "text/plain"  # for /docs, which takes JSON Lines for a binary file
_ERROR = b'{"type":"error"'

# A process group of its own, because Ctrl+C is for the service, which gives its requests time to finish.
if sys.platform == "win32":
    _PROCESS_OPTIONS: dict[str, Any] = {
        "creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.IDLE_PRIORITY_CLASS
    }
else:  # Not a session: Linux can give each session an equal share of the CPU, whatever its `nice`.
    _PROCESS_OPTIONS: dict[str, Any] = {"process_group": 0}


class VideoResponse(Response):
    """It reads the upload too, so that one block holds the video's slot and its process from start to end."""

    def __init__(self, request: Request, worker: Worker, options: Options) -> None:
        super().__init__()
        self._request, self._worker, settings = request, worker, worker.settings
        self._media_type = f"{TEXT_TYPE}; charset=utf-8" if request.headers.get("accept") == TEXT_TYPE else MEDIA_TYPE
        self._job = Job(
            options.model_dump(mode="json"), settings.models, settings.max_pixels, settings.max_video_seconds
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._worker.videos.take():
            async with contextlib.aclosing(_VideoProcess()) as process:
                await process.feed(self._job.to_line())
                async for chunk in self._worker.uploads.video(self._request):
                    await process.feed(chunk)
                # After the body, only a disconnection can be received. Nobody is waiting for the rest then.
                disconnected = asyncio.ensure_future(receive())
                disconnected.add_done_callback(lambda _: process.kill())
                try:
                    await _send_lines(process.lines(), self._media_type, send)
                finally:
                    disconnected.cancel()


class _VideoProcess:
    """The process, and a thread for its pipes: on Windows, the event loop of several workers cannot serve pipes."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", Job.__module__],  # -P keeps the working folder off the import path.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # FFmpeg's complaints would not be JSON, and may quote the file.
            **_PROCESS_OPTIONS,
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output, self._thread = self._process.stdin, self._process.stdout, ThreadPoolExecutor(1)

    async def _in_thread(self, call: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._thread.submit(call))

    async def feed(self, data: bytes) -> None:
        with contextlib.suppress(OSError):  # The process has died, and `lines` will say so.
            await self._in_thread(lambda: self._input.write(data))

    async def _end_input(self) -> None:
        with contextlib.suppress(OSError):
            await self._in_thread(self._input.close)

    async def lines(self) -> AsyncIterator[bytes]:
        await self._end_input()
        while (line := await self._in_thread(self._output.readline)).endswith(b"\n"):
            if line.startswith(_ERROR):
                error = ErrorReply.model_validate_json(line)
                raise MienError(error.code, error.detail)
            metrics.VIDEO_FRAMES.inc()
            yield line
        if status := await self._in_thread(self._process.wait):
            raise MienError("broken_video", f"the video's reader stopped with status {status}")

    def kill(self) -> None:
        self._process.kill()

    async def aclose(self) -> None:
        self.kill()
        await self._end_input()
        await self._in_thread(self._process.wait)
        self._output.close()
        self._thread.shutdown(wait=False)


async def _send_lines(lines: AsyncIterator[bytes], media_type: str, send: Send) -> None:
    """A fault before the first result is an HTTP error. After it, the status is sent, so it is the last line."""
    first, last = await anext(lines), ""
    headers = [(b"content-type", media_type.encode()), (b"x-accel-buffering", b"no")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    try:
        await send({"type": "http.response.body", "body": first, "more_body": True})
        async for line in lines:
            await send({"type": "http.response.body", "body": line, "more_body": True})
    except MienError as error:
        last = counted_error_reply(error) + "\n"
    except asyncio.CancelledError:
        last = counted_error_reply(MienError("shutting_down", "the service is stopping; send the video again")) + "\n"
    await send({"type": "http.response.body", "body": last.encode()})
