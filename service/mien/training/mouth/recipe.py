"""Trains the mouth network. It needs a landmark network to place its patches, and then works beside any other."""

import csv
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
import torch

from mien.geometry import landmarks as lm
from mien.tracking.neural.mouth_network import LEVEL_NAMES
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions.sources import labelled_faces
from mien.training.mouth import real, synthetic, views
from mien.training.mouth.model import MouthLoss, MouthModel
from mien.training.network.descent import Learner, Schedule, descend
from mien.training.network.export import export
from mien.training.patches.pairs import Pairs, Source, Tile
from mien.training.patches.recipe import Materials, scaling, varied_patches
from mien.training.patches.views import plain
from mien.training.rendering.ict import blendshape_head, ict_face
from mien.training.storage import Arrays
from mien.training.workspace import Workspace

_SAMPLES_PER_STEP, _LEAST_STEPS = 5700, 300  # The run grows with the landmark network's.
_LEARNING_RATE = 4e-3
_RENDERED_PEOPLE, _WARPED_FACES = 704, 1174
_FRONTAL_ENOUGH = 0.85  # the cosine of the turn, for a face to be warped


def _portraits(materials: Materials) -> Iterator[Tile]:
    with (resources.files(__package__) / "fairface.csv").open(encoding="utf-8") as file:
        lips = {row["picture"]: row["lips"] for row in csv.DictReader(file)}
    return real.portraits(*materials.portraits(), labelled_faces(materials.workspace), lips)


def _sittings(materials: Materials) -> Iterator[Tile]:
    return real.sittings(*materials.sittings())


def _warped(materials: Materials) -> Iterator[Tile]:
    """The resting faces on whose lips the teacher agrees best with itself, since a warp must find them."""
    (labels, paths), codes = materials.portraits(), labelled_faces(materials.workspace)
    ranked = [
        (row, paths[labels["picture"][row]]) for row in np.argsort(labels["misses"][:, lm.MOUTH].mean(1)).tolist()
    ]
    resting = [one for one in ranked if codes.get(one[1]) == "" and labels["rotation"][one[0], 2, 2] > _FRONTAL_ENOUGH]
    face = ict_face(materials.workspace.folder("heads"))
    for portrait in resting[:_WARPED_FACES]:
        yield from synthetic.warped(
            materials.network, face, labels, portrait, materials.rng("warped", portrait[1].stem)
        )


def _rendered(materials: Materials) -> Iterator[Tile]:
    for person in materials.people(_RENDERED_PEOPLE, blendshape_head):
        yield from synthetic.rendered(materials.network, *person)


def _sources(materials: Materials) -> list[Source]:
    found = [
        Source(materials.kept("real", _portraits), pairs=36, presence=2, level=0.1, change=1),
        Source(materials.kept("sittings", _sittings), pairs=2, presence=0, level=0.02, change=1),
    ]
    if materials.has_heads():
        found.append(Source(materials.kept("warped", _warped), pairs=16, presence=0.3, level=0.1, change=1))
        found.append(Source(materials.kept("rendered", _rendered), pairs=18, presence=0.2, level=0.1, change=1))
    return found


def finish(model: MouthModel, portraits: Arrays, patches: Sequence[torch.Tensor], path: Path) -> None:
    model.eval()
    model.gains[:], model.offsets[:] = scaling(
        lambda part: model(plain(part["pixels"]), part["facing"], part["points"])[0][:, : len(LEVEL_NAMES)],
        portraits,
        (portraits["grades"] == 0).all(axis=1),
        LEVEL_NAMES,
    )
    example = patches[0], torch.zeros(2), torch.zeros(2, *model.mean_shape.shape)
    export(model, path, example=example, quantise_for=patches)


def train(workspace: Workspace, landmarks: bytes) -> Path:
    if not (path := workspace.work / "mouth" / "mouth.onnx").exists():
        sources = _sources(Materials(workspace, LandmarkNetwork(landmarks), "mouth"))
        torch.manual_seed(workspace.seed)
        model = MouthModel(torch.from_numpy(sources[0].tiles["points"].mean(axis=0)))
        pairs, steps = Pairs(sources, views.Batch, views.view), workspace.samples // _SAMPLES_PER_STEP
        schedule = Schedule(max(steps, _LEAST_STEPS), pairs.size, _LEARNING_RATE, workspace.seed)
        learner = Learner(model, MouthLoss(sources), MouthLoss.terms, on_cpu=True)
        descend(learner, pairs, schedule, path.with_suffix(".pt"))
        finish(model, sources[0].tiles, varied_patches(pairs), path)
    return path
