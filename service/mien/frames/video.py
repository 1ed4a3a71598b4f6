"""Reads video files: every frame as it is displayed, with its own time stamp."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from mien.core.arrays import Pixels
from mien.errors import MienError, prefixed
from mien.frames.frame import eight_bits
from mien.frames.header import MAX_PIXELS, check_size

# Containers only. FFmpeg would also open playlists, which name other files and addresses, and show text as a video.
_FORMATS = "mov,matroska,avi,flv,mpeg,mpegts,asf,ogg,gif,mxf,dv,nut,yuv4mpegpipe"
# A HEIF picture has MP4's form. Read as a video, it would give one of its tiles.
_HEIF_BRANDS = ("heic", "heix", "mif1")
_CONVERTIBLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}  # by their numbers in H.273. The scaler refuses the others.
# PyAV 18, the last for Python 3.11, raises on a tag that is not UTF-8. Later ones do not, and refuse this argument.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_DEEP = {"gray": "gray16le", "bgr24": "bgr48le"}
_MISSING_END = 0.5  # seconds short of the stated length from which a file counts as cut off
_LEAST_STEP = 0.001  # seconds after the last frame, for one whose own stamp is not later
_RESTART = 0.5  # seconds backwards from which the clock counts as restarted, as where recordings are joined
_USUAL_RATE = 25
_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes, by whether x and y are reversed


@dataclass(frozen=True, slots=True)
class VideoFrame:
    t: float
    share: float  # of the video that has been read; 0 if its length is unknown
    _frame: av.VideoFrame
    _width: int  # as displayed: a stored pixel need not be square
    _reformatter: VideoReformatter

    def grey(self) -> Pixels:
        frame = self._frame
        if frame.format.name != "yuv420p" or frame.width != self._width or frame.color_range == ColorRange.JPEG:
            return self._pixels("gray")
        # The usual case. Stretching the luma from 16-235 gives FFmpeg's own grey in half the time.
        plane = frame.planes[0]
        luma = np.asarray(plane).reshape(-1, plane.line_size)[: plane.height, : plane.width]
        return _upright(np.asarray(cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)), frame)

    def colour(self) -> Pixels:
        return self._pixels("bgr24")

    def _pixels(self, layout: str) -> Pixels:
        if self._frame.format.name.startswith("gray16"):  # An infrared camera may use only the low bits.
            layout = _DEEP[layout]
        # Another matrix only tints the colours.
        matrix = None if self._frame.colorspace in _CONVERTIBLE_MATRICES else Colorspace.ITU709
        converted = self._reformatter.reformat(
            self._frame, self._width, format=layout, src_colorspace=matrix, dst_colorspace=matrix, threads=1
        )
        return _upright(eight_bits(converted.to_ndarray()), self._frame)


def read_video(
    source: Path | str | BinaryIO, max_pixels: int = MAX_PIXELS, max_seconds: float = math.inf, *, threads: int = 1
) -> Iterator[VideoFrame]:
    """A path, or an open file that can seek. One that breaks off gives the frames that it has, and then raises."""
    name = str(source) if isinstance(source, os.PathLike | str) else "the file"
    too_long = MienError("video_too_long", f"{name} is longer than {max_seconds:g} s")
    with _opened(source, name) as container:
        stream = _video_stream(container, name)
        codec = stream.codec_context
        # They share the slices of one frame. With a frame each, PyAV would drop errors, and the frames behind them.
        codec.thread_count = threads
        if codec.width and codec.height:  # Some containers tell the size only with the first frame.
            _check_size(codec.width, codec.height, max_pixels, name)
        start, end = _stated_span(container, stream)
        if end - start > max_seconds:
            raise too_long
        reformatter, first = VideoReformatter(), None
        for t, frame in _timed(_decode(container, stream, name), stream):
            width = round(frame.width * (stream.sample_aspect_ratio or Fraction(1)))
            first = t if first is None else first
            _check_size(width, frame.height, max_pixels, name)
            if t - first > max_seconds:
                raise too_long
            yield VideoFrame(t, min((t - first) / (end - start or math.inf), 1), frame, width, reformatter)
        if first is None:
            raise MienError("bad_video", f"{name} has no frames")


def _opened(source: Path | str | BinaryIO, name: str) -> InputContainer:
    # An open file needs no protocol, so nothing in it can lead FFmpeg to another file or an address.
    file, protocols = (f"file:{source}", "file") if isinstance(source, os.PathLike | str) else (source, "none")
    try:
        container: InputContainer = av.open(
            file,
            "r",
            container_options={"format_whitelist": _FORMATS, "protocol_whitelist": protocols},
            **_ANY_TAGS,
        )
    except OSError as error:
        raise MienError("bad_video", f"cannot open {name}: {error.strerror}") from None
    except av.FFmpegError:
        raise MienError("bad_video", f"{name} is not a video, or its index is missing") from None
    return container


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    if container.metadata.get("major_brand") in _HEIF_BRANDS:
        raise MienError("bad_video", f"{name} is a HEIF picture; export it as JPEG")
    if not isinstance(stream := container.streams.best("video"), av.VideoStream):
        raise MienError("bad_video", f"{name} has no video in it")
    if stream.codec_context is None:
        raise MienError("bad_video", f"{name} is in a codec that cannot be decoded")
    return stream


def _check_size(width: int, height: int, max_pixels: int, name: str) -> None:
    with prefixed(name):
        check_size(width, height, max_pixels)


def _stated_span(container: InputContainer, stream: av.VideoStream) -> tuple[float, float]:
    """When the file says that it starts and ends, on its own clock."""
    # FFmpeg shortens an AVI's duration to fit what is left of the file, but not its count of frames.
    if container.format.name == "avi" and stream.time_base:
        return 0, float(stream.frames * stream.time_base)
    start, duration = (container.start_time or 0) / av.time_base, (container.duration or 0) / av.time_base
    # Some files count their duration from 0 and others from their start. The earlier end calls no whole file cut off.
    return start, duration if 0 <= start < duration else start + duration


def _timed(frames: Iterator[av.VideoFrame], stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
    """Each frame's own time, mended where it would not rise."""
    period = float(1 / (stream.guessed_rate or _USUAL_RATE))
    # AVI stores only the times of decoding. Those of display, which FFmpeg guesses, come out of order.
    by_decoding = stream.container.format.name == "avi"
    t, offset = -math.inf, 0.0
    for frame in frames:
        stamp = frame.dts if by_decoding else frame.pts
        if stamp is None or stream.time_base is None:
            t = t + period if math.isfinite(t) else 0.0
        else:
            own = float(stamp * stream.time_base)
            if own + offset < t - _RESTART:
                offset = t + period - own
            t = own + offset if own + offset > t else t + _LEAST_STEP
        yield t, frame


