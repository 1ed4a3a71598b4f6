"""REST sessions. A request restores the session from the store, and writes it back unless another did so first.

Packing a session costs a fifth of a frame. So a store that holds objects gets the session itself, until it falls idle.
"""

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
_UNPACKED_SECONDS = 2  # after a session's last frame. Packed, it takes less memory and none of the collector's time.
_MOST_UNPACKED = 100  # More than a core follows at 10 frames a second. A crowd of them leaves the heap in pieces.


@dataclass(slots=True)
class Record:
    """What the store holds of a session. It has only a checksum of the last frame, to recognise a retry."""

    state: bytes | Session
    created_at: float
    cost: float  # the next frame's expected seconds of CPU
    due: float = 0  # the time from which the next frame is within the limit on frames a second
    last_t: float = 0
    last_checksum: int = 0
    last_reply: bytes = b""

    _HEAD = struct.Struct("<5sddddII")

    def to_bytes(self) -> bytes:
        numbers = self.created_at, self.cost, self.due, self.last_t, self.last_checksum, len(self.last_reply)
        return self._HEAD.pack(_FORMAT, *numbers) + self.last_reply + _packed(self.state)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        if not data.startswith(_FORMAT) or len(data) < cls._HEAD.size:
            raise MienError("bad_snapshot", "the session was stored by another version of Mien; create a new one")
        _, created_at, cost, due, t, checksum, length = cls._HEAD.unpack_from(data)
        end = cls._HEAD.size + length
        return cls(data[end:], created_at, cost, due, t, checksum, data[cls._HEAD.size : end])


def _packed(state: bytes | Session) -> bytes:
    return state if isinstance(state, bytes) else snapshots.to_bytes(state.snapshot())


def _no_such_session() -> MienError:
    return MienError("no_such_session", "there is no such session: it has ended, or was idle for too long")


class StoredSessions:
    def __init__(self, settings: Settings, store: Store, models: ModelSource, scheduler: Scheduler) -> None:
        self._settings, self._store, self._models, self._scheduler = settings, store, models, scheduler
        self._locks: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()
        # Restoring takes a third of a frame's time. The key is the whole stored state, so an entry cannot be stale.
        self._recent: dict[bytes, Session] = {}
        self._unpacked: dict[str, tuple[float, Record]] = {}  # by key, with the time of writing

    async def tidy(self) -> None:
        """Call it often: a session may have fallen idle, expired, or been ended through another worker."""
        self._recent.clear()
        idle_since = time.monotonic() - _UNPACKED_SECONDS
        for key in [*self._unpacked]:
            if key in self._unpacked and self._unpacked[key][0] < idle_since and key not in self._locks:
                _, record = self._unpacked.pop(key)
                record.state = _packed(record.state)
                await asyncio.sleep(0)

    async def create(self, options: Mapping[str, object]) -> str:
        parsed, settings = parse_options(options), self._settings
        if parsed.tracker in _TRACKERS_WITH_PIXELS:
            raise MienError(
                "bad_option", f"tracker: {parsed.tracker} remembers pixels, which are never stored; use it on a stream"
            )
        self._scheduler.check_capacity()
        cost = expected_cost(parsed)
        session = await self._scheduler.build_session(lambda: Session(models=self._models, **dict(parsed)), cost)
        name, value = new_secret(), Record(_packed(session), time.time(), cost).to_bytes()
        if not await self._store.create("session", digest(name), value, settings.idle_timeout, settings.max_sessions):
            raise MienError("at_capacity", f"the limit of {settings.max_sessions:,} sessions is reached")
        return name

    async def end(self, name: str) -> None:
        self._unpacked.pop(key := digest(name), None)
        if not await self._store.delete("session", key):
            raise _no_such_session()

    async def load(self, name: str) -> Session:
        """Only for reading, and only until the caller's next `await`."""
        async with self._lock(key := digest(name)):
            _, record = await self._read(key)
            return await self._opened(record)

    async def change(self, name: str, change: Callable[[Session], None]) -> None:
        async def step(record: Record) -> Record:
            change(session := await self._opened(record))
            return dataclasses.replace(record, state=_packed(session))

        await self._advance(name, step)

    async def reset(self, name: str) -> None:
        async def step(record: Record) -> Record:
            (session := await self._opened(record)).reset()
            return Record(_packed(session), record.created_at, record.cost, record.due)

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
    ) -> tuple[bytes | Session, bytes | MienError, float]:
        """The new state, the reply and the next frame's expected cost. An error is returned if it changed the state."""
        began_at = time.thread_time()
        recent = self._recent.pop(record.state, None) if isinstance(record.state, bytes) else None
        session = recent or self._restored(record)
        try:
            reply = session.update(image, t).to_json()
        except MienError as error:
            # The clock counts the frames that are far behind, in order to recover.
            if error.code != "stale_time" or (state := self._state_of(session)) == record.state:
                raise
            return state, error, record.cost
        if is_clients_time:
            reply = with_time_warning(reply, session.clock)
        if isinstance(state := self._state_of(session), bytes):
            self._recent[state] = session
        return state, reply.encode(), expected_cost(session.options, time.thread_time() - began_at)

    def _state_of(self, session: Session) -> bytes | Session:
        return session if self._store.holds_objects else _packed(session)

    def _lock(self, key: str) -> asyncio.Lock:
        """Keeps this worker's own requests in order. Between workers, the revision prevents lost writes."""
        return self._locks.setdefault(key, asyncio.Lock())

    async def _advance(self, name: str, step: Callable[[Record], Awaitable[Record]]) -> Record:
        async with self._lock(key := digest(name)):
            for _ in range(_MAX_ATTEMPTS):
                revision, record = await self._read(key)
                if await self._write(key, revision, record := await step(record)):
                    return record
        raise MienError("session_busy", "other requests keep changing this session; send one at a time")

    async def _read(self, key: str) -> tuple[int, Record]:
        if (entry := await self._store.read("session", key)) is None:
            raise _no_such_session()
        return entry.revision, entry.value if isinstance(entry.value, Record) else Record.from_bytes(entry.value)

    async def _write(self, key: str, revision: int, record: Record) -> bool:
        has_room = key in self._unpacked or len(self._unpacked) < _MOST_UNPACKED
        as_object = self._store.holds_objects and has_room
        entry = Entry(revision, record if as_object else record.to_bytes())
        is_written = await self._store.replace("session", key, entry, self._settings.idle_timeout)
        if is_written and as_object:
            self._unpacked[key] = time.monotonic(), record
        return is_written

    async def _opened(self, record: Record) -> Session:
        return await self._scheduler.build_session(lambda: self._restored(record), record.cost)

    def _restored(self, record: Record) -> Session:
        if isinstance(record.state, Session):
            return record.state
        return Session.from_snapshot(snapshots.from_bytes(record.state), self._models)
