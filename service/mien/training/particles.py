"""The recipe for the particle filters: each node's Gaussian within its parent, and its average appearance."""

import numpy as np

from mien.core import model_files
from mien.core.arrays import Floats, Points
from mien.errors import MienError
from mien.geometry import head
from mien.geometry.crop import Crop
from mien.tracking.particles import cues, states
from mien.tracking.particles.model import Model
from mien.training.publish import as_npz, publish
from mien.training.storage import kept
from mien.training.tree.examples import Example, example
from mien.training.tree.parts import PARTS, POINTS
from mien.training.tree.recipe import model_labels
from mien.training.workspace import Workspace

_TEMPLATE_SIDE = 8  # pixels
_FACE_EXTENT = 1.5  # eye distances
_LEAST_FACES = 20
_STIFFNESS = 0.02  # square eye distances: where few points are near, a node keeps the head's own shape


def build(workspace: Workspace) -> None:
    def trained() -> dict[str, Floats]:
        rng = np.random.default_rng(workspace.entropy("particles"))
        return learn([example(path, points, rng) for path, points in model_labels(workspace)])._asdict()

    publish(workspace, model_files.PARTICLES, as_npz(kept(workspace.work / model_files.PARTICLES, trained)))


def learn(examples: list[Example]) -> Model:
    if len(examples) < _LEAST_FACES:
        raise MienError(
            "missing_input", f"{len(examples)} faces are labelled and the filters need {_LEAST_FACES}: raise --share"
        )
    names = ["face", *(part.name for part in PARTS)]
    parents = [-1, *(names.index(part.parent) for part in PARTS)]
    centres = np.array([np.isin(range(len(POINTS)), part.centre) / len(part.centre) for part in PARTS])
    centres = np.vstack([centres[[part.parent == "face" for part in PARTS]].mean(axis=0), centres])
    extents = np.array([(_FACE_EXTENT,) * 2, *(np.multiply(part.sight.window, part.sight.pixel) for part in PARTS)])

    shapes = np.array([head.completed(one.points) for one in examples])
    crops = [one.face.face_crop() for one in examples]
    labels = np.stack([_states(shapes, crops, *node) for node in zip(centres, extents, strict=True)], axis=1)
    relative, templates = np.empty_like(labels), np.zeros((len(names), _TEMPLATE_SIDE, _TEMPLATE_SIDE), np.float32)
    patch = np.empty_like(templates[0])
    for one, crop, label, row in zip(examples, crops, labels, relative, strict=True):
        for index, (width, height) in enumerate(extents.tolist()):
            row[index] = states.within(label[parents[index]] if index else states.of_head(crop), label[index])
            picture, reduction = one.pyramid.octave(abs(one.face.unit) * width / _TEMPLATE_SIDE)
            cues.appearance((picture, reduction, width, height), label[index], patch)
            templates[index] += patch / len(examples)
    rarities = [one.rarity for one in examples]
    covariances = np.array([np.cov(node.T, aweights=rarities) for node in relative.swapaxes(0, 1)])
    return Model(np.array(names), centres, relative.mean(axis=0), covariances, templates, extents)


def _states(shapes: Points, crops: list[Crop], centre: Floats, extent: Floats) -> Floats:
    """A node's state in each face. Size, aspect and rotation best take the mean shape to the points around it."""
    heads, places = np.array([states.of_head(crop) for crop in crops]), shapes @ centre
    level = (shapes - places[:, None]) / np.array([crop.side / 2 for crop in crops])[:, None]
    mean = level.mean(axis=0)
    pulls = mean * np.exp(-2 * (abs(mean) / extent.max()) ** 2)
    across, down = (
        np.log((part(level) @ part(pulls) + _STIFFNESS).clip(_STIFFNESS / 2) / (part(mean) @ part(pulls) + _STIFFNESS))
        for part in (np.real, np.imag)
    )
    turns = np.angle(level @ pulls.conj() + _STIFFNESS)
    shape = heads[:, states.SIZE :] + np.column_stack([down, across - down, turns])
    return np.column_stack([places.real, places.imag, shape])
