"""Mien and MediaPipe behind one face-finding call, so that both are scored by the same code."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mien.arrays import Floats, Pixels, Points
from mien.artifacts import Models
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.peer.process import MediaPipe
from mien.session import analyze

OURS, PEER = "mien", "mediapipe"


class Found(NamedTuple):
    points: Points
    pose: Pose
    smile: float
    units: frozenset[str] | None  # the facial action units that are present; None from a system that has none


System = Callable[[Pixels], list[Found]]
Figures = dict[str, dict[str, float]]  # by figure, then by system


def ours(models: Models) -> System:
    def find(picture: Pixels) -> list[Found]:
        return [
            Found(
                lm.as_points(np.array(face.landmarks)),
                Pose(face.pose.yaw, face.pose.pitch, face.pose.roll),
                smile.intensity if (smile := face.aus["AU12"]) else 0,
                frozenset(name for name, unit in face.aus.items() if unit and unit.present and name < "AU51"),
            )
            for face in analyze(picture, models=models).faces
        ]

    return find


def peer(mediapipe: MediaPipe, table: Floats) -> System:
    def find(picture: Pixels) -> list[Found]:
        answer = mediapipe.ask(picture)
        return [
            Found(table @ mesh, Pose.of(rotation), shapes["mouthSmileLeft"] + shapes["mouthSmileRight"], None)
            for mesh, rotation, shapes in zip(answer.meshes, answer.rotations, answer.blendshapes, strict=True)
        ]

    return find


def nearest(faces: list[Found], centre: complex, reach: float) -> Found | None:
    """The face whose points' mean is nearest to `centre`, if it is within `reach`."""
    near = [face for face in faces if abs(face.points.mean() - centre) < reach]
    return min(near, key=lambda face: abs(face.points.mean() - centre), default=None)


def percent(flags: object) -> float:
    return 100 * float(np.mean(np.asarray(flags)))
