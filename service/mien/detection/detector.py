"""What every face detector offers, and the merging of neighbouring hits that they share."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from mien.core.arrays import Floats, Points
from mien.detection.tiling import Layout, Pyramid, Tile
from mien.geometry.crop import Crop

# Hits merge when their centres are this many sides apart at most, and their sizes and turns are alike.
_MERGE_DISTANCE, _MERGE_SHAPE = 0.3, 0.45


class Detector(Protocol):
    @property
    def layout(self) -> Layout: ...

    @property
    def turns(self) -> Sequence[float]:
        """The turns of the tiles, in degrees, that it takes to find a tilted face."""

    def candidates(self, pyramid: Pyramid, tiles: Sequence[Tile]) -> list[Crop]:
        """Loose crops that may hold a face, the likeliest first. A tracker verifies them."""


class Hits(NamedTuple):
    centres: Points
    sides: Points
    votes: Floats


def merged(hits: Sequence[Hits]) -> list[Crop]:
    """The weighted mean of each group of hits, in the order of the groups' votes."""
    if not hits:
        return []
    centres, sides, votes = map(np.concatenate, zip(*hits, strict=True))
    left = np.argsort(-votes, kind="stable")
    groups = []
    while len(left):
        alike = abs(centres[left] - centres[left[0]]) < _MERGE_DISTANCE * abs(sides[left[0]])
        alike[alike] = abs(np.log(sides[left[alike]] / sides[left[0]])) < _MERGE_SHAPE
        group, left = left[alike], left[~alike]
        total = float(votes[group].sum())
        groups.append(
            (total, Crop(complex(centres[group] @ votes[group]) / total, complex(sides[group] @ votes[group]) / total))
        )
    return [crop for _, crop in sorted(groups, key=lambda group: -group[0])]
