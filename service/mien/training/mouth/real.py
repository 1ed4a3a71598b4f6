"""Real mouths, with MediaPipe's blendshapes corrected by our codes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.actions import units
from mien.datasets import action_codes
from mien.datasets.action_codes import CLEAR, SLIGHT, STRONG
from mien.tracking.neural.mouth_network import SIDES
from mien.training.mouth.tiles import PIXELS, UNITS, MouthLabels, tiles_of
from mien.training.patches.pairs import Tile
from mien.training.patches.recipe import sitting_of
from mien.training.patches.tiles import sharpness
from mien.training.storage import Arrays

# MediaPipe gives these too little. Where we coded the unit, the shape has at least its grade over 5.
_UNDERSTATED = {
    "AU14": ("mouthDimpleLeft", "mouthDimpleRight"),
    "AU15": ("mouthFrownLeft", "mouthFrownRight"),
    "AU17": ("mouthShrugLower",),
    "AU18": ("mouthPucker",),
    "AU20": ("mouthStretchLeft", "mouthStretchRight"),
    "AU24": ("mouthPressLeft", "mouthPressRight"),
    "AU28": ("mouthRollLower", "mouthRollUpper"),
}
_MOST_FALSE_ROLL = 0.15  # MediaPipe takes thin lips and moustaches for lips that are rolled in,
_FALSE_PUCKER_SHARE = 0.7  # and any small mouth for a pucker.
_UNSOUND = {"jawLeft": 0.0, "jawRight": 0.0}  # Its weights for these do not correlate with where the chin is.
_ROLLED = {"rolled in": STRONG, "unsure": math.nan}
_PLAIN_SMILE = 0.2  # From this weight on, MediaPipe's two sides say how the grade is shared.
_RARE = ("AU10", *_UNDERSTATED)
_SIDEWAYS, _FAR = ("mouthLeft", "mouthRight", "jawOpen", "mouthFunnel"), 0.3
_ROLLED_FREQUENCY, _RARE_FREQUENCY, _SLIGHT_SMILE_FREQUENCY = 14, 3, 1.5
_LIPS, _TYPICAL_DETAIL = np.s_[PIXELS // 3 : -PIXELS // 3, PIXELS // 3 :], 0.06


def labels_of(taught: Mapping[str, float], codes: str, lips: str | None) -> MouthLabels:
    coded = action_codes.grades(codes).tolist()
    grades = {name: coded[units.INDEX[name]] for name in UNITS if name != "AU28"}
    grades["AU28"] = _ROLLED[lips] if lips else math.nan if grades["AU24"] >= CLEAR else 0
    shapes = dict(taught)
    for unit, names in _UNDERSTATED.items():
        shapes |= {name: grades[unit] / 5 for name in names if grades[unit] / 5 > shapes[name]}
    if grades["AU28"] == 0:
        shapes |= {name: min(shapes[name], _MOST_FALSE_ROLL) for name in _UNDERSTATED["AU28"]}
    if grades["AU18"] == 0:
        shapes["mouthPucker"] *= _FALSE_PUCKER_SHARE
    smile = sum(shapes[f"mouthSmile{side}"] for side in SIDES) / 2
    if smile > _PLAIN_SMILE:
        grades |= {f"AU12{side}": grades["AU12"] * shapes[f"mouthSmile{side}"] / smile for side in SIDES}
    return MouthLabels(grades, shapes, _frequency(grades, shapes))


def _frequency(grades: Mapping[str, float], shapes: Mapping[str, float]) -> float:
    if grades["AU28"] > 0:
        return _ROLLED_FREQUENCY
    if any(grades[name] >= CLEAR for name in _RARE) or any(shapes[name] > _FAR for name in _SIDEWAYS):
        return _RARE_FREQUENCY
    return _SLIGHT_SMILE_FREQUENCY if grades["AU12"] == SLIGHT else 1


def taught_shapes(labels: Arrays, rows: Sequence[int]) -> dict[str, float]:
    """The median of some pictures of one face."""
    weights = np.median(labels["blendshapes"][rows], axis=0)
    return dict(zip(labels["names"].tolist(), weights.tolist(), strict=True)) | _UNSOUND


def _tiles(labels: Arrays, index: int, path: Path, known: MouthLabels, person: int) -> Iterator[Tile]:
    for tile in tiles_of(datasets.read(path), labels["tracked"][index], labels["rotation"][index], known, person):
        yield tile | {"frequency": tile["frequency"] * sharpness(tile["pixels"][_LIPS], _TYPICAL_DETAIL)}


def portraits(
    labels: Arrays, paths: Sequence[Path], codes: Mapping[Path, str], lips: Mapping[str, str]
) -> Iterator[Tile]:
    """The FairFace pictures that have codes, but for those whose mouth is hidden. `lips` go by a picture's stem."""
    for index, picture in enumerate(labels["picture"].tolist()):
        if "M" not in codes.get(path := paths[picture], "M").split():
            known = labels_of(taught_shapes(labels, [index]), codes[path], lips.get(path.stem))
            yield from _tiles(labels, index, path, known, picture)


def sittings(labels: Arrays, paths: Sequence[Path]) -> Iterator[Tile]:
    """Pointing'04: one resting face from many directions."""
    people = np.array([sitting_of(paths[picture]) for picture in labels["picture"]])
    for index, (picture, person) in enumerate(zip(labels["picture"].tolist(), people.tolist(), strict=True)):
        known = labels_of(taught_shapes(labels, np.flatnonzero(people == person).tolist()), "", None)
        yield from _tiles(labels, index, paths[picture], known._replace(frequency=1), person)
