"""Smooth warps that move the brows, lids and mouth of a calm face, so that the network must look at each."""

from typing import NamedTuple

import torch
from torch import Tensor

from mien.geometry import landmarks as lm
from mien.training.network.geometry import BatchRandom


class Warp(NamedTuple):
    """Gaussian bumps, each (batch, bump, 2), in the face's unit square."""

    centres: Tensor
    widths: Tensor
    pushes: Tensor

    def source(self, points: Tensor) -> Tensor:
        """Where each point of the warped face comes from."""
        x, y = ((points[:, :, None, i] - self.centres[:, None, :, i]) / self.widths[:, None, :, i] for i in (0, 1))
        return points - torch.exp(-0.5 * (x * x + y * y)) @ self.pushes

    def destination(self, points: Tensor) -> Tensor:
        moved = points
        for _ in range(10):
            moved = moved + points - self.source(moved)
        return moved


def random_warp(points: Tensor, random: BatchRandom) -> Warp:
    centres, widths, pushes = [], [], []

    def bump(centre: Tensor, width: tuple[float, float], x: Tensor, y: Tensor) -> None:
        centres.append(centre)
        widths.append(torch.stack([torch.full_like(x, side) for side in width], dim=-1))
        pushes.append(torch.stack([x, y], dim=-1))

    def between(first: int, second: int) -> Tensor:
        return (points[:, first] + points[:, second]) / 2

    warped = random.chance(0.5)

    def sometimes(low: float, high: float) -> Tensor:
        return random.uniform(low, high) * (warped & random.chance(0.45))

    inner_brows, lids, smile, width = (
        sometimes(*span) for span in [(-0.03, 0.024), (-0.009, 0.011), (-0.02, 0.02), (-0.03, 0.03)]
    )
    outer_brows = 0.8 * inner_brows + sometimes(-0.012, 0.008)
    for outward, inner, outer, lid, corner in (
        (-1, lm.LEFT_BROW_INNER, lm.LEFT_BROW_OUTER + 1, lm.LEFT_UPPER_LID, lm.MOUTH_LEFT),
        (1, lm.RIGHT_BROW_INNER, lm.RIGHT_BROW_OUTER - 1, lm.RIGHT_UPPER_LID, lm.MOUTH_RIGHT),
    ):
        for brow, rise in ((inner, inner_brows), (outer, outer_brows)):
            above = points[:, brow].clone()
            above[:, 1] -= 0.015
            bump(above, (0.075, 0.042), -0.4 * outward * rise.clamp(min=0), rise + sometimes(-0.005, 0.005))
        bump(between(*lid), (0.045, 0.016), 0 * lids, lids)
        bump(points[:, corner], (0.07, 0.07), outward * width, smile + sometimes(-0.008, 0.008))
    bump(between(lm.CHIN, lm.LOWER_LIP), (0.2, 0.12), sometimes(-0.015, 0.015), sometimes(-0.02, 0.03))
    for _ in range(2):
        bump(random.uniform(-0.4, 0.4, 2), (0.22, 0.22), sometimes(-0.035, 0.035), sometimes(-0.035, 0.035))
    return Warp(*(torch.stack(part, dim=1) for part in (centres, widths, pushes)))
