"""Strips a PNG of its metadata, which the decoder would unpack and keep: 7 kB of compressed text can hold 7 MB."""

import struct

from mien.errors import MienError

START = b"\x89PNG\r\n\x1a\n"
_NEEDED = frozenset((b"IHDR", b"PLTE", b"IDAT", b"IEND", b"eXIf"))
_MOST_CHUNKS = 100_000  # Encoders put 8 kB in each, or at the least a row.
_FRAMING = 12  # bytes: a chunk's length, name and checksum


def bare(encoded: bytes) -> bytes:
    """The same pixels and orientation. Of an animation, the picture that stands for it."""
    kept, position = [START], len(START)
    for _ in range(_MOST_CHUNKS):
        if position + _FRAMING > len(encoded):
            return b"".join(kept)
        length, name = struct.unpack_from(">I4s", encoded, position)
        start, position = position, position + length + _FRAMING
        if name in _NEEDED:
            kept.append(encoded[start:position])
        if name == b"IEND":
            return b"".join(kept)
    raise MienError("bad_image", f"the PNG has more than {_MOST_CHUNKS:,} chunks")
