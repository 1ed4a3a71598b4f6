"""Labelled test videos of a rendered head: one of gestures among other motion, and one of displays."""

import cmath
import dataclasses
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien.core.arrays import Pixels
from mien.export.movie import Movie
from mien.geometry.pose import Pose
from mien.training.rendering import acts
from mien.training.rendering.acts import Act, Move
from mien.training.rendering.head import Head, Shot

RATE = 30  # frames a second. Every second or third frame makes a slower video.
CLEAR_DEGREES = 6  # The default sensitivity must find a gesture of this size.
_SIDE = 224  # pixels
_NOISE = 2  # grey levels
_OPENING = 2.0  # seconds at rest
_GESTURES = 14
_NECK = 10  # centimetres from the joint to the face


class Scene(NamedTuple):
    start: float
    act: Act

    @property
    def end(self) -> float:
        return self.start + self.act.seconds


@dataclass(slots=True)
class Film:
    head: Head
    rng: Generator
    scenes: list[Scene] = field(default_factory=list)
    seconds: float = _OPENING

    def add(self, act: Act, pause: float, during: tuple[Act, ...] = ()) -> None:
        """Plays `act` in the middle of those that go on `during` it, and then rests."""
        longest = max(each.seconds for each in (act, *during))
        self.scenes += [Scene(self.seconds + (longest - each.seconds) / 2, each) for each in (act, *during)]
        self.seconds += longest + pause

    def moves(self) -> Iterator[tuple[float, Move]]:
        for t in (np.arange(round(self.seconds * RATE)) / RATE).tolist():
            yield t, Move.sum(each.act.move(t - each.start) for each in self.scenes if each.start <= t < each.end)

    def frames(self) -> Iterator[tuple[float, Pixels]]:
        """Times and BGR pictures, from a camera that is a little off to one side, in a light of its own."""
        rng = self.rng
        light = rng.normal(0, 0.4), rng.normal(-0.4, 0.3), -0.8
        seated = Shot(Pose(*rng.normal(0, (5, 5, 1.5))), light=light, ambient=rng.uniform(0.45, 0.8), field_of_view=36)
        wall = np.asarray(cv2.resize(rng.uniform(90, 170, (4, 4, 3)).astype(np.uint8), (_SIDE, _SIDE)), np.uint8)
        last, picture = None, wall
        for t, move in self.moves():
            distance = seated.distance - move.nearer
            shot = dataclasses.replace(
                seated,
                pose=Pose(*np.add(seated.pose, move[:3])),
                morphs=move.morphs,
                distance=distance,
                field_of_view=seated.field_of_view * distance / seated.distance,
            )
            if shot != last:
                last, picture = shot, self.head.draw(shot, wall)
            # The renderer keeps the face in the middle, but a face that turns on its neck also moves.
            carried = _NECK * math.radians(1) * complex(move.yaw, -move.pitch) / shot.field_of_view
            noise = _NOISE * rng.standard_normal((_SIDE, _SIDE, 1), np.float32)
            yield t, (_moved(picture, move.shift + carried, move.spin) + noise).clip(0, 255).astype(np.uint8)

    def save(self, path: Path) -> None:
        """An MP4 file, and its labels in a JSON file beside it."""
        with Movie(path) as movie:
            for t, picture in self.frames():
                movie.add(picture, t)
        labels = [
            {"label": scene.act.label, "start": scene.start, "end": scene.end, **scene.act.facts}
            for scene in self.scenes
        ]
        path.with_suffix(".json").write_text(json.dumps({"format_version": 1, "acts": labels}, indent=1))


def _moved(picture: Pixels, shift: complex, spin: float) -> Pixels:
    turn, centre = cmath.rect(1, math.radians(spin)), complex(_SIDE, _SIDE) / 2
    offset = centre * (1 - turn) + shift * _SIDE
    matrix = np.array([[turn.real, -turn.imag, offset.real], [turn.imag, turn.real, offset.imag]])
    return np.asarray(cv2.warpAffine(picture, matrix, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE), np.uint8)


def gesture_film(head: Head, rng: Generator) -> Film:
    """Nods and shakes from 3 to 25 degrees and from 1 to 4 Hz, some while talking or tilted, among other motion."""
    takes: list[tuple[Act, tuple[Act, ...]]] = []
    speeds = rng.permutation(np.linspace(1, 4, _GESTURES)).tolist()
    kinds = ["nod", "shake"][:: rng.choice([-1, 1])]
    for index, (amplitude, hertz) in enumerate(zip(np.geomspace(3, 25, _GESTURES).tolist(), speeds, strict=True)):
        setting = rng.choice(["alone", "talking", "camera shake", "tilted"], p=[0.55, 0.15, 0.15, 0.15])
        roll = rng.choice([-1, 1]) * rng.uniform(15, 30) if setting == "tilted" else 0.0
        act = acts.gesture(kinds[index % 2], amplitude, hertz, rng, roll)
        during = {
            "alone": (),
            "talking": (acts.talking(act.seconds + 0.6, rng),),
            "camera shake": (acts.camera_shake(act.seconds + 0.6, rng),),
            "tilted": (acts.hold("tilted", Move(roll=roll), act.seconds + 1, ramp=0.4),),
        }
        takes.append((act, during[setting]))
    others = acts.leaning(rng), acts.glance(rng), acts.glance(rng), acts.look_both_ways(rng), acts.camera_shake(2, rng)
    takes += [(act, ()) for act in others] + [(acts.talking(5, rng), (acts.blink(),))]
    film = Film(head, rng)
    for index in rng.permutation(len(takes)):
        act, meanwhile = takes[index]
        film.add(act, rng.uniform(1, 1.4), meanwhile)
    return film


def state_film(head: Head, rng: Generator) -> Film:
    """A rest with blinks, and then each display that the head has the morphs for."""
    film = Film(head, rng)
    for _ in range(4):
        film.add(acts.blink(), rng.uniform(1, 3))
    shown, working = acts.displays(rng), head.working_morphs()
    for index in rng.permutation(len(shown)):
        act = shown[index]
        if working.issuperset(act.move(act.seconds / 2).morphs):
            film.add(act, 1.5)
    return film


KINDS = {"gestures": gesture_film, "states": state_film}


def films(paths: list[Path], kind: str, seed: int = 0) -> Iterator[tuple[str, Film]]:
    for index, path in enumerate(paths):
        yield f"{path.stem}-{kind}", KINDS[kind](Head(path), np.random.default_rng([seed, index]))
