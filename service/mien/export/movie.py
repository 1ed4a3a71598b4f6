"""Writes pictures as an H.264 video that keeps each one's own time."""

import collections
import contextlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import IO, Self

import av
from av.codec.context import ThreadType

from mien.core.arrays import Pixels
from mien.errors import MienError
from mien.frames.planes import Planes

_TICK = Fraction(1, 90_000)
_LONGEST_PAUSE = float(2**31 * _TICK)  # FFmpeg writes a longer one without an error, and reads it as none.
_COMPACT = {"preset": "superfast", "crf": "23"}
# A third of the time, since encoding is most of an overlay's. A fixed quantiser spares the analysis of each frame.
_QUICK = {"preset": "ultrafast", "qp": "28", "deblock": "0:0"}
_MOST_WAITING = 4  # frames, so that a slow encoder holds up the caller instead of filling the memory
# In pieces of a second, each of which can be played without an index at the file's end.
_AS_IT_GOES = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}


class Movie:
    """If it cannot be written, it has a `fault` and does not raise, so that the work that goes with it is not lost."""

    def __init__(self, file: Path | IO[bytes], *, quick: bool = False, live: bool = False) -> None:
        """A `live` one can be played up to its last second, even if it is never closed."""
        target = f"file:{file}" if isinstance(file, Path) else file
        self._container = av.open(target, "w", format="mp4", container_options=dict(_AS_IT_GOES) if live else {})
        self._encoding = (_QUICK if quick else _COMPACT) | ({"tune": "zerolatency"} if live else {})
        # One thread of our own. With the encoder's, the file would depend on the number of cores.
        self._encoder = ThreadPoolExecutor(1)
        self._waiting: collections.deque[Future[None]] = collections.deque()
        self._stream: av.VideoStream | None = None
        self._last: float | None = None
        self.fault: MienError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._encoder.shutdown()
        with self._noting_faults(), self._container:
            self._wait(until=0)
            if self._stream and not self.fault:
                self._container.mux(self._stream.encode())

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            self._fail(str(error.strerror))

    def _fail(self, cause: str) -> None:
        self.fault = self.fault or MienError("bad_output", f"the overlay cannot be written: {cause}")

    def add(self, picture: Pixels | Planes, t: float) -> None:
        """Planes, which must not be changed afterwards, or a BGR picture. Each is scaled to the size of the first."""
        planes = picture if isinstance(picture, Planes) else Planes.of(picture)
        self._waiting.append(self._encoder.submit(self._encode, planes, t))
        self._wait(until=_MOST_WAITING)

    def _wait(self, until: int) -> None:
        while len(self._waiting) > until:
            self._waiting.popleft().result()

    def _encode(self, planes: Planes, t: float) -> None:
        if self._last is not None and t - self._last > _LONGEST_PAUSE:
            self._fail("MP4 holds no pause of over 6 hours between two frames")
        self._last = t
        if self.fault:
            return
        self._stream = self._stream or self._stream_for(planes)
        frame = av.VideoFrame.from_numpy_buffer(planes.stacked, "yuv420p")
        frame.pts, frame.time_base = round(t / _TICK), _TICK
        with self._noting_faults():
            self._container.mux(self._stream.encode(frame))

    def _stream_for(self, planes: Planes) -> av.VideoStream:
        stream = self._container.add_stream("libx264", 30, dict(self._encoding))
        codec = stream.codec_context
        codec.height, codec.width = planes.split()[0].shape
        codec.time_base, codec.thread_count, codec.thread_type = _TICK, 1, ThreadType.FRAME
        # Without these, players guess by the size.
        codec.colorspace, codec.color_range, codec.color_primaries, codec.color_trc = planes.colours
        return stream
