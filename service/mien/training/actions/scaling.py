"""Puts a model's levels on the common scale: 0 for the median resting face, and `neutral_limit` for a rare one."""

from collections.abc import Sequence

import numpy as np
import torch

from mien.actions import units
from mien.core.arrays import Floats
from mien.training.actions.model import ActionModel
from mien.training.actions.views import Views

_RARE = 99  # percentile
LIMITS = [units.THRESHOLDS[name].neutral_limit for name in units.LABELLED]


def gains_and_offsets(
    resting_levels: Floats, limits: Sequence[float], least_spread: Floats | float
) -> tuple[Floats, Floats]:
    typical, rare = np.percentile(resting_levels, [50, _RARE], axis=0)
    gains = np.array(limits) / (rare - typical).clip(least_spread)
    return gains, -typical * gains


@torch.no_grad()
def scale_head(model: ActionModel, resting: Views) -> None:
    # The head has learnt grades, so a unit that hardly varies at rest is not magnified until it does.
    scaling = gains_and_offsets(model(resting.rows, resting.read.float()).numpy(), LIMITS, least_spread=1)
    gains, offsets = (torch.from_numpy(part).float() for part in scaling)
    for half, span in ((model.upper, units.UPPER), (model.lower, units.LOWER)):
        half.output.weight *= gains[span, None]
        half.output.bias.mul_(gains[span]).add_(offsets[span])
