"""WS /v1/stream. The socket is read in a task of its own, because uvicorn would queue frames and let the delay grow."""

import asyncio
import contextlib
import time
from collections import deque
from concurrent.futures import Executor

from fastapi import WebSocket, WebSocketDisconnect, status

from mien.api.access import check_access
from mien.api.protocol import Conversation, FrameMessage, error_message
from mien.api.settings import Settings
from mien.artifacts import Models
from mien.errors import MienError
from mien.options import parse_options
from mien.session import Session

Message = FrameMessage | str

# A frame, a command and the frame after it. With more waiting, the socket is not read and the sender feels it.
_WAITING = 3


class Inbox:
    def __init__(self, live: bool) -> None:
        self._live = live
        self._messages: deque[Message] = deque()
        self._changed = asyncio.Condition()

    async def put(self, message: Message) -> None:
        async with self._changed:
            last = self._messages[-1] if self._messages else None
            if self._live and isinstance(message, FrameMessage) and isinstance(last, FrameMessage):
                self._messages[-1] = message._replace(dropped=last.dropped + 1)
                return
            await self._changed.wait_for(lambda: len(self._messages) < _WAITING)
            self._messages.append(message)
            self._changed.notify_all()

    async def take(self) -> Message:
        async with self._changed:
            await self._changed.wait_for(lambda: self._messages)
            self._changed.notify_all()
            return self._messages.popleft()


async def serve_stream(socket: WebSocket, settings: Settings, models: Models, threads: Executor) -> None:
    # Browsers hide why a handshake failed, so even a refused stream is accepted and told.
    await socket.accept()
    # At a shutdown, uvicorn cancels the stream of a client that has stopped reading.
    with contextlib.suppress(WebSocketDisconnect, asyncio.CancelledError):
        try:
            check_access(socket.headers, settings)
            options = dict(socket.query_params)
            if (mode := options.pop("mode", "live")) not in ("live", "lossless"):
                raise MienError("bad_option", "mode: Input should be 'live' or 'lossless'")
            session = Session(models=models, **parse_options(options).model_dump())
        except MienError as error:
            await socket.send_text(error_message(error))
            await socket.close(status.WS_1008_POLICY_VIOLATION, error.code)
            return
        inbox, conversation = Inbox(live=mode == "live"), Conversation(session)

        async def answer() -> None:
            while True:
                message = await inbox.take()
                if reply := await asyncio.get_running_loop().run_in_executor(threads, conversation.reply, message):
                    await socket.send_text(reply)

        tasks = [asyncio.create_task(work) for work in (_listen(socket, inbox), answer())]
        try:
            for ended in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
                ended.result()
        finally:
            for task in tasks:
                task.cancel()


async def _listen(socket: WebSocket, inbox: Inbox) -> None:
    opened_at, frames = time.perf_counter(), 0
    while (received := await socket.receive())["type"] == "websocket.receive":
        if received.get("bytes") is None:
            await inbox.put(received["text"])
        else:
            await inbox.put(FrameMessage(received["bytes"], frames, time.perf_counter() - opened_at))
            frames += 1
