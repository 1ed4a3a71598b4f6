"""WS /v1/stream. The socket is read in a task of its own, because uvicorn would queue frames and let the delay grow."""

import asyncio
import contextlib
import functools
import time
from collections import deque
from collections.abc import AsyncIterator
from http import HTTPStatus

from fastapi import WebSocket, WebSocketDisconnect, status

from mien.api import logs, messages, metrics, problems
from mien.api.access import bearer
from mien.api.connections.websocket import INBOX, USUAL_BYTES
from mien.api.lanes import expected_cost, pace
from mien.api.protocol import Conversation, FrameMessage, read_frame, refusal
from mien.api.worker import Worker
from mien.errors import MienError
from mien.options import parse_options
from mien.session import Session

Message = FrameMessage | str

# A frame, a command and the frame after it. With more waiting, the socket is not read and the sender feels it.
_WAITING = 3


def _size(message: Message) -> int:
    return len(message if isinstance(message, str) else message.image)


class Inbox:
    """Between one task that puts and one that takes."""

    def __init__(self, live: bool) -> None:
        self._live = live
        self._messages: deque[Message] = deque()
        self._filled, self._emptied = asyncio.Event(), asyncio.Event()
        self.taken_bytes = 0  # of the message that is being answered

    def held_bytes(self) -> int:
        return self.taken_bytes + sum(map(_size, self._messages))

    def _droppable(self) -> FrameMessage | None:
        last = self._messages[-1] if self._messages else None
        return last if self._live and isinstance(last, FrameMessage) else None

    def _is_full(self) -> bool:
        return len(self._messages) >= _WAITING or sum(map(_size, self._messages)) > USUAL_BYTES

    async def wait_for_room(self) -> None:
        while self._is_full() and not self._droppable():
            self._emptied.clear()
            await self._emptied.wait()

    def put(self, message: Message) -> None:
        if isinstance(message, FrameMessage) and (last := self._droppable()):
            self._messages[-1] = message._replace(dropped=last.dropped + 1)
            metrics.DROPPED.inc()
        else:
            self._messages.append(message)
            self._filled.set()

    async def wait(self) -> None:
        if not self._messages:
            self._filled.clear()
            await self._filled.wait()

    def clear(self) -> None:
        self._messages.clear()

    def take(self) -> Message:
        self._emptied.set()
        self.taken_bytes = _size(self._messages[0])
        return self._messages.popleft()


class Stream:
    """Each message is handled by a call of its own, so that no variable keeps a frame while the stream is idle."""

    def __init__(self, socket: WebSocket, worker: Worker, session: Session, inbox: Inbox) -> None:
        self._socket, self._worker, self._inbox = socket, worker, inbox
        self._conversation = Conversation(session)
        self._opened_at = self._heard_at = time.perf_counter()
        self._frames, self._arrived_at = 0, 0.0
        self._due = -1.0  # the age from which the next frame is within the limit on frames a second

    async def run(self) -> None:
        tasks = [asyncio.create_task(work) for work in (self._listen(), self._answer(), self._watch())]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if faults := [fault for task in ended if (fault := task.exception())]:
                raise faults[0]
        finally:
            for task in tasks:
                task.cancel()
            self._inbox.clear()
            logs.log("stream ended", frames=self._conversation.frames, seconds=round(self._age(), 1))

    def _age(self) -> float:
        return time.perf_counter() - self._opened_at

    async def _listen(self) -> None:
        while await self._receive():
            await self._inbox.wait_for_room()

    async def _receive(self) -> bool:
        if (received := await self._socket.receive())["type"] != "websocket.receive":
            return False
        self._heard_at = time.perf_counter()
        if received.get("bytes") is None:
            self._inbox.put(received["text"])
        else:
            # Two messages can arrive within one tick of the clock.
            self._arrived_at = max(self._heard_at - self._opened_at, self._arrived_at + 1e-6)
            self._inbox.put(read_frame(received["bytes"], self._frames, self._arrived_at))
            self._frames += 1
        return True

    async def _answer(self) -> None:
        while True:
            await self._inbox.wait()
            if (early := self._due - self._age()) > 0:
                await asyncio.sleep(early)
            await self._worker.lanes.take_turn()
            reply = await self._reply_to(self._inbox.take())  # Only now, so that it is the newest.
            self._inbox.taken_bytes = 0
            if reply:
                await self._socket.send_text(reply)

    async def _reply_to(self, message: Message) -> str | None:
        if isinstance(message, str):
            return self._conversation.obey(message)
        self._due = pace(self._due, self._age(), self._worker.settings.max_fps)
        work = functools.partial(self._conversation.analyze, message)
        try:
            reply = await self._worker.lanes.frame(work, message.image, self._conversation.cost, self)
        except MienError as error:
            reply = self._conversation.refuse(message, error)
        metrics.DELAY.observe(self._age() - message.arrived_at)
        return reply

    async def _watch(self) -> None:
        patience = self._worker.settings.idle_timeout
        while (left := self._heard_at + patience - time.perf_counter()) > 0:
            await asyncio.sleep(left)
        raise MienError("idle_timeout", f"the stream has had no message for {patience:g} s")


