"""Frames as they happen, from a camera, a stream or a file played in real time. The newest frame wins."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from mien.core.arrays import Pixels
from mien.errors import MienError
from mien.frames import stream
from mien.frames.camera import read_camera
from mien.frames.video import TimedFrame, frames_of, read_video

_LOG = logging.getLogger("mien")
_LOOK_SECONDS = 0.1  # between looks at whether to stop
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 2.0  # seconds between tries to reconnect
_LEAST_STEP = 0.001  # seconds from one frame to the next
_CLOSING_SECONDS = 1.0  # for which to wait for a source to be let go


@dataclass(frozen=True, slots=True)
class LiveFrame:
    t: float  # seconds since the first frame
    dropped: int  # frames since the last one that was taken
    arrived: float  # on the clock of time.perf_counter
    _frame: TimedFrame

    def grey(self) -> Pixels:
        return self._frame.grey()

    def colour(self) -> Pixels:
        return self._frame.colour()


class LiveSource:
    """Iterate over it once. A thread reads ahead, so a slow consumer skips frames and never falls behind."""

    def __init__(
        self,
        source: int | str | Path = 0,
        *,
        seconds: float | None = None,
        notify: Callable[[str], None] = _LOG.warning,
        stop: threading.Event | None = None,
    ) -> None:
        """`notify` is told when the source is lost and when it is back. Setting `stop` ends the frames."""
        if seconds is not None and not seconds > 0:
            raise MienError("bad_option", "seconds: it must be more than 0")
        self._source = _parsed(source)
        if isinstance(self._source, str):
            self.name = stream.public_name(self._source)
        else:
            self.name = f"camera {self._source}" if isinstance(self._source, int) else str(self._source)
        self._seconds, self._notify, self._stop = seconds or math.inf, notify, stop or threading.Event()
        self._closed, self._changed = threading.Event(), threading.Condition()
        self._newest: LiveFrame | None = None
        self._ended = False
        self._error: Exception | None = None
        self._started: float | None = None  # when the first frame arrived
        self._reconnects = False

    def __iter__(self) -> Iterator[LiveFrame]:
        reader = threading.Thread(target=self._read, name="mien-live", daemon=True)
        reader.start()
        try:
            while frame := self._next():
                yield frame
        finally:
            self._closed.set()
            reader.join(_CLOSING_SECONDS)

    def _next(self) -> LiveFrame | None:
        with self._changed:
            while not self._stop.is_set():
                if frame := self._newest:
                    self._newest = None
                    return frame
                if self._error:
                    raise self._error
                if self._ended or self._elapsed() > self._seconds + _LOOK_SECONDS:
                    break
                self._changed.wait(_LOOK_SECONDS)
        return None

    def _elapsed(self) -> float:
        return 0.0 if self._started is None else time.monotonic() - self._started

    def _read(self) -> None:
        try:
            with closing(self._frames()) as frames:
                for t, frame in frames:
                    if t >= self._seconds or self._closed.is_set():
                        break
                    with self._changed:
                        dropped = self._newest.dropped + 1 if self._newest else 0
                        self._newest = LiveFrame(t, dropped, time.perf_counter(), frame)
                        self._changed.notify()
        except Exception as error:  # It is raised in the consumer's thread.
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _frames(self) -> Generator[tuple[float, TimedFrame], None, None]:
        """Of one connection after another, on one clock."""
        t, wait, lost = -math.inf, _FIRST_WAIT, False
        while True:
            offset = None
            try:
                with closing(self._connection()) as frames:
                    for stamp, frame in frames:
                        if offset is None:
                            offset = max(self._elapsed(), t + _LEAST_STEP) - stamp
                            self._started = self._started or time.monotonic()
                            if lost:
                                self._notify(f"{self.name} is back")
                            wait, lost = _FIRST_WAIT, False
                        t = max(round(stamp + offset, 6), t + _LEAST_STEP)
                        yield t, frame
            except MienError:
                if self._started is None or not self._reconnects:
                    raise
            if not self._reconnects:
                return
            if not lost:
                self._notify(f"lost {self.name}; trying to reconnect")
            if self._closed.wait(wait):
                return
            wait, lost = min(2 * wait, _LONGEST_WAIT), True

    def _connection(self) -> Generator[tuple[float, TimedFrame], None, None]:
        """Frames with their stamps. It finds out whether the source has an end, and so is to be played, or has none."""
        source = self._source
        if isinstance(source, int) or (isinstance(source, Path) and _is_device(source)):
            self._reconnects = True
            yield from _stamped(read_camera(source))
        elif isinstance(source, Path) and not source.is_fifo():
            yield from self._played(read_video(source))
        else:
            with stream.open_stream(source, self.name) as container:
                frames = frames_of(container, self.name)
                self._reconnects = isinstance(source, str) and not container.duration
                if container.format.name in stream.UNSTAMPED:
                    yield from ((time.monotonic(), frame) for frame in frames)
                else:
                    yield from self._played(frames) if container.duration else _stamped(frames)

    def _played(self, frames: Iterator[TimedFrame]) -> Iterator[tuple[float, TimedFrame]]:
        """Each frame at its time."""
        offset = None
        for frame in frames:
            offset = time.monotonic() - frame.t if offset is None else offset
            if self._closed.wait(max(frame.t + offset - time.monotonic(), 0)):
                return
            yield frame.t, frame


def _stamped(frames: Iterator[TimedFrame]) -> Iterator[tuple[float, TimedFrame]]:
    return ((frame.t, frame) for frame in frames)


def _parsed(source: int | str | Path) -> int | str | Path:
    """A camera's number, an address or a path."""
    if isinstance(source, str) and source.isdecimal():
        return int(source)
    if isinstance(source, int) or (isinstance(source, str) and "://" in source):
        return source
    return Path(source)


def _is_device(path: Path) -> bool:
    return path.is_char_device() or str(path).startswith(("/dev/video", "/dev/v4l/"))  # also one that is unplugged
