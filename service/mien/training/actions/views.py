"""Shows pictures to the landmark network as a camera and the tracker would, and keeps what the head needs of each."""

import cmath
import copy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mien.core.arrays import Integers, Pixels
from mien.geometry.crop import Crop
from mien.tracking.neural.network import INPUT_PIXELS, OUTPUT_NAMES, LandmarkNetwork
from mien.training.actions.model import ActionModel
from mien.training.actions.pictures import CONTEXT, PIXELS
from mien.training.network import camera
from mien.training.network.geometry import BatchRandom
from mien.training.storage import Arrays

_AT_ONCE = 256
_WHOLE = Crop((INPUT_PIXELS - 1) * (0.5 + 0.5j), INPUT_PIXELS)
_LINE = torch.linspace(-0.5, 0.5, INPUT_PIXELS)
_LATTICE = torch.cartesian_prod(_LINE, _LINE)


class Views(NamedTuple):
    rows: Tensor  # the landmark network's outputs
    read: Tensor  # from its maps, in half precision
    grades: Tensor
    person: Tensor  # in order


def _cut(picture: Pixels, rng: np.random.Generator) -> Pixels:
    side = cmath.rect(PIXELS / CONTEXT * rng.lognormal(0, 0.03), rng.normal(0, 0.03))
    crop = Crop((PIXELS - 1) * (0.5 + 0.5j) + side * complex(*rng.normal(0, 0.015, 2)), side)
    return crop.cut(picture, INPUT_PIXELS)[:, :: rng.choice([-1, 1])]


def _filmed(crops: Tensor, random: BatchRandom) -> Tensor:
    lit = crops / 255 * camera.light(_LATTICE[None], random).reshape(crops.shape)
    return camera.recorded(camera.blurred(camera.exposed(lit, random), random), random)


def view(pictures: Arrays, repeats: Integers | int, network: LandmarkNetwork, rng: np.random.Generator) -> Views:
    chosen = np.repeat(np.arange(len(pictures["person"])), repeats)
    generator, model, parts = torch.Generator().manual_seed(int(rng.integers(2**40))), ActionModel(), []
    for start in range(0, len(chosen), _AT_ONCE):
        cuts = np.array([_cut(pictures["pixels"][index], rng) for index in chosen[start : start + _AT_ONCE]])
        crops = _filmed(torch.from_numpy(cuts)[:, None].float(), BatchRandom(len(cuts), generator))
        seen = [copy.deepcopy(network.read(crop, _WHOLE).outputs) for crop in crops[:, 0].byte().numpy()]
        rows, *maps = (torch.from_numpy(np.array([one[name] for one in seen])) for name in OUTPUT_NAMES)
        parts.append([rows, model.gather(rows, *(level[:, 0] for level in maps)).half()])
    rows, read = map(torch.cat, zip(*parts, strict=True))
    return Views(rows, read, *(torch.from_numpy(pictures[name][chosen]) for name in ("grades", "person")))
