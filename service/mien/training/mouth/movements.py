"""What a rendered or warped mouth can do, and the blendshapes and units that this amounts to."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mien.tracking.neural.mouth_network import SIDES

Weights = dict[str, float]


class Movement(NamedTuple):
    """In a name, {0} is `Left` or `Right`, and {0[0]} its first letter, as VALID's morphs have it."""

    shapes: Mapping[str, float]
    morphs: Mapping[str, float] | None = None  # VALID's own, where they stand in for the shapes
    parts_lips: bool = False  # which a warp cannot do
    one_sided: float = 0.3  # the chance of it
    frequency: float = 1.0


_JAW = (
    Movement({"jawOpen": 0.9}, parts_lips=True, frequency=2),
    Movement({"jawOpen": 0.55, "mouthClose": 0.55}),
    Movement({"jawOpen": 0.7, "mouthClose": 0.35}, parts_lips=True, frequency=0.4),
    Movement({"jawForward": 1}),
    Movement({"jaw{0}": 1}, one_sided=1, frequency=1.5),
    Movement({"jaw{0}": 1, "jawOpen": 0.25}, parts_lips=True, one_sided=1, frequency=0.6),
    Movement({"jawOpen": 0.8}, {"AE_AA": 1}, frequency=0.4),
    Movement({"jawOpen": 1, "mouthUpperUp{0}": 0.3, "mouthLowerDown{0}": 0.3}, {"Shout": 0.75}, False, 0, 0.4),
)
_CORNERS = (
    Movement({"mouthSmile{0}": 1}, one_sided=0.45, frequency=2.5),
    Movement({"mouthSmile{0}": 0.3}, frequency=1.2),
    Movement({"mouthFrown{0}": 1.2}, one_sided=0.45, frequency=1.3),
    Movement({"mouthDimple{0}": 1.1}, one_sided=0.45, frequency=1.3),
    Movement({"mouthStretch{0}": 1.1}, one_sided=0.45, frequency=1.3),
    Movement({"mouth{0}": 0.9}, one_sided=1, frequency=1.4),
    Movement({"mouthPucker": 1}),
    Movement({"cheekPuff{0}": 1}, frequency=1.3),
    Movement({"mouthSmile{0}": 0.8}, {"{0[0]}smileClose": 1.3}, frequency=0.5),
    Movement({"mouthSmile{0}": 0.9, "mouthUpperUp{0}": 0.3, "mouthLowerDown{0}": 0.3}, {"{0[0]}smileOpen": 1.2}),
    Movement({"mouthFrown{0}": 1.2}, {"{0[0]}mouthSad": 0.9}, frequency=0.4),
    Movement({"cheekPuff{0}": 0.8}, {"{0[0]}blow": 1.1}, frequency=0.5),
    Movement({"mouthPucker": 1}, {"Kiss": 1.1}, frequency=0.4),
    Movement({"mouthPucker": 0.9, "mouthFunnel": 0.3, "jawOpen": 0.1}, {"UW_U": 1}, frequency=0.4),
)
_LIPS = (
    Movement({"mouthRollLower": 1.1, "mouthRollUpper": 1}, frequency=1.6),
    Movement({"mouthRollLower": 1.2, "mouthRollUpper": 1, "jawOpen": 0.15, "mouthClose": 0.15}, frequency=0.6),
    Movement({"mouthRollLower": 1.1}, frequency=0.7),
    Movement({"mouthRollUpper": 1}, frequency=0.7),
    Movement({"mouthShrugLower": 1}),
    Movement({"mouthShrugLower": 1, "mouthShrugUpper": 0.7}, frequency=0.6),
    Movement({"mouthShrugUpper": 1}, parts_lips=True),
    Movement({"mouthPress{0}": 1.3}, one_sided=0.45, frequency=1.6),
    Movement({"mouthFunnel": 1}, parts_lips=True),
    Movement({"mouthUpperUp{0}": 1.1}, parts_lips=True, one_sided=0.5, frequency=1.5),
    Movement({"mouthLowerDown{0}": 1.1}, parts_lips=True, one_sided=0.5, frequency=1.8),
    Movement({"mouthUpperUp{0}": 1}, {"{0[0]}lipUp": 1.1}, one_sided=0.5, frequency=0.5),
    Movement({"mouthLowerDown{0}": 1}, {"{0[0]}lipDown": 0.8}, one_sided=0.5, frequency=0.5),
    Movement({"noseSneer{0}": 1, "cheekSquint{0}": 0.6}, frequency=0.4),  # no shape of the mouth
)
_PARTS, _SHARES = (_JAW, _CORNERS, _LIPS), (0.22, 0.41, 0.37)
_TOGETHER = (0.66, 0.28, 0.06)  # the chance that one part moves, or two, or all three
_UNEVEN = 0.25  # the chance that both sides move, but one further
# The grade of each sided unit at its shape's full weight, and the shapes that it is hard to tell from.
_UNITS = {
    "AU10": ("mouthUpperUp", 4.5, ("mouthSmile", "noseSneer", "mouthShrugUpper", "mouthFunnel")),
    "AU12": ("mouthSmile", 5, ("mouth", "mouthDimple")),
    "AU14": ("mouthDimple", 4.5, ("mouth", "mouthSmile", "mouthPress")),
    "AU15": ("mouthFrown", 3.5, ("mouthStretch", "mouthShrugLower")),
    "AU20": ("mouthStretch", 4.5, ("mouth",)),
}
_FAINT = 0.15  # A weight that imitates nothing.
_FULL_ROLL = 5  # AU28's grade with both lips in


