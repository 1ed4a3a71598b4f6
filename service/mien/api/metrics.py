"""Prometheus metrics. With several workers, each writes to a folder and whichever is asked adds them up."""

import os
from collections.abc import Iterator

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # prometheus_client reads it when it is imported.

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.033, 0.05, 0.1, 0.25, 1)
_REGISTRY = CollectorRegistry()

FRAMES = Counter("mien_frames", "Frames analysed.", ["source"], registry=_REGISTRY)
DROPPED = Counter("mien_frames_dropped", "Frames of live streams that a newer one replaced.", registry=_REGISTRY)
DELAY = Histogram(
    "mien_frame_seconds", "From a stream's frame arriving to its reply.", buckets=_SECONDS, registry=_REGISTRY
)
ERRORS = Counter("mien_errors", "Errors sent to clients.", ["code"], registry=_REGISTRY)
REQUESTS = Counter("mien_http_requests", "HTTP requests answered.", ["route", "status"], registry=_REGISTRY)
STREAMS = Gauge("mien_streams", "Open streams.", multiprocess_mode="livesum", registry=_REGISTRY)
VIDEOS = Gauge("mien_videos", "Videos in progress.", multiprocess_mode="livesum", registry=_REGISTRY)
WAIT = Gauge(
    "mien_wait_seconds",
    "The wait for a turn that a new client's frames can expect, in the busiest worker.",
    multiprocess_mode="livemax",
    registry=_REGISTRY,
)
CPU = Counter("mien_cpu_seconds", "CPU time of the workers.", registry=_REGISTRY)

STREAM_FRAMES, SESSION_FRAMES, STILLS, VIDEO_FRAMES = map(FRAMES.labels, ("stream", "session", "still", "video"))


class _StoreCollector:
    """Asked at each scrape: the count belongs to the store, and adding up the workers' would multiply it."""

    def __init__(self, sessions: int | None) -> None:
        self._sessions = sessions

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily("mien_store_up", "Whether the session store answers.", self._sessions is not None)
        if self._sessions is not None:
            yield GaugeMetricFamily("mien_sessions", "REST sessions in the store.", self._sessions)


def exposition(sessions: int | None) -> bytes:
    """`sessions` is None if the store is down."""
    several = FOLDER_VARIABLE in os.environ
    workers = multiprocess.MultiProcessCollector(None) if several else _REGISTRY  # type: ignore[no-untyped-call]
    return generate_latest(workers) + generate_latest(_StoreCollector(sessions))
