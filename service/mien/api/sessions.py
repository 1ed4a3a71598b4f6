"""REST sessions. A request restores the session from the store, and writes it back unless another did so first."""

import asyncio
import dataclasses
import struct
import time
import weakref
import zlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Self

from mien.api import metrics
from mien.api.access import digest, new_secret
from mien.api.scheduler import Scheduler, expected_cost, next_due
from mien.api.settings import Settings
from mien.api.stores import Entry, Store
from mien.api.time_warning import with_time_warning
from mien.core import snapshots
from mien.errors import MienError
from mien.options import parse_options
from mien.session import ModelSource, Session

_FORMAT = b"MIEN\x01"  # the last byte is its version
_TRACKERS_WITH_PIXELS = ("particles",)  # Their state holds a part of a frame.
_MAX_ATTEMPTS = 20  # An attempt fails only if another worker writes the same session first.


@dataclass(frozen=True, slots=True)
class Record:
    """What the store holds of a session. It has only a checksum of the last frame, to recognise a retry."""

    state: bytes
    created_at: float
    cost: float  # the next frame's expected seconds of CPU
    due: float = 0  # the time from which the next frame is within the limit on frames a second
    last_t: float = 0
    last_checksum: int = 0
    last_reply: bytes = b""

    _HEAD = struct.Struct("<5sddddII")

    def to_bytes(self) -> bytes:
        numbers = self.created_at, self.cost, self.due, self.last_t, self.last_checksum, len(self.last_reply)
        return self._HEAD.pack(_FORMAT, *numbers) + self.last_reply + self.state

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if not data.startswith(_FORMAT) or len(data) < cls._HEAD.size:
            raise MienError("bad_snapshot", "the session was stored by another version of Mien; create a new one")
        _, created_at, cost, due, t, checksum, length = cls._HEAD.unpack_from(data)
        end = cls._HEAD.size + length
        return cls(data[end:], created_at, cost, due, t, checksum, data[cls._HEAD.size : end])


def _stored(session: Session) -> bytes:
    return snapshots.to_bytes(session.snapshot())


def _no_such_session() -> MienError:
    return MienError("no_such_session", "there is no such session: it has ended, or was idle for too long")


class StoredSessions:
    def __init__(self, settings: Settings, store: Store, models: ModelSource, scheduler: Scheduler) -> None:
        self._settings, self._store, self._models, self._scheduler = settings, store, models, scheduler
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        # Restoring takes a third of a frame's time. The key is the whole stored state, so an entry cannot be stale.
        self._recent: dict[bytes, Session] = {}

    def forget_recent(self) -> None:
        """Call it often: a session may have expired, or been ended through another worker."""
        self._recent.clear()

    async def create(self, options: Mapping[str, object]) -> str:
        parsed, settings = parse_options(options), self._settings
        if parsed.tracker in _TRACKERS_WITH_PIXELS:
            raise MienError(
                "bad_option", f"tracker: {parsed.tracker} remembers pixels, which are never stored; use it on a stream"
            )
        self._scheduler.check_capacity()
        cost = expected_cost(parsed)
        session = await self._scheduler.build_session(lambda: Session(models=self._models, **dict(parsed)), cost)
        name, value = new_secret(), Record(_stored(session), time.time(), cost).to_bytes()
        if not await self._store.create("session", digest(name), value, settings.idle_timeout, settings.max_sessions):
            raise MienError("at_capacity", f"the limit of {settings.max_sessions:,} sessions is reached")
        return name

    async def end(self, name: str) -> None:
        if not await self._store.delete("session", digest(name)):
            raise _no_such_session()

    async def load(self, name: str) -> Session:
        """A copy: changes to it are not kept."""
        return await self._opened(Record.from_bytes((await self._entry(digest(name))).value))

    async def change(self, name: str, change: Callable[[Session], None]) -> None:
        async def step(record: Record) -> Record:
            change(session := await self._opened(record))
            return dataclasses.replace(record, state=_stored(session))

        await self._advance(name, step)

    async def reset(self, name: str) -> None:
        async def step(record: Record) -> Record:
            (session := await self._opened(record)).reset()
            return Record(_stored(session), record.created_at, record.cost, record.due)

        await self._advance(name, step)

    async def analyze(self, name: str, image: bytes, t: float | None) -> bytes:
        """Without `t`, the frame is stamped with the seconds since the session began."""
        checksum, analysed = zlib.crc32(image), False
        refusal: MienError | None = None

        async def step(record: Record) -> Record:
            nonlocal analysed, refusal
            analysed, refusal = False, None
            if record.last_reply and (t, checksum) == (record.last_t, record.last_checksum):
                return record  # a retry
            if (now := time.time()) < record.due:
                raise MienError(
                    "too_many_frames", f"a session takes at most {self._settings.max_fps:g} frames a second"
                )
            # Replicas' clocks differ a little, and a stamp must rise all the same.
            stamp = max(now - record.created_at, record.last_t + 1e-3) if t is None else t
            await self._scheduler.take_turn()
            state, outcome, cost = await self._scheduler.run_frame(
                lambda: self._updated(record, image, stamp, is_clients_time=t is not None), image, record.cost, name
            )
            if isinstance(outcome, MienError):
                refusal = outcome
                return dataclasses.replace(record, state=state)
            analysed, due = True, next_due(record.due, now, self._settings.max_fps)
            return Record(state, record.created_at, cost, due, stamp, checksum, outcome)

        record = await self._advance(name, step)
        if refusal:
            raise refusal
        metrics.SESSION_FRAMES.inc(analysed)
        return record.last_reply

    def _updated(
        self, record: Record, image: bytes, t: float, *, is_clients_time: bool
    ) -> tuple[bytes, bytes | MienError, float]:
        """The new state, the reply and the next frame's expected cost. An error is returned if it changed the state."""
        began_at = time.thread_time()
        session = self._recent.pop(record.state, None) or self._restored(record)
        try:
            reply = session.update(image, t).to_json()
        except MienError as error:
            # The clock counts the frames that are far behind, in order to recover.
            if error.code != "stale_time" or (state := _stored(session)) == record.state:
                raise
            return state, error, record.cost
        if is_clients_time:
            reply = with_time_warning(reply, session.clock)
        self._recent[state := _stored(session)] = session
        return state, reply.encode(), expected_cost(session.options, time.thread_time() - began_at)

    async def _advance(self, name: str, step: Callable[[Record], Awaitable[Record]]) -> Record:
        # The lock only saves work: it keeps this worker's own requests in order. The revision prevents lost writes.
        async with self._locks.setdefault(key := digest(name), asyncio.Lock()):
            for _ in range(_MAX_ATTEMPTS):
                revision, value = await self._entry(key)
                record = await step(Record.from_bytes(value))
                entry = Entry(revision, record.to_bytes())
                if await self._store.replace("session", key, entry, self._settings.idle_timeout):
                    return record
        raise MienError("session_busy", "other requests keep changing this session; send one at a time")

    async def _entry(self, key: str) -> Entry:
        if (entry := await self._store.read("session", key)) is None:
            raise _no_such_session()
        return entry

    async def _opened(self, record: Record) -> Session:
        return await self._scheduler.build_session(lambda: self._restored(record), record.cost)

    def _restored(self, record: Record) -> Session:
        return Session.from_snapshot(snapshots.from_bytes(record.state), self._models)
