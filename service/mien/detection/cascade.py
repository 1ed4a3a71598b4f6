"""A trained nested cascade (chapter IV, section D), for any object and window shape."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien.core.arrays import Floats, Integers, Pixels
from mien.detection import haar, kernel
from mien.detection.haar import Window
from mien.detection.integral import Integral

Origins = NDArray[np.uint32]


@dataclass(frozen=True, eq=False)
class Cascade:
    window: Window
    features: Integers  # a row per weak classifier
    binning: Floats  # gain and shift from a normalised response to its bin
    tables: Floats  # the tuning function of equation 36, per bin
    layer_ends: Integers  # the number of weak classifiers up to the end of each layer
    thresholds: Floats
    plain: bool = False  # Each layer starts from a score of 0, as in section C.

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Cascade":
        return cls(
            window=Window(*arrays["window"].tolist()),
            features=arrays["features"].astype(np.int16),
            binning=arrays["binning"].astype(np.float32),
            tables=arrays["tables"].astype(np.float32),
            layer_ends=arrays["layer_ends"].astype(np.int64),
            thresholds=arrays["thresholds"].astype(np.float32),
            plain=bool(arrays.get("plain", False)),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    def classify(self, integral: Integral, origins: Origins) -> tuple[Origins, Floats]:
        """The windows that pass every layer, and their scores. An origin is an index into the flattened integral."""
        norms = inverse_spreads(integral, origins, self.window)
        textured = norms > 0
        origins, norms = origins[textured], norms[textured]
        scores = np.zeros(len(origins), np.float32)
        passed = kernel.run_layers(
            integral.sums.ravel(),
            _corners(self, integral.sums.shape[1]),
            (self.binning, self.tables),
            (self.layer_ends, self.thresholds, not self.plain),
            (origins, norms, scores),
        )
        return origins[:passed], scores[:passed]

    def classify_patches(self, patches: Pixels) -> tuple[Integers, Floats]:
        """The indices of the window-sized patches that pass, and their scores."""
        integral, origins = stacked(patches)
        passed, scores = self.classify(integral, origins)
        return np.searchsorted(origins, passed), scores


# Enough for the pyramids of a few frame sizes, at about 100 kB an entry.
@functools.lru_cache(maxsize=128)
def _corners(cascade: Cascade, row_length: int) -> tuple[NDArray[np.uint32], NDArray[np.int32]]:
    return haar.corners(cascade.features, row_length)


def inverse_spreads(integral: Integral, origins: Origins, window: Window) -> Floats:
    below = window.height * integral.sums.shape[1]
    box = np.array([window.width, below, below + window.width], np.uint32)
    norms = np.empty(len(origins), np.float32)
    area = float(window.width * window.height)
    kernel.inverse_spreads(integral.sums.ravel(), integral.squares.ravel(), origins, box, area, norms)
    return norms


def grid(integral: Integral, window: Window, stride: int) -> Origins:
    """The origin of every window that fits, as rows and columns."""
    rows, columns = integral.sums.shape
    tops = np.arange(0, rows - window.height, stride, dtype=np.uint32)
    return np.asarray(
        tops[:, None] * np.uint32(columns) + np.arange(0, columns - window.width, stride, dtype=np.uint32)
    )


def stacked(patches: Pixels) -> tuple[Integral, Origins]:
    """Patches as one tall picture, so that training scores them with the loop that scans frames."""
    count, height, width = patches.shape
    return Integral.of(patches.reshape(-1, width)), np.arange(count, dtype=np.uint32) * np.uint32(height * (width + 1))
