"""Notices that a video has lost data, which FFmpeg mostly passes over in silence."""

from fractions import Fraction
from typing import BinaryIO

import av

from mien.frames import containers

_MISSING_END = 0.5  # seconds short of the stated length from which a file counts as cut off
_JOIN_PACKETS = 2  # FFmpeg marks a break in a transport stream up to this many packets early.
_GAP_STEPS = 2.5  # A pause of this many frames is more than uneven timing.
_ENDS_WHOLE = {"mpegts": containers.ts_ends_whole, "flv": containers.flv_ends_whole, "ogg": containers.ogg_ends_whole}


def seconds(stamp: int, tick: Fraction) -> float:
    return stamp * tick.numerator / tick.denominator  # Arithmetic on fractions would slow every frame.


class DamageDetector:
    """Sees each packet of a video, and then says what was lost."""

    def __init__(self, stream: av.VideoStream, start: float, end: float) -> None:
        self._stream, self._end = stream, end
        self._transport = stream.container.format.name == "mpegts"
        self.reached = start
        self.damaged_at: float | None = None
        self._last: float | None = None  # when the last video packet is decoded
        self._step = self._longest_step = 0.0
        self._since_break: int | None = None  # packets

    def note_damage(self) -> None:
        if self.damaged_at is None:
            self.damaged_at = self.reached

    def see(self, packet: "av.Packet[av.stream.Stream]") -> None:
        if not packet.size or not (tick := packet.time_base):
            return
        if packet.stream is self._stream and packet.dts is not None:
            now = seconds(packet.dts, tick)
            step, self._last = 0.0 if self._last is None else now - self._last, now
            if self._transport:
                self._follow_break(packet, step)
            self._step, self._longest_step = step, max(self._longest_step, step)
        if packet.is_corrupt and not self._transport:
            self.note_damage()
        if packet.pts is not None:
            # FLV and WMV do not say how long a frame lasts, but count it in their length.
            duration = seconds(packet.duration, tick) if packet.duration else self._longest_step
            self.reached = max(self.reached, seconds(packet.pts, tick) + duration)

    def _follow_break(self, packet: "av.Packet[av.stream.Stream]", step: float) -> None:
        """The packets' counter also breaks where two recordings are joined. There a key frame follows at once."""
        if self._since_break is not None:
            self._since_break += 1
            if step > _GAP_STEPS * self._step > 0 or self._since_break > _JOIN_PACKETS:
                self.note_damage()
            elif packet.is_keyframe:
                self._since_break = None
        if packet.is_corrupt and self._since_break is None:
            self._since_break = 0

    def fault(self, file: BinaryIO | None) -> str | None:
        """After the last packet. `file` is None if it cannot be read again."""
        if self.reached < self._end - _MISSING_END:
            return f"breaks off at {self.reached:.2f} s of {self._end:.2f} s"
        kind = self._stream.container.format.name
        if file and kind in _ENDS_WHOLE and not _ENDS_WHOLE[kind](file):
            return f"breaks off at {self.reached:.2f} s"
        if file and "matroska" in kind and not containers.matroska_is_whole(file):
            return f"breaks off at {self.reached:.2f} s, or has lost a part before that"
        if self.damaged_at is not None:
            return f"is damaged: frames are missing or cannot be decoded, first at about {self.damaged_at:.1f} s"
        if file and self._transport and containers.ts_has_hole(file, self._stream.id):
            return "is damaged: some of its packets are missing"
        return None
