"""The pictures that the action units are learnt from: labelled real faces, warped ones, turning heads and renders."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.tracking.neural.network import LandmarkNetwork, Reading
from mien.training.actions.warping import WarpableFace
from mien.training.actions.wrinkles import wrinkled
from mien.training.network.chips import random_crop
from mien.training.network.review import found
from mien.training.rendering import displays
from mien.training.rendering.displays import Display
from mien.training.rendering.head import LANDMARK_VERTICES, Head, project
from mien.training.rendering.ict import IctFace
from mien.training.rendering.shots import BROWS_DOWN, BROWS_UP, both, random_shot

PIXELS, CONTEXT = 160, 1.2  # A picture's side in pixels, and in sides of its face's crop.
_WARPS, _RENDERS = 6, 6  # pictures of one person
_CHANCES = (0.55, 0.45, 0.75)  # that each of `displays.PARTS` moves
_FRONTAL_ENOUGH = 0.8  # the cosine of the turn, for a face to be warped


class Picture(NamedTuple):
    pixels: Pixels
    grades: Floats


Person = list[Picture]  # Within one person, the differences of the grades are exact.


def picture_of(grey: Pixels, points: Points, grades: Floats) -> Picture:
    crop = Crop.around(np.resize(points, lm.COUNT))  # The pupils play no part.
    return Picture(Crop(crop.centre, crop.side * CONTEXT).cut(grey, PIXELS), grades)


def real(network: LandmarkNetwork, path: Path, grades: Floats) -> list[Person]:
    grey = datasets.read(path)
    return [[picture_of(grey, reading.points, grades)]] if (reading := found(network, grey)) else []


def expression(parts: Sequence[Sequence[Display]], rng: np.random.Generator) -> list[tuple[Display, float]]:
    shown = []
    for part, chance in zip(parts, _CHANCES, strict=True):
        if part and rng.random() < chance:
            # First the unit and then its display, so that units with one display are seen as often as the others.
            names = sorted({name for display in part for name in display.grades})
            name = names[rng.integers(len(names))]
            choices = [display for display in part if name in display.grades]
            shown.append((choices[rng.integers(len(choices))], min(rng.uniform(0.15, 1.15), 1)))
    return shown


def _warps(face: IctFace, grey: Pixels, reading: Reading, count: int, rng: np.random.Generator) -> Person:
    """The first is at rest."""
    warpable, person = WarpableFace(face, grey, reading.points, reading.rotation), []
    parts = [displays.possible(part, face.shapes) for part in displays.PARTS]
    for shown in [[], *(expression(parts, rng) for _ in range(count - 1))]:
        pixels, points = warpable.draw(displays.morphs_of(shown), rng)
        grades = displays.grades_of(shown)
        person.append(picture_of(wrinkled(pixels, points, grades, rng), points, grades))
    return person


def warped(network: LandmarkNetwork, face: IctFace, path: Path, rng: np.random.Generator) -> list[Person]:
    """`path` is a face at rest."""
    reading = found(network, grey := datasets.read(path))
    frontal = reading and reading.rotation[2, 2] > _FRONTAL_ENOUGH
    return [_warps(face, grey, reading, _WARPS, rng)] if reading and frontal else []


def turning(
    network: LandmarkNetwork, face: IctFace, views: Sequence[tuple[Path, Crop]], rng: np.random.Generator
) -> list[Person]:
    """One real person from many directions. Warped too, or the head would learn that in this room nobody acts."""
    person = []
    for path, crop in views:
        if reading := found(network, grey := datasets.read(path), crop):
            person += _warps(face, grey, reading, _WARPS, rng)
    return [person]


def crossed(head: Head, other: Head, rng: np.random.Generator) -> Head:
    """Thirty-odd heads are too few to learn from how faces differ."""
    brows, lids = rng.normal(0, 0.25), rng.normal(0, 0.15)
    resting = dict.fromkeys(BROWS_UP if brows > 0 else BROWS_DOWN, abs(brows))
    resting |= dict.fromkeys(both("eyeOpen" if lids > 0 else "lowLid"), abs(lids))
    return head.crossed(other, rng.uniform(-0.3, 1.2), resting)


def rendered(head: Head, scenes: Sequence[Path], people: int, rng: np.random.Generator) -> list[Person]:
    """Each person is the head with other proportions, in another room."""
    working = head.working_morphs()
    parts = [displays.possible(part, working) for part in displays.PARTS]
    made = []
    for _ in range(people):
        scene, room = datasets.read(scenes[int(rng.integers(len(scenes)))], colour=True), random_shot(rng)
        background, tint = random_crop(scene[..., 0], rng).cut(scene, PIXELS), rng.dirichlet([0.7, 3, 1.5])
        person = []
        for shown in [[], *(expression(parts, rng) for _ in range(_RENDERS - 1))]:
            pose = Pose(np.clip(rng.normal(0, 25), -60, 60), np.clip(rng.normal(0, 14), -35, 35), rng.normal(0, 6))
            morphs, gaze = displays.morphs_of(shown), Pose(rng.normal(0, 11), rng.normal(0, 4), 0)
            shot = dataclasses.replace(room, pose=pose, morphs=morphs, gaze=gaze, field_of_view=22, hair=True)
            grey = (head.draw(shot, background) @ tint).astype(np.uint8)
            points = project(head.placed(head.shaped(shot)[LANDMARK_VERTICES], shot), shot, grey.shape)
            grades = displays.grades_of(shown)
            person.append(
                picture_of(wrinkled(grey, points, grades, rng) if rng.random() < 0.6 else grey, points, grades)
            )
        made.append(person)
    return made
