"""Eyes whose changes are known exactly: rendered heads, and real faces warped into other expressions."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats, Pixels
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.eye_patches import EyePatches
from mien.geometry.pose import Pose
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions import pictures
from mien.training.actions.wrinkles import wrinkled
from mien.training.eyes.tiles import UNITS, EyeLabels, chance_of_shut, tiles_of
from mien.training.patches.pairs import Tile
from mien.training.patches.rooms import PIXELS, Room
from mien.training.rendering import displays
from mien.training.rendering.gaze import looking, true_gaze, true_openness
from mien.training.rendering.head import LANDMARK_VERTICES, Head, Shot, project
from mien.training.rendering.ict import IctFace
from mien.training.rendering.shots import both

_RENDERS = 6  # of one person
_COLUMNS = [units.INDEX[name] for name in UNITS]
_CLOSING, _WINKING = 0.2, 0.4  # the chance that the lids fall, and then that only one does
_GAZE_SEEN = 0.25  # openness


def _gaze(pose: Pose, rng: np.random.Generator) -> Pose:
    """Into the camera, straight ahead, or anywhere."""
    kind = rng.random()
    centre = Pose(-pose.yaw, -pose.pitch, 0) if kind < 0.3 else Pose(0, -3, 0)
    spread = (17, 14) if kind > 0.45 else (5, 4)
    return Pose(
        np.clip(rng.normal(centre.yaw, spread[0]), -38, 38), np.clip(rng.normal(centre.pitch, spread[1]), -36, 24), 0
    )


def _shot(room: Room, morphs: dict[str, float], rng: np.random.Generator) -> tuple[Shot, bool]:
    """And whether its lids are falling, as in a blink or a wink."""
    if closing := rng.random() < _CLOSING:
        lids = both("eyeClose")[rng.integers(2) :][:1] if rng.random() < _WINKING else both("eyeClose")
        morphs = morphs | dict.fromkeys(lids, min(rng.uniform(0.3, 1.5), 1))
    shot = room.shot(morphs)
    return looking(shot, _gaze(shot.pose, rng), rng.uniform(0.8, 1.2)), closing


def _labels(head: Head, shot: Shot, grades: Floats, closing: bool) -> EyeLabels:
    openness = true_openness(head, shot)
    # The renders' lid vertices are not where people put those points, so only the pupils are taught.
    points = np.full(lm.COUNT, complex(math.nan, math.nan))
    pupils = head.placed(head.shaped(shot)[LANDMARK_VERTICES][lm.PUPILS], shot)
    seen = (np.array(openness) > _GAZE_SEEN) & (not closing)
    points[lm.PUPILS] = np.where(seen, project(pupils, shot, (PIXELS, PIXELS)), points[lm.PUPILS])
    left, right = (true_gaze(head, shot) if eye else complex(math.nan, math.nan) for eye in seen)
    if closing:
        grades[units.INDEX["AU05"]] = math.nan
    shut = chance_of_shut(np.array(openness))
    return EyeLabels(grades[_COLUMNS], points, openness, (shut[0], shut[1]), (left, right))


def _tracked(network: LandmarkNetwork, grey: Pixels, crop: Crop) -> EyePatches:
    reading = network.read(grey, crop)
    return EyePatches.around(reading.points, reading.rotation)


def rendered(network: LandmarkNetwork, head: Head, room: Room, person: int, rng: np.random.Generator) -> Iterator[Tile]:
    """One person in several poses, lights, expressions and directions of gaze."""
    working = head.working_morphs()
    parts = [[one for one in displays.possible(part, working) if "AU43" not in one.grades] for part in displays.PARTS]
    for shown in [[], [], *(pictures.expression(parts, rng) for _ in range(_RENDERS - 2))]:
        (shot, closing), grades = _shot(room, displays.morphs_of(shown), rng), displays.grades_of(shown)
        grey, points = room.draw(head, shot)
        grey = wrinkled(grey, points, grades, rng) if rng.random() < 0.6 else grey
        patches = _tracked(network, grey, Crop.around(points))
        yield from tiles_of(grey, patches, _labels(head, shot, grades, closing), person)


def warped(
    network: LandmarkNetwork, face: IctFace, path: Path, person: int, rng: np.random.Generator
) -> Iterator[Tile]:
    """`path` is a face at rest."""
    crop = Crop((pictures.PIXELS - 1) * (0.5 + 0.5j), pictures.PIXELS / pictures.CONTEXT)
    for shown in pictures.warped(network, face, path, rng):
        for pixels, grades in shown:
            yield from tiles_of(pixels, _tracked(network, pixels, crop), EyeLabels(grades[_COLUMNS]), person)
