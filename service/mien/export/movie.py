"""Writes pictures as an H.264 video that keeps each one's own time."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import IO, Self

import av
import cv2
import numpy as np
from av.codec.context import ThreadType

from mien.core.arrays import Pixels
from mien.errors import MienError

_TICK = Fraction(1, 90_000)
# Encoding is most of an overlay's time. The tags name OpenCV's conversion; without them players guess by the size.
_ENCODING = {"preset": "superfast", "crf": "23", "colorspace": "smpte170m", "color_range": "tv"}
# In pieces of a second, each of which can be played without an index at the file's end.
_AS_IT_GOES = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}


class Movie:
    """If it cannot be written, it has a `fault` and does not raise, so that the work that goes with it is not lost."""

    def __init__(self, file: Path | IO[bytes], threads: int = 1, *, live: bool = False) -> None:
        """A `live` one can be played up to its last second, even if it is never closed."""
        target = f"file:{file}" if isinstance(file, Path) else file
        self._container = av.open(target, "w", format="mp4", container_options=dict(_AS_IT_GOES) if live else {})
        self._threads, self._encoding = threads, _ENCODING | ({"tune": "zerolatency"} if live else {})
        self._stream: av.VideoStream | None = None
        self.fault: MienError | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._noting_faults(), self._container:
            if self._stream and not self.fault:
                self._container.mux(self._stream.encode())

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError) as error:
            self.fault = self.fault or MienError("bad_output", f"the overlay cannot be written: {error.strerror}")

    def add(self, picture: Pixels, t: float) -> None:
        """A BGR picture. One of another size than the first is scaled to it."""
        if self.fault:
            return
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        if self._stream is None:
            self._stream = self._container.add_stream("libx264", 30, dict(self._encoding))
            codec = self._stream.codec_context
            codec.height, codec.width = picture.shape[:2]
            codec.time_base, codec.thread_count, codec.thread_type = _TICK, self._threads, ThreadType.FRAME
        planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)  # Far faster than FFmpeg's scaler.
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts, frame.time_base = round(t / _TICK), _TICK
        with self._noting_faults():
            self._container.mux(self._stream.encode(frame))
