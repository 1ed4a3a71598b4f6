"""Trains the appearance head and the spline classifiers on the same views."""

import logging
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np
import torch

from mien import datasets
from mien.core.arrays import Integers
from mien.datasets.action_codes import SLIGHT
from mien.geometry.crop import Crop
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions import classifiers, licensed
from mien.training.actions.cover import learn_cover
from mien.training.actions.learning import TrainingSet, learn
from mien.training.actions.pictures import Person
from mien.training.actions.scaling import scale_head
from mien.training.actions.sources import Sources
from mien.training.actions.views import Views, view
from mien.training.network.export import BLANK_CROP, export
from mien.training.storage import Arrays, save_arrays
from mien.training.workspace import Workspace

log = logging.getLogger(__name__)

_SAMPLES_PER_STEP, _LEAST_STEPS = 2800, 300  # The head's run grows with the landmark network's.
_RARE = 0.04  # of the real faces
_VIEWS_FOR_STUMPS = 40_000
_LICENSED: Mapping[str, Callable[[LandmarkNetwork, Path], Iterable[Person]]] = {
    "ck+": licensed.ck_people,
    "disfa": licensed.disfa_people,
}


def _repeats(real: Arrays) -> Integers:
    """A face with a rare unit is seen in more ways."""
    shown = real["grades"] >= SLIGHT
    return np.where((shown & (shown.mean(axis=0) < _RARE)).any(axis=1), 6, 2)


def _training_sets(workspace: Workspace, network: LandmarkNetwork) -> list[TrainingSet]:
    sources, rng = Sources(workspace, network), np.random.default_rng(workspace.entropy("views"))
    real = sources.real()
    training_sets = [TrainingSet(view(real, _repeats(real), network, rng), pairs=64, presence=2, level=0.1, change=1)]
    for name, root in workspace.licensed.items():
        pictures = sources.licensed(name, root, _LICENSED[name])
        training_sets.append(TrainingSet(view(pictures, 4, network, rng), pairs=32, presence=1, level=0.1, change=1))
    if not datasets.exists(workspace.data, "heads"):
        log.warning("%s has no heads: going on without warps and renders, so expect less sensitivity", workspace.data)
        return training_sets
    return [
        *training_sets,
        TrainingSet(view(sources.warped(), 1, network, rng), pairs=16, presence=0.05, level=0.03, change=0.7),
        TrainingSet(view(sources.rendered(), 2, network, rng), pairs=24, presence=0.05, level=0.03, change=0.9),
        TrainingSet(view(sources.crossed(), 2, network, rng), pairs=32, presence=0, level=0.01, change=1.3),
        TrainingSet(view(sources.turning(), 2, network, rng), pairs=8, presence=0, level=0.02, change=0.4),
    ]


def train(workspace: Workspace, landmarks: bytes) -> tuple[Path, Path]:
    """The files of the head and of the stumps, for this landmark network."""
    # A head for another network, or from other sets, is never taken for ours.
    key = zlib.crc32(landmarks + repr(sorted(workspace.licensed.items())).encode())
    head, stumps = (workspace.work / "actions" / f"{key:08x}.{suffix}" for suffix in ("onnx", "npz"))
    if not head.exists():
        network = LandmarkNetwork(landmarks)
        training_sets = _training_sets(workspace, network)
        real, everything = (
            training_sets[0].views,
            [(training_set.views.rows, training_set.views.grades) for training_set in training_sets],
        )
        rng = np.random.default_rng(workspace.entropy("actions"))
        rows, grades = (torch.cat(column).numpy() for column in zip(*everything, strict=True))
        chosen = rng.permutation(len(rows))[:_VIEWS_FOR_STUMPS]
        resting = Views(*(column[(real.grades == 0).all(dim=1)] for column in real))
        save_arrays(stumps, classifiers.train(rows[chosen], grades[chosen], resting.rows.numpy()))

        torch.manual_seed(int(rng.integers(2**40)))
        model = learn(training_sets, max(workspace.samples // _SAMPLES_PER_STEP, _LEAST_STEPS))
        scale_head(model, resting)
        learn_cover(model, [training_set.views for training_set in training_sets])
        example = network.read(BLANK_CROP.numpy(), Crop(0j, 1)).outputs
        export(model, head, example=[torch.from_numpy(example[name]) for name in model.inputs])
    return head, stumps
