"""Gaze against the truth, on rendered heads that no model was trained on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.evaluation import gaze
from mien.evaluation.systems import Figures, System
from mien.geometry.pose import Pose
from mien.session import Models, analyze
from mien.training.rendering.gaze import looking, true_gaze
from mien.training.rendering.head import Head, Shot, head_files

_BACKGROUND = np.full((280, 280, 3), 120, np.uint8)
_SHOTS = 60  # of each head
_POSE, _GAZE = np.array([30, 20, 10]), np.array([25, 18, 0])  # the most each way; the gaze is against the head


def _looks(head: Head, seed: int, models: Models, peer: System | None) -> Iterator[gaze.Look]:
    rng = np.random.default_rng(seed)
    for _ in range(_SHOTS):
        lit = Shot(Pose(*rng.uniform(-_POSE, _POSE)), light=(rng.normal(0, 0.5), rng.normal(-0.4, 0.3), -0.8))
        shot = looking(lit, Pose(*rng.uniform(-_GAZE, _GAZE)))
        picture = head.draw(shot, _BACKGROUND)
        ours = next((face.gaze for face in analyze(picture, models=models, faces=1).faces), None)
        yield gaze.Look(true_gaze(head, shot), seed, ours, next(iter(peer(picture)), None) if peer else None)


def held_out_heads(heads: Path, models: Models, peer: System | None = None) -> Figures:
    paths = enumerate(head_files(heads, held_out=True))
    return gaze.figures_of([look for seed, path in paths for look in _looks(Head(path), seed, models, peer)])
