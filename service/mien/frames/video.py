"""Reads video files: every frame as it is displayed, with its own time stamp."""

import collections
import contextlib
import functools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.plane import VideoPlane
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from mien.core.arrays import Pixels
from mien.errors import MienError, prefixed
from mien.frames import damage
from mien.frames.frame import eight_bits
from mien.frames.header import MAX_PIXELS, check_size
from mien.frames.planes import Colours, Planes

# FFmpeg would also open playlists, which name other files and addresses, and show text as a video.
FORMATS = "mov,matroska,avi,flv,mpeg,mpegts,asf,ogg,gif,mxf,dv,nut,yuv4mpegpipe,h264,hevc"
# A HEIF picture has MP4's form. Read as a video, it would give one of its tiles.
_HEIF_BRANDS = ("heic", "heix", "mif1")
_CONVERTIBLE_MATRICES = {0, 1, 2, 4, 5, 6, 7, 9}  # by their numbers in H.273. The scaler refuses the others.
# PyAV 18, the last for Python 3.11, raises on a tag that is not UTF-8. Later ones do not, and refuse this argument.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
_DEEP = {"gray": "gray16le", "bgr24": "bgr48le"}
_PQ = 16  # the transfer curve's number in H.273
_HDR_WHITE, _KNEE = 203, 0.8  # nits (ITU-R BT.2408), and the grey above which highlights are compressed
_LEAST_STEP = 0.001  # seconds after the last frame, for one whose own stamp is not later
_RESTART = 0.5  # seconds backwards from which the clock counts as restarted, as where recordings are joined
_USUAL_RATE = 25
_MAX_FPS = 1000  # Time stamps alone do not bound the work: a file can hold any number of frames in a second.
# Seconds by which to seek early. Frames are stored out of order, and without an index a seek lands between key frames.
_LEAD, _LEAD_WITHOUT_INDEX = 0.5, 12
_FLIPS = {(True, False): 1, (False, True): 0, (True, True): -1}  # OpenCV's codes, by whether x and y are reversed


class TimedFrame(Protocol):
    """A frame of a video, a camera or a sequence of images. Its pixels are converted only when they are asked for."""

    @property
    def t(self) -> float: ...

    def grey(self) -> Pixels: ...

    def colour(self) -> Pixels: ...


class Stated(NamedTuple):
    """What a file says of itself, on its own clock. It may be wrong."""

    start: float  # the time that a player shows as zero
    end: float  # the same as `start` if its length is unknown
    rate: float  # frames a second


@dataclass(frozen=True, slots=True)
class VideoFrame:
    t: float
    share: float  # of the video that has been read; 0 if its length is unknown
    stated: Stated
    position: int  # in the file, of the packet with which the decoder gave it
    after_damage: bool
    _frame: av.VideoFrame
    _width: int  # as displayed: a stored pixel need not be square
    _reformatter: VideoReformatter

    def grey(self) -> Pixels:
        grey = self._grey()
        return np.asarray(cv2.LUT(grey, _pq_to_usual())) if self._frame.color_trc == _PQ else grey

    def _grey(self) -> Pixels:
        frame = self._frame
        if frame.format.name != "yuv420p" or frame.width != self._width or frame.color_range == ColorRange.JPEG:
            return self._pixels("gray")
        # The usual case. Stretching the luma from 16-235 gives FFmpeg's own grey in half the time.
        luma = _view(frame.planes[0])
        return _upright(np.asarray(cv2.addWeighted(luma, 255 / 219, luma, 0, -16 * 255 / 219)), frame)

    def colour(self) -> Pixels:
        return self._pixels("bgr24")

    def planes(self) -> Planes:
        frame = self._frame
        if not frame.format.name.startswith(("yuv", "nv")) or self._width % 2 or frame.height % 2:
            return Planes.of(self.colour())
        if frame.format.name not in ("yuv420p", "yuvj420p") or frame.width != self._width:
            frame = self._converted("yuv420p")
        colours = Colours(frame.colorspace, frame.color_range, frame.color_primaries, frame.color_trc)
        return Planes.copied([_upright(_view(plane), self._frame) for plane in frame.planes], colours)

    def _pixels(self, layout: str) -> Pixels:
        if self._frame.format.name.startswith("gray16"):  # An infrared camera may use only the low bits.
            layout = _DEEP[layout]
        return _upright(eight_bits(self._converted(layout).to_ndarray()), self._frame)

    def _converted(self, layout: str) -> av.VideoFrame:
        # Another matrix only tints the colours.
        matrix = None if self._frame.colorspace in _CONVERTIBLE_MATRICES else Colorspace.ITU709
        return self._reformatter.reformat(
            self._frame, self._width, format=layout, src_colorspace=matrix, dst_colorspace=matrix, threads=1
        )


