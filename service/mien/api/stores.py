"""Where REST sessions and tickets live between requests, so that any worker can take the next one."""

import asyncio
import contextlib
import ctypes
import itertools
import math
import platform
import secrets
import sqlite3
import time
from collections import OrderedDict, defaultdict
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol

import valkey.asyncio
from valkey.asyncio.connection import AbstractConnection, SSLConnection, ValkeySSLContext
from valkey.asyncio.retry import Retry
from valkey.backoff import NoBackoff

from mien.errors import MienError

Kind = Literal["session", "ticket"]

_TIMEOUT = 1  # seconds, after which the store counts as down
_CONNECTIONS = 32
_CONNECTION_LOST = (valkey.ConnectionError, RuntimeError)  # uvloop raises the second on writing after a reset
_VALKEY_FAULTS = (valkey.ValkeyError, OSError, *_CONNECTION_LOST)
_ON_GLIBC = platform.libc_ver()[0] == "glibc"


class Entry(NamedTuple):
    revision: int
    value: Any  # bytes, unless the store `holds_objects`


class Store(Protocol):
    """Each call is atomic. An entry expires `seconds` after it was last written."""

    holds_objects: bool  # whether `replace` takes any value, and `read` gives that very object

    async def create(self, kind: Kind, key: str, value: bytes, seconds: float, limit: int) -> bool:
        """False if there are `limit` entries of the kind already."""

    async def read(self, kind: Kind, key: str) -> Entry | None: ...

    async def replace(self, kind: Kind, key: str, entry: Entry, seconds: float) -> bool:
        """False if the entry is gone, or has been written since it was read at `entry.revision`."""

    async def delete(self, kind: Kind, key: str) -> bool:
        """False if there was no such entry."""

    async def sweep(self) -> None:
        """Frees what has expired."""

    async def count(self, kind: Kind) -> int: ...

    async def close(self) -> None: ...


@contextlib.contextmanager
def _unavailable_on(*faults: type[Exception]) -> Iterator[None]:
    try:
        yield
    except faults as error:  # Only its type: its text can hold the store's address.
        raise MienError("store_unavailable", f"the session store failed ({type(error).__name__})") from None


def _return_freed_memory() -> None:
    if _ON_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)  # glibc would not return the freed pages to the system.


class MemoryStore:
    """For one worker. All entries of a kind must last equally long, so that they expire in the order of writing."""

    holds_objects = True

    def __init__(self) -> None:
        self._entries: defaultdict[Kind, OrderedDict[str, tuple[float, Entry]]] = defaultdict(OrderedDict)
        self._has_freed = False

    def _unexpired(self, kind: Kind) -> OrderedDict[str, tuple[float, Entry]]:
        entries, now = self._entries[kind], time.monotonic()
        while entries and next(iter(entries.values()))[0] <= now:
            entries.popitem(last=False)
            self._has_freed = True
        return entries

    async def create(self, kind: Kind, key: str, value: bytes, seconds: float, limit: int) -> bool:
        if has_room := len(entries := self._unexpired(kind)) < limit:
            entries[key] = time.monotonic() + seconds, Entry(0, value)
        return has_room

    async def read(self, kind: Kind, key: str) -> Entry | None:
        return found[1] if (found := self._unexpired(kind).get(key)) else None

    async def replace(self, kind: Kind, key: str, entry: Entry, seconds: float) -> bool:
        entries = self._unexpired(kind)
        if key not in entries or entries[key][1].revision != entry.revision:
            return False
        entries[key] = time.monotonic() + seconds, Entry(entry.revision + 1, entry.value)
        entries.move_to_end(key)
        return True

    async def delete(self, kind: Kind, key: str) -> bool:
        return self._unexpired(kind).pop(key, None) is not None

    async def sweep(self) -> None:
        for kind in self._entries:
            self._unexpired(kind)
        if self._has_freed:
            self._has_freed = False
            _return_freed_memory()

    async def count(self, kind: Kind) -> int:
        return len(self._unexpired(kind))

    async def close(self) -> None:
        """There is nothing to close."""


class SqliteStore:
    """For the workers of one machine. A call is too short to need a thread."""

    holds_objects = False

    def __init__(self, path: str) -> None:
        self._database = sqlite3.connect(path, timeout=_TIMEOUT, isolation_level=None, check_same_thread=False)
        # Nothing here outlives the service, so nothing needs to reach the disk.
        self._database.executescript("""
            PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;
            CREATE TABLE IF NOT EXISTS entries (kind, key, expires, revision, value, PRIMARY KEY (kind, key));
            CREATE INDEX IF NOT EXISTS by_expiry ON entries (kind, expires);
        """)

    def _run(self, statement: str, **values: object) -> sqlite3.Cursor:
        with _unavailable_on(sqlite3.DatabaseError):
            return self._database.execute(statement, values | {"now": time.time()})

    async def create(self, kind: Kind, key: str, value: bytes, seconds: float, limit: int) -> bool:
        statement = """INSERT INTO entries SELECT :kind, :key, :now + :seconds, 0, :value
            WHERE (SELECT count(*) FROM entries WHERE kind = :kind AND expires > :now) < :limit"""
        return self._run(statement, kind=kind, key=key, value=value, seconds=seconds, limit=limit).rowcount > 0

    async def read(self, kind: Kind, key: str) -> Entry | None:
        statement = "SELECT revision, value FROM entries WHERE kind = :kind AND key = :key AND expires > :now"
        rows = self._run(statement, kind=kind, key=key).fetchall()
        return Entry(*rows[0]) if rows else None

    async def replace(self, kind: Kind, key: str, entry: Entry, seconds: float) -> bool:
        statement = """UPDATE entries SET expires = :now + :seconds, revision = revision + 1, value = :value
            WHERE kind = :kind AND key = :key AND revision = :revision AND expires > :now"""
        return self._run(statement, kind=kind, key=key, seconds=seconds, **entry._asdict()).rowcount > 0

    async def delete(self, kind: Kind, key: str) -> bool:
        statement = "DELETE FROM entries WHERE kind = :kind AND key = :key AND expires > :now"
        return self._run(statement, kind=kind, key=key).rowcount > 0

    async def sweep(self) -> None:
        if self._run("DELETE FROM entries WHERE kind IN ('session', 'ticket') AND expires <= :now").rowcount:
            _return_freed_memory()

    async def count(self, kind: Kind) -> int:
        statement = "SELECT count(*) FROM entries WHERE kind = :kind AND expires > :now"
        return int(self._run(statement, kind=kind).fetchall()[0][0])

    async def close(self) -> None:
        self._database.close()


