"""Trains the gate to imitate the proposal network's face score, but for its false alarms."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien import datasets
from mien.core.arrays import Floats, Pixels
from mien.core.inference import Network
from mien.detection.proposals import FACE, STRIDE, WINDOW, read_windows
from mien.training.network import camera
from mien.training.network.descent import Learner, Schedule, descend
from mien.training.network.export import export
from mien.training.network.geometry import BatchRandom, polar, times
from mien.training.network.landmark_model import convolution
from mien.training.storage import kept
from mien.training.workspace import Workspace

_STEPS, _BATCH, _LEARNING_RATE = 11_200, 256, 1e-2
_STEPS_FOR_A_ROUND = 700
_FACES, _SCENES, _WINDOWS_OF_SCENES = 12_000, 120, 14_000  # for each round
_FACE_PIXELS = 56
_AT_ONCE = 500  # faces
_LATTICE = torch.cartesian_prod(*[(torch.arange(WINDOW) + 0.5) / WINDOW - 0.5] * 2).flip(-1)
# The proposal network's logit that is even odds to the gate, and by how much its logits are softened.
_EVEN_LOGIT, _SOFTENING = 1.0, 1.0
_IN_FACE_FREE = 0.2  # In a scene without people, its score counts only this much.


class GateModel(nn.Module):
    inputs, outputs = ("pixels",), ("logits",)

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(1, 16, 4, 4, bias=False)
        shapes = [(16, 24, 2, 2), (24, 24, 2, 1), (24, 24, 2, 1), (24, 24, 2, 1)]
        layers = [layer for shape in shapes for layer in (convolution(*shape, padding=0), nn.ReLU())]
        # Tanh evens out contrast, which so small a network could not learn to do.
        self.trunk = nn.Sequential(nn.Tanh(), nn.BatchNorm2d(16), nn.ReLU(), *layers, nn.Conv2d(24, 1, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        # Filters that start nearly blind to brightness. A root evens out the light in less time than a logarithm.
        filters = self.stem.weight - 0.8 * self.stem.weight.mean((2, 3), keepdim=True)
        logits: Tensor = self.trunk(F.conv2d(pictures.sqrt(), filters, stride=self.stem.stride))
        return logits[:, 0]

    def served(self, pixels: Tensor) -> Tensor:
        return self.forward(pixels.float()[None, None])[0]


class Batch(NamedTuple):
    windows: Tensor
    chances: Tensor  # of a face, in the proposal network's view


class GateLoss(nn.Module):
    terms = ("face",)

    def forward(self, model: nn.Module, batch: Batch) -> Tensor:
        return F.binary_cross_entropy_with_logits(model(batch.windows.float()).flatten(), batch.chances)[None]


class Windows:
    """A pool of faces and of the gate's mistakes in whole pictures, which grows by rounds."""

    def __init__(self, faces: Pixels, scenes: Mapping[Path, float], proposals: Network, gate: GateModel) -> None:
        """`scenes` gives how much the proposal network's score counts in each."""
        self._faces, self._scenes = torch.from_numpy(faces)[:, None], scenes
        self._proposals, self._gate, self._drawn = proposals, gate, 0
        self._pool = Batch(torch.zeros(0, 1, WINDOW, WINDOW, dtype=torch.uint8), torch.zeros(0))

    def draw(self, count: int, generator: torch.Generator) -> Batch:
        if self._drawn % _STEPS_FOR_A_ROUND == 0:
            self._pool = _joined([self._pool, self.round(generator)])
        self._drawn += 1
        chosen = torch.randint(len(self._pool.chances), (count,), generator=generator)
        windows, chances = (column[chosen] for column in self._pool)
        return Batch(windows.flip(-1) if self._drawn % 2 else windows, chances)

    @torch.no_grad()
    def round(self, generator: torch.Generator) -> Batch:
        self._gate.eval()
        scenes = self._from_scenes(generator)
        self._gate.train()
        return _joined([scenes, *(self._with_faces(scenes.windows, generator) for _ in range(_FACES // _AT_ONCE))])

    def _from_scenes(self, generator: torch.Generator) -> Batch:
        """The more that either network takes a window for a face, the likelier it is to be chosen."""
        rng = np.random.default_rng(int(torch.randint(2**40, (), generator=generator)))
        paths = rng.permutation(np.array(list(self._scenes)))[:_SCENES]
        pictures = [_varied(datasets.read(path), rng.uniform(0.35, 1.3), generator) for path in paths]
        chances = [_chances(self._proposals(pixels=picture)[0]) for picture in pictures]
        odds = [
            self._gate.served(torch.from_numpy(picture)).sigmoid() + 2 * chance + 0.002
            for picture, chance in zip(pictures, chances, strict=True)
        ]
        share, parts = _WINDOWS_OF_SCENES / sum(float(one.sum()) for one in odds), []
        for path, picture, chance, one in zip(paths, pictures, chances, odds, strict=True):
            chosen = torch.rand(one.shape, generator=generator) < share * one
            every = torch.from_numpy(picture).unfold(0, WINDOW, STRIDE).unfold(1, WINDOW, STRIDE)
            parts.append(Batch(every[chosen][:, None], self._scenes[path] * chance[chosen]))
        return _joined(parts)

    def _with_faces(self, backgrounds: Tensor, generator: torch.Generator) -> Batch:
        random = BatchRandom(_AT_ONCE, generator)
        side = polar(random.uniform(-0.6, 0.55, 1).exp(), random.normal(0.45, 1) * random.uniform(0, 1.3, 1))
        where = times(_LATTICE + random.uniform(-0.17, 0.17, 1, 2), side)
        grid = 2 * where.view(_AT_ONCE, WINDOW, WINDOW, 2)
        faces = _some(self._faces, _AT_ONCE, generator).float()
        faces = F.grid_sample(faces, grid, padding_mode="reflection", align_corners=False)
        # FairFace's pictures end at the face. Beyond them is their reflection or a scene, which may cover a part too.
        beyond = (where.square().sum(-1).sqrt() - random.uniform(0.38, 0.6, 1)) * random.chance(0.75, 1)
        edge = (where * polar(torch.ones(_AT_ONCE, 1), random.uniform(0, 6.3, 1))).sum(-1) - random.uniform(0.1, 0.4, 1)
        cover = (torch.maximum(beyond, edge * random.chance(0.15, 1)) * random.uniform(6, 40, 1)).clamp(0, 1)
        seen = faces.lerp(_some(backgrounds, _AT_ONCE, generator).float(), cover.view_as(faces)) / 255
        lit = seen * camera.light(where, random).view_as(faces)
        # FairFace is dimmer than most photographs, so half of its faces get more contrast.
        mean = lit.mean((2, 3), keepdim=True)
        stronger = lit + (lit - mean) * random.uniform(0, 1, 1, 1, 1) * random.chance(0.5, 1, 1, 1)
        windows = camera.recorded(camera.hazy(camera.exposed(stronger, random), random), random).byte()
        return Batch(windows, _chances(read_windows(self._proposals, windows[:, 0].numpy())))


def _chances(maps: Floats) -> Tensor:
    return torch.from_numpy((maps[FACE] - _EVEN_LOGIT) / _SOFTENING).sigmoid()


def _joined(batches: Sequence[Batch]) -> Batch:
    return Batch(*map(torch.cat, zip(*batches, strict=True)))


def _varied(picture: Pixels, zoom: float, generator: torch.Generator) -> Pixels:
    zoomed = torch.from_numpy(cv2.resize(picture, None, fx=zoom, fy=zoom))[None, None] / 255
    return (255 * camera.hazy(zoomed, BatchRandom(1, generator))).round().byte()[0, 0].numpy()


def _some(rows: Tensor, count: int, generator: torch.Generator) -> Tensor:
    return rows[torch.randint(len(rows), (count,), generator=generator)]


def _shrunk(paths: Sequence[Path], pixels: int) -> Pixels:
    return np.array([cv2.resize(datasets.read(path), (pixels,) * 2, interpolation=cv2.INTER_AREA) for path in paths])


def train(workspace: Workspace, proposals: bytes) -> Path:
    exported = workspace.work / "gate.onnx"
    if not exported.exists():
        chips = workspace.work / "chips" / "gate.npz"
        faces = kept(chips, lambda: {"faces": _shrunk(workspace.pictures("fairface"), _FACE_PIXELS)})["faces"]
        face_free = workspace.share_of(datasets.scenes(workspace.folder("scenes")))
        scenes = dict.fromkeys(face_free, _IN_FACE_FREE) | dict.fromkeys(workspace.pictures("people"), 1.0)
        seed = int(np.random.default_rng(workspace.entropy("gate")).integers(2**40))
        torch.manual_seed(seed)
        model, schedule = GateModel(), Schedule(round(_STEPS * workspace.share), _BATCH, _LEARNING_RATE, seed)
        learner = Learner(model, GateLoss(), GateLoss.terms, on_cpu=True)
        descend(learner, Windows(faces, scenes, Network(proposals), model), schedule, exported.with_suffix(".pt"))
        export(model, exported, any_size=True)
    return exported
