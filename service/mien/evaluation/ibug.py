"""Landmark error on 300-W, from the whole picture."""

from pathlib import Path

import numpy as np

from mien import datasets
from mien.datasets import labelled_pictures
from mien.errors import MienError
from mien.evaluation.systems import Figures, System, percent
from mien.geometry import landmarks as lm

_FOUND = 25  # A face is found when its error is under this percentage of the eye-corner distance.


def landmark_error(root: Path, systems: dict[str, System]) -> Figures:
    """Errors are means over the faces that every system finds."""
    errors: dict[str, list[np.ndarray]] = {name: [] for name in systems}
    subsets = []
    for path, truth in labelled_pictures(root):
        picture = datasets.read(path, colour=True)
        subsets.append(path.parent.name)
        for name, find in systems.items():
            each = [100 * abs(face.points[: len(truth)] - truth) / lm.eye_distance(truth) for face in find(picture)]
            errors[name].append(
                min(each, key=lambda error: error[lm.INNER_51].mean(), default=np.full(len(truth), np.inf))
            )
    if not subsets:
        raise MienError("missing_input", f"no picture in {root} has a .pts file beside it")
    inner = {name: np.array(rows)[:, lm.INNER_51].mean(axis=1) for name, rows in errors.items()}
    by_all = np.all([error < _FOUND for error in inner.values()], axis=0)
    figures = {
        "found, %": {name: percent(error < _FOUND) for name, error in inner.items()},
        "inner-51 error, %": {name: error[by_all].mean() for name, error in inner.items()},
        "all-68 error, %": {name: np.array(rows)[by_all].mean() for name, rows in errors.items()},
    }
    for subset in sorted(set(subsets)):
        chosen = by_all & (np.array(subsets) == subset)
        figures[f"inner-51 error on {subset}, %"] = {name: error[chosen].mean() for name, error in inner.items()}
    return figures
