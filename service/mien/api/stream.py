"""WS /v1/stream: admits a stream, and answers its messages in turn."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator
from http import HTTPStatus

from websockets import CloseCode

from mien.api import logs, messages, metrics, problems
from mien.api.access import bearer_token
from mien.api.connections.websocket import WebSocketConnection
from mien.api.inbox import Message
from mien.api.scheduler import expected_cost, next_due
from mien.api.stream_session import StreamSession
from mien.api.worker import Worker
from mien.errors import MienError
from mien.options import parse_options
from mien.session import Session

PATH = "/v1/stream"


async def serve_stream(worker: Worker, connection: WebSocketConnection) -> None:
    """Runs until the connection cancels it. Browsers hide why a handshake failed, so a refusal comes after it."""
    connection.inbox.live = connection.query.get("mode") != "lossless"
    try:
        async with _admitted(worker, connection):
            await _Stream(worker, connection, await _new_session(worker, connection)).run()
    except MienError as error:
        _close(connection, error)
    except Exception:
        _close(connection, logs.log_fault())


class _Stream:
    """Each message is handled by a call of its own, so that no variable keeps a frame while the stream is idle."""

    def __init__(self, worker: Worker, connection: WebSocketConnection, session: Session) -> None:
        self._worker, self._connection, self._inbox = worker, connection, connection.inbox
        self._session = StreamSession(session)
        self._due = -1.0  # the stream's age from which the next frame is within the limit on frames a second
        self._active_at = self._inbox.age()

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._raise_when_idle())
                await self._answer_messages()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        finally:
            logs.log("stream ended", frames=self._session.frames, seconds=round(self._inbox.age(), 1))

    async def _answer_messages(self) -> None:
        while True:
            await self._inbox.wait()
            self._active_at = self._inbox.age()
            if (early := self._due - self._active_at) > 0:
                await asyncio.sleep(early)
            await self._worker.scheduler.take_turn(self._inbox.since_last_frame())
            reply = await self._reply_to(self._connection.take())  # Only now, so that it is the newest.
            self._inbox.release()
            if reply:
                await self._connection.send(reply)

    async def _reply_to(self, message: Message) -> str | None:
        if isinstance(message, str):
            return self._session.run_command(message)
        self._due = next_due(self._due, self._inbox.age(), self._worker.settings.max_fps)
        work = functools.partial(self._session.analyze, message)
        try:
            reply = await self._worker.scheduler.run_frame(work, message.image, self._session.cost, self)
        except MienError as error:
            reply = self._session.refuse(message, error)
        metrics.DELAY.observe(self._inbox.age() - message.arrived_at)
        return reply

    async def _raise_when_idle(self) -> None:
        timeout = self._worker.settings.idle_timeout
        while (left := self._active_at + timeout - self._inbox.age()) > 0:
            await asyncio.sleep(left)
        raise MienError("idle_timeout", f"the stream has had no message for {timeout:g} s")


@contextlib.asynccontextmanager
async def _admitted(worker: Worker, connection: WebSocketConnection) -> AsyncIterator[None]:
    worker.access.check_host_and_origin(connection.headers)
    worker.streams.check()
    secret = None
    if worker.settings.token:
        secret = bearer_token(connection.headers) or await _receive_token(connection, worker.settings.client_timeout)
    with connection.reading_paused():  # Its frames could outgrow what a stream may hold before admission.
        await worker.scheduler.wait_until_measured()
    # The slot is taken first: others may have taken the last one by now, and the client needs its ticket to try again.
    worker.scheduler.check_capacity()
    with worker.streams.take():
        with worker.scheduler.load.admitting():
            if secret is not None:
                await worker.access.check_token_or_ticket(secret)
        connection.admitted = True
        yield


async def _receive_token(connection: WebSocketConnection, timeout: float) -> str:
    with contextlib.suppress(TimeoutError, MienError):
        async with asyncio.timeout(timeout):
            await connection.inbox.wait()
        first = connection.take()
        if isinstance(first, str) and isinstance(command := messages.parse_command(first), messages.AuthCommand):
            return command.token
    raise MienError("unauthorized", 'the service needs a token or a ticket; send {"type": "auth", "token": ...} first')


async def _new_session(worker: Worker, connection: WebSocketConnection) -> Session:
    query = dict(connection.query)
    if query.pop("mode", "live") not in ("live", "lossless"):
        raise MienError("bad_option", "mode: Input should be 'live' or 'lossless'")
    options = parse_options(query)
    return await worker.scheduler.build_session(
        lambda: Session(models=worker.models, **dict(options)), expected_cost(options)
    )


def _close(connection: WebSocketConnection, error: MienError) -> None:
    logs.log("stream closed", code=error.code)
    connection.close(_close_code(error), error.code, problems.counted_error_reply(error))


def _close_code(error: MienError) -> CloseCode:
    if error.code == "idle_timeout":
        return CloseCode.NORMAL_CLOSURE
    if error.code == "internal_error":
        return CloseCode.INTERNAL_ERROR
    is_temporary = problems.status_of(error) == HTTPStatus.SERVICE_UNAVAILABLE
    return CloseCode.TRY_AGAIN_LATER if is_temporary else CloseCode.POLICY_VIOLATION
