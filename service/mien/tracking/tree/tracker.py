"""The `tree` tracker: 26 points from Livingston's tree of cascades alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Points
from mien.detection.tiling import Pyramid
from mien.detection.tree import LEVELS, Place, Tree
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking.motion import Motion
from mien.tracking.partial import fit_of
from mien.tracking.tracker import Fit

_POINTS = 26
_FINEST_PIXELS = 72  # along a crop's side, for the node that looks closest
# Support. It takes more to start on a face, where the root adds to it, than to stay on it.
_START, _STAY = 0.5, 0.35
_SUPPORT_PER_LOGIT = 0.15
_ESCAPE = 0.6 + 0.6j  # eye distances, within which the root looks for a face that its children have lost


@dataclass(frozen=True, slots=True)
class TreeMemory:
    motion: Motion
    regions: list[complex]  # where the root's children were, in eye distances from it; NaN for one that was not found


@dataclass(frozen=True, slots=True)
class TreeTracker:
    tree: Tree

    def max_reduction(self, crop: Crop) -> float:
        return crop.size / _FINEST_PIXELS

    def blank(self) -> TreeMemory:
        return TreeMemory(Motion(Crop(0j, 1 + 0j)), [])

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, TreeMemory] | None:
        pyramid = self._pyramid(frame, candidate)
        crop, support = self.tree.verify(pyramid, candidate, LEVELS) or (candidate, 0)
        # The first look gives the face's true turn and size to the second.
        rough = self._look(pyramid, crop) if support >= _START else None
        found = rough and self._look(pyramid, rough[0].crop, rough[1])
        return (found[0], TreeMemory(Motion(found[0].crop), found[1])) if found else None

    def update(self, memory: TreeMemory, frame: Frame, elapsed: float) -> tuple[Fit, TreeMemory] | None:
        pyramid, last = self._pyramid(frame, memory.motion.crop), Place.of_face(memory.motion.crop)
        found = self._look(pyramid, memory.motion.expected(elapsed), memory.regions)
        if found is None and (root := self.tree.nodes[0].locate(pyramid, last, _ESCAPE)):
            found = self._look(pyramid, Place(root[0], last.unit).face_crop())
        return (found[0], TreeMemory(memory.motion.after(found[0].crop, elapsed), found[1])) if found else None

    def _pyramid(self, frame: Frame, crop: Crop) -> Pyramid:
        frame.decode_at_least(self.max_reduction(crop))
        return Pyramid(frame.pixels, frame.reduction)

    def _look(self, pyramid: Pyramid, crop: Crop, regions: Sequence[complex] = ()) -> tuple[Fit, list[complex]] | None:
        descent = self.tree.descend(pyramid, Place.of_face(crop), LEVELS, regions)
        support = self.tree.support(descent)
        confidence = 1 / (1 + math.exp((_STAY - support) / _SUPPORT_PER_LOGIT))
        fit = fit_of(self._points(descent.found), confidence) if support >= _STAY else None
        return (fit, self.tree.regions(descent, Place.of_face(fit.crop))) if fit else None

    def _points(self, found: dict[int, tuple[complex, float]]) -> Points:
        points = [complex(math.nan, math.nan)] * _POINTS
        for index, (centre, _) in found.items():
            if (point := self.tree.nodes[index].point) >= 0:
                points[point] = centre
        return np.array(points)
