"""Pins the 70 landmarks to a head's mesh where the teacher puts them in easy views, so that hard views agree."""

from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Integers, Points
from mien.errors import MienError
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose, nearest_rotation
from mien.training.rendering.head import Head, Shot, project
from mien.training.teacher import Teacher

_BACKGROUND = np.full((320, 320, 3), 190, np.uint8)
_PARTED_LIPS = {"MouthOpen": 0.35}  # So that each inner-lip point finds its own lip.
_VIEWS = [Pose(0, 0, 0), Pose(25, 0, 0), Pose(-25, 0, 0), Pose(12, 12, 0), Pose(-12, -12, 0)]
_NEAR = 0.3  # centimetres


class Anchors(NamedTuple):
    vertices: Integers
    offsets: Floats
    rest_rotation: Floats  # what the teacher calls the pose of the head as it was modelled

    def label(self, head: Head, shot: Shot, shape: tuple[int, ...]) -> tuple[Points, Floats]:
        placed = head.placed(head.shaped(shot)[self.vertices] + self.offsets, shot)
        return project(placed, shot, shape), shot.pose.rotation() @ self.rest_rotation


def find_anchors(head: Head, teacher: Teacher, rng: np.random.Generator) -> Anchors:
    # From far away the projection is linear, and depth follows by least squares.
    shots = [Shot(pose, _PARTED_LIPS, distance=300, hair=False) for pose in _VIEWS]
    labels = [label for shot in shots if (label := teacher.label(head.draw(shot, _BACKGROUND), rng))]
    if len(labels) < len(shots):
        raise MienError("peer_failed", "the teacher finds no face on a rendered head")
    basis = np.vstack([np.zeros(3), np.eye(3)])
    seen_basis = np.array([project(head.placed(basis, shot), shot, _BACKGROUND.shape) for shot in shots])
    axes, seen = seen_basis[:, 1:] - seen_basis[:, :1], np.array([label.points for label in labels]) - seen_basis[:, :1]
    targets = np.linalg.lstsq(np.vstack([axes.real, axes.imag]), np.vstack([seen.real, seen.imag]))[0].T

    mesh = head.shaped(shots[0])
    skin = mesh[head.parts["skin"]]
    vertices = np.empty(lm.COUNT, np.int64)
    for point in lm.JAW:
        vertices[point] = np.linalg.norm(skin - targets[point], axis=1).argmin()
    for point in lm.INNER_51:
        across = np.linalg.norm(skin[:, :2] - targets[point, :2], axis=1)
        front = skin[across < across[skin[:, 2] < targets[point, 2] + 2].min() + _NEAR, 2].min()
        vertices[point] = (across + 0.25 * abs(skin[:, 2] - front)).argmin()
        targets[point, 2] = skin[vertices[point], 2]
    for point, part in zip(lm.PUPILS, ("eye_R", "eye_L"), strict=True):
        eye = mesh[head.parts[part]]
        vertices[point] = head.parts[part].start + np.linalg.norm(eye - targets[point] + [0, 0, 0.5], axis=1).argmin()
        targets[point, 2] = mesh[vertices[point], 2]
    turns = [shot.pose.rotation().T @ label.rotation for shot, label in zip(shots, labels, strict=True)]
    return Anchors(vertices, targets - mesh[vertices], nearest_rotation(np.mean(turns, axis=0)))