def _strengths(movement: Movement, rng: np.random.Generator) -> list[float]:
    """Of the two sides."""
    strength, kind = min(rng.uniform(0.15, 1.15), 1), rng.random()
    other = 0 if kind < movement.one_sided else rng.uniform(0.2, 0.9) if kind < movement.one_sided + _UNEVEN else 1
    return [strength, strength * (other if movement.one_sided else 1)][:: rng.choice([-1, 1])]


def _add(total: Weights, weights: Mapping[str, float], strengths: list[float]) -> None:
    for name, weight in weights.items():
        if "{" not in name:
            total[name] += weight * max(strengths)
            continue
        for side, strength in zip(SIDES, strengths, strict=True):
            total[name.format(side)] += weight * strength


def expression(rng: np.random.Generator, *, for_warp: bool) -> tuple[Weights, Weights]:
    """The morphs to draw, and the blendshapes that they make."""
    morphs: Weights = defaultdict(float)
    shapes: Weights = defaultdict(float)
    for part in rng.choice(len(_PARTS), 1 + rng.choice(len(_PARTS), p=_TOGETHER), replace=False, p=_SHARES):
        able = [one for one in _PARTS[part] if not (for_warp and (one.parts_lips or one.morphs))]
        frequencies = np.array([one.frequency for one in able])
        movement = able[rng.choice(len(able), p=frequencies / frequencies.sum())]
        strengths = _strengths(movement, rng)
        _add(morphs, movement.morphs or movement.shapes, strengths)
        _add(shapes, movement.shapes, strengths)
    return dict(morphs), dict(shapes)


def grades_of(shapes: Mapping[str, float]) -> Weights:
    """NaN where the shapes leave it open."""
    grades = {"AU28": _FULL_ROLL * (shapes.get("mouthRollLower", 0) + shapes.get("mouthRollUpper", 0)) / 2}
    for unit, (shape, grade, alike) in _UNITS.items():
        for side in SIDES:
            imitated = any(shapes.get(name + side, shapes.get(name, 0)) > _FAINT for name in alike)
            own = grade * shapes.get(shape + side, 0)
            grades[unit + side] = math.nan if imitated and own < 2 else own
    return grades
