"""Draws examples in pairs from one person, since a baseline will be taken from a network's output."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.datasets.action_codes import SLIGHT
from mien.training.storage import Arrays

_STEEPNESS, _EVEN_ODDS = 1.8, 2.0  # log odds of presence for each grade, and the level at which they are 0
_CHANGED_WEIGHT, _PRESENT_WEIGHT = 3.0, 2.0

Tile = dict[str, Any]  # one example: its `person`, the `frequency` with which it is drawn, and a batch's fields
Batch = TypeVar("Batch", bound=NamedTuple)


def as_arrays(tiles: Iterable[Tile]) -> Arrays:
    """In the order of their people."""
    ordered = sorted(tiles, key=lambda tile: tile["person"])
    return {name: np.array([tile[name] for tile in ordered]) for name in ordered[0]}


class Source(NamedTuple):
    tiles: Arrays
    pairs: int  # in each batch
    # The weights of the errors in whether a unit is present, in its level, and in its change within a person.
    presence: float
    level: float
    change: float


class Pairs(Generic[Batch]):
    """The second half of a batch shows the same people as the first."""

    def __init__(
        self, sources: Sequence[Source], kind: type[Batch], view: Callable[[Batch, torch.Generator], Batch]
    ) -> None:
        self._sources, self._kind, self._view = sources, kind, view
        self._columns = [{name: torch.from_numpy(array) for name, array in one.tiles.items()} for one in sources]
        self._shares = [columns["frequency"].double().cumsum(0) for columns in self._columns]
        self.size = 2 * sum(source.pairs for source in sources)

    def draw(self, count: int, generator: torch.Generator) -> Batch:
        assert count == self.size
        firsts, seconds = [], []
        for source, columns, shares in zip(self._sources, self._columns, self._shares, strict=True):
            anyone, other = torch.rand(2, source.pairs, generator=generator, dtype=torch.float64)
            first, people = torch.searchsorted(shares, anyone * shares[-1]), columns["person"]
            start, stop = (torch.searchsorted(people, people[first], right=right) for right in (False, True))
            second = start + (other * (stop - start)).long()
            firsts.append([columns[name][first] for name in self._kind._fields])
            seconds.append([columns[name][second] for name in self._kind._fields])
        return self._view(self._kind._make(map(torch.cat, zip(*firsts, *seconds, strict=True))), generator)


def misses(found: Tensor, labels: Tensor) -> Tensor:
    """Zero where the label is unknown."""
    return (found - labels.nan_to_num()) * ~labels.isnan()


def soft_size(errors: Tensor, beta: float) -> Tensor:
    return F.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=beta)


class UnitLoss(nn.Module):
    terms = "presence", "level", "change"
    weights: Tensor

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__()
        rows = [[source.presence, source.level, source.change] for source in sources for _ in range(source.pairs)]
        self.register_buffer("weights", torch.tensor(rows).T[..., None])

    def forward(self, levels: Tensor, grades: Tensor) -> list[Tensor]:
        presence_weight, level_weight, change_weight = self.weights
        errors, known, grades = misses(levels, grades), ~grades.isnan(), grades.nan_to_num()
        weight = known * torch.where(grades >= SLIGHT, _PRESENT_WEIGHT, 1)
        presence = F.binary_cross_entropy_with_logits(
            _STEEPNESS * (levels - _EVEN_ODDS), (grades / (2 * SLIGHT)).clamp(max=1), weight, reduction="none"
        )
        # Most pairs show no change. Unless the others count for more, the network learns to overlook slight actions.
        paired = torch.mul(*known.chunk(2)) * torch.where(torch.sub(*grades.chunk(2)) != 0, _CHANGED_WEIGHT, 1)
        return [
            (presence * presence_weight.repeat(2, 1)).mean(),
            (weight * soft_size(errors, 1) * level_weight.repeat(2, 1)).mean(),
            (paired * soft_size(torch.sub(*errors.chunk(2)), 1) * change_weight).mean(),
        ]