# KEYS[1] is an index of the entries by when they expire, on the clock of the store. KEYS[2] is one entry.
_NOW = "local time = redis.call('TIME'); local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"
_COUNT = _NOW + "redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now); local count = redis.call('ZCARD', KEYS[1])\n"
_WRITE = """
    redis.call('HSET', KEYS[2], 'revision', revision, 'value', ARGV[1])
    redis.call('PEXPIRE', KEYS[2], ARGV[2])
    redis.call('ZADD', KEYS[1], now + ARGV[2], KEYS[2])
    return 1"""
_CREATE = _COUNT + "if count >= tonumber(ARGV[3]) then return 0 end; local revision = 0" + _WRITE
_REPLACE = (
    _NOW + "if redis.call('HGET', KEYS[2], 'revision') ~= ARGV[3] then return 0 end; local revision = ARGV[3] + 1"
) + _WRITE
_DELETE = "redis.call('ZREM', KEYS[1], KEYS[2]); return redis.call('DEL', KEYS[2])"
# A call whose reply is lost is sent again. KEYS[3] is its receipt, so that it takes effect once and still succeeds.
_ONCE = f"""
    if redis.call('EXISTS', KEYS[3]) == 1 then return 1 end
    local changed = (function() %s end)()
    if changed == 1 then redis.call('SET', KEYS[3], '', 'EX', {2 * _TIMEOUT}) end
    return changed"""


class _Pool(valkey.asyncio.ConnectionPool):
    """Its connections share one TLS context: making one stops the loop for 20 ms."""

    _tls: ValkeySSLContext | None = None

    def make_connection(self) -> AbstractConnection:
        connection: AbstractConnection = super().make_connection()  # type: ignore[no-untyped-call]
        if isinstance(connection, SSLConnection):
            self._tls = connection.ssl_context = self._tls or connection.ssl_context
        return connection


class ValkeyStore:
    holds_objects = False

    def __init__(self, url: str) -> None:
        # By default the client accepts any trusted certificate, whatever host it is for.
        tls = {"ssl_check_hostname": True} if url.startswith(("valkeys:", "rediss:")) else {}
        try:
            pool = _Pool.from_url(
                url,
                max_connections=_CONNECTIONS,
                socket_timeout=None,
                socket_connect_timeout=_TIMEOUT,  # It also bounds `close`.
                # One immediate retry, for a connection that a restart or a proxy has left dead in the pool.
                retry=Retry(NoBackoff(), 1, (valkey.ConnectionError,)),
                retry_on_error=list(_CONNECTION_LOST),
                **tls,
            )
            # This checks the URL's parameters, without connecting.
            pool.make_connection()
        except (ValueError, TypeError, valkey.ValkeyError):
            raise MienError("bad_setting", "--store: the URL is malformed") from None
        self._client = valkey.asyncio.Valkey.from_pool(pool)
        self._connections = asyncio.Semaphore(pool.max_connections)
        self._receipt_prefix, self._call_numbers = f"mien:receipt:{secrets.token_hex(8)}:", itertools.count()

    async def _run(self, *command: object) -> Any:
        with _unavailable_on(*_VALKEY_FAULTS):
            # One deadline for the whole call. The client's timeouts add up, and each costs a timer or a task.
            async with asyncio.timeout(_TIMEOUT), self._connections:
                return await self._client.execute_command(*command)  # type: ignore[no-untyped-call]

    async def _change(self, script: str, kind: Kind, key: str, *values: object) -> bool:
        keys = f"mien:{kind}s", f"mien:{kind}:{key}", f"{self._receipt_prefix}{next(self._call_numbers)}"
        return bool(await self._run("EVAL", _ONCE % script, len(keys), *keys, *values))

    async def create(self, kind: Kind, key: str, value: bytes, seconds: float, limit: int) -> bool:
        return await self._change(_CREATE, kind, key, value, math.ceil(seconds * 1000), limit)

    async def read(self, kind: Kind, key: str) -> Entry | None:
        revision, value = await self._run("HMGET", f"mien:{kind}:{key}", "revision", "value")
        return None if value is None else Entry(int(revision), value)

    async def replace(self, kind: Kind, key: str, entry: Entry, seconds: float) -> bool:
        return await self._change(_REPLACE, kind, key, entry.value, math.ceil(seconds * 1000), entry.revision)

    async def delete(self, kind: Kind, key: str) -> bool:
        return await self._change(_DELETE, kind, key)

    async def sweep(self) -> None:
        """Valkey expires the entries itself, and each count trims the index."""

    async def count(self, kind: Kind) -> int:
        return int(await self._run("EVAL", _COUNT + "return count", 1, f"mien:{kind}s"))

    async def close(self) -> None:
        with contextlib.suppress(*_VALKEY_FAULTS):  # A silent store does not answer TLS's closing message.
            await self._client.aclose()
