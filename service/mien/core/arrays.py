"""Names for the kinds of array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
# Points in the image plane as x + iy, which makes a shift, a turn and a zoom one multiply-add.
Points = NDArray[np.complexfloating[Any, Any]]
# What `snapshot` returns and `restore` takes.
Snapshot = dict[str, NDArray[Any]]
