"""Livingston's classifier tree (chapter VII): each node is a cascade that is searched for within its parent.

Lengths are in eye distances, along the axes of the levelled face. An eye distance is half of the side of its crop.
"""

import cmath
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.detection import haar, node_kernel
from mien.detection.cascade import Cascade
from mien.detection.cascade_detector import FACE_WINDOW
from mien.detection.node_kernel import Lattice, Program
from mien.detection.tiling import Pyramid
from mien.geometry.crop import Crop

LEVELS = 3  # below the root
_LEAST_REGIONS, _LEAST_SUPPORT = 3, 0.06  # of and by the root's four children, for a new face to be worth more
_ROOT_REACH = 0.1 + 0.1j
_FRAME_REACH = 0.15 + 0.15j
_NOWHERE = complex(math.nan, math.nan), 0.0
_ROW_BLOCK = 64  # Rows of the integral image are padded to this, so that a few programs serve every size of region.


class Place(NamedTuple):
    """A window's centre in the picture, and one eye distance along the face's x axis: equation 57's remapping."""

    centre: complex
    unit: complex

    @classmethod
    def of_face(cls, crop: Crop) -> "Place":
        return cls(crop.centre + crop.side * FACE_WINDOW.centre, crop.side / 2)

    def face_crop(self) -> Crop:
        return Crop(self.centre - 2 * self.unit * FACE_WINDOW.centre, 2 * self.unit)


@dataclass(frozen=True, eq=False)
class WindowGeometry:
    """How a node looks at the picture."""

    window: haar.Window
    pixel: float  # one pixel of the window
    mirrored: bool  # Right-hand nodes use their left-hand twins' cascades on the mirror image.

    def lattice(self, pyramid: Pyramid, place: Place, columns: int = 1, rows: int = 1) -> tuple[Pixels, Lattice]:
        """The picture to read, and the lattice of the pixels under the windows that lie evenly around `place`."""
        picture, factor = pyramid.octave(abs(place.unit) * self.pixel)
        step = place.unit * self.pixel / factor
        across, down = -step if self.mirrored else step, step * 1j
        width, height = self.window
        middle = (place.centre + 0.5 + 0.5j) / factor - 0.5 - 0.5j
        return picture, (middle - (across * (width + columns - 2) + down * (height + rows - 2)) / 2, across, down)

    def cut(self, pyramid: Pyramid, place: Place, columns: int = 1, rows: int = 1) -> Pixels:
        pixels = np.empty((self.window.height + rows - 1, self.window.width + columns - 1), np.uint8)
        node_kernel.cut(*self.lattice(pyramid, place, columns, rows), pixels)
        return pixels

    def windows(self, reach: complex) -> tuple[int, int]:
        """The columns and rows of the windows whose centres are within `reach`, in x and in y, of a place."""
        return int(2 * reach.real / self.pixel + 1.5), int(2 * reach.imag / self.pixel + 1.5)


@dataclass(frozen=True, eq=False)
class Node:
    name: str
    parent: int  # an earlier node; -1 for the root
    point: int  # of the 26; -1 for a region
    cascade: Cascade
    sight: WindowGeometry
    usual: complex  # its mean place, from the root's centre
    # The search region (equation 69): its middle from the parent's centre, and half of its width and height.
    offset: complex
    reach: complex
    # Equation 66: the parent's weak classifiers in Phi, and tau.
    activators: list[int]
    activation: float
    typical: float  # its median margin on held-out faces
    least: float  # for its margin and its parent's together. Below this, something covers it.
    _programs: dict[int, Program] = field(default_factory=dict, init=False, repr=False)

    def detections(self, pyramid: Pyramid, place: Place, reach: complex) -> tuple[Points, Floats]:
        """The centres in the frame of the windows within `reach` of `place` that pass, and their scores' margins."""
        columns, rows = self.sight.windows(reach)
        picture, lattice = self.sight.lattice(pyramid, place, columns, rows)
        x, y, margins = node_kernel.scan(picture, lattice, columns, rows, self._program(columns))
        return np.asarray(self._centre(place, x - (columns - 1) / 2, y - (rows - 1) / 2)), margins

    def locate(self, pyramid: Pyramid, place: Place, reach: complex) -> tuple[complex, float] | None:
        """The peak of those detections, and its margin."""
        columns, rows = self.sight.windows(reach)
        picture, lattice = self.sight.lattice(pyramid, place, columns, rows)
        at, margin = node_kernel.peak(picture, lattice, columns, rows, self._program(columns))
        if margin < 0:
            return None
        return complex(self._centre(place, at.real - (columns - 1) / 2, at.imag - (rows - 1) / 2)), margin

    def responses(self, pyramid: Pyramid, place: Place, count: int) -> list[float]:
        picture, lattice = self.sight.lattice(pyramid, place)
        found: list[float] = node_kernel.responses(picture, lattice, self._program(1), count).tolist()
        return found

    def _centre(self, place: Place, x: float | Floats, y: float | Floats) -> complex | Points:
        return place.centre + place.unit * self.sight.pixel * ((-x if self.sight.mirrored else x) + 1j * y)

    def _program(self, columns: int) -> Program:
        cascade = self.cascade
        row_length = (cascade.window.width + columns) // _ROW_BLOCK * _ROW_BLOCK + _ROW_BLOCK
        if row_length not in self._programs:
            self._programs[row_length] = (
                (*cascade.window, row_length, not cascade.plain),
                haar.corners(cascade.features, row_length),
                (cascade.binning, cascade.tables),
                (cascade.layer_ends, cascade.thresholds),
            )
        return self._programs[row_length]


