"""Trains the eye network. It needs a landmark network to place its patches, and then works beside any other."""

import csv
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path

import numpy as np
import torch

from mien.datasets import held_out
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions.sources import labelled_faces
from mien.training.eyes import real, synthetic, tiles, views
from mien.training.eyes.loss import EyeLoss
from mien.training.eyes.model import EyeModel
from mien.training.network.descent import Learner, Schedule, descend
from mien.training.network.export import export
from mien.training.patches.pairs import Pairs, Source, Tile
from mien.training.patches.recipe import Materials, scaling, varied_patches
from mien.training.patches.views import plain
from mien.training.rendering.ict import expressive_head, ict_face
from mien.training.storage import Arrays
from mien.training.workspace import Workspace

_SAMPLES_PER_STEP, _LEAST_STEPS = 3000, 300  # The run grows with the landmark network's.
_LEARNING_RATE = 4e-3
_RENDERED_PEOPLE, _WARPED_FACES = 2600, 2400


def _as_it_is(arrays: Arrays) -> Arrays:
    return {**arrays, "brow_moves": np.zeros(len(arrays["person"]), bool)}


def _exact(arrays: Arrays) -> Arrays:
    grades = torch.tensor(arrays["grades"])
    grades[:, :3] = tiles.with_opposites(grades[:, :3])
    return _as_it_is({**arrays, "grades": grades.numpy()})


def _with_moving_brows(portraits: Arrays) -> Arrays:
    """The eyes that are at rest, face the camera, and have all their points."""
    plain = (portraits["grades"] == 0).all(axis=1) & (abs(portraits["facing"][:, 0]) < 0.45)
    plain &= ~np.isnan(portraits["points"]).any(axis=(1, 2))
    return {name: column[plain] for name, column in portraits.items()} | {"brow_moves": plain[plain]}


def _portraits(materials: Materials) -> Iterator[Tile]:
    with (resources.files(__package__) / "fairface.csv").open(encoding="utf-8") as file:
        lids = {row["picture"]: row["eyes"] for row in csv.DictReader(file)}
    return real.portraits(*materials.portraits(), labelled_faces(materials.workspace), lids, held_out.fairface_stems())


def _sittings(materials: Materials) -> Iterator[Tile]:
    return real.sittings(*materials.sittings())


def _warped(materials: Materials) -> Iterator[Tile]:
    resting = [path for path, codes in labelled_faces(materials.workspace).items() if not codes][:_WARPED_FACES]
    face = ict_face(materials.workspace.folder("heads"))
    for person, path in enumerate(resting):
        yield from synthetic.warped(materials.network, face, path, person, materials.rng("warped", path.stem))


def _rendered(materials: Materials) -> Iterator[Tile]:
    for person in materials.people(_RENDERED_PEOPLE, expressive_head):
        yield from synthetic.rendered(materials.network, *person)


def _sources(materials: Materials) -> list[Source]:
    portraits = materials.kept("real", _portraits)
    found = [
        Source(_as_it_is(portraits), pairs=38, presence=2.3, level=0.05, change=0.8),
        Source(_with_moving_brows(portraits), pairs=11, presence=0, level=0, change=1.5),
        Source(_as_it_is(materials.kept("sittings", _sittings)), pairs=3, presence=0, level=0, change=1.5),
    ]
    if not materials.has_heads():
        return found
    return [
        *found,
        Source(_exact(materials.kept("warped", _warped)), pairs=6, presence=0, level=0.02, change=1.5),
        Source(_exact(materials.kept("rendered", _rendered)), pairs=16, presence=0, level=0.02, change=1.5),
    ]


def finish(model: EyeModel, portraits: Arrays, patches: Sequence[torch.Tensor], path: Path) -> None:
    model.eval()
    resting = (portraits["grades"] == 0).all(axis=1) & (portraits["shut"] == 0)
    model.gains[:], model.offsets[:] = scaling(
        lambda part: model(plain(part["pixels"]), part["facing"]).levels, portraits, resting, tiles.UNITS
    )
    export(model, path, example=[patches[0], torch.zeros(2)], quantise_for=patches)


def train(workspace: Workspace, landmarks: bytes) -> Path:
    if not (path := workspace.work / "eyes" / "eyes.onnx").exists():
        sources = _sources(Materials(workspace, LandmarkNetwork(landmarks), "eyes"))
        torch.manual_seed(workspace.seed)
        model = EyeModel(torch.from_numpy(np.nanmean(sources[0].tiles["points"], axis=0)))
        pairs, steps = Pairs(sources, views.Batch, views.view), workspace.samples // _SAMPLES_PER_STEP
        schedule = Schedule(max(steps, _LEAST_STEPS), pairs.size, _LEARNING_RATE, workspace.seed)
        descend(Learner(model, EyeLoss(sources), EyeLoss.terms, on_cpu=True), pairs, schedule, path.with_suffix(".pt"))
        finish(model, sources[0].tiles, varied_patches(pairs), path)
    return path
