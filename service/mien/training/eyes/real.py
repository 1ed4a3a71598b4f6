"""Real eyes, with the teachers' labels corrected by ours."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.actions import units
from mien.core.arrays import Floats
from mien.datasets import action_codes
from mien.datasets.teachers.gaze import MOST_DISAGREEMENT
from mien.geometry import landmarks as lm
from mien.geometry.eye_patches import SIDE, EyePatches
from mien.training.eyes.tiles import PIXELS, TAUGHT_SHAPES, UNITS, EyeLabels, lid_gaps, tiles_of
from mien.training.patches.pairs import Tile
from mien.training.patches.recipe import sitting_of
from mien.training.patches.tiles import sharpness
from mien.training.storage import Arrays

_SHUT_GAP, _USUAL_GAP = 0.022, 0.09  # eye distances, as MediaPipe gives them: it never quite shuts an eye
_MOST_MISS, _MOST_STRAYING = 0.03, 0.06  # eye distances: between the teacher's two views, and from our own points
_UNKNOWN = complex(math.nan, math.nan)
# For each way in which we label eyes: the least and the most openness, the chance of being shut, and the frequency.
_LIDS = {
    "shut": (0, 0, 1, 6),
    "nearly shut": (0.1, 0.45, 0.3, 1),
    "down": (0.25, 0.6, 0, 3),
    "narrow": (0.3, 0.7, 0, 2),
    "open": (0.4, 2, 0, 1),
    "unlabelled": (0, 2, math.nan, 0.7),
}
_RARE_UNIT_FREQUENCY = 3
_EYE, _TYPICAL_DETAIL = np.s_[PIXELS // 3 : -PIXELS // 4, PIXELS // 4 : -PIXELS // 3], 0.07
_RARE = [UNITS.index(name) for name in UNITS if name != "AU06"]


def lids_of(codes: str | None) -> str:
    if codes is None:
        return "unlabelled"
    return "shut" if "43" in codes.split() else "nearly shut" if "43?" in codes.split() else "open"


def _labels(row: Arrays, names: Sequence[str], scale: float, grades: Floats, lids: str) -> EyeLabels:
    least, most, shut, frequency = _LIDS[lids]
    left, right = (
        min(max((gap - _SHUT_GAP) / (_USUAL_GAP - _SHUT_GAP), least), most) for gap in lid_gaps(row["points"], scale)
    )
    trusted = (row["misses"] < _MOST_MISS) & (abs(row["points"] - row["tracked"]) < _MOST_STRAYING * scale)
    points = np.where(trusted, row["points"], _UNKNOWN)
    if lids == "shut":  # The upper lid lies on the lower one.
        for upper, lower in lm.LIDS:
            points[upper] += 0.7 * (points[lower[::-1]] - points[upper])
    gaze = complex(row["gaze"]) if row["gaze_disagreement"] < MOST_DISAGREEMENT and lids != "shut" else _UNKNOWN
    # MediaPipe's sides are the person's own.
    shapes = [
        [row["blendshapes"][names.index(name.format(side))] for name in TAUGHT_SHAPES] for side in ("Right", "Left")
    ]
    rare = _RARE_UNIT_FREQUENCY if (grades[_RARE] >= action_codes.CLEAR).any() else 0
    return EyeLabels(grades, points, (left, right), (shut, shut), (gaze, gaze), np.array(shapes), max(frequency, rare))


def _tiles(labels: Arrays, index: int, path: Path, codes: str | None, lids: str, person: int) -> Iterator[Tile]:
    row = {name: column[index] for name, column in labels.items() if name != "names"}
    patches = EyePatches.around(row["tracked"], row["rotation"])
    grades = action_codes.grades(codes or "")[[units.INDEX[name] for name in UNITS]] * (
        math.nan if codes is None else 1
    )
    known = _labels(row, labels["names"].tolist(), patches.left.size / SIDE, grades, lids)
    for tile in tiles_of(datasets.read(path), patches, known, person):
        yield tile | {"frequency": tile["frequency"] * sharpness(tile["pixels"][_EYE], _TYPICAL_DETAIL)}


def portraits(
    labels: Arrays, paths: Sequence[Path], codes: Mapping[Path, str], lids: Mapping[str, str], held_out: Collection[str]
) -> Iterator[Tile]:
    """FairFace, but for the faces whose eyes are hidden. `lids` and `held_out` go by a picture's stem."""
    for index, picture in enumerate(labels["picture"].tolist()):
        path = paths[picture]
        if path.stem not in held_out and "U" not in codes.get(path, "").split():
            yield from _tiles(
                labels, index, path, codes.get(path), lids.get(path.stem, lids_of(codes.get(path))), picture
            )


def sittings(labels: Arrays, paths: Sequence[Path]) -> Iterator[Tile]:
    """Pointing'04: one resting face from many directions."""
    for index, picture in enumerate(labels["picture"].tolist()):
        yield from _tiles(labels, index, paths[picture], "", "unlabelled", sitting_of(paths[picture]))
