"""Learns to tell a search that ended on a face from one that ended anywhere else."""

import cmath
from collections.abc import Iterator, Sequence

import numpy as np

from mien.core.arrays import Flags, Floats, Pixels, Points
from mien.detection import search
from mien.detection.detector import Detector
from mien.detection.tiling import Pyramid
from mien.geometry.crop import Box, Crop
from mien.tracking.aam.model import Judge, Level, placement
from mien.tracking.aam.warp import Chip, Warp
from mien.training.aam.learning import Example

_PIXELS, _REACH = 56, 0.22
_ON_THE_FACE = 0.04  # mean distance from the labels, in crop sides
_ALARMS, _ANYWHERE = 12, 4  # searches in each scene
_SMALLEST_CROP = 24  # pixels
_ROUNDS, _RIDGE = 10, 0.003


def learn(
    levels: Sequence[Level], faces: Sequence[Example], scenes: Iterator[Pixels], detector: Detector, seed: list[int]
) -> Judge:
    """`faces` start where the last level left them."""
    mean, rng = levels[0].model.mean_shape, np.random.default_rng(seed)
    warp = Warp.onto(mean, _PIXELS, _REACH)
    right = [
        warp.texture(chip, points)
        for chip, truth, points in faces
        if abs(points - truth).mean() < _ON_THE_FACE * placement(mean, truth).size
    ]
    wrong = [
        warp.texture(*ended)
        for scene in scenes
        for crop in _tempting(scene, detector, rng)
        for ended in _searches(levels, scene, crop.to_picture(mean))
    ]
    weights = _logistic(np.array(right + wrong), np.arange(len(right) + len(wrong)) < len(right))
    return Judge(warp, weights[:-1], float(weights[-1]))


def _tempting(scene: Pixels, detector: Detector, rng: np.random.Generator) -> Iterator[Crop]:
    """The detector's likeliest false alarms, and places such as a face may leave behind."""
    height, width = scene.shape
    tiles = search.all_tiles(detector, Box(0, 0, width, height))
    yield from detector.candidates(Pyramid(scene, 1), tiles)[:_ALARMS]
    for x, y, size, turn in rng.random((_ANYWHERE, 4)).tolist():
        yield Crop(complex(x * width, y * height), cmath.rect(_SMALLEST_CROP + size * height / 2, turn - 0.5))


def _searches(levels: Sequence[Level], scene: Pixels, points: Points) -> Iterator[tuple[Chip, Points]]:
    """Two in a row, as the tracker makes them: the second finds something still more like a face."""
    for _ in range(2):
        chip = Chip.cut(scene, placement(levels[0].model.mean_shape, points))
        for level in levels:
            points = level.search(chip, points)
        yield chip, points


def _logistic(rows: Floats, right: Flags) -> Floats:
    """Newton's method. The last weight is the bias."""
    rows = np.hstack([rows, np.ones((len(rows), 1), np.float32)])
    weights = np.zeros(rows.shape[1], np.float32)
    for _ in range(_ROUNDS):
        chances = (1 + np.tanh(rows @ weights / 2)) / 2
        weighted = rows * np.sqrt(chances * (1 - chances))[:, None]
        curvature = weighted.T @ weighted + _RIDGE * np.eye(len(weights))
        weights += np.linalg.solve(curvature, (right - chances) @ rows - _RIDGE * weights)
    return weights
