"""Trains the eye network. It needs a landmark network to place its patches, and then works beside any other."""

import csv
import logging
from collections.abc import Callable, Iterator
from importlib import resources
from pathlib import Path

import numpy as np
import torch

from mien import datasets
from mien.actions import units
from mien.datasets import held_out
from mien.geometry import eye_patches
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions import pictures
from mien.training.actions.scaling import gains_and_offsets
from mien.training.actions.sources import labelled_faces, pointing_views
from mien.training.eyes import real, synthetic, tiles, views
from mien.training.eyes.loss import EyeLoss
from mien.training.eyes.model import EyeModel
from mien.training.network.descent import Learner, Schedule, descend
from mien.training.network.export import export
from mien.training.patches.labels import labels
from mien.training.patches.pairs import Pairs, Source, Tile, as_arrays
from mien.training.rendering.head import head_files
from mien.training.rendering.ict import expressive_head, ict_face
from mien.training.rendering.shots import both
from mien.training.storage import Arrays, kept
from mien.training.workspace import Workspace

log = logging.getLogger(__name__)

_SAMPLES_PER_STEP, _LEAST_STEPS = 3000, 300  # The run grows with the landmark network's.
_MOST_GAIN = 1.6  # The network has learnt grades. A unit that hardly varies at rest is not magnified further.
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


class _Sources:
    def __init__(self, workspace: Workspace, network: LandmarkNetwork) -> None:
        self._workspace, self._network = workspace, network

    def all(self) -> list[Source]:
        portraits = self._kept("real", self._portraits)
        found = [
            Source(_as_it_is(portraits), pairs=38, presence=2.3, level=0.05, change=0.8),
            Source(_with_moving_brows(portraits), pairs=11, presence=0, level=0, change=1.5),
            Source(_as_it_is(self._kept("sittings", self._sittings)), pairs=3, presence=0, level=0, change=1.5),
        ]
        if not datasets.exists(self._workspace.data, "heads"):
            log.warning("%s has no heads: going on without warps and renders", self._workspace.data)
            return found
        return [
            *found,
            Source(_exact(self._kept("warped", self._warped)), pairs=6, presence=0, level=0.02, change=1.5),
            Source(_exact(self._kept("rendered", self._rendered)), pairs=16, presence=0, level=0.02, change=1.5),
        ]

    def _kept(self, name: str, make: Callable[[], Iterator[Tile]]) -> Arrays:
        return kept(self._workspace.work / "eyes" / f"{name}.npz", lambda: as_arrays(make()))

    def _portraits(self) -> Iterator[Tile]:
        with (resources.files(__package__) / "fairface.csv").open(encoding="utf-8") as file:
            lids = {row["picture"]: row["eyes"] for row in csv.DictReader(file)}
        paths = self._workspace.pictures("fairface")
        taught = labels(self._workspace, self._network, "fairface", [(path, None) for path in paths])
        return real.portraits(taught, paths, labelled_faces(self._workspace), lids, held_out.fairface_stems())

    def _sittings(self) -> Iterator[Tile]:
        faces = self._workspace.share_of(pointing_views(self._workspace))
        return real.sittings(labels(self._workspace, self._network, "pointing04", faces), [path for path, _ in faces])

    def _warped(self) -> Iterator[Tile]:
        resting = [path for path, codes in labelled_faces(self._workspace).items() if not codes][:_WARPED_FACES]
        face = ict_face(self._workspace.folder("heads"))
        for person, path in enumerate(resting):
            rng = np.random.default_rng(self._workspace.entropy(f"warped eyes {path.stem}"))
            yield from synthetic.warped(self._network, face, path, person, rng)

    def _rendered(self) -> Iterator[Tile]:
        space = self._workspace
        scenes, heads = datasets.scenes(space.folder("scenes")), map(expressive_head, head_files(space.folder("heads")))
        able = [head for head in heads if head.working_morphs().issuperset(both("eyeOpen", "eyeClose"))]
        for person in space.share_of(list(range(_RENDERED_PEOPLE))):
            rng = np.random.default_rng(space.entropy(f"rendered eyes {person}"))
            first, second = (able[index] for index in rng.choice(len(able), 2, replace=False))
            head = pictures.crossed(first, second, rng) if person % 3 else first
            yield from synthetic.rendered(self._network, head, scenes, person, rng)


@torch.no_grad()
def _scale(model: EyeModel, portraits: Arrays) -> None:
    """As the other sources are: by faces at rest. A face's level is the mean of its two eyes'."""
    resting = np.flatnonzero((portraits["grades"] == 0).all(axis=1) & (portraits["shut"] == 0))
    whole = np.flatnonzero(np.diff(portraits["person"][resting] // 2) == 0)
    sides = []
    for rows in (resting[whole], resting[whole + 1]):
        pixels, facing = (torch.split(torch.from_numpy(portraits[name][rows]), 512) for name in ("pixels", "facing"))
        sides.append(
            torch.cat([model(views.plain(part), way).levels for part, way in zip(pixels, facing, strict=True)])
        )
    limits = [units.THRESHOLDS[name].neutral_limit for name in tiles.UNITS]
    gains, offsets = gains_and_offsets(
        ((sides[0] + sides[1]) / 2).numpy(), limits, least_spread=np.array(limits) / _MOST_GAIN
    )
    model.gains[:], model.offsets[:] = torch.from_numpy(gains), torch.from_numpy(offsets)


def finish(model: EyeModel, portraits: Arrays, path: Path) -> None:
    _scale(model.eval(), portraits)
    blank = torch.zeros(2, eye_patches.PIXELS, eye_patches.PIXELS, dtype=torch.uint8)
    export(model, path, example=[blank, torch.zeros(2)])


def train(workspace: Workspace, landmarks: bytes) -> Path:
    if not (path := workspace.work / "eyes" / "eyes.onnx").exists():
        sources = _Sources(workspace, LandmarkNetwork(landmarks)).all()
        torch.manual_seed(workspace.seed)
        model = EyeModel(torch.from_numpy(np.nanmean(sources[0].tiles["points"], axis=0)))
        pairs, steps = Pairs(sources, views.Batch, views.view), workspace.samples // _SAMPLES_PER_STEP
        schedule = Schedule(max(steps, _LEAST_STEPS), pairs.size, _LEARNING_RATE, workspace.seed)
        descend(Learner(model, EyeLoss(sources), EyeLoss.terms, on_cpu=True), pairs, schedule, path.with_suffix(".pt"))
        finish(model, sources[0].tiles, path)
    return path
