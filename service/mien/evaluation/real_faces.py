"""Action units on real faces that were model-labelled by looking at them. benchmarks/accuracy.md says how."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from mien import datasets
from mien.actions import units
from mien.core.arrays import Pixels
from mien.datasets import action_codes
from mien.evaluation.systems import Figures, System, area_under_curve, nearest
from mien.geometry.crop import Crop

SETS = ("300w", "aflw2000", "fairface", "fairface-val")  # that the faces are in
MEAN_OF = ("AU01", "AU02", "AU04", "AU05", "AU07", "AU09", "AU12", "AU15", "AU18", "AU25", "AU26", "AU43")
_LEAST_POSITIVES = 20  # for a unit to be reported
_PIXELS, _BORDER, _BORDER_GREY = 288, 1.5, 128  # MediaPipe finds a tightly cropped face only with a border.


def portrait_of(path: Path, row: Mapping[str, str]) -> Pixels:
    """The labelled face, in the middle of a square."""
    crop = Crop(complex(float(row["x"]), float(row["y"])), _BORDER * float(row["size"]))
    return crop.cut(datasets.read(path, colour=True), _PIXELS, fill=_BORDER_GREY)


def _scores(find: System, pictures: Iterable[tuple[Path, dict[str, str]]]) -> list[dict[str, float]]:
    """Empty for a face that is missed."""
    found = []
    for path, row in pictures:
        face = nearest(find(portrait_of(path, row)), _PIXELS * (0.5 + 0.5j), _PIXELS / 4)
        found.append(dict(face.intensities) if face else {})
    return found


def unit_areas(rows: list[dict[str, str]], folders: Mapping[str, Path], systems: dict[str, System]) -> Figures:
    """A missed face or a null unit scores zero. The last mean leaves out the faces that any system missed."""
    grades = np.array([action_codes.grades(row["codes"]) for row in rows])
    scored = {
        name: _scores(find, ((folders[row["set"]] / row["file"], row) for row in rows))
        for name, find in systems.items()
    }

    def areas(unit: str, among: list[bool]) -> dict[str, float]:
        truth = grades[:, units.INDEX[unit]]
        scores = {name: np.array([face.get(unit, 0) for face in faces]) for name, faces in scored.items()}
        present, absent = (truth >= action_codes.CLEAR) & among, (truth == 0) & among
        return {name: area_under_curve(score[present], score[absent]) for name, score in scores.items()}

    def mean(among: list[bool]) -> dict[str, float]:
        return {name: float(np.mean([areas(unit, among)[name] for unit in MEAN_OF])) for name in systems}

    everyone, figures = [True] * len(rows), {}
    for unit in sorted(units.LABELLED):
        truth = grades[:, units.INDEX[unit]]
        if (positives := (truth >= action_codes.CLEAR).sum()) >= _LEAST_POSITIVES:
            figures[f"{unit} AUC ({positives} with, {(truth == 0).sum()} without)"] = areas(unit, everyone)
    return figures | {
        "found, %": {name: 100 * float(np.mean(list(map(bool, faces)))) for name, faces in scored.items()},
        "mean AUC of the twelve": mean(everyone),
        "the same on faces that all find": mean([all(faces) for faces in zip(*scored.values(), strict=True)]),
    }
