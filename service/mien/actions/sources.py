"""Where the levels of the action units come from: the tracker's network if it has one, or else the points."""

import math
from dataclasses import dataclass

from mien.actions import details, rules, units
from mien.actions.stumps import SplineClassifiers
from mien.actions.typical_face import TypicalFace
from mien.actions.units import Levels
from mien.core import model_files
from mien.core.arrays import Points
from mien.core.model_files import Folder
from mien.eyes import baseline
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
    # The checksum of each group of models behind it, with the names of the levels that this group measures.
    parts: dict[str, frozenset[str]]

    @property
    def checksum(self) -> str:
        return "+".join(self.parts)

    def comparable(self, checksum: str) -> set[str]:
        """The levels that a source with this checksum measures as we do."""
        return {name for part in checksum.split("+") for name in self.parts.get(part, ())}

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
        return dict(zip(units.LABELLED, self.splines.levels(points, pose), strict=True)) | {units.LIP_SUCK: math.nan}


def load_level_source(folder: Folder, tracker: str) -> LevelSource:
    checksum = model_files.checksum(folder, *TRACKERS[tracker].files, model_files.STUMPS)
    if tracker == "neural":
        eyes = model_files.checksum(model_files.holder_of(folder, model_files.EYES), model_files.EYES)
        eyes += model_files.checksum(folder, model_files.ACTIONS)
        mouth = model_files.checksum(model_files.holder_of(folder, model_files.MOUTH), model_files.MOUTH)
        parts = {
            checksum: frozenset(units.LOWER_FACE) - {units.LIP_SUCK},
            eyes: frozenset([*units.UPPER_FACE, *baseline.NAMES, *details.OF_EYES]),
            mouth: frozenset([units.LIP_SUCK, *details.OF_MOUTH]),
        }
    else:
        parts = {f"{tracker}-{checksum}": frozenset(units.MEASURED)}
    return LevelSource(
        model_files.from_arrays(folder, model_files.NEUTRAL_FACE, lambda arrays: TypicalFace(**arrays)),
        model_files.from_arrays(folder, model_files.STUMPS, lambda arrays: SplineClassifiers(**arrays)),
        parts,
    )
