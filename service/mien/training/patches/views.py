"""Makes patches from tiles: moved a little, in another light, and through another camera."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from mien.training.network import camera
from mien.training.network.geometry import BatchRandom, inverse, polar, times
from mien.training.patches.tiles import CONTEXT
from mien.training.patches.trunk import PIXELS

_LINE = (torch.arange(PIXELS) + 0.5) / PIXELS - 0.5
X, Y = _LINE[None, None, :], _LINE[None, :, None]  # of each pixel, in patch sides from the centre
_LATTICE = torch.cartesian_prod(_LINE, _LINE).flip(-1)[None]

Change = Callable[[Tensor, BatchRandom], Tensor]  # of pictures from 0 to 1


class Jitter(NamedTuple):
    """Where each patch lies in its tile."""

    side: Tensor
    shift: Tensor

    @classmethod
    def drawn(cls, random: BatchRandom) -> "Jitter":
        return cls(polar(random.normal(0.05).exp(), random.normal(0.035)), random.normal(0.018, 2))

    def places(self) -> tuple[Tensor, Tensor]:
        (a, b), (left, top) = self.side[..., None, None].unbind(1), self.shift[..., None, None].unbind(1)
        return a * X - b * Y + left, b * X + a * Y + top

    def points(self, points: Tensor) -> Tensor:
        return times(points - self.shift[:, None], inverse(self.side)[:, None])

    def direction(self, vectors: Tensor) -> Tensor:
        return times(vectors, F.normalize(inverse(self.side), dim=-1))


def sampled(tiles: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Pictures from 0 to 1."""
    places = torch.stack([x, y], -1) * (2 / CONTEXT)
    return F.grid_sample(tiles[:, None] / 255, places, padding_mode="border", align_corners=False)[:, 0]


def plain(tiles: Tensor) -> Tensor:
    """The patch in each tile, unchanged."""
    x, y = (line.expand(len(tiles), PIXELS, PIXELS) for line in (X, Y))
    return 255 * sampled(tiles, x, y)[:, None]


def _in_other_light(pictures: Tensor, random: BatchRandom) -> Tensor:
    lit = pictures * camera.light(0.7 * _LATTICE, random).reshape(pictures.shape)
    return camera.exposed(lit[:, None], random)[:, 0]


def _filmed(pictures: Tensor, random: BatchRandom) -> Tensor:
    return camera.recorded(camera.blurred(pictures[:, None], random), random)[:, 0] / 255


def changed(pictures: Tensor, changes: Iterable[tuple[Change, float]], random: BatchRandom) -> Tensor:
    """Patches after each of `changes` has had its chance, and then the light and the camera theirs."""
    # Many of FairFace's pictures are poor already, so some are left alone.
    for change, chance in (*changes, (_in_other_light, 0.6), (_filmed, 0.65)):
        if (chosen := random.chance(chance)).any():
            pictures[chosen] = change(pictures[chosen], BatchRandom(int(chosen.sum()), random.generator))
    return 255 * pictures[:, None].clamp(0, 1)
