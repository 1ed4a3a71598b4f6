"""A picture as video stores it, so that it can go from a decoder to an encoder without a conversion of its colours."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from mien.core.arrays import Pixels


class Colours(NamedTuple):
    """How a player is to read the values, by the numbers of H.273 and FFmpeg. The defaults are OpenCV's conversion."""

    matrix: int = 6  # BT.601
    range: int = 1  # 16 to 235
    primaries: int = 2  # unknown
    transfer: int = 2


class Planes(NamedTuple):
    """Luma, and below it each chroma at half its width and height (I420). They may be drawn on."""

    stacked: Pixels
    colours: Colours = Colours()

    @classmethod
    def of(cls, picture: Pixels) -> Self:
        """Of a BGR picture. An odd side gains a pixel."""
        height, width = picture.shape[:2]
        if height % 2 or width % 2:
            picture = np.pad(picture, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
        return cls(np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8))  # FFmpeg's is far slower.

    @classmethod
    def copied(cls, planes: Sequence[Pixels], colours: Colours) -> Self:
        height, width = planes[0].shape
        copy = cls(np.empty((height * 3 // 2, width), np.uint8), colours)
        for ours, theirs in zip(copy.split(), planes, strict=True):
            ours[:] = theirs
        return copy

    def split(self) -> list[Pixels]:
        """Views of Y, U and V."""
        height, width = len(self.stacked) * 2 // 3, self.stacked.shape[1]
        return [self.stacked[:height], *self.stacked[height:].reshape(2, height // 2, width // 2)]
