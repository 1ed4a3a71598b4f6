"""Random draws and plane geometry on batches of tensors. A point is a last axis of x and y."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812


@dataclass(frozen=True, slots=True)
class BatchRandom:
    """Draws one value, or one array of `shape`, for each sample of a batch."""

    count: int
    generator: torch.Generator

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.generator.device).uniform_(
            low, high, generator=self.generator
        )

    def normal(self, spread: float, *shape: int) -> Tensor:
        return torch.empty(self.count, *shape, device=self.generator.device).normal_(
            0, spread, generator=self.generator
        )

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability


def times(points: Tensor, factor: Tensor) -> Tensor:
    """The product of both as complex numbers: a turn and a zoom."""
    (x, y), (a, b) = points.unbind(-1), factor.unbind(-1)
    return torch.stack([x * a - y * b, x * b + y * a], dim=-1)


def inverse(factor: Tensor) -> Tensor:
    a, b = factor.unbind(-1)
    return torch.stack([a, -b], dim=-1) / (a * a + b * b)[..., None]


def polar(length: Tensor, angle: Tensor) -> Tensor:
    return torch.stack([length * angle.cos(), length * angle.sin()], dim=-1)


def in_plane(direction: Tensor) -> Tensor:
    cos, sin = F.normalize(direction, dim=-1).unbind(-1)
    zero = torch.zeros_like(cos)
    return torch.stack([cos, -sin, zero, sin, cos, zero, zero, zero, zero + 1], dim=-1).reshape(-1, 3, 3)


def resized(maps: Tensor, side: int) -> Tensor:
    """Bilinear, corner to corner, as matrix products: on a GPU, ten times as fast as `interpolate` on small maps."""
    known = torch.arange(maps.shape[-1], device=maps.device)
    weights = (1 - (torch.linspace(0, maps.shape[-1] - 1, side, device=maps.device)[:, None] - known).abs()).clamp(
        min=0
    )
    return weights @ (maps @ weights.T)


def enlarged(field: Tensor, side: int) -> Tensor:
    """From values at the points of a square lattice, (batch, points, channels), to (batch, channels, side, side)."""
    lattice = round(field.shape[1] ** 0.5)
    return resized(field.transpose(1, 2).reshape(len(field), -1, lattice, lattice), side)
