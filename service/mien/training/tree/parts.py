"""The rules of Tables XI to XVII, restated in eye distances."""

from collections.abc import Iterator
from typing import NamedTuple

from mien.detection.haar import Window
from mien.detection.tree import WindowGeometry

# The 26 points, in their order.
POINTS = [
    *(f"{side} brow {place}" for side in ("left", "right") for place in ("outer", "centre", "inner")),
    *(
        f"{side} {place}"
        for side in ("left", "right")
        for place in ("eye outer", "upper lid", "eye inner", "lower lid", "pupil")
    ),
    *("left nostril", "right nostril", "left mouth corner", "upper lip", "right mouth corner", "lower lip"),
    *("nose tip", "nose top", "chin", "jaw line"),
]


class Part(NamedTuple):
    name: str
    parent: str
    centre: list[int]  # the points at whose mean its window is centred
    sight: WindowGeometry

    @property
    def cascade(self) -> str:
        return self.name.removeprefix("left ").removeprefix("right ")


class _Rule(NamedTuple):
    """`*` stands for left and right. A point is centred on itself."""

    name: str
    parent: str
    window: Window
    pixels: int  # in an eye distance
    centre: tuple[str, ...] = ()


_EYE_CORNERS = ("* eye outer", "* eye inner")
_MOUTH_CORNERS = ("left mouth corner", "right mouth corner")
_SQUARE = Window(18, 18), 36
_RULES = [
    # Table XI. From the edge of the face to the nose, square; from the lower forehead to the upper lip, square;
    # from halfway between the mouth and each edge of the face, and from below the nose.
    _Rule("* upper region", "face", Window(18, 18), 20, _EYE_CORNERS),
    _Rule("nose region", "face", Window(18, 18), 20, ("nose top", "nose tip", "left nostril", "right nostril")),
    _Rule("lower region", "face", Window(22, 18), 20, (*_MOUTH_CORNERS, "upper lip", "lower lip", "chin")),
    # Table XII. Its "12 pixels" beyond the corners are about a fifth of an eye distance.
    _Rule("* eye region", "* upper region", Window(20, 16), 28, _EYE_CORNERS),
    _Rule("* brow region", "* upper region", Window(22, 14), 24, ("* brow outer", "* brow centre", "* brow inner")),
    _Rule("mouth region", "lower region", Window(24, 16), 24, (*_MOUTH_CORNERS, "upper lip", "lower lip")),
    _Rule("jaw region", "lower region", Window(20, 14), 18, ("chin", "jaw line")),
    # Tables XIII to XVI
    *(_Rule(name, "* eye region", *_SQUARE) for name in (*_EYE_CORNERS, "* upper lid", "* lower lid", "* pupil")),
    *(_Rule(f"* brow {place}", "* brow region", Window(18, 18), 28) for place in ("outer", "centre", "inner")),
    *(_Rule(name, "nose region", Window(18, 18), 30) for name in ("* nostril", "nose tip", "nose top")),
    *(_Rule(name, "mouth region", Window(18, 18), 32) for name in ("* mouth corner", "upper lip", "lower lip")),
    # Table XVII: as wide as the mouth
    *(_Rule(name, "jaw region", Window(18, 14), 24) for name in ("chin", "jaw line")),
]


def _parts(rule: _Rule) -> Iterator[Part]:
    for side in ("left", "right") if "*" in rule.name else ("",):
        name, parent, *centre = (text.replace("*", side) for text in (rule.name, rule.parent, *rule.centre))
        sight = WindowGeometry(rule.window, 1 / rule.pixels, mirrored=side == "right")
        yield Part(name, parent, [POINTS.index(point) for point in centre or [name]], sight)


PARTS = [part for rule in _RULES for part in _parts(rule)]  # parents first
