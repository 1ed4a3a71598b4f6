"""Mouths whose changes are known exactly: rendered heads, and real faces warped into other expressions."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions.warping import WarpableFace
from mien.training.mouth import movements
from mien.training.mouth.movements import Weights
from mien.training.mouth.real import labels_of, taught_shapes
from mien.training.mouth.tiles import MouthLabels, tiles_of
from mien.training.patches.pairs import Tile
from mien.training.patches.rooms import Room
from mien.training.rendering.head import Head
from mien.training.rendering.ict import IctFace
from mien.training.storage import Arrays

_PICTURES = 7  # of one person
_RESTING_FREQUENCY = 0.5


def _expressions(rng: np.random.Generator, *, for_warp: bool) -> list[tuple[Weights, Weights]]:
    return [({}, {}), *(movements.expression(rng, for_warp=for_warp) for _ in range(_PICTURES - 1))]


def _labels(shapes: Weights, resting: Mapping[str, float]) -> MouthLabels:
    """`resting` is what the teacher saw in this face at rest. A movement leaves less and less of that."""
    left = max(1 - max(shapes.values(), default=0), 0)
    seen = shapes | {name: max(shapes.get(name, 0), weight * left) for name, weight in resting.items()}
    return MouthLabels(movements.grades_of(shapes), seen, 1 if shapes else _RESTING_FREQUENCY)


def _tiles(network: LandmarkNetwork, grey: Pixels, points: Points, labels: MouthLabels, person: int) -> Iterator[Tile]:
    reading = network.read(grey, Crop.around(np.resize(points, lm.COUNT)))  # The pupils play no part.
    return tiles_of(grey, reading.points, reading.rotation, labels, person)


def rendered(network: LandmarkNetwork, head: Head, room: Room, person: int, rng: np.random.Generator) -> Iterator[Tile]:
    for morphs, shapes in _expressions(rng, for_warp=False):
        yield from _tiles(network, *room.draw(head, room.shot(morphs)), _labels(shapes, {}), person)


def warped(
    network: LandmarkNetwork, face: IctFace, labels: Arrays, portrait: tuple[int, Path], rng: np.random.Generator
) -> Iterator[Tile]:
    """`portrait` is a face at rest: its row of `labels`, and its picture."""
    index, path = portrait
    points, rotation = labels["points"][index].astype(complex), labels["rotation"][index]
    warpable = WarpableFace(face, datasets.read(path), points, rotation)
    resting = labels_of(taught_shapes(labels, [index]), "", None).shapes
    for morphs, shapes in _expressions(rng, for_warp=True):
        yield from _tiles(network, *warpable.draw(morphs, rng), _labels(shapes, resting), index)
