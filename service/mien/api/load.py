"""Whether a worker can serve one more camera."""

import time
from collections import Counter
from collections.abc import Callable, Hashable

_CAMERA_FPS = 30  # A client that sends more, as one that replays a recording does, only gets what the others leave.
_NEWCOMERS_MOST = 0.1  # of the core: one client's crowd of faces says nothing about the next client


class LoadMonitor:
    """Measures in periods, each ended by `tick`. For the event loop's thread only."""

    def __init__(
        self, clock: Callable[[], float] = time.perf_counter, cpu_clock: Callable[[], float] = time.thread_time
    ) -> None:
        self._clock, self._cpu_clock = clock, cpu_clock
        self.expected_wait = 0.0  # seconds for which a newcomer's frame would wait for its turn
        self._begin()

    def _begin(self) -> None:
        self._began_at, self._cpu_before = self._clock(), self._cpu_clock()
        self._waited, self._waits = 0.0, 0
        self._frames: Counter[Hashable] = Counter()

    def record_wait(self, seconds: float) -> None:
        self._waited += seconds
        self._waits += 1

    def record_frame(self, client: Hashable) -> None:
        """One that the event loop analysed itself."""
        self._frames[client] += 1

    def tick(self) -> None:
        # The wait stays short until the core is overfull, which is one camera too late. Then it is a frame's time.
        self.expected_wait = max(self._waited / max(self._waits, 1), 0 if self._has_room() else 1 / _CAMERA_FPS)
        self._begin()

    def _has_room(self) -> bool:
        if not self._frames:
            return True
        seconds, cost = self._clock() - self._began_at, (self._cpu_clock() - self._cpu_before) / self._frames.total()
        needed = cost * sum(min(frames / seconds, _CAMERA_FPS) for frames in self._frames.values())
        return needed + min(needed / len(self._frames), _NEWCOMERS_MOST) <= 1
