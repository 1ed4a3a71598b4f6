"""Renders one person again and again, in other poses and lights."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Pixels, Points
from mien.geometry.pose import Pose
from mien.training.network.chips import random_crop
from mien.training.rendering.head import LANDMARK_VERTICES, Head, Shot, project
from mien.training.rendering.shots import random_shot

PIXELS = 184


class Room:
    def __init__(self, scenes: Sequence[Path], rng: np.random.Generator) -> None:
        scene = datasets.read(scenes[int(rng.integers(len(scenes)))], colour=True)
        self._background, self._tint = random_crop(scene[..., 0], rng).cut(scene, PIXELS), rng.dirichlet([0.7, 3, 1.5])
        self._usual, self._rng = dataclasses.replace(random_shot(rng), field_of_view=21, hair=True), rng

    def shot(self, morphs: Mapping[str, float]) -> Shot:
        rng = self._rng
        pose = Pose(np.clip(rng.normal(0, 20), -55, 55), np.clip(rng.normal(0, 13), -35, 35), rng.normal(0, 6))
        lit = random_shot(rng) if rng.random() < 0.6 else self._usual
        return dataclasses.replace(self._usual, pose=pose, morphs=morphs, light=lit.light, ambient=lit.ambient)

    def draw(self, head: Head, shot: Shot) -> tuple[Pixels, Points]:
        """A grey picture, and its true landmarks."""
        grey = (head.draw(shot, self._background) @ self._tint).astype(np.uint8)
        return grey, project(head.placed(head.shaped(shot)[LANDMARK_VERTICES], shot), shot, grey.shape)
