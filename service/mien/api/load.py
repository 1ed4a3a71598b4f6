"""Whether a worker can serve one more camera."""

import contextlib
import statistics
import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator

_CAMERA_FPS = 30  # A client that sends more, as one that replays a recording does, only gets what the others leave.
WAIT_WHEN_FULL = 1 / _CAMERA_FPS  # The measured wait stays short until the core is overfull, which is too late.
# Shares of the core. Frames do not arrive evenly and some cost more, so their delay soars before the core is full.
# Many cheap clients even each other out, so the share that is kept free is that of two clients, within these bounds.
_LEAST_FREE_SHARE, _MOST_FREE_SHARE = 0.1, 0.15
_MAX_NEW_CLIENT_SHARE = 0.1  # One client's crowd of faces says nothing about the next client.


class LoadMonitor:
    """Measures in periods, each ended by `tick`. For the event loop's thread only."""

    def __init__(
        self,
        usual_frame_cost: float,
        clock: Callable[[], float] = time.perf_counter,
        cpu_clock: Callable[[], float] = time.thread_time,
    ) -> None:
        self._share_per_camera = min(usual_frame_cost * _CAMERA_FPS, _MAX_NEW_CLIENT_SHARE)
        self._clock, self._cpu_clock = clock, cpu_clock
        self._mean_wait = self._used_share = self._share_per_client = 0.0  # in the last period
        self._being_admitted = self._admitted_in_period = self._admitted_in_last_period = 0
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

    @contextlib.contextmanager
    def admitting(self) -> Iterator[None]:
        """Unless it is refused inside, the stream counts as a typical client until a whole period has measured it."""
        self._being_admitted += 1
        try:
            yield
            self._admitted_in_period += 1
        finally:
            self._being_admitted -= 1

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
        return max(self._mean_wait, 0 if self._has_room(self._share_per_client) else WAIT_WHEN_FULL)

    @property
    def is_in_doubt(self) -> bool:
        """Whether the streams that are not measured yet may have taken the last room."""
        return self._unmeasured() > 0 and not self._has_room(max(self._share_per_client, self._share_per_camera))

    def _unmeasured(self) -> int:
        return self._being_admitted + self._admitted_in_period + self._admitted_in_last_period

    def _has_room(self, share_per_client: float) -> bool:
        kept_free = min(max(2 * share_per_client, _LEAST_FREE_SHARE), _MOST_FREE_SHARE)
        return self._used_share + (self._unmeasured() + 1) * share_per_client <= 1 - kept_free
