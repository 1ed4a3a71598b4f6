"""Reads video files: every frame as it is displayed, with its own time stamp."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from mien.arrays import Pixels
from mien.errors import MienError
from mien.frames.header import check_size
from mien.results import FrameResult
from mien.session import ModelSource, Session

# Containers only. FFmpeg would also open playlists, which name other files and addresses, and show text as a video.
_FORMATS = "mov,matroska,avi,flv,mpeg,mpegts,asf,ogg,gif,mxf,dv,nut,yuv4mpegpipe"
_MISSING_END = 0.5  # seconds short of the stated length from which a file counts as cut off
_UNSTAMPED_STEP = 0.001  # seconds after the last frame, for one whose own stamp is missing or not later


@dataclass(frozen=True, slots=True)
class VideoFrame:
    t: float
    share: float  # of the video that has been read; 0 if its length is unknown
    _frame: av.VideoFrame
    _width: int  # as displayed: a stored pixel need not be square
    _reformatter: VideoReformatter

    def grey(self) -> Pixels:
        return self._pixels("gray")

    def colour(self) -> Pixels:
        return self._pixels("bgr24")

    def _pixels(self, layout: str) -> Pixels:
        converted = self._reformatter.reformat(self._frame, self._width, format=layout, threads=1)
        return _upright(np.asarray(converted.to_ndarray(), np.uint8), self._frame)


def read_video(path: Path | str) -> Iterator[VideoFrame]:
    """A file that breaks off gives the frames that it has, and then raises."""
    try:
        container = av.open(
            f"file:{os.fspath(path)}", options={"format_whitelist": _FORMATS}, metadata_errors="replace"
        )
    except OSError as error:
        raise MienError("bad_video", f"cannot open {path}: {error.strerror}") from None
    except av.FFmpegError:
        raise MienError("bad_video", f"{path} is not a video, or its index is missing") from None
    with container:
        if (stream := container.streams.best("video")) is None:
            raise MienError("bad_video", f"{path} has no video in it")
        assert isinstance(stream, av.VideoStream)
        duration = container.duration / av.time_base if container.duration else math.inf
        t, reformatter = -math.inf, VideoReformatter()
        for frame in _decode(container, stream, path):
            t = frame.time if frame.time is not None and frame.time > t else max(t, 0) + _UNSTAMPED_STEP
            width = round(frame.width * (stream.sample_aspect_ratio or Fraction(1)))
            check_size(width, frame.height)
            yield VideoFrame(t, min(t / duration, 1), frame, width, reformatter)


def _decode(container: InputContainer, stream: av.VideoStream, path: Path | str) -> Iterator[av.VideoFrame]:
    reached, damaged = 0.0, False
    try:
        # The packets of all streams, because the stated length is that of the longest.
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream.index == stream.index:
                try:
                    yield from stream.decode(packet)
                except av.InvalidDataError:
                    damaged = True  # The frames after a bad packet are still worth having.
    except av.FFmpegError as error:
        raise MienError("broken_video", f"{path} breaks off at {reached:.2f} s: {error.strerror}") from None
    stated = (container.duration or 0) / av.time_base
    if reached < stated - _MISSING_END:
        raise MienError("broken_video", f"{path} breaks off at {reached:.2f} s of {stated:.2f} s")
    if damaged:
        raise MienError("broken_video", f"{path} is damaged: some of its frames could not be decoded")


def _upright(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    """Applies the display matrix, which takes (x, y) to (a x + c y, b x + d y): a phone's turn, or a flip."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1])


def analyze_video(path: Path | str, *, models: ModelSource = None, **options: object) -> Iterator[FrameResult]:
    """A result for each frame. Unless `faces` says otherwise, every face is followed."""
    session = Session(models=models, **{"faces": "all"} | options)
    return (session.update(frame.grey(), frame.t) for frame in read_video(path))
