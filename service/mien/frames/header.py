"""Checks an encoded image before any of it is decoded: 8 kB of PNG can hold 192 MB of pixels."""

import io
from typing import NamedTuple

from PIL import Image

from mien.errors import MienError

MAX_PIXELS = 64_000_000
MAX_BYTES = 64 * 2**20  # Holds a PGM of the most pixels.
MIN_SIDE = 16
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "PPM")


class Header(NamedTuple):
    width: int
    height: int
    is_jpeg: bool


def read_header(encoded: bytes) -> Header:
    if not encoded:
        raise MienError("empty_image", "the image has no bytes")
    check_length(len(encoded))
    try:
        image = Image.open(io.BytesIO(encoded), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise MienError("image_too_large", f"the image has more than {MAX_PIXELS:,} pixels") from None
    except (OSError, ValueError):
        raise MienError("bad_image", "the bytes do not start like a JPEG, PNG, WebP, BMP or PGM image") from None
    check_size(*image.size)
    return Header(*image.size, is_jpeg=image.format in ("JPEG", "MPO"))


def check_length(length: int) -> None:
    if length > MAX_BYTES:
        raise MienError("image_too_large", f"the image has more than {MAX_BYTES:,} bytes")


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise MienError("image_too_large", f"the image is {width}x{height}, more than {MAX_PIXELS:,} pixels")
    if min(width, height) < MIN_SIDE:
        raise MienError("image_too_small", f"the image is {width}x{height}; each side needs {MIN_SIDE} pixels")
