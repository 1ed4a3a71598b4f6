"""Drafts of both networks first; then the networks proper, which also learn from what the drafts add."""

import logging
import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional as F  # noqa: N812

from mien import datasets
from mien.core.arrays import Points
from mien.core.inference import Network
from mien.detection.cascade import Cascade
from mien.detection.proposals import WINDOW, ProposalDetector
from mien.tracking.neural.network import LandmarkNetwork
from mien.training import faces
from mien.training.network import review, sources
from mien.training.network.batches import Batches, CropJitter, Source
from mien.training.network.chips import Chip
from mien.training.network.descent import Learner, Schedule, best_device, descend
from mien.training.network.export import export
from mien.training.network.landmark_loss import LandmarkLoss
from mien.training.network.landmark_model import LandmarkModel
from mien.training.network.proposal_model import ProposalLoss, ProposalModel
from mien.training.network.quantise import EXAMPLES
from mien.training.storage import Arrays, kept
from mien.training.workspace import Item, Workspace

log = logging.getLogger(__name__)

# Of the samples that the landmark network sees.
_DRAFT_SHARE, _PROPOSAL_SHARE, _DRAFT_PROPOSAL_SHARE = 0.15, 0.15, 0.06
_LEAST_PROPOSAL_SAMPLES = 12_000  # so that even a trial learns where in its window a face is
_SURELY_NO_FACE = 0.6  # The draft is lenient: it scores nearly every real face above this.
# How often each source is drawn from.
_MIXTURE = {
    "fairface": 0.63,
    "pointing04": 0.015,
    "renders": 0.09,
    "missed faces": 0.07,
    "scenes": 0.02,
    "people": 0.025,
    "false alarms": 0.03,
    "mistakes in scenes": 0.09,
    "mistakes in people": 0.03,
}


