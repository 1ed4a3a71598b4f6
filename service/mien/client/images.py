"""Makes bytes of an image, without OpenCV."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.errors import MienError

Image = bytes | bytearray | memoryview | NDArray[Any]

_BGR_WEIGHTS = np.array([3735, 19235, 9798], np.float32) / 2**15  # OpenCV's, so that results equal the library's


def encoded(image: Image) -> bytes:
    """An array goes as raw grey pixels, which lose nothing that the service reads."""
    if isinstance(image, bytes | bytearray | memoryview) or (isinstance(image, np.ndarray) and image.ndim == 1):
        return bytes(image)
    if not isinstance(image, np.ndarray):
        raise MienError("bad_image", f"an image is an array or encoded bytes, not {type(image).__name__}")
    if image.dtype not in (np.uint8, np.uint16) or image.shape[2:] not in ((), (1,), (3,), (4,)) or image.ndim < 2:
        found = f"{image.dtype} in the shape {image.shape}"
        raise MienError("bad_image", f"an array is grey, BGR or BGRA, of uint8 or uint16; this one is {found}")
    grey = image[..., :3] @ _BGR_WEIGHTS + 0.5 if image.shape[2:] > (1,) else image
    header = b"P5 %d %d %d\n" % (image.shape[1], image.shape[0], np.iinfo(image.dtype).max)
    return header + grey.astype(image.dtype.newbyteorder(">")).tobytes()
