"""Gaze against the truth, on rendered heads that no model was trained on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.evaluation.eyes import degrees_apart
from mien.evaluation.systems import OURS, Figures, percent
from mien.geometry.pose import Pose
from mien.session import Models, analyze
from mien.training.rendering.gaze import looking, true_gaze
from mien.training.rendering.head import Head, Shot, head_files

_BACKGROUND = np.full((280, 280, 3), 120, np.uint8)
_SHOTS = 60  # of each head
_POSE, _GAZE = np.array([30, 20, 10]), np.array([25, 18, 0])  # the most each way; the gaze is against the head


def _misses(head: Head, models: Models, rng: np.random.Generator) -> Iterator[float]:
    """NaN where we give no gaze."""
    for _ in range(_SHOTS):
        lit = Shot(Pose(*rng.uniform(-_POSE, _POSE)), light=(rng.normal(0, 0.5), rng.normal(-0.4, 0.3), -0.8))
        shot = looking(lit, Pose(*rng.uniform(-_GAZE, _GAZE)))
        faces = analyze(head.draw(shot, _BACKGROUND), models=models, faces=1).faces
        yield degrees_apart(faces[0].gaze, true_gaze(head, shot)) if faces and faces[0].gaze else np.nan


def held_out_heads(heads: Path, models: Models) -> Figures:
    paths = enumerate(head_files(heads, held_out=True))
    misses = np.array(
        [miss for seed, path in paths for miss in _misses(Head(path), models, np.random.default_rng(seed))]
    )
    return {
        "with a gaze, %": {OURS: percent(~np.isnan(misses))},
        "mean error, degrees": {OURS: float(np.nanmean(misses))},
    }
