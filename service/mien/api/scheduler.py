"""Shares one worker's CPU between its clients.

A usual frame is analysed on the event loop itself: a thread would add a tenth to its cost. Frames take turns, and the
sockets are served between any two. Whatever might hold the loop up goes to a thread instead.
"""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from mien.api.load import WAIT_WHEN_FULL, LoadMonitor
from mien.api.settings import Settings
from mien.errors import MienError
from mien.frames.header import JPEG_START, Header, check_length, read_header
from mien.options import Options

Result = TypeVar("Result")

# The most that the loop takes on: a full-HD JPEG, from a session whose last frame took under 20 ms.
_LIGHT_BYTES, _LIGHT_PIXELS, _LIGHT_SECONDS = 2**19, 1920 * 1088, 0.02
_FRESH_SECONDS = 0.0005  # Sockets that were served this recently need not be served again before a frame.
_FRAME_THREADS = 2  # so that one client's huge frames do not hold up another's
_MAX_WAITING_STILLS = 64
_MAX_DOUBT_SECONDS = 3  # mien.js waits five for a reply.
# Seconds. The loop releases the GIL dozens of times a frame, and by default a busy thread keeps it 5 ms each time.
_SWITCH_INTERVAL = 0.0005


class Scheduler:
    def __init__(self, settings: Settings, usual_frame_cost: float) -> None:
        self._settings, self.load = settings, LoadMonitor(usual_frame_cost)
        self._turn = asyncio.Lock()  # first come, first served
        self._frame_threads, self._still_thread = ThreadPoolExecutor(_FRAME_THREADS), ThreadPoolExecutor(1)
        self._tracker_thread = ThreadPoolExecutor(1)  # Compiling a tracker must not hold up neural's frames.
        self._stills = 0
        sys.setswitchinterval(_SWITCH_INTERVAL)

    def check_image(self, image: bytes) -> Header:
        """Applies the operator's limits. It parses the header, so call it where the frame's work runs."""
        check_length(len(image), self._settings.max_image_bytes)
        return read_header(image, self._settings.max_pixels)

    async def take_turn(self, since_read: float = math.inf) -> None:
        """The caller may then use the loop for one light frame, up to its next `await`.

        `since_read` is the seconds since its socket was read. Waiting for a turn takes another round of the loop.
        """
        if since_read < _FRESH_SECONDS and not self._turn.locked():
            self.load.record_wait(0)
            return
        asked_at = time.perf_counter()
        async with self._turn:
            await asyncio.sleep(0)
        self.load.record_wait(time.perf_counter() - asked_at)

    async def run_frame(self, work: Callable[[], Result], image: bytes, cost: float, client: Hashable) -> Result:
        """Call it after `take_turn`. It checks the image first. `cost` is from `expected_cost`."""
        if cost < _LIGHT_SECONDS and self._is_light(image):
            self.load.record_frame(client)
            return work()

        def checked() -> tuple[float, Result]:
            began_at = time.perf_counter()
            self.check_image(image)
            return began_at, work()

        asked_at, threads = time.perf_counter(), self._tracker_thread if cost == math.inf else self._frame_threads
        began_at, result = await asyncio.wrap_future(threads.submit(checked))
        self.load.record_wait(began_at - asked_at)
        return result

    def _is_light(self, image: bytes) -> bool:
        if len(image) > _LIGHT_BYTES or not image.startswith(JPEG_START):
            return False
        header = self.check_image(image)
        return header.width * header.height <= _LIGHT_PIXELS

    async def build_session(self, work: Callable[[], Result], cost: float) -> Result:
        """For making or restoring a session, which is quick unless it is the first to load its tracker."""
        return await asyncio.wrap_future(self._tracker_thread.submit(work)) if cost == math.inf else work()

    async def run_still(self, work: Callable[[], Result]) -> Result:
        """One at a time, so that stills take at most a share of the core from the streams."""
        if self._stills >= _MAX_WAITING_STILLS:
            raise MienError("at_capacity", f"{_MAX_WAITING_STILLS} stills are waiting already")
        self._stills += 1
        try:
            return await asyncio.wrap_future(self._still_thread.submit(work))
        finally:
            self._stills -= 1

    async def wait_until_measured(self) -> None:
        """Streams that arrive together are admitted in waves, so that none is admitted or refused on a guess."""
        deadline = time.monotonic() + _MAX_DOUBT_SECONDS
        while self._settings.max_wait < WAIT_WHEN_FULL and self.load.is_in_doubt and time.monotonic() < deadline:
            await asyncio.sleep(0.1)

    def check_capacity(self) -> None:
        if self.load.expected_wait > self._settings.max_wait:
            raise MienError("at_capacity", "the service has all the frames that it can analyse in time")


def expected_cost(options: Options, last_cost: float | None = None) -> float:
    """Seconds of CPU. The other trackers are compiled at their first use in a worker, which takes seconds."""
    if options.tracker != "neural":
        return math.inf
    if last_cost is None:
        return _LIGHT_SECONDS if options.faces > 1 else 0  # The first frame may show a crowd.
    return last_cost


def next_due(due: float, now: float, max_fps: float) -> float:
    """When the next frame may be analysed, if one that was `due` is analysed `now`. Allows a second's burst."""
    return max(due, now - 1) + 1 / max_fps
