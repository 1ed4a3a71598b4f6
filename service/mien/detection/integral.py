"""The integral image, from which any rectangle's sum takes four reads (equations 19 and 51)."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Pixels


class Integral(NamedTuple):
    """One row and one column larger than the picture. `sums` may wrap: differences within a window stay exact."""

    sums: NDArray[np.int32]
    squares: NDArray[np.float64]

    @classmethod
    def of(cls, picture: Pixels) -> "Integral":
        sums, squares = cv2.integral2(picture, sdepth=cv2.CV_32S, sqdepth=cv2.CV_64F)
        return cls(np.asarray(sums), np.asarray(squares))
