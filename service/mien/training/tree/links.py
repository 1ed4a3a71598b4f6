"""What ties a node to its parent: its activation function (equations 58 to 66) and its search region (67 to 69)."""

import numpy as np

from mien.core.arrays import Floats, Points
from mien.detection import haar
from mien.detection.cascade import Cascade
from mien.detection.tree import WindowGeometry

PARENT_FEATURES, _CHILD_FEATURES, ACTIVATORS = 24, 8, 6  # N_p, N_c and N_a
# The share of the examples that each edge of a search region leaves out. Equation 69's union would grow with every
# wrong label, and with the size of the set.
_LEFT_OUT = 0.002
_LEAST_REACH = 2  # pixels of the child's window: a few like examples would leave a single window


def _edges(cascade: Cascade, sight: WindowGeometry, count: int) -> list[tuple[Floats, Floats]]:
    """Equations 58 and 59: the x and y of each edge of the first features, from the window's centre."""
    edges = []
    for kind, x, y, width, height in cascade.features[:count].tolist():
        columns, rows = haar.CELLS[kind]
        across = (x + width * np.arange(columns + 1) - cascade.window.width / 2) * sight.pixel
        down = (y + height * np.arange(rows + 1) - cascade.window.height / 2) * sight.pixel
        edges.append((-across if sight.mirrored else across, down))
    return edges


def activators(
    parent: tuple[Cascade, WindowGeometry], child: tuple[Cascade, WindowGeometry], offsets: Points
) -> list[int]:
    """Equation 64. `offsets` are from the parent's centre to the child's in each example (equations 60 and 61)."""

    def nearest(ours: Floats, theirs: Floats, shifts: Floats) -> float:
        return float(abs(np.subtract.outer(ours, theirs)[..., None] - shifts).mean(axis=-1).min())  # 62 and 63

    distances = [
        np.mean([nearest(x, u, offsets.real) + nearest(y, v, offsets.imag) for u, v in _edges(*child, _CHILD_FEATURES)])
        for x, y in _edges(*parent, PARENT_FEATURES)
    ]
    # A cascade of a small trial may have fewer features than there are activators.
    return np.resize(np.argsort(distances, kind="stable"), ACTIVATORS).tolist()


def activation(responses: Floats, chosen: list[int]) -> float:
    """Equation 65. `responses` has a row for each of the parent's held-out examples."""
    return float(responses[:, chosen].sum(axis=1).min())


def search_region(offsets: Points, pixel: float) -> tuple[complex, complex]:
    """The middle of the rectangle that covers the child's centres, and its reach."""
    low, high = (complex(*np.quantile([offsets.real, offsets.imag], at, axis=1)) for at in (_LEFT_OUT, 1 - _LEFT_OUT))
    reach, least = (high - low) / 2, _LEAST_REACH * pixel
    return (low + high) / 2, complex(max(reach.real, least), max(reach.imag, least))
