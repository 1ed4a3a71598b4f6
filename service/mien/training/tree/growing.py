"""Grows the tree below a trained root, one cascade after another."""

import dataclasses
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.detection import search
from mien.detection.cascade import Cascade
from mien.detection.cascade_detector import FACE_WINDOW, CascadeDetector
from mien.detection.tiling import Pyramid
from mien.detection.tree import Node, Place, Tree, WindowGeometry
from mien.errors import MienError
from mien.geometry.crop import Box
from mien.training import nesting
from mien.training.nesting import Background
from mien.training.storage import kept
from mien.training.tree import links
from mien.training.tree.examples import Example, Windows, jittered, stacked
from mien.training.tree.parts import PARTS, POINTS, Part
from mien.training.workspace import Workspace

log = logging.getLogger(__name__)

_LEAST_EXAMPLES = 20
_POSITIVES, _HELD_OUT, _REGIONS = 24_000, 4000, 3000  # windows of a cascade, and parent regions for its negatives
_LINK_EXAMPLES = 1000
_POINT = nesting.Targets(
    layer_detection=0.99,
    layer_false_positives=0.4,
    false_positives=1e-3,
    layer_features=50,
    first_layer_features=6,
    features=160,
    positives=8000,
    negatives=8000,
    features_tried=250,
)
# A region that is missed costs all the points below it. Regions also tell faces from the root's false alarms.
_REGION = dataclasses.replace(_POINT, layer_detection=0.992)
_UPPER_LEVEL = dataclasses.replace(_REGION, false_positives=1e-4, layer_features=70, features=380)
_DOUBTED = 0.04  # The share of held-out regions that are too faint to believe. About so many are covered.
_ROOT_ERROR = 0.05  # the spread in eye distances, which stands for the motion between two frames too


class _Trial(NamedTuple):
    """How a node does on each held-out example."""

    errors: Points  # from where it is found to where it is, which its children's search regions must allow for
    margins: Floats


