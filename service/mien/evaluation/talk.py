"""Blinks and action units in real talk, beside OpenFace 2's output for the same clips."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.evaluation.systems import OURS, Figures, area_under_curve
from mien.recordings.recording import analyze_recording
from mien.results import FrameResult
from mien.session import Models

OPENFACE = "openface"
_CODES = {"brow_raise": "AU02", "frown": "AU04", "smile": "AU12"}  # people's codes for a whole clip
_PERCENTILE = 90  # of a unit's intensities, as a clip's score


class Clip(NamedTuple):
    seconds: float
    blinks: int
    scores: dict[str, float]  # by unit


def _score(intensities: Sequence[float]) -> float:
    return float(np.percentile(intensities or [0], _PERCENTILE))


def ours(results: Iterable[FrameResult]) -> Clip:
    times, blinks = [], 0
    intensities: dict[str, list[float]] = {name: [] for name in _CODES.values()}
    for result in results:
        times.append(result.t)
        blinks += sum(event.type == "blink" for event in result.events)
        for name, seen in intensities.items():
            seen += [unit.intensity for face in result.faces if (unit := face.aus[name])]
    return Clip(times[-1] - times[0], blinks, {name: _score(seen) for name, seen in intensities.items()})


def _openface(path: Path) -> Clip:
    with datasets.required(path).open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    tracked = [row for row in rows if row["success"] == "1"]
    blinks = int((np.diff([float(row["AU45_c"]) for row in tracked]) > 0).sum())
    scores = {name: _score([float(row[f"{name}_r"]) for row in tracked]) for name in _CODES.values()}
    return Clip(float(rows[-1]["timestamp"]), blinks, scores)


def figures_of(rows: Sequence[Mapping[str, str]], systems: Mapping[str, Sequence[Clip]]) -> Figures:
    figures: Figures = {}
    for system, clips in systems.items():
        found = {"blinks a minute": 60 * sum(clip.blinks for clip in clips) / sum(clip.seconds for clip in clips)}
        areas = {}
        for code, unit in _CODES.items():
            coded, scores = (
                np.array([row[code] == "1" for row in rows]),
                np.array([clip.scores[unit] for clip in clips]),
            )
            areas[f"{code} by {unit}: AUC"] = area_under_curve(scores[coded], scores[~coded])
        for figure, value in (found | areas | {"mean AUC": float(np.mean([*areas.values()]))}).items():
            figures.setdefault(figure, {})[system] = value
    return figures


def eyes_and_units(root: Path, models: Models) -> Figures:
    """In two passes, as `mien analyze` reads a file."""
    rows = datasets.labels(root, *_CODES)
    return figures_of(
        rows,
        {
            OURS: [ours(analyze_recording(root / row["file"], models=models, faces=1)) for row in rows],
            OPENFACE: [_openface((root / OPENFACE / row["file"]).with_suffix(".csv")) for row in rows],
        },
    )
