"""How many connections a worker keeps open, and which one it drops when there are too many."""

import asyncio
import math
import sys
import time

from mien.api import logs

_MAX_CONNECTIONS = 2048
_SPARE_DESCRIPTORS = 128  # for the store's connections, the videos' pipes and the pages' files
_LOG_INTERVAL = 60  # seconds

if sys.platform == "win32":

    def _fit_to_descriptors() -> int:
        return 500  # Windows' `select` fails past 512 sockets.

else:
    import resource

    def _fit_to_descriptors() -> int:
        """Raises the process's limit on open files as far as it may, and returns the connections that fit in it."""
        wanted = 2 * _MAX_CONNECTIONS  # Each may be downloading a file.
        soft, hard = (
            sys.maxsize if limit == resource.RLIM_INFINITY else limit
            for limit in resource.getrlimit(resource.RLIMIT_NOFILE)
        )
        if soft < wanted:
            soft = min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (soft, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        limit = min(max(soft - _SPARE_DESCRIPTORS, soft // 2), _MAX_CONNECTIONS)
        if limit < _MAX_CONNECTIONS:
            logs.warn("the limit on open files lowers the limit on connections", open_files=soft, connections=limit)
        return limit


class ConnectionLimit:
    """At the limit, the connection that has been idle longest gives way, so idle ones cannot lock a probe out."""

    def __init__(self) -> None:
        self._limit = _fit_to_descriptors()
        self._idle: dict[asyncio.Transport, None] = {}  # waiting for a request, oldest first
        self._logged_at = -math.inf

    def mark_idle(self, transport: asyncio.Transport) -> None:
        self._idle[transport] = None

    def unmark_idle(self, transport: asyncio.Transport) -> None:
        self._idle.pop(transport, None)

    def enforce(self, connections: int) -> None:
        """Call it once a new connection is marked idle. If no other is idle, the new one is dropped."""
        if connections <= self._limit:
            return
        self.unmark_idle(oldest := next(iter(self._idle)))
        oldest.abort()
        if (now := time.monotonic()) > self._logged_at + _LOG_INTERVAL:
            self._logged_at = now
            logs.warn("at the limit on connections; dropping those that are idle longest", connections=self._limit)
