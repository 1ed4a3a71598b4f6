"""What the eye network is asked for."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.training.eyes.model import EyeModel
from mien.training.eyes.views import Batch
from mien.training.patches.pairs import Source, UnitLoss, misses, soft_size

_POINT_WEIGHTS = [*[1.0] * 6, 4.0, *[0.5] * 5]  # the lids, the pupil and the brow


def _lengths(vectors: Tensor, floor: float) -> Tensor:
    return (vectors.square().sum(-1) + floor**2).sqrt() - floor


class EyeLoss(nn.Module):
    terms = "points", "gaze", "gaze error", "openness", "shut", "shapes", *UnitLoss.terms

    def __init__(self, sources: Sequence[Source]) -> None:
        super().__init__()
        self.units = UnitLoss(sources)

    def forward(self, model: EyeModel, batch: Batch) -> Tensor:
        found = model(batch.pixels, batch.facing)
        gaze, has_gaze = _lengths(misses(found.gaze, batch.gaze), 0.01), ~batch.gaze[:, 0].isnan()
        surprise = found.gaze_log_error + gaze.detach() / found.gaze_log_error.exp()
        shut = F.binary_cross_entropy_with_logits(found.shut, batch.shut.nan_to_num(), reduction="none")
        terms = [
            14 * (_lengths(misses(found.points, batch.points), 0.003) * torch.tensor(_POINT_WEIGHTS)).mean(),
            9 * gaze.mean(),
            0.1 * ((surprise + 2) * has_gaze).mean(),
            4 * soft_size(misses(found.openness, batch.openness), 0.1).mean(),
            2 * (shut * ~batch.shut.isnan()).mean(),
            0.4 * soft_size(misses(found.shapes, 3 * batch.shapes.sqrt()), 0.3).mean(),
        ]
        return torch.stack([*terms, *(2 * term for term in self.units(found.levels, batch.grades))])
