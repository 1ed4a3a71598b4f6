"""The recipe for `position` and `landmarks_3d`: least squares on the neural tracker's readings of rendered heads.

`python -m mien.training.space HEADS service/mien/geometry/rulers.py` takes about two minutes.
"""

import dataclasses
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.frames.frame import Frame
from mien.geometry import head as typical_head
from mien.geometry import landmarks as lm
from mien.geometry import schemes
from mien.geometry.camera import Camera, turn_towards
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.geometry.space import PUPIL_DISTANCE, Ruler, Shape, View
from mien.session import load_models
from mien.tracking.tracker import Tracker
from mien.training.rendering.head import Head, Shot, head_files
from mien.training.rendering.ict import expressive_head
from mien.training.rendering.shots import random_shot
from mien.training.rendering.spaces import camera_for, grimaces, true_points

_SIDE = 160  # pixels
_PEOPLE_PER_HEAD, _SHOTS_PER_PERSON = 6, 24  # A person is a head in other proportions.
# For each of a ruler's measures: how much an error in a person's size counts, against a change within that person.
_SIZE_ERRORS = (1.5, 0.15)
# The noise that the weights must bear, in pupil distances. That of the 23 points stands in for their trackers'.
_NOISE = {70: 0.01, 23: 0.03}
_BEHIND = range(0, 22, 2)  # millimetres to try


class Sample(NamedTuple):
    person: int
    camera: Camera
    truth: Floats  # the 70 points in space
    points: Points  # as they were read
    pose: Pose

    @property
    def place(self) -> Floats:
        return np.asarray(self.truth[lm.PUPILS].mean(axis=0))

    def mirrored(self) -> "Sample":
        pose = Pose(-self.pose.yaw, self.pose.pitch, -self.pose.roll)
        return self._replace(
            truth=self.truth[lm.MIRRORED] * [-1, 1, 1], points=lm.flipped(self.points, _SIDE), pose=pose
        )

    def reduced(self) -> "Sample":
        """As a tracker of 23 points would have it, with the pose that they give."""
        points = schemes.reduced(self.points, 23)
        return self._replace(points=points, pose=Pose.of(typical_head.fitted(points).rotation))


def _shots(head: Head, rng: np.random.Generator) -> Iterator[Shot]:
    """Of one person, from 28 cm to 2 m away."""
    proportions, faces = random_shot(rng).proportions, grimaces(head)
    for _ in range(_SHOTS_PER_PERSON):
        shot = random_shot(rng)
        morphs = [{}, shot.morphs, faces[rng.integers(len(faces))]][rng.integers(3)]
        pose = Pose(*rng.normal(0, (26, 14, 8)).clip((-70, -45, -30), (70, 45, 30)))
        yield dataclasses.replace(
            shot,
            pose=pose,
            morphs=morphs,
            proportions=proportions,
            distance=28 * 7 ** rng.random(),
            field_of_view=rng.uniform(26, 34),
            hair=abs(pose.yaw) < 35 and pose.pitch > -25,
        )


def _degraded(picture: Pixels, rng: np.random.Generator) -> Pixels:
    if (side := int(rng.uniform(60, 200))) < _SIDE:
        picture = np.asarray(
            cv2.resize(cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA), (_SIDE, _SIDE))
        )
    return (picture + rng.normal(0, 2, picture.shape)).clip(0, 255).astype(np.uint8)


def samples_of(path: Path, number: int, tracker: Tracker[Any]) -> Iterator[Sample]:
    head, rng, noise = expressive_head(path), np.random.default_rng([0, number]), np.random.default_rng(number)
    for person in range(number * _PEOPLE_PER_HEAD, (number + 1) * _PEOPLE_PER_HEAD):
        for shot in _shots(head, rng):
            wall = np.asarray(cv2.resize(rng.integers(40, 220, (4, 4, 3), np.uint8), (_SIDE, _SIDE)), np.uint8)
            picture = _degraded(np.asarray(cv2.cvtColor(head.draw(shot, wall), cv2.COLOR_BGR2GRAY), np.uint8), noise)
            camera, truth = camera_for(shot, _SIDE), true_points(head, shot)
            if started := tracker.start(Frame(picture), Crop.around(camera.pixels(truth))):
                yield Sample(person, camera, truth, started[0].points, started[0].pose)


