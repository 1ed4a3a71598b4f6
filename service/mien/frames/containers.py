"""Checks a video file's own structure, for the losses that FFmpeg does not report."""

import io
from typing import BinaryIO

import numpy as np

_TS_SYNC, _TS_PACKET_BYTES = 0x47, (188, 192, 204)  # Some have a prefix or a checksum beside their 188 bytes.
_TS_CHUNK_PACKETS, _TS_TRIAL_PACKETS = 8192, 5
_TS_TABLE = 0  # the id of the packets that list the programs, with which a recording begins
# Matroska's elements (RFC 9559) that hold the frames.
_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_LONGEST_ID, _LONGEST_SIZE = 4, 8
_FLV_TAG_HEADER = 11  # bytes
_OGG_PAGE, _LONGEST_OGG_PAGE, _OGG_HEADER, _OGG_LAST = b"OggS\0", 65_307, 27, 4  # RFC 3533


def _tail(file: BinaryIO, count: int) -> bytes:
    file.seek(max(file.seek(0, io.SEEK_END) - count, 0))
    return file.read()


def ts_ends_whole(file: BinaryIO) -> bool:
    return any(_tail(file, size)[0] == _TS_SYNC for size in (188, 204))


def ts_has_hole(file: BinaryIO, stream_id: int) -> bool:
    """Whether the counter of a stream's packets skips (ISO 13818-1), other than where another recording begins."""
    file.seek(0)
    head = file.read(_TS_TRIAL_PACKETS * max(_TS_PACKET_BYTES))
    layouts = (
        (start, size) for size in _TS_PACKET_BYTES for start in range(size) if set(head[start::size]) == {_TS_SYNC}
    )
    if not (layout := next(layouts, None)):
        return False
    start, size = layout
    file.seek(start)
    last, after_table = None, False
    while chunk := file.read(_TS_CHUNK_PACKETS * size):
        headers = np.frombuffer(chunk, np.uint8, len(chunk) // size * size).reshape(-1, size)[:, :6].astype(int)
        if (headers[:, 0] != _TS_SYNC).any():
            return True
        ids = (headers[:, 1] & 0x1F) << 8 | headers[:, 2]
        has_payload = headers[:, 3] & 0x10 > 0
        flags = np.where((headers[:, 3] & 0x20 > 0) & (headers[:, 4] > 0), headers[:, 5], 0)
        may_skip = flags & 0x80 > 0
        rows = np.column_stack([ids == _TS_TABLE, flags & 0x40, may_skip, headers[:, 3] & 0x0F])
        wanted = (ids == _TS_TABLE) | (ids == stream_id) & (has_payload | may_skip)
        for is_table, begins_key_frame, excused, counter in rows[wanted].tolist():
            if not is_table:
                skips = last is not None and (counter - last) % 16 > 1  # A packet may be sent twice.
                if skips and not excused and not (after_table and begins_key_frame):
                    return True
                last = counter
            after_table = is_table
    return False


def flv_ends_whole(file: BinaryIO) -> bool:
    """A tag states its length in its header, and again after its end."""
    length = int.from_bytes(_tail(file, 4))
    file.seek(max(file.seek(0, io.SEEK_END) - 4 - length, 0))
    return int.from_bytes(file.read(4)[1:]) + _FLV_TAG_HEADER == length


def ogg_ends_whole(file: BinaryIO) -> bool:
    """Its last page is marked as such, and has all the bytes that it lists."""
    tail = _tail(file, _LONGEST_OGG_PAGE)
    page = tail[tail.rfind(_OGG_PAGE) :].ljust(_OGG_HEADER, b"\0")
    sizes = page[_OGG_HEADER:][: page[_OGG_HEADER - 1]]
    return bool(page[5] & _OGG_LAST) and len(page) >= _OGG_HEADER + len(sizes) + sum(sizes)


def matroska_is_whole(file: BinaryIO) -> bool:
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
