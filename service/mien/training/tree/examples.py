"""Labelled faces, and the windows that the tree's nodes are trained on."""

import cmath
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien import datasets
from mien.core.arrays import Flags, Floats, Pixels, Points
from mien.detection.tiling import Pyramid
from mien.detection.tree import Place, WindowGeometry
from mien.geometry import head
from mien.geometry.pose import Pose
from mien.training.nesting import Background
from mien.training.tree.parts import POINTS, Part

# Pixels in an eye distance, at which a face is kept: some as small as the root finds them, and most as a camera does.
_SMALL, _USUAL, _SMALL_SHARE = (13, 28), (28, 56), 0.3
_SURROUNDINGS = 2.2  # eye distances that are kept, each way from the face's centre
_MOST_NOISE = 4  # grey levels
_TURNED, _OPEN_MOUTH, _SHUT_EYE = 22, 0.4, 0.035  # degrees; eye distances between the lips' and the lids' middles
_MOST_OVERHANG = 0.15  # of a window's height. Beyond a picture there are streaks, which a cascade would learn.
# How far off the turn (in radians) and the zoom are: the root's for its children, and a fitted head's for the rest.
_ROUGH, _FINE = (0.13, 0.09), (0.05, 0.06)
_BATCH = 64  # parent regions in one background
_NOT_THE_OBJECT = 2.5  # pixels of the window from its true place


class Example(NamedTuple):
    pyramid: Pyramid
    points: Points
    face: Place
    rarity: float  # Turned heads, open mouths and shut eyes are drawn more often.

    def place(self, part: Part) -> Place:
        return Place(complex(self.points[part.centre].mean()), self.face.unit)


def example(path: Path, points: Points, rng: np.random.Generator) -> Example:
    """`points` are the 26, NaN where they have no label."""
    fitted, picture = head.fitted(points), datasets.read(path)
    centre, unit = face = Place.of_face(fitted.crop)
    reach = _SURROUNDINGS * abs(unit)
    left, top = (
        min(max(int(at - reach), 0), size - 1) for at, size in zip(_xy(centre), picture.shape[::-1], strict=True)
    )
    near = picture[top : top + int(2 * reach) + 1, left : left + int(2 * reach) + 1]
    zoom = min(rng.uniform(*(_SMALL if rng.random() < _SMALL_SHARE else _USUAL)) / abs(unit), 1)
    small = cv2.resize(near, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    noisy = small + rng.standard_normal(small.shape, np.float32) * (_MOST_NOISE * rng.random() ** 2) + 0.5

    def gap(first: str, second: str) -> float:
        return float(abs(points[POINTS.index(first)] - points[POINTS.index(second)]) / abs(unit))

    shut = [side for side in ("left", "right") if gap(f"{side} upper lid", f"{side} lower lid") < _SHUT_EYE]
    rare = [abs(Pose.of(fitted.rotation).yaw) > _TURNED, gap("upper lip", "lower lip") > _OPEN_MOUTH, bool(shut)]
    *moved, centre = ((np.append(points, face.centre) - complex(left, top) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j).tolist()
    kept = np.array(moved)
    kept[[POINTS.index(f"{side} pupil") for side in shut]] = np.nan  # Table XIII: "if not visible skip"
    pyramid = Pyramid(noisy.clip(0, 255).astype(np.uint8))
    return Example(pyramid, kept, Place(centre, unit * zoom), float(1 + np.dot(rare, [1, 2, 3])))


def _xy(point: complex) -> tuple[float, float]:
    return point.real, point.imag


def jittered(part: Part, place: Place, rng: np.random.Generator) -> Place:
    """As far off as the nearest window of a search can be."""
    turn, zoom = _ROUGH if part.parent == "face" else _FINE
    shift = complex(rng.random() - 0.5, rng.random() - 0.5) * part.sight.pixel
    return Place(
        place.centre + place.unit * shift, place.unit * cmath.exp(complex(zoom * rng.normal(), turn * rng.normal()))
    )


class Windows:
    """Those of one cascade, which is that of one part or of a pair of twins."""

    def __init__(self, twins: Sequence[Part], examples: Iterable[Example]) -> None:
        self._shown = [
            (one, part, at) for one in examples for part in twins if _is_shown(one, part, at := one.place(part))
        ]
        rarities = np.array([one.rarity for one, _, _ in self._shown])
        self._chances: Floats = rarities / rarities.sum()
        # A part in the middle of the face is its own mirror image.
        self._flipped = None if len(twins) > 1 else dataclasses.replace(twins[0].sight, mirrored=True)

    def __len__(self) -> int:
        return len(self._shown)

    def _drawn(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Pyramid, WindowGeometry, Place]]:
        for index in rng.choice(len(self), count, p=self._chances):
            one, part, place = self._shown[index]
            sight = self._flipped if self._flipped and rng.random() < 0.5 else part.sight
            yield one.pyramid, sight, jittered(part, place, rng)

    def positives(self, count: int, rng: np.random.Generator) -> Pixels:
        return np.array([sight.cut(pyramid, place) for pyramid, sight, place in self._drawn(count, rng)])

    def surroundings(self, reach: complex, count: int, rng: np.random.Generator) -> list[Background]:
        """The rest of the parent region (McCall and Trivedi, section 3.1), as far as `reach` from the part."""
        columns, rows = (side | 1 for side in self._shown[0][1].sight.windows(reach))
        regions = [sight.cut(pyramid, at, columns, rows) for pyramid, sight, at in self._drawn(count, rng)]
        y, x = np.indices((rows, columns))
        return stacked(regions, np.hypot(x - columns // 2, y - rows // 2) > _NOT_THE_OBJECT)


def stacked(regions: Sequence[Pixels], free: Flags) -> list[Background]:
    """Regions of one size, a batch in each picture. `free` tells which of a region's windows are negatives."""
    if not regions:
        return []
    padded = np.pad(free, [(0, size - used) for size, used in zip(regions[0].shape, free.shape, strict=True)])
    flags = np.tile(padded, (_BATCH, 1))
    stacks = (np.vstack(regions[start : start + _BATCH]) for start in range(0, len(regions), _BATCH))
    return [Background(stack, flags[: len(stack)]) for stack in stacks]


def _is_shown(one: Example, part: Part, place: Place) -> bool:
    reach = abs(place.unit) * part.sight.pixel * part.sight.window.height * (0.5 - _MOST_OVERHANG)
    width, height = one.pyramid.frame_size.tolist()
    return bool(reach < place.centre.real < width - reach and reach < place.centre.imag < height - reach)