def fit_ruler(samples: Sequence[Sample]) -> Ruler:
    views = [View.of(sample.points, sample.pose, sample.camera) for sample in samples]
    terms, points = np.array([view.terms for view in views]), np.array([view.points for view in views]).view(np.float64)
    design = (terms[:, :, None] * points[:, None]).reshape(len(views), -1)
    penalty = np.diag(np.repeat((terms**2).mean(axis=0), points.shape[1])) * _NOISE[len(samples[0].points)] ** 2
    places, people = np.array([sample.place for sample in samples]), np.array([sample.person for sample in samples])
    distances, same = np.linalg.norm(places, axis=1), people == np.unique(people)[:, None]

    def solve(behind: float, size_error: float) -> tuple[float, Floats]:
        """The loss and the weights. With the right weights, each row of `scaled` sums to 1."""
        scaled = design * (distances[:, None] + behind) / PUPIL_DISTANCE
        rows = scaled - (1 - size_error) * same.T @ (same @ scaled / same.sum(axis=1, keepdims=True))
        weights = np.linalg.solve(rows.T @ rows / len(rows) + penalty, rows.mean(axis=0) * size_error)
        return float(np.mean((rows @ weights - size_error) ** 2)), weights.reshape(terms.shape[1], -1)

    behind = min(_BEHIND, key=lambda behind: solve(behind, _SIZE_ERRORS[1])[0])
    ways = np.array([[view.facing for view in views], [view.up for view in views]]).view(np.float64)
    missed = (lm.as_points(places) / places[:, 2] - [view.slope for view in views]) * distances
    ahead, above = np.linalg.lstsq(ways.T, missed.view(np.float64))[0].tolist()
    return Ruler(np.array([solve(behind, size_error)[1] for size_error in _SIZE_ERRORS]), behind, ahead, above)


def fit_shape(samples: Sequence[Sample]) -> Shape:
    """Of the points where the tracker sees them, at their true depths, in the axes of the pose that it reads."""
    shapes = [
        (one.camera.rays(one.points) * one.truth[:, 2:] - one.place) @ turn_towards(*one.place) @ one.pose.rotation()
        for one in samples
    ]
    return Shape(np.mean(shapes, axis=0), np.std(shapes, axis=0))


def _literal(name: str, array: Floats, unit: float) -> str:
    numbers = textwrap.fill(" ".join(map(str, (array / unit).round().astype(int).ravel())), 120)
    return f'{name} = _array({array.shape}, {unit}, """\n{numbers}\n""")\n'


def module_of(samples: Sequence[Sample]) -> str:
    """The source of `mien.geometry.rulers`. They are no model file, so that they serve every models folder."""
    samples = [*samples, *(sample.mirrored() for sample in samples)]
    fitted, shape = {70: fit_ruler(samples), 23: fit_ruler([one.reduced() for one in samples])}, fit_shape(samples)
    rulers = (f"{n}: Ruler(_WEIGHTS_{n}, {one.behind}, {one.ahead:.1f}, {one.above:.1f})" for n, one in fitted.items())
    return "\n".join(
        [
            '"""Written by `mien.training.space`, from the VALID heads (MIT) with ICT-FaceKit\'s shapes (MIT)."""\n',
            "import numpy as np\n",
            "from mien.core.arrays import Floats\nfrom mien.geometry.space import Ruler, Shape\n\n",
            "def _array(shape: tuple[int, ...], unit: float, numbers: str) -> Floats:",
            "    return np.asarray(np.array(numbers.split(), float).reshape(shape) * unit)\n\n\n# fmt: off",
            *(_literal(f"_WEIGHTS_{count}", ruler.weights, 1e-4) for count, ruler in fitted.items()),
            _literal("_POINTS", shape.points, 0.1),
            _literal("_SPREADS", shape.spreads, 0.1),
            f"BY_POINTS = {{{', '.join(rulers)}}}",
            "SHAPE = Shape(_POINTS, _SPREADS)\n",
        ]
    )


def main(heads: Path, module: Path) -> None:
    tracker = load_models().tracker
    samples = [sample for number, path in enumerate(head_files(heads)) for sample in samples_of(path, number, tracker)]
    module.write_text(module_of(samples), "utf-8", newline="\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
