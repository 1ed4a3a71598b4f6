"""Writes pictures as an H.264 video that keeps each one's own time."""

import os
from fractions import Fraction
from pathlib import Path
from typing import Self

import av
import numpy as np

from mien.arrays import Pixels

_TICK = Fraction(1, 90_000)


class Movie:
    def __init__(self, path: Path) -> None:
        self._container = av.open(f"file:{os.fspath(path)}", "w", format="mp4")
        self._stream: av.VideoStream | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._stream:
            self._container.mux(self._stream.encode())
        self._container.close()

    def add(self, picture: Pixels, t: float) -> None:
        """A BGR picture. One of another size than the first is scaled to it."""
        even = np.pad(picture, ((0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)), mode="edge")
        if self._stream is None:
            self._stream = self._container.add_stream("libx264", 30, {"preset": "veryfast", "crf": "21"})
            self._stream.height, self._stream.width = even.shape[:2]
            self._stream.codec_context.time_base = _TICK
        frame = av.VideoFrame.from_ndarray(even, "bgr24")
        frame.pts, frame.time_base = round(t / _TICK), _TICK
        self._container.mux(self._stream.encode(frame))
