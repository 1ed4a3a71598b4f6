"""What one process of the service has, and shares between its requests."""

import asyncio
import contextlib
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import Gauge

from mien.api import metrics
from mien.api.access import AccessControl
from mien.api.scheduler import Scheduler
from mien.api.sessions import StoredSessions
from mien.api.settings import Settings
from mien.api.stores import Store
from mien.api.uploads import Uploads
from mien.core.process import set_up_process
from mien.errors import MienError
from mien.session import Models, Session, load_models

_HOUSEKEEPING_SECONDS = 0.5
_SAMPLE = Path(__file__).parent / "static" / "sample.jpg"
_SERVED_COST = 1.25  # of a camera's frame through a socket, relative to the sample's frame in a loop


class ConcurrencyLimit:
    """How many streams or videos may be in progress at once."""

    def __init__(self, limit: int, name: str, gauge: Gauge) -> None:
        self._limit, self._name, self._gauge = limit, name, gauge
        self.taken = 0

    def check(self) -> None:
        if self.taken >= self._limit:
            raise MienError("at_capacity", f"the limit of {self._limit} {self._name} at a time is reached")

    @contextlib.contextmanager
    def take(self) -> Iterator[None]:
        self.check()
        self.taken += 1
        try:
            with self._gauge.track_inprogress():
                yield
        finally:
            self.taken -= 1


def _warm_up(models: Models) -> float:
    """Tracks the sample for a moment. Returns the seconds of CPU to expect for a 640x480 frame on this machine."""
    session, image, costs = Session(models=models), _SAMPLE.read_bytes(), []
    for number in range(11):
        began_at = time.thread_time()
        session.update(image, number / 30).to_json()
        costs.append(time.thread_time() - began_at)
    return _SERVED_COST * statistics.median(costs)


class Worker:
    def __init__(self, settings: Settings, store: Store) -> None:
        """Loads and warms the models, so a worker that answers at all is ready."""
        self.settings, self.store = settings, store
        set_up_process()
        self.models = load_models(settings.models)
        frame_cost = _warm_up(self.models)

        self.access = AccessControl(settings, store)
        self.scheduler, self.uploads = Scheduler(settings, frame_cost), Uploads(settings)
        self.sessions = StoredSessions(settings, store, self.models, self.scheduler)
        self.streams = ConcurrencyLimit(settings.max_streams, "streams", metrics.STREAMS)
        self.videos = ConcurrencyLimit(settings.max_videos, "videos", metrics.VIDEOS)

    async def close(self) -> None:
        """Uvicorn has just cancelled the last requests. A video needs a moment to end its process and reply."""
        deadline = time.monotonic() + _HOUSEKEEPING_SECONDS
        while self.videos.taken and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        await self.store.close()

    async def run_housekeeping(self) -> None:
        counted = 0.0
        while True:
            await asyncio.sleep(_HOUSEKEEPING_SECONDS)
            self.scheduler.load.tick()
            await self.sessions.tidy()
            metrics.WAIT.set(self.scheduler.load.expected_wait)
            metrics.CPU.inc((used := time.process_time()) - counted)
            counted = used
            with contextlib.suppress(MienError):  # Requests report a store that is down.
                await self.store.sweep()