def varied_crops(batches: Batches) -> list[torch.Tensor]:
    generator = torch.Generator(best_device()).manual_seed(0)
    return [crop for _ in range(EXAMPLES // 128) for crop in batches.draw(128, generator).crops[:, 0].byte().cpu()]


def varied_windows(batches: Batches) -> list[torch.Tensor]:
    """Strips of crops, each shrunk to one window."""
    windows = F.interpolate(torch.stack(varied_crops(batches))[:, None].float(), size=WINDOW, mode="area")
    return [torch.hstack(list(strip)) for strip in torch.split(windows[:, 0].byte(), 4)]


class Recipe:
    def __init__(self, workspace: Workspace, cascade: Cascade) -> None:
        self._workspace, self._cascade = workspace, cascade
        self._scenes = workspace.share_of(datasets.scenes(workspace.folder("scenes")))

    def landmarks(self) -> Path:
        return self._train_landmarks("landmarks", self._all_sources, 1)

    def proposals(self) -> Path:
        share = max(_PROPOSAL_SHARE, _LEAST_PROPOSAL_SAMPLES / self._workspace.samples)
        return self._train_proposals("proposals", self._all_sources, share)

    def _draft_network(self) -> LandmarkNetwork:
        return LandmarkNetwork(self._train_landmarks("draft", self._first_sources, _DRAFT_SHARE).read_bytes())

    def _draft_detector(self) -> ProposalDetector:
        trained = self._train_proposals("draft-proposals", self._first_sources, _DRAFT_PROPOSAL_SHARE)
        return ProposalDetector(Network(trained.read_bytes()), gate=None)

    def _train_proposals(self, name: str, training_data: Callable[[], dict[str, Source]], share: float) -> Path:
        exported = self._workspace.work / f"{name}.onnx"
        if not exported.exists():
            # Every window of a background counts as a negative here, and a picture of people has small faces in it.
            face_free = [source for title, source in training_data().items() if "people" not in title]
            batches = Batches(face_free, CropJitter(1, shift=0.18, turn=0.45), best_device())
            schedule = self._seeded_schedule(name, share, learning_rate=6e-3)
            model = ProposalModel()
            descend(Learner(model, ProposalLoss(), ProposalLoss.terms), batches, schedule, exported.with_suffix(".pt"))
            export(model, exported, any_size=True, quantise_for=varied_windows(batches))
        return exported

    def _train_landmarks(self, name: str, training_data: Callable[[], dict[str, Source]], share: float) -> Path:
        exported = self._workspace.work / f"{name}.onnx"
        if not exported.exists():
            batches = Batches(list(training_data().values()), CropJitter(0.12, shift=0.2, turn=0.33), best_device())
            schedule = self._seeded_schedule(name, share, learning_rate=2e-3)
            model = LandmarkModel(batches.mean_shape.cpu())
            descend(Learner(model, LandmarkLoss(), LandmarkLoss.terms), batches, schedule, exported.with_suffix(".pt"))
            export(model, exported, quantise_for=varied_crops(batches))
        return exported

    def _seeded_schedule(self, name: str, share: float, learning_rate: float) -> Schedule:
        seed = int(np.random.default_rng(self._workspace.entropy(name)).integers(2**40))
        torch.manual_seed(seed)
        batch = 512 if self._workspace.samples > 20_000_000 else 64  # A short run needs the steps more.
        return Schedule(round(self._workspace.samples * share / batch), batch, learning_rate, seed)

    def _source(
        self, name: str, items: Callable[[], Sequence[Item]], make: Callable[[Item], list[Chip]]
    ) -> dict[str, Source]:
        chips = kept(
            self._workspace.work / "chips" / f"{name}.npz", lambda: sources.gather(self._workspace, items(), make)
        )
        log.info("%s: %d pictures", name, len(chips["trust"]))
        return {name: Source(chips, _MIXTURE[name])}

    def _first_sources(self) -> dict[str, Source]:
        space, cascade = self._workspace, self._cascade
        real, anywhere = partial(sources.real_face, cascade), partial(sources.random_backgrounds, space)
        return (
            self._source("fairface", lambda: faces.labelled_faces(space, "fairface"), real)
            | self._source("pointing04", lambda: faces.labelled_faces(space, "pointing04"), real)
            | self._source(
                "renders", lambda: list(sources.head_anchors(space).items()), partial(sources.renders, space, cascade)
            )
            | self._source("scenes", lambda: self._scenes, anywhere)
            | self._source("people", lambda: space.pictures("people"), anywhere)
            | self._source("false alarms", lambda: self._scenes, partial(sources.false_alarms, space, cascade))
        )

    def _all_sources(self) -> dict[str, Source]:
        space, chosen = self._workspace, partial(sources.chosen_backgrounds, self._workspace)
        return (
            self._first_sources()
            | self._source("missed faces", self.missed_faces, partial(sources.real_face, self._cascade))
            | self._source("mistakes in scenes", lambda: self.mistakes("scenes", self._scenes, math.inf), chosen)
            | self._source(
                "mistakes in people", lambda: self.mistakes("people", space.pictures("people"), _SURELY_NO_FACE), chosen
            )
        )

    def missed_faces(self) -> list[faces.Face]:
        space = self._workspace
        paths = [
            path
            for name in ("fairface", "pointing04")
            for path, disagreement in zip(space.pictures(name), space.labels(name)["disagreements"], strict=True)
            if not disagreement < faces.MAX_DISAGREEMENT
        ]
        rng = np.random.default_rng(space.entropy("missed faces"))
        labels = kept(
            space.work / "labels" / "missed.npz", lambda: review.label_missed(self._draft_network(), paths, rng)
        )
        return faces.trusted(paths, labels)

    def mistakes(self, name: str, paths: list[Path], below: float) -> list[tuple[Path, Points]]:
        def find() -> Arrays:
            network, detector = self._draft_network(), self._draft_detector()
            return {path.stem: review.mistakes(network, detector, path, below) for path in paths}

        found = kept(self._workspace.work / "labels" / f"mistakes-{name}.npz", find)
        return [(path, found[path.stem]) for path in paths]