@dataclass(frozen=True, slots=True)
class Grower:
    workspace: Workspace
    folder: Path  # for the checkpoints
    learner: nesting.Learner
    training: Sequence[Example]
    held_out: Sequence[Example]

    def grow(self, root: Cascade, scenes: Sequence[Pixels]) -> Tree:
        sight = WindowGeometry(root.window, 2 * FACE_WINDOW.size / root.window.width, mirrored=False)
        nodes = {"face": Node("face", -1, -1, root, sight, 0j, 0j, 0j, [0] * links.ACTIVATORS, 0.0, 0.0, 0.0)}
        alarms = self._false_alarms(root, scenes)
        rng = np.random.default_rng(self.workspace.entropy("root error"))
        trials = {"face": _Trial(rng.normal(0, _ROOT_ERROR, (_LINK_EXAMPLES, 2)) @ np.array([1, 1j]), np.zeros(0))}
        for part in PARTS:
            parent, offsets, above = nodes[part.parent], self._offsets(part), trials[part.parent]
            offset, reach = links.search_region(offsets + np.resize(above.errors, len(offsets)), part.sight.pixel)
            usual, is_point = parent.usual + complex(offsets.mean()), part.name in POINTS
            twin = next((nodes[other.name].cascade for other in _twins(part) if other.name in nodes), None)
            elsewhere = [(pyramid, Place(at + unit * usual, unit)) for pyramid, (at, unit) in alarms]
            cascade = twin or self._cascade(part, parent, reach, [] if is_point else elsewhere)
            chosen = links.activators((parent.cascade, parent.sight), (cascade, part.sight), offsets[:_LINK_EXAMPLES])
            node = Node(
                name=part.name,
                parent=list(nodes).index(part.parent),
                point=POINTS.index(part.name) if is_point else -1,
                cascade=cascade,
                sight=part.sight,
                usual=usual,
                offset=offset,
                reach=reach,
                activators=chosen,
                activation=self._activation(part, parent, chosen, above.errors),
                typical=0.0,
                least=0.0,
            )
            trial = trials[part.name] = self._trial(part, node)
            least = (
                0.0 if is_point or parent.parent < 0 else float(np.quantile(above.margins + trial.margins, _DOUBTED))
            )
            nodes[part.name] = dataclasses.replace(
                node, typical=max(float(np.median(trial.margins)), 0.01), least=least
            )
        return Tree(list(nodes.values()))

    def _offsets(self, part: Part) -> Points:
        """Equation 57: from the parent's window to the part's, in each example and in its mirror image."""
        points, centres, units = (
            np.array(column) for column in zip(*((one.points, *one.face) for one in self.training), strict=True)
        )

        def offsets(part: Part) -> Points:
            parent = _NAMED.get(part.parent)
            origins = points[:, parent.centre].mean(axis=1) if parent else centres
            return np.asarray((points[:, part.centre].mean(axis=1) - origins) / units)

        both = np.column_stack([offsets(part), -offsets(_twins(part)[-1 + part.sight.mirrored]).conj()]).ravel()
        if len(known := both[~np.isnan(both)]) < _LEAST_EXAMPLES:
            raise _too_few(part)
        return np.asarray(known)

    def _trial(self, part: Part, node: Node) -> _Trial:
        errors, margins = np.zeros(len(self.held_out), complex), np.zeros(len(self.held_out))
        for index, one in enumerate(self.held_out):
            place = one.place(part)
            if not np.isnan(place.centre) and (hit := node.locate(one.pyramid, place, node.reach)):
                errors[index], margins[index] = (place.centre - hit[0]) / place.unit, hit[1]
        return _Trial(errors, margins)

    def _activation(self, part: Part, parent: Node, chosen: list[int], errors: Points) -> float:
        rng, above = np.random.default_rng(self.workspace.entropy(f"activation {part.name}")), _NAMED.get(part.parent)
        count, rows = min(links.PARENT_FEATURES, len(parent.cascade.features)), []
        for one in itertools.islice(itertools.cycle(self.held_out), _LINK_EXAMPLES):
            if not np.isnan((place := one.place(above) if above else one.face).centre):
                # Where the parent is found is further off than its nearest window.
                found = jittered(
                    above or part, place._replace(centre=place.centre + place.unit * rng.choice(errors)), rng
                )
                rows.append(parent.responses(one.pyramid, found, count))
        return links.activation(np.array(rows), chosen)

    def _false_alarms(self, root: Cascade, scenes: Sequence[Pixels]) -> list[tuple[Pyramid, Place]]:
        detector, pyramids = CascadeDetector(root, masked=False), [Pyramid(scene) for scene in scenes]

        def find() -> dict[str, Points]:
            rows = [
                (index, *Place.of_face(crop))
                for index, pyramid in enumerate(pyramids)
                for crop in detector.candidates(
                    pyramid, search.all_tiles(detector, Box(0, 0, *pyramid.frame_size.tolist()))
                )
            ]
            return {"rows": np.array(rows, complex)}

        rows = kept(self.folder / "false-alarms.npz", find)["rows"].tolist()
        return [(pyramids[int(index.real)], Place(centre, unit)) for index, centre, unit in rows]

    def _cascade(self, part: Part, parent: Node, reach: complex, alarms: list[tuple[Pyramid, Place]]) -> Cascade:
        def train() -> Cascade:
            log.info("Training the %s", part.cascade)
            rng, share = np.random.default_rng(seed), self.workspace.share
            training, held_out = Windows(_twins(part), self.training), Windows(_twins(part), self.held_out)
            if len(training) < _LEAST_EXAMPLES or not len(held_out):
                raise _too_few(part)
            parent_reach = complex(*parent.sight.window) * parent.sight.pixel / 2
            # Many of the negatives are within the search region, where a mistake costs most.
            pictures = training.surroundings(parent_reach, round(_REGIONS * share), rng)
            pictures += training.surroundings(reach, round(4 * _REGIONS * share), rng)
            pictures += _within_false_alarms(part.sight, reach, alarms)
            targets = _POINT if part.name in POINTS else _REGION if parent.parent >= 0 else _UPPER_LEVEL
            return nesting.train(
                (training.positives(round(_POSITIVES * share), rng), held_out.positives(round(_HELD_OUT * share), rng)),
                lambda rng: (pictures[index] for index in rng.permutation(len(pictures))),
                dataclasses.replace(targets, negatives=round(targets.negatives * share), learner=self.learner),
                path.with_suffix(".layers.npz"),
                seed,
            )

        path = self.folder / f"{part.cascade.replace(' ', '-')}.npz"
        seed = self.workspace.entropy(part.cascade)
        return Cascade.from_arrays(kept(path, lambda: train().to_arrays()))


_NAMED = {part.name: part for part in PARTS}


def _twins(part: Part) -> list[Part]:
    return [other for other in PARTS if other.cascade == part.cascade]


def _too_few(part: Part) -> MienError:
    return MienError("missing_input", f"too few pictures show the {part.name} whole, with labels for its points")


def _within_false_alarms(
    sight: WindowGeometry, reach: complex, alarms: list[tuple[Pyramid, Place]]
) -> list[Background]:
    """The part's search region wherever the root is wrong."""
    columns, rows = sight.windows(reach)
    return stacked(
        [sight.cut(pyramid, place, columns, rows) for pyramid, place in alarms], np.ones((rows, columns), bool)
    )
