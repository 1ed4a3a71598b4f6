"""`position` and `landmarks_3d`, on rendered heads that nothing was fitted to, in a camera of known field of view."""

import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Floats, Pixels
from mien.evaluation.systems import OURS, Figures, percent
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera, camera_of, turn_towards
from mien.geometry.pose import Pose
from mien.results import Face
from mien.session import Models, Session
from mien.training.rendering.head import Head, Shot, head_files
from mien.training.rendering.ict import expressive_head
from mien.training.rendering.spaces import camera_for, grimaces, true_points

_SIZE, _FOV = (1280, 720), 70
_CAMERA = camera_of(*_SIZE, _FOV)
_WALL = np.full((256, 256, 3), 120, np.uint8)
_SEATED = Shot(distance=60, field_of_view=32)
_DISTANCES = (30, 50, 100, 200)  # centimetres
_SLOPES = (0j, 0.35 - 0.05j, -0.25 + 0.1j)  # x / z and y / z: the middle of the picture, and off to each side
_YAWS = (*range(0, 40, 10), *range(40, -40, -10), -40)
_PITCHES = (0, 10, 20, 10, 0, -10, -20)
_RATE, _HELD, _SETTLING = 10, 2, 5  # frames a second; frames of each shot; frames of the first


class Scene(NamedTuple):
    picture: Pixels
    truth: Floats  # the 70 points in space


def _matrix(camera: Camera) -> Floats:
    return np.array(
        [[camera.focal_length, 0, camera.centre.real], [0, camera.focal_length, camera.centre.imag], [0, 0, 1]]
    )


def scene_of(head: Head, shot: Shot, slope: complex = 0j) -> Scene:
    """The renderer aims at the face. Turning a camera away from it is an exact warp of the picture."""
    turn, aimed = turn_towards(slope.real, slope.imag, 1), camera_for(shot, len(_WALL))
    blur = 0.4 * aimed.focal_length / _CAMERA.focal_length  # or a far face would be aliased
    drawn = cv2.GaussianBlur(cv2.cvtColor(head.draw(shot, _WALL), cv2.COLOR_BGR2GRAY), (0, 0), blur)
    warp = _matrix(_CAMERA) @ turn @ np.linalg.inv(_matrix(aimed))
    picture = cv2.warpPerspective(drawn, warp, _SIZE, borderValue=(float(_WALL[0, 0, 0]),))
    return Scene(np.asarray(picture), true_points(head, shot) @ turn.T)


def _followed(scenes: Iterable[Scene], models: Models) -> Iterator[tuple[Face | None, Floats]]:
    """The face in the last frame of each scene, with the truth."""
    session, frames = Session(models=models, tracker=models.tracker_name, fov=_FOV, include="landmarks_3d"), 0
    for scene in scenes:
        for _ in range(_HELD if frames else _SETTLING):
            faces, frames = session.update(scene.picture, frames / _RATE).faces, frames + 1
        yield faces[0] if faces else None, scene.truth


def _ratio(face: Face | None, truth: Floats) -> float:
    return float(face.position.z / truth[lm.PUPILS, 2].mean()) if face and face.position else np.nan


def _changes(head: Head, shots: Iterable[Shot], models: Models) -> Floats:
    """Of the distance from that at rest, in per cent, beyond its true change."""
    ratios = [_ratio(*seen) for seen in _followed((scene_of(head, shot) for shot in (_SEATED, *shots)), models)]
    return np.asarray(100 * abs(np.array(ratios[1:]) / ratios[0] - 1))


def errors_of(head: Head, models: Models) -> dict[str, Floats]:
    """NaN where the face was not found."""
    placed = [
        next(_followed([scene_of(head, dataclasses.replace(_SEATED, distance=distance), slope)], models))
        for distance in _DISTANCES
        for slope in _SLOPES
    ]
    turns = [dataclasses.replace(_SEATED, pose=Pose(yaw, 0, 0)) for yaw in _YAWS]
    ratios = np.array([_ratio(*seen) for seen in placed])
    return {
        "error of distance, given the pupils' distance, %": 100 * abs(ratios - 1),
        "error of distance, given one factor for each head, %": 100 * abs(ratios / np.nanmedian(ratios) - 1),
        "change in turns to 40°, %": _changes(head, turns, models),
        "change in pitch to 20°, %": _changes(
            head, [dataclasses.replace(_SEATED, pose=Pose(0, pitch, 0)) for pitch in _PITCHES], models
        ),
        "change in grimaces, %": _changes(
            head, [dataclasses.replace(_SEATED, morphs=morphs) for morphs in grimaces(head)], models
        ),
        "error of the inner 3D points about their mean, mm": np.array([_shape_error(*seen) for seen in placed]),
    }


def _shape_error(face: Face | None, truth: Floats) -> float:
    if not (face and face.landmarks_3d):
        return np.nan
    misses = (face.landmarks_3d - truth)[lm.INNER_51]
    return float(np.linalg.norm(misses - misses.mean(axis=0), axis=1).mean())


def held_out_heads(heads: Path, models: Models) -> Figures:
    by_head = [errors_of(expressive_head(path), models) for path in head_files(heads, held_out=True)]
    figures = {}
    for name in by_head[0]:
        errors = np.concatenate([each[name] for each in by_head])
        figures[f"{name}: measured in, %"] = {OURS: percent(~np.isnan(errors))}
        if len(known := errors[~np.isnan(errors)]):
            for title, value in (
                ("mean", known.mean()),
                ("95th percentile", np.percentile(known, 95)),
                ("worst", known.max()),
            ):
                figures[f"{name}: {title}"] = {OURS: float(value)}
    return figures
