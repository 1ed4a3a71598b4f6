"""Where the levels of the action units come from: the tracker's network if it has one, or else the points."""

import math
from dataclasses import dataclass

from mien.actions import rules, units
from mien.actions.stumps import SplineClassifiers
from mien.actions.typical_face import TypicalFace
from mien.actions.units import Levels
from mien.core import model_files
from mien.core.arrays import Points
from mien.core.model_files import Folder
from mien.geometry import head, schemes
from mien.geometry.pose import Pose
from mien.tracking.models import TRACKERS
from mien.tracking.tracker import Fit

# These show in wrinkles, bulges and the lips' inner edges, where none of the 23 points lies.
_BEYOND_POINTS = dict.fromkeys(("AU09", "AU14", "AU17", "AU23", units.TEETH), math.nan)


@dataclass(frozen=True, slots=True)
class LevelSource:
    typical_face: TypicalFace
    splines: SplineClassifiers
    checksum: str  # of the models behind it: levels from other models do not compare

    def levels(self, fit: Fit) -> Levels:
        if fit.levels:
            return fit.levels
        points = head.completed(fit.points)
        # Distances follow the brows more steadily than stumps do.
        by_rules = self.by_rules(schemes.among_seventy(points), fit.pose)
        brows = {name: by_rules[name] for name in units.BY_REGION["brows"]}
        return self.by_splines(points, fit.pose) | brows | _BEYOND_POINTS

    def by_rules(self, points: Points, pose: Pose) -> Levels:
        return rules.levels(self.typical_face.measure(points, pose))

    def by_splines(self, points: Points, pose: Pose) -> Levels:
        return dict(zip(units.MEASURED, self.splines.levels(points, pose), strict=True))


def load_level_source(folder: Folder, tracker: str) -> LevelSource:
    checksum = model_files.checksum(folder, *TRACKERS[tracker].files, model_files.STUMPS)
    return LevelSource(
        model_files.from_arrays(folder, model_files.NEUTRAL_FACE, lambda arrays: TypicalFace(**arrays)),
        model_files.from_arrays(folder, model_files.STUMPS, lambda arrays: SplineClassifiers(**arrays)),
        checksum if tracker == "neural" else f"{tracker}-{checksum}",
    )
