"""Agreement of the CSV's pose and gaze with OpenFace's, on clips that come with its output."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats
from mien.evaluation.systems import OURS, Figures
from mien.export.table import Table, columns
from mien.options import Options
from mien.recordings.one_pass import analyze_video
from mien.results import FrameResult
from mien.session import Models

_COMPARED = ("pose_Tx", "pose_Ty", "pose_Tz", "pose_Rx", "pose_Ry", "pose_Rz", "gaze_angle_x", "gaze_angle_y")
LEAST_CONFIDENCE = 0.8  # OpenFace's
_LEAST_FRAMES = 30


def _values(row: dict[str, str]) -> list[float]:
    return [float(row[name] or "nan") for name in _COMPARED]


def paired(results: Iterable[FrameResult], theirs: Path) -> Floats:
    """By frame, program and column, where both have a face. Of several, ours is the one in the direction of theirs."""
    with datasets.required(theirs).open(encoding="utf-8") as file:
        rows = csv.DictReader(file, skipinitialspace=True)
        sure = {int(row["frame"]): _values(row) for row in rows if float(row["confidence"]) >= LEAST_CONFIDENCE}
    table, names, pairs = Table(theirs, Options()), columns(Options()), []
    for result in results:
        if result.faces and (other := sure.get(result.id + 1)):
            ours = map(_values, csv.DictReader(table.rows(result).splitlines(), names))
            pairs.append(
                (min(ours, key=lambda one: abs(complex(*one[:2]) / one[2] - complex(*other[:2]) / other[2])), other)
            )
    return np.array(pairs).reshape(-1, 2, len(_COMPARED))


def figures_of(clips: Iterable[Floats]) -> Figures:
    correlations: dict[str, list[float]] = {}
    for clip in clips:
        for name, pairs in zip(_COMPARED, clip.T, strict=True):
            known = pairs[:, ~np.isnan(pairs).any(axis=0)]
            if known.shape[1] >= _LEAST_FRAMES:
                correlations.setdefault(name, []).append(np.corrcoef(known)[0, 1])
    return {f"{name}: median correlation": {OURS: float(np.median(each))} for name, each in correlations.items()}


def agreement(root: Path, models: Models) -> Figures:
    return figures_of(
        paired(analyze_video(root / row["file"], models=models), root / "openface" / f"{Path(row['file']).stem}.csv")
        for row in datasets.labels(root)
    )
