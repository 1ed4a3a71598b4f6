"""One picture as it is displayed, decoded no finer than it is needed."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Pixels
from mien.errors import MienError
from mien.frames import png
from mien.frames.header import Header, check_size, damaged, read_header

Image = bytes | bytearray | memoryview | NDArray[Any]

# All of these apply the EXIF orientation.
_DECODE_FLAGS = {
    1: cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH,
    2: cv2.IMREAD_REDUCED_GRAYSCALE_2,
    4: cv2.IMREAD_REDUCED_GRAYSCALE_4,
    8: cv2.IMREAD_REDUCED_GRAYSCALE_8,
}
_ENCODED = bytes | bytearray | memoryview | np.ndarray
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


class Frame:
    """`pixels` are grey, and `reduction` times smaller than the picture. Building one proves the image sound."""

    def __init__(self, image: Image, max_reduction: Callable[[int, int], float] = lambda *_: 1) -> None:
        """`max_reduction` says how many times smaller the pixels may be, given the size before EXIF turns."""
        self.reduction = 1
        if isinstance(image, np.ndarray) and image.ndim != 1:  # A flat one is bytes, as from cv2.imencode.
            self.pixels = _grey(image)
        elif isinstance(image, _ENCODED):
            self._encoded = bytes(image)
            self._header = read_header(self._encoded)
            self._decode(max_reduction(self._header.width, self._header.height))
        else:
            raise MienError("bad_image", f"an image is an array or encoded bytes, not {type(image).__name__}")
        rows, columns = self.pixels.shape
        self.height, self.width = rows * self.reduction, columns * self.reduction

    def decode_at_least(self, max_reduction: float) -> None:
        """Decodes again if the pixels are more than `max_reduction` times smaller than the picture."""
        if self.reduction > max(max_reduction, 1):
            self._decode(max_reduction)

    def _decode(self, max_reduction: float) -> None:
        self.reduction = _reduction(self._header, max_reduction)
        self.pixels = _decoded(self._encoded, _DECODE_FLAGS[self.reduction])


def in_colour(encoded: bytes) -> Pixels:
    """The BGR picture that a `Frame` of the same bytes shows in grey."""
    read_header(encoded)
    return _decoded(encoded, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)


def _decoded(encoded: bytes, flags: int) -> Pixels:
    if encoded.startswith(png.START):
        encoded = png.bare(encoded)
    try:
        pixels = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    except cv2.error:  # It raises for a side of over a million pixels, and returns None for other faults.
        pixels = None
    if pixels is None:
        raise damaged()
    return eight_bits(pixels)


def _reduction(header: Header, max_reduction: float) -> int:
    """Only a JPEG decodes faster when reduced. Whole blocks keep the pixel grid exact under any EXIF orientation."""
    if header.is_jpeg:
        for factor in (8, 4, 2):
            if factor <= max_reduction and header.width % factor == header.height % factor == 0:
                return factor
    return 1


def _grey(array: NDArray[Any]) -> Pixels:
    channels = array.shape[2] if array.ndim == 3 else 1
    if array.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise MienError(
            "bad_image", f"an array is grey, BGR or BGRA, with channels last; this one's shape is {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    array = eight_bits(array)
    grey = cv2.cvtColor(array, _TO_GREY[channels]) if channels > 1 else array.reshape(array.shape[:2])
    return np.ascontiguousarray(grey)


def eight_bits(array: NDArray[Any]) -> Pixels:
    if array.dtype == np.uint8:
        return array
    if array.dtype.type is not np.uint16:  # in either byte order
        raise MienError("bad_image", f"pixels are uint8 or uint16, not {array.dtype}")
    # Cameras put 10 or 12 bits in the low end of 16, so keep the highest eight that are in use.
    # A percentile, because one hot pixel would set the maximum and turn the rest black.
    brightest = int(np.percentile(array[::4, ::4], 99.9, method="lower"))
    return np.asarray(np.minimum(array >> max(brightest.bit_length() - 8, 0), 255), np.uint8)