@functools.cache
def _pq_to_usual() -> Pixels:
    """HDR10's curve leaves a face flat, which shifts its units. That of HLG is near enough to the usual one."""
    power = np.linspace(0, 1, 256) ** (1 / 78.84375)  # SMPTE ST 2084
    nits = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    grey = (nits / _HDR_WHITE) ** (1 / 2.4)
    highlights = _KNEE + (1 - _KNEE) * np.tanh((grey - _KNEE) / (1 - _KNEE))
    return np.asarray(np.rint(255 * np.where(grey < _KNEE, grey, highlights)), np.uint8)


def _view(plane: VideoPlane) -> Pixels:
    return np.asarray(plane).reshape(-1, plane.line_size)[: plane.height, : plane.width]


class Limits(NamedTuple):
    pixels: int = MAX_PIXELS
    seconds: float = math.inf


_NO_LIMITS = Limits()


def read_video(
    source: Path | str | BinaryIO,
    max_pixels: int = MAX_PIXELS,
    max_seconds: float = math.inf,
    *,
    threads: int = 1,
    since: float | None = None,
) -> Iterator[VideoFrame]:
    """A path, or an open file that can seek. One that breaks off gives the frames that it has, and then raises.

    `since` leaves out the frames before that time, mostly without decoding them. A faulty index can cost more.
    """
    name = str(source) if isinstance(source, os.PathLike | str) else "the file"
    with _opened(source, name) as container:
        yield from frames_of(container, name, source, Limits(max_pixels, max_seconds), threads=threads, since=since)


def frames_of(
    container: InputContainer,
    name: str,
    source: Path | str | BinaryIO | None = None,
    limits: Limits = _NO_LIMITS,
    *,
    threads: int = 1,
    since: float | None = None,
) -> Iterator[VideoFrame]:
    """`source` is the file that the container was opened from, if there is one."""
    max_pixels, max_seconds = limits
    too_long = MienError("video_too_long", f"{name} is longer than {max_seconds:g} s")
    stream = _video_stream(container, name)
    codec = stream.codec_context
    # They share the slices of one frame. With a frame each, PyAV would drop errors, and the frames behind them.
    codec.thread_count = threads
    if codec.width and codec.height:  # Some containers tell the size only with the first frame.
        _check_size(codec.width, codec.height, max_pixels, name)
    start, end = _stated_span(container, stream)
    if end - start > max_seconds:
        raise too_long
    reformatter, first, detector = VideoReformatter(), None, damage.DamageDetector(stream, start, end)
    stated = Stated(start, end, float(stream.average_rate or stream.guessed_rate or _USUAL_RATE))
    size = None
    if since is not None:
        _seek_before(container, stream, since)
    timed = _timed(_decode(container, stream, detector, name), stream)
    for count, (t, (frame, *_, aspect, position)) in enumerate(timed):
        width = frame.width if aspect == 1 else round(frame.width * aspect)
        if (width, frame.height) != size:
            _check_size(*(size := (width, frame.height)), max_pixels, name)
        if count > max_seconds * _MAX_FPS:
            raise MienError("video_too_long", f"{name} has more than {count - 1:,} frames")
        if since is not None and t < since:
            detector.damaged_at = None  # A decoder that starts in the middle misses the frames that others refer to.
            continue
        first = t if first is None else first
        if t - first > max_seconds:
            raise too_long
        share = min((t - first) / (end - start or math.inf), 1)
        yield VideoFrame(t, share, stated, position, detector.damaged_at is not None, frame, width, reformatter)
    with _reopened(source) as file:
        if fault := detector.fault(file):
            raise MienError("broken_video", f"{name} {fault}")
    if first is None:
        raise MienError("bad_video", f"{name} has no frames")


