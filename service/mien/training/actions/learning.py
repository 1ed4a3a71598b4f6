"""Trains the appearance head. Samples come in pairs from one person, since a baseline will be taken from its output."""

import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from mien.actions import units
from mien.datasets.action_codes import SLIGHT
from mien.training.actions.model import ActionModel
from mien.training.actions.views import Views

log = logging.getLogger(__name__)

_LEARNING_RATE, _WEIGHT_DECAY = 3e-3, 0.1
_STEEPNESS = 1.8  # log odds of presence for each grade
_CHANGED_WEIGHT = 3.0


class TrainingSet(NamedTuple):
    views: Views
    pairs: int  # in each batch
    # The weights of the errors in whether a unit is present, in its level, and in its change within a person.
    presence: float
    level: float
    change: float


class _Draw:
    def __init__(self, training_set: TrainingSet) -> None:
        self.training_set, person = training_set, training_set.views.person
        self._first = torch.searchsorted(person, person)
        self._count = torch.searchsorted(person, person, right=True) - self._first
        # Rare units count for more, though not as much as common ones.
        shares = (training_set.views.grades >= SLIGHT).float().mean(0).clamp(1e-3, 0.5)
        self.rarity = ((1 - shares) / shares).pow(0.35)

    def pairs(self) -> Tensor:
        one = torch.randint(len(self._first), (self.training_set.pairs,))
        return torch.cat([one, self._first[one] + (torch.rand(len(one)) * self._count[one]).long()])

    def loss(self, levels: Tensor, grades: Tensor, offsets: Tensor) -> Tensor:
        known, grades = ~grades.isnan(), grades.nan_to_num()
        weight = known * torch.where(grades >= SLIGHT, self.rarity, 1)
        chance = (grades / (2 * SLIGHT)).clamp(max=1)
        presence = F.binary_cross_entropy_with_logits(_STEEPNESS * (levels - offsets), chance, weight)
        level = (weight * F.smooth_l1_loss(levels, grades, reduction="none")).mean()
        # Most pairs show no change. Unless the others count for more, the head learns to overlook slight actions.
        changed = torch.sub(*grades.chunk(2)).abs() > 0
        weight = torch.mul(*known.chunk(2)) * torch.where(changed, _CHANGED_WEIGHT, 1)
        errors = torch.sub(*(levels - grades).chunk(2))
        change = (weight * F.smooth_l1_loss(errors, torch.zeros_like(errors), reduction="none", beta=1)).mean()
        return (
            self.training_set.presence * presence + self.training_set.level * level + self.training_set.change * change
        )


def learn(training_sets: Sequence[TrainingSet], steps: int) -> ActionModel:
    model, draws = ActionModel().train(), [_Draw(training_set) for training_set in training_sets]
    # The levels at even odds of presence. People differ at rest, so it need not be at the first grade.
    offsets = torch.nn.Parameter(torch.full((len(units.LABELLED),), 2.0))
    weights = [*model.parameters()]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in weights if (weight.ndim > 1) == decays], "weight_decay": decay}
        for decays, decay in ((True, _WEIGHT_DECAY), (False, 0))
    ]
    optimiser = torch.optim.AdamW([*groups, {"params": [offsets], "weight_decay": 0}], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _LEARNING_RATE, steps, pct_start=0.05, anneal_strategy="linear"
    )
    recent = torch.zeros(len(draws))
    for step in range(1, steps + 1):
        chosen = [draw.pairs() for draw in draws]
        picked = [(training_set.views, rows) for training_set, rows in zip(training_sets, chosen, strict=True)]
        outputs = torch.cat([views.rows[rows] for views, rows in picked])
        levels = model(outputs, torch.cat([views.read.index_select(0, rows) for views, rows in picked]).float())
        parts = zip(draws, levels.split([len(rows) for rows in chosen]), chosen, strict=True)
        losses = torch.stack(
            [draw.loss(part, draw.training_set.views.grades[rows], offsets) for draw, part, rows in parts]
        )
        optimiser.zero_grad()
        losses.sum().backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
        recent.lerp_(losses.detach(), 0.01)
        if step % 1000 == 0:
            log.info("step %d of %d: %s", step, steps, recent.numpy().round(3))
    return model.eval()
