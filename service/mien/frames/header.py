"""Checks an encoded image before any of it is decoded: 8 kB of PNG can hold 192 MB of pixels.

OpenCV cannot read a size alone. Pillow can, but it parses all the metadata on the way, which can take seconds, and it
refuses sound pictures by limits that belong to the host program. Nor can it take over the decoding: it is slower, and
cuts 16-bit colour to its high byte, which leaves a 10-bit picture black.
"""

import re
import struct
from typing import NamedTuple

from mien.errors import MienError
from mien.frames import png

MAX_PIXELS = 64_000_000
MAX_BYTES = 64 * 2**20  # Holds a PGM of the most pixels.
MIN_SIDE = 16
JPEG_START = b"\xff\xd8\xff"

_NETPBM = re.compile(rb"P[1-6]" + 2 * rb"\s(?:\s|#[^\r\n]*[\r\n])*(\d{1,9})" + rb"\s")
_LONGEST_NETPBM_HEADER = 2**16

# ITU-T T.81, table B.1. Like libjpeg, the search passes over stray bytes and over markers that have no length.
_MARKER = re.compile(rb"\xff([^\x00\x01\xd0-\xd8\xff])")
_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SEQUENTIAL_MARKERS = (0xC0, 0xC1)
_SCAN = b"\xff\xda"
_MOST_SEGMENTS = 2000  # before the pixels. A full one holds 64 kB, so more would exceed MAX_BYTES.
# Encoders write about ten scans. Each one, however short, is a pass over the whole picture.
_MOST_SCANS = 100


class Header(NamedTuple):
    width: int
    height: int
    is_jpeg: bool


def read_header(encoded: bytes, max_pixels: int = MAX_PIXELS) -> Header:
    if not encoded:
        raise MienError("empty_image", "the image has no bytes")
    check_length(len(encoded))
    try:
        is_jpeg = encoded.startswith(JPEG_START)
        header = Header(*(_jpeg_size(encoded) if is_jpeg else _other_size(encoded)), is_jpeg)
    except struct.error:
        raise damaged() from None
    check_size(header.width, header.height, max_pixels)
    return header


def damaged() -> MienError:
    return MienError("bad_image", "the image is cut off or damaged")


def _jpeg_size(encoded: bytes) -> tuple[int, int]:
    position = 2
    for _ in range(_MOST_SEGMENTS):
        if not (found := _MARKER.search(encoded, position)):
            break
        length, _, height, width = struct.unpack_from(">HBHH", encoded, found.end())
        position = found.end() + length
        if (marker := found[1][0]) in _FRAME_MARKERS:
            if marker not in _SEQUENTIAL_MARKERS:
                _check_scans(encoded, position)
            return width, height
    raise damaged()


def _check_scans(encoded: bytes, position: int) -> None:
    """Segment by segment, because what follows the picture, such as a phone's motion clip, may hold any bytes."""
    scans = 0
    for _ in range(_MOST_SEGMENTS):
        if not (found := _MARKER.search(encoded, position)) or found[1] == b"\xd9":
            return
        position = found.end() + int.from_bytes(encoded[found.end() : found.end() + 2])
        if (scans := scans + (found[0] == _SCAN)) > _MOST_SCANS:
            break
    raise MienError("bad_image", f"the JPEG has more than {_MOST_SCANS} scans or {_MOST_SEGMENTS:,} segments")


def _other_size(encoded: bytes) -> tuple[int, int]:
    if encoded.startswith(png.START) and encoded[12:16] == b"IHDR":
        width, height = png.size(encoded)
    elif encoded.startswith(b"RIFF") and encoded[8:15] == b"WEBPVP8":
        width, height = _webp_size(encoded)
    elif encoded.startswith(b"BM"):
        # The oldest header, of 12 bytes, has short sides. In the others, a negative height puts the top row first.
        width, height = struct.unpack_from("<HH" if encoded[14:18] == b"\x0c\0\0\0" else "<Ii", encoded, 18)
    elif found := _NETPBM.match(encoded, 0, _LONGEST_NETPBM_HEADER):
        width, height = map(int, found.groups())
    else:
        raise MienError("bad_image", "the bytes do not start like a JPEG, PNG, WebP, BMP or PGM image")
    return width, abs(height)


def _webp_size(encoded: bytes) -> tuple[int, int]:
    """RFC 9649."""
    if encoded[15:16] == b"X":  # extended
        across, down = struct.unpack_from("3s3s", encoded, 24)
        return int.from_bytes(across, "little") + 1, int.from_bytes(down, "little") + 1
    if encoded[15:16] == b"L":  # lossless
        (bits,) = struct.unpack_from("<I", encoded, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    width, height = struct.unpack_from("<HH", encoded, 26)
    return width & 0x3FFF, height & 0x3FFF


def check_length(length: int, max_bytes: int = MAX_BYTES) -> None:
    if length > max_bytes:
        raise MienError("image_too_large", f"the image has more than {max_bytes:,} bytes")


def check_size(width: int, height: int, max_pixels: int = MAX_PIXELS) -> None:
    if width * height > max_pixels:
        raise MienError("image_too_large", f"the image is {width}x{height}, more than {max_pixels:,} pixels")
    if min(width, height) < MIN_SIDE:
        raise MienError("image_too_small", f"the image is {width}x{height}; each side needs {MIN_SIDE} pixels")
