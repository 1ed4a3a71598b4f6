"""A user's own pictures, each with an iBUG .pts file beside it."""

from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Points
from mien.errors import MienError
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box

Labelled = list[tuple[Path, Points]]


def own_labels(folder: Path, count: int) -> Labelled:
    """In the scheme of `count` points, NaN where one is missing."""
    pictures = datasets.labelled_pictures(folder)
    faces = [(path, _as_ours(points, count, path.with_suffix(".pts"))) for path, points in pictures]
    if not faces:
        raise MienError("missing_input", f"no picture in {folder} has a .pts file beside it")
    for path, points in faces:
        (height, width), known = datasets.read(path).shape, points[np.isfinite(points)]
        if not Box(0, 0, width, height).holds(complex(known.mean())):
            raise MienError("bad_labels", f"the points of {path} lie outside it; was it resized after labelling?")
    return faces


def _as_ours(points: Points, count: int, path: Path) -> Points:
    if len(points) == lm.COUNT - len(lm.PUPILS):
        points = np.append(points, [points[lm.LEFT_EYE].mean(), points[lm.RIGHT_EYE].mean()])
    if len(points) not in (count, lm.COUNT):
        raise MienError("bad_labels", f"{path} has {len(points)} points, not {count}, 68 or 70")
    if len(points) == lm.COUNT:
        points = np.array([points[group].mean() for group in schemes.SCHEMES[count].groups])
    if len(np.unique(points[np.isfinite(points)])) < head.LEAST_POINTS or np.isinf(points).any():
        raise MienError("bad_labels", f"{path} has fewer than {head.LEAST_POINTS} distinct points, or an infinite one")
    return points
