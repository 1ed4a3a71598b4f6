"""Mien and MediaPipe behind one face-finding call, so that both are scored by the same code."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from mien.actions.sources import LevelSource
from mien.actions.units import Levels
from mien.core.arrays import Floats, Pixels, Points
from mien.datasets.teachers.landmarker import MediaPipe
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.results import Face
from mien.session import Models, analyze
from mien.tracking.tracker import Fit

OURS, PEER = "mien", "mediapipe"

# The blendshapes nearest to each action unit, both sides summed.
_BLENDSHAPES = {
    "AU01": ("browInnerUp",),
    "AU02": ("browOuterUp",),
    "AU04": ("browDown",),
    "AU05": ("eyeWide",),
    "AU06": ("cheekSquint",),
    "AU07": ("eyeSquint",),
    "AU09": ("noseSneer",),
    "AU10": ("mouthUpperUp",),
    "AU12": ("mouthSmile",),
    "AU14": ("mouthDimple",),
    "AU15": ("mouthFrown",),
    "AU17": ("mouthShrugLower",),
    "AU18": ("mouthPucker",),
    "AU20": ("mouthStretch",),
    "AU23": ("mouthRoll",),
    "AU24": ("mouthPress",),
    "AU25": ("jawOpen", "mouthLowerDown", "mouthUpperUp"),
    "AU26": ("jawOpen",),
    "AU27": ("jawOpen",),
    "AU43": ("eyeBlink",),
    "teeth": ("mouthLowerDown", "mouthUpperUp"),
}


class Found(NamedTuple):
    points: Points
    pose: Pose
    intensities: Mapping[str, float]  # of the facial action units, on the system's own scale
    units: frozenset[str] | None  # the facial action units that are present; None from a system that has none
    blendshapes: Mapping[str, float] = {}  # the peer's


System = Callable[[Pixels], list[Found]]
Figures = dict[str, dict[str, float]]  # by figure, then by system


def ours(models: Models) -> System:
    def find(picture: Pixels) -> list[Found]:
        return [
            Found(
                lm.as_points(np.array(face.landmarks)),
                Pose(face.pose.yaw, face.pose.pitch, face.pose.roll),
                {name: unit.intensity for name, unit in (face.aus | {"teeth": face.teeth}).items() if unit},
                frozenset(name for name, unit in face.aus.items() if unit and unit.present and name < "AU51"),
            )
            for face in analyze(picture, models=models).faces
        ]

    return find


class _RulesAlone(LevelSource):
    def levels(self, fit: Fit) -> Levels:
        return self.by_rules(fit.points, fit.pose)


class _SplinesAlone(LevelSource):
    def levels(self, fit: Fit) -> Levels:
        return self.by_splines(fit.points, fit.pose)


def other_sources(models: Models) -> dict[str, Models]:
    """The same models with each source of action units that reads the points alone."""
    source = models.level_source
    return {
        name: dataclasses.replace(models, level_source=kind(source.typical_face, source.splines, source.parts))
        for name, kind in {"rules": _RulesAlone, "splines": _SplinesAlone}.items()
    }


def _as_units(shapes: Mapping[str, float]) -> dict[str, float]:
    return {
        unit: sum(score for shape, score in shapes.items() if shape.startswith(nearest_shapes))
        for unit, nearest_shapes in _BLENDSHAPES.items()
    }


def peer(mediapipe: MediaPipe, table: Floats) -> System:
    def find(picture: Pixels) -> list[Found]:
        answer = mediapipe.ask(picture)
        return [
            Found(table @ mesh, Pose.of(rotation), _as_units(shapes), None, shapes)
            for mesh, rotation, shapes in zip(answer.meshes, answer.rotations, answer.blendshapes, strict=True)
        ]

    return find


def nearest(faces: list[Found], centre: complex, reach: float) -> Found | None:
    """The face whose points' mean is nearest to `centre`, if it is within `reach`."""
    near = [face for face in faces if abs(face.points.mean() - centre) < reach]
    return min(near, key=lambda face: abs(face.points.mean() - centre), default=None)


def area_under_curve(with_it: Floats, without: Floats) -> float:
    """The chance that a score of the first kind is above one of the second. A tie counts as a half."""
    return float(np.sign(np.subtract.outer(with_it, without)).mean() + 1) / 2


def shows(face: Face | None, name: str) -> bool:
    return bool(face and (unit := face.aus[name]) and unit.present)


def percent(flags: object) -> float:
    return 100 * float(np.mean(np.asarray(flags)))
