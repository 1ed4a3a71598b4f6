"""Keeps from the decoder what it would unpack for nothing: 7 kB of a PNG's text or surplus pixels can hold 7 MB."""

import contextlib
import struct
import zlib
from collections.abc import Iterator

from mien.errors import MienError

START = b"\x89PNG\r\n\x1a\n"
_NEEDED = frozenset((b"IHDR", b"PLTE", b"IDAT", b"IEND", b"eXIf"))
_MOST_CHUNKS = 100_000  # Encoders put 8 kB in each, or at the least a row.
_FRAMING = 12  # bytes: a chunk's length, name and checksum
# What is checked is unpacked twice. So the end is not: it cannot unpack to much more than the largest picture does.
_UNCHECKED_BYTES = 2**20
_SLICE = 2**13


def size(encoded: bytes) -> tuple[int, int]:
    width, height = struct.unpack_from(">II", encoded, 16)
    return width, height


def bare(encoded: bytes) -> bytes:
    """The same pixels and orientation. Of an animation, the picture that stands for it."""
    kept = [(name, chunk) for name, chunk in _chunks(encoded) if name in _NEEDED]
    _check_surplus(b"".join(chunk[8:-4] for name, chunk in kept if name == b"IDAT"), *size(encoded))
    return b"".join([START, *(chunk for _, chunk in kept)])


def _chunks(encoded: bytes) -> Iterator[tuple[bytes, memoryview]]:
    whole, position, name = memoryview(encoded), len(START), b""
    for _ in range(_MOST_CHUNKS + 1):
        if name == b"IEND" or position + _FRAMING > len(encoded):
            return
        length, name = struct.unpack_from(">I4s", encoded, position)
        start, position = position, position + length + _FRAMING
        yield name, whole[start:position]
    raise MienError("bad_image", f"the PNG has more than {_MOST_CHUNKS:,} chunks")


def _check_surplus(packed: bytes, width: int, height: int) -> None:
    room, stream = 8 * (width + 1) * height, zlib.decompressobj()  # for the deepest pixels, and each row's filter
    with contextlib.suppress(zlib.error):  # The decoder stops there too.
        for start in range(0, len(packed) - _UNCHECKED_BYTES, _SLICE):
            if (room := room - len(stream.decompress(packed[start : start + _SLICE]))) < 0:
                raise MienError("bad_image", f"the PNG holds more than its {width}x{height} pixels")
            if stream.eof:
                return
