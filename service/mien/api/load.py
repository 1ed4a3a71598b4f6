"""Whether a worker can serve one more camera."""

import statistics
import time
from collections import Counter
from collections.abc import Callable, Hashable

_CAMERA_FPS = 30  # A client that sends more, as one that replays a recording does, only gets what the others leave.
# Shares of the core. Frames do not arrive evenly and some cost more, so their delay soars before the core is full.
_USABLE_SHARE = 0.85
_MAX_NEW_CLIENT_SHARE = 0.1  # One client's crowd of faces says nothing about the next client.


class LoadMonitor:
    """Measures in periods, each ended by `tick`. For the event loop's thread only."""

    def __init__(
        self, clock: Callable[[], float] = time.perf_counter, cpu_clock: Callable[[], float] = time.thread_time
    ) -> None:
        self._clock, self._cpu_clock = clock, cpu_clock
        self._mean_wait = self._used_share = self._share_per_client = 0.0  # in the last period
        self._admitted_in_period = self._admitted_in_last_period = 0
        self._begin_period()

    def _begin_period(self) -> None:
        self._began_at, self._cpu_before = self._clock(), self._cpu_clock()
        self._waited, self._waits = 0.0, 0
        self._frames: Counter[Hashable] = Counter()

    def record_wait(self, seconds: float) -> None:
        self._waited += seconds
        self._waits += 1

    def record_frame(self, client: Hashable) -> None:
        """One that the event loop analysed itself."""
        self._frames[client] += 1

    def record_admission(self) -> None:
        """The stream counts as a typical client until a whole period has measured it."""
        self._admitted_in_period += 1

    def tick(self) -> None:
        seconds, cpu_seconds = self._clock() - self._began_at, self._cpu_clock() - self._cpu_before
        frame_cost = cpu_seconds / max(self._frames.total(), 1)
        shares = [frame_cost * min(frames / seconds, _CAMERA_FPS) for frames in self._frames.values()]
        self._used_share = sum(shares)
        # The median, because clients that came or left during the period would lower the mean.
        self._share_per_client = min(statistics.median_high(shares or [0.0]), _MAX_NEW_CLIENT_SHARE)
        self._mean_wait = self._waited / max(self._waits, 1)
        self._admitted_in_last_period, self._admitted_in_period = self._admitted_in_period, 0
        self._begin_period()

    @property
    def expected_wait(self) -> float:
        """Seconds for which a new client's frame would wait for its turn."""
        unmeasured = 1 + self._admitted_in_period + self._admitted_in_last_period
        has_room = self._used_share + unmeasured * self._share_per_client <= _USABLE_SHARE
        # The measured wait stays short until the core is overfull, which is too late. Then it is one frame's time.
        return max(self._mean_wait, 0 if has_room else 1 / _CAMERA_FPS)