async def serve_stream(socket: WebSocket, worker: Worker) -> None:
    # At a shutdown, uvicorn cancels the stream of a client that has stopped reading.
    with contextlib.suppress(WebSocketDisconnect, asyncio.CancelledError):
        # Browsers hide why a handshake failed, so even a refused stream is accepted and told.
        await socket.accept()
        try:
            async with _admitted(socket, worker):
                await (await _opened(socket, worker)).run()
        except MienError as error:
            await _close(socket, error)
        except WebSocketDisconnect:
            pass
        except Exception:
            await _close(socket, logs.log_fault())


async def _close(socket: WebSocket, error: MienError) -> None:
    logs.log("stream closed", code=error.code)
    await socket.send_text(refusal(error))
    await socket.close(_closing_code(error), error.code)


async def _opened(socket: WebSocket, worker: Worker) -> Stream:
    query = dict(socket.query_params)
    if (mode := query.pop("mode", "live")) not in ("live", "lossless"):
        raise MienError("bad_option", "mode: Input should be 'live' or 'lossless'")
    options = parse_options(query)
    inbox = socket.scope["state"][INBOX] = Inbox(live=mode == "live")
    session = await worker.lanes.session(lambda: Session(models=worker.models, **dict(options)), expected_cost(options))
    return Stream(socket, worker, session, inbox)


@contextlib.asynccontextmanager
async def _admitted(socket: WebSocket, worker: Worker) -> AsyncIterator[None]:
    worker.access.check_page(socket.headers)
    worker.lanes.check_capacity()
    worker.streams.check()
    secret = None
    if worker.settings.token:
        secret = bearer(socket.headers) or await _token_message(socket, worker.settings.client_timeout)
    # The place comes first: others may have taken the last one by now, and the client needs its ticket to try again.
    with worker.streams.take():
        if secret is not None:
            await worker.access.check_token_or_ticket(secret)
        yield


async def _token_message(socket: WebSocket, patience: float) -> str:
    with contextlib.suppress(TimeoutError, MienError):
        received = await asyncio.wait_for(socket.receive(), patience)
        if received["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if isinstance(command := messages.parse_command(received.get("text") or ""), messages.AuthCommand):
            return command.token
    raise MienError("unauthorized", 'the service needs a token or a ticket; send {"type": "auth", "token": ...} first')


def _closing_code(error: MienError) -> int:
    if error.code == "idle_timeout":
        return status.WS_1000_NORMAL_CLOSURE
    if error.code == "internal_error":
        return status.WS_1011_INTERNAL_ERROR
    later = problems.status_of(error) == HTTPStatus.SERVICE_UNAVAILABLE
    return status.WS_1013_TRY_AGAIN_LATER if later else status.WS_1008_POLICY_VIOLATION
