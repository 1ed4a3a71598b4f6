"""The mouth network, and what it is asked for. It reads the left patch and the mirrored right one as a batch of two."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.tracking.neural.mouth_network import LEVEL_NAMES, SHAPE_NAMES
from mien.training.mouth.tiles import UNITS
from mien.training.mouth.views import Batch
from mien.training.patches.pairs import Source, UnitLoss, soft_size
from mien.training.patches.trunk import HIDDEN, Trunk

_POINT_GAIN = 4.0  # brings the points to the size of the other hints
_RESTING_ODDS, _ODDS_GAIN = -3.0, 2.0  # in logarithms: a shape starts near rest, and can leave it quickly
_MIRROR = torch.tensor([[1.0, 1.0], [-1.0, 1.0]])


class MouthModel(nn.Module):
    inputs = "patches", "facing", "points"
    outputs = "levels", "shapes"
    mean_shape: Tensor
    gains: Tensor  # and offsets, which put the served levels on the common scale
    offsets: Tensor

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean_shape", mean_shape)
        self.register_buffer("gains", torch.ones(len(LEVEL_NAMES)), persistent=False)
        self.register_buffer("offsets", torch.zeros(len(LEVEL_NAMES)), persistent=False)
        self.trunk = Trunk(medium=32, coarse=48, hints=2 + mean_shape.numel())
        self.output = nn.Linear(HIDDEN, len(UNITS) + len(SHAPE_NAMES))

    def forward(self, patches: Tensor, facing: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The levels of `UNITS`, and the shapes' weights as log odds."""
        hints = torch.cat([facing, _POINT_GAIN * (points - self.mean_shape).flatten(1)], 1)
        levels, shapes = self.output(self.trunk(patches, hints)).float().split([len(UNITS), len(SHAPE_NAMES)], 1)
        return levels, _ODDS_GAIN * shapes + _RESTING_ODDS

    def served(self, patches: Tensor, facing: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """The right patch comes mirrored. Everything else is as the picture has it."""
        levels, shapes = self.forward(patches[:, None], facing * _MIRROR, points * _MIRROR[:, None])
        return levels[:, : len(LEVEL_NAMES)] * self.gains + self.offsets, shapes.sigmoid()


class MouthLoss(nn.Module):
    terms = "shapes", "their change", *UnitLoss.terms

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__()
        self.units = UnitLoss(sources)

    def forward(self, model: MouthModel, batch: Batch) -> Tensor:
        levels, odds = model(batch.pixels, batch.facing, batch.points)
        truth = batch.shapes
        # Less the labels' own entropy, so that the logged figure can reach zero.
        surprise = F.binary_cross_entropy_with_logits(odds, truth) - F.binary_cross_entropy(truth, truth)
        change = soft_size(torch.sub(*(odds.sigmoid() - truth).chunk(2)), 0.2).mean()
        return torch.stack([60 * surprise, 60 * change, *self.units(levels, batch.grades)])