def _decode(container: InputContainer, stream: av.VideoStream, name: str) -> Iterator[av.VideoFrame]:
    start, end = _stated_span(container, stream)
    reached, damaged = start, False
    try:
        # The packets of all streams, because the stated length is that of the longest.
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                reached = max(reached, float((packet.pts + (packet.duration or 0)) * packet.time_base))
            if packet.stream is stream:
                try:
                    yield from stream.decode(packet)
                except av.FFmpegError:  # Some decoders report a bad packet as "not permitted".
                    damaged = True  # The frames after it are still worth having.
    except av.FFmpegError as error:
        raise MienError("broken_video", f"{name} breaks off at {reached:.2f} s: {error.strerror}") from None
    if reached < end - _MISSING_END:
        raise MienError("broken_video", f"{name} breaks off at {reached:.2f} s of {end:.2f} s")
    if damaged:
        raise MienError("broken_video", f"{name} is damaged: some of its frames could not be decoded")


def _upright(pixels: Pixels, frame: av.VideoFrame) -> Pixels:
    """Applies the display matrix, which takes (x, y) to (a x + c y, b x + d y): a phone's turn, or a flip."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return pixels
    a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = np.asarray(cv2.transpose(pixels)), c, b  # NumPy takes up to ten times as long.
    flip = _FLIPS.get((a < 0, d < 0))
    return pixels if flip is None else np.asarray(cv2.flip(pixels, flip))