def _seek_before(container: InputContainer, stream: av.VideoStream, t: float) -> None:
    lead = _LEAD_WITHOUT_INDEX if container.format.name in ("mpegts", "mpeg") else _LEAD
    if stream.time_base:
        with contextlib.suppress(av.FFmpegError):  # Then it is read from its start.
            container.seek(round((t - lead) / stream.time_base), stream=stream)


def _reopened(source: Path | str | BinaryIO | None) -> contextlib.AbstractContextManager[BinaryIO | None]:
    if not isinstance(source, os.PathLike | str):
        return contextlib.nullcontext(source)
    return Path(source).open("rb") if Path(source).is_file() else contextlib.nullcontext()  # A pipe is read once.


def _opened(source: Path | str | BinaryIO, name: str) -> InputContainer:
    # An open file needs no protocol, so nothing in it can lead FFmpeg to another file or an address.
    file, protocols = (f"file:{source}", "file") if isinstance(source, os.PathLike | str) else (source, "none")
    try:
        container: InputContainer = av.open(
            file,
            "r",
            container_options={"format_whitelist": FORMATS, "protocol_whitelist": protocols},
            **ANY_TAGS,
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


class _Decoded(NamedTuple):
    frame: av.VideoFrame
    stamp: int | None
    decoded_at: int | None
    aspect: Fraction  # of a stored pixel
    position: int


def _timed(frames: Iterator[_Decoded], stream: av.VideoStream) -> Iterator[tuple[float, _Decoded]]:
    """Each frame's own time, mended where it would not rise."""
    period, tick = float(1 / (stream.guessed_rate or _USUAL_RATE)), stream.time_base
    t, offset, last_decoded = -math.inf, 0.0, None
    for decoded in frames:
        # After a hole, the decoder lets go of an old frame late. Then the packets' times still rise.
        rising = decoded.decoded_at is not None and last_decoded is not None and decoded.decoded_at > last_decoded
        last_decoded = decoded.decoded_at
        if decoded.stamp is None or tick is None:
            t = t + period if math.isfinite(t) else 0.0
        else:
            own = damage.seconds(decoded.stamp, tick)
            if own + offset < t - _RESTART and not rising:
                offset = t + period - own
            t = own + offset if own + offset > t else t + _LEAST_STEP
        yield t, decoded


def _decode(
    container: InputContainer, stream: av.VideoStream, detector: damage.DamageDetector, name: str
) -> Iterator[_Decoded]:
    codec = stream.codec_context
    # AVI stores only the times of decoding. Those of display, which FFmpeg guesses, come out of order.
    by_decoding = container.format.name == "avi"
    # A container's own aspect overrides that of the frames, which can change from one key frame to the next.
    fixed_aspect = stream.sample_aspect_ratio if stream.sample_aspect_ratio != codec.sample_aspect_ratio else None
    # With B-frames, the decoder gives the nth frame some packets after the nth packet.
    pending: collections.deque[tuple[int | None, Fraction]] = collections.deque()
    aspect = Fraction(1)
    try:
        # The packets of all streams, because the stated length is that of the longest.
        for packet in container.demux():
            detector.see(packet)
            if packet.stream is not stream:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:  # Some decoders report a bad packet as "not permitted".
                detector.note_damage()
                continue  # The frames after it are still worth having.
            if packet.size:
                pending.append((packet.dts, fixed_aspect or codec.sample_aspect_ratio or Fraction(1)))
            while len(pending) > codec.reorder_depth + max(len(frames), 1):  # Not every packet holds a frame.
                pending.popleft()
            for frame in frames:
                if frame.is_corrupt:
                    detector.note_damage()
                decoded_at, aspect = pending.popleft() if pending else (None, aspect)
                yield _Decoded(frame, decoded_at if by_decoding else frame.pts, decoded_at, aspect, packet.pos or 0)
    except av.FFmpegError as error:
        raise MienError("broken_video", f"{name} breaks off at {detector.reached:.2f} s: {error.strerror}") from None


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