class Descent(NamedTuple):
    found: dict[int, tuple[complex, float]]  # by node: its centre, and its margin
    windows: int  # that were searched


@dataclass(frozen=True, eq=False)
class Tree:
    nodes: Sequence[Node]  # the root first

    def __getitem__(self, name: str) -> Node:
        return {node.name: node for node in self.nodes}[name]

    @functools.cached_property
    def children(self) -> list[list[int]]:
        indices = range(len(self.nodes))
        return [[child for child in indices if self.nodes[child].parent == parent] for parent in indices]

    @functools.cached_property
    def _activators(self) -> list[int]:
        """How many of each node's weak classifiers it takes to activate its children."""
        return [
            max((weak + 1 for child in children for weak in self.nodes[child].activators), default=0)
            for children in self.children
        ]

    @functools.cached_property
    def _weights(self) -> list[float]:
        weights = [2.0]
        for node in self.nodes[1:]:
            weights.append(weights[node.parent] / 2)
        typical = sum(weight * node.typical for weight, node in zip(weights, self.nodes, strict=True))
        return [min(weight, 1) / typical for weight in weights]

    def descend(self, pyramid: Pyramid, face: Place, depth: int = LEVELS, regions: Sequence[complex] = ()) -> Descent:
        """Searches `depth` levels below a face. Nothing is searched below a node that is not found.

        The root's children are first looked for near `regions`, which say where they were in the last frame.
        """
        last = {child: at for child, at in zip(self.children[0], regions, strict=False) if not cmath.isnan(at)}
        found, windows, level = {}, 0, [(0, face.centre, 0.0)]
        for _ in range(depth):
            parents, level = level, []
            for parent, centre, margin in parents:
                for child in self.activated(pyramid, parent, Place(centre, face.unit)):
                    node = self.nodes[child]
                    searches = [(node.offset, node.reach)]
                    for offset, reach in [(last[child], _FRAME_REACH), *searches] if child in last else searches:
                        windows += math.prod(node.sight.windows(reach))
                        hit = node.locate(pyramid, Place(centre + face.unit * offset, face.unit), reach)
                        if hit and margin + hit[1] >= node.least:
                            found[child] = hit
                            break
                    if child in found and node.point < 0:
                        level.append((child, *found[child]))
        return Descent(found, windows)

    def activated(self, pyramid: Pyramid, parent: int, place: Place) -> list[int]:
        """Equation 66: the children that a node's window at `place` sets going."""
        responses = self.nodes[parent].responses(pyramid, place, self._activators[parent])
        return [
            child
            for child in self.children[parent]
            if sum([responses[weak] for weak in self.nodes[child].activators]) >= self.nodes[child].activation
        ]

    def regions(self, descent: Descent, face: Place) -> list[complex]:
        """Where the root's children were found, from `face`; NaN for one that was not."""
        return [(descent.found.get(child, _NOWHERE)[0] - face.centre) / face.unit for child in self.children[0]]

    def support(self, descent: Descent) -> float:
        """The sum of the margins, over a typical face's.

        A level counts half as much as the one above, since it repeats most of that.
        """
        return sum([margin * self._weights[index] for index, (_, margin) in descent.found.items()])

    def root_margin(self, pyramid: Pyramid, face: Place) -> float:
        return float(self.nodes[0].detections(pyramid, face, _ROOT_REACH)[1].max(initial=0))

    def verify(self, pyramid: Pyramid, candidate: Crop, depth: int) -> tuple[Crop, float] | None:
        """A new face's crop as the first level places it, and its support by the root and `depth` levels below."""
        face = Place.of_face(candidate)
        descent = self.descend(pyramid, face, 1)
        if len(descent.found) < _LEAST_REGIONS or self.support(descent) < _LEAST_SUPPORT:
            return None
        root, face = self.root_margin(pyramid, face) * self._weights[0], self._placed(descent)
        return face.face_crop(), root + self.support(self.descend(pyramid, face, depth) if depth > 1 else descent)

    def _placed(self, descent: Descent) -> Place:
        """The shift, turn and zoom that best take the usual places to those found, which are at least two."""
        usual = np.array([self.nodes[index].usual for index in descent.found])
        seen = np.array([centre for centre, _ in descent.found.values()])
        centred = usual - usual.mean()
        unit = complex(np.vdot(centred, seen) / np.vdot(centred, centred))
        return Place(complex(seen.mean() - unit * usual.mean()), unit)
