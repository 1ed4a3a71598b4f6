"""Notices that a video has lost data, which FFmpeg mostly passes over in silence."""

import io
from typing import BinaryIO

import av

_MISSING_END = 0.5  # seconds short of the stated length from which a file counts as cut off
_JOIN_PACKETS = 2  # FFmpeg marks a break in a transport stream up to this many packets early.
_GAP_STEPS = 2.5  # A pause of this many frames is more than uneven timing.

_TS_SYNC, _TS_PACKET_BYTES = b"\x47", (188, 204)  # An .mts packet is one of 188 bytes behind a prefix.
# Matroska's elements (RFC 9559) that hold the frames.
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_LONGEST_ID, _LONGEST_SIZE = 4, 8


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
        if not packet.size or not packet.time_base:
            return
        if packet.stream is self._stream and packet.dts is not None:
            now = float(packet.dts * packet.time_base)
            step, self._last = 0.0 if self._last is None else now - self._last, now
            if self._transport:
                self._follow_break(packet, step)
            self._step, self._longest_step = step, max(self._longest_step, step)
        if packet.is_corrupt and not self._transport:
            self.note_damage()
        if packet.pts is not None:
            # FLV and WMV do not say how long a frame lasts, but count it in their length.
            duration = float(packet.duration * packet.time_base) if packet.duration else self._longest_step
            self.reached = max(self.reached, float(packet.pts * packet.time_base) + duration)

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
        if file and self._transport and not _ends_with_a_whole_packet(file):
            return f"breaks off at {self.reached:.2f} s"
        if file and "matroska" in self._stream.container.format.name and not _has_whole_elements(file):
            return f"breaks off at {self.reached:.2f} s, or has lost a part before that"
        if self.damaged_at is not None:
            return f"is damaged: frames are missing or cannot be decoded, first at about {self.damaged_at:.1f} s"
        return None


def _ends_with_a_whole_packet(file: BinaryIO) -> bool:
    length = file.seek(0, io.SEEK_END)
    for size in _TS_PACKET_BYTES:
        file.seek(max(length - size, 0))
        if file.read(1) == _TS_SYNC:
            return True
    return False


def _has_whole_elements(file: BinaryIO) -> bool:
    """Follows a Matroska file from element to element. A recorder that writes as it goes states no other length."""
    position, end = 0, file.seek(0, io.SEEK_END)
    while position < end:
        file.seek(position)
        head = file.read(_LONGEST_ID + _LONGEST_SIZE).ljust(_LONGEST_ID + _LONGEST_SIZE, b"\0")
        # RFC 8794: the place of a number's first set bit gives its length in bytes.
        id_bytes = 9 - head[0].bit_length()
        if id_bytes > _LONGEST_ID or (size_bytes := 9 - head[id_bytes].bit_length()) > _LONGEST_SIZE:
            return False
        unknown = (1 << 7 * size_bytes) - 1
        size = int.from_bytes(head[id_bytes : id_bytes + size_bytes]) & unknown
        position += id_bytes + size_bytes
        if size == unknown:
            continue
        if position + size > end:
            return False
        if head.startswith(_SEGMENT):
            end = position + size  # Padding may follow.
        elif not head.startswith(_CLUSTER):
            position += size
    return position == end
