"""What the landmark network is penalised for."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.geometry import landmarks as lm
from mien.tracking.neural import network as layout
from mien.training.network.batches import Batch
from mien.training.network.geometry import times

# Pairs of points whose gap is an expression. It is small beside the points' own errors, so it has a term of its own.
_GAPS = [
    *zip(lm.LEFT_UPPER_LID + lm.RIGHT_UPPER_LID, lm.LEFT_LOWER_LID[::-1] + lm.RIGHT_LOWER_LID[::-1], strict=True),
    (lm.LEFT_BROW_INNER, lm.LEFT_EYE_INNER),
    (lm.RIGHT_BROW_INNER, lm.RIGHT_EYE_INNER),
    (lm.UPPER_LIP_INNER, lm.LOWER_LIP_INNER),
    (lm.MOUTH_LEFT, lm.MOUTH_RIGHT),
]
_WEIGHTS = {
    "points": 100,
    "guess": 20,
    "gaps": 20,
    "twins": 30,
    "rotation": 5,
    "face": 1.2,
    "visibility": 0.6,
    "error": 0.1,
}
_TYPICAL_ERROR = 0.01  # crop sides
_FALSE_FACE_PENALTY = 2


def _lengths(offsets: Tensor) -> Tensor:
    return (offsets.square().sum(-1) + 1e-7).sqrt()


class LandmarkLoss(nn.Module):
    terms = tuple(_WEIGHTS)
    importance: Tensor
    gaps: Tensor
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        importance = np.where(np.isin(range(lm.COUNT), lm.JAW), 0.35, 1)
        gaps = np.array([np.eye(lm.COUNT)[first] - np.eye(lm.COUNT)[second] for first, second in _GAPS])
        for name, values in {
            "importance": importance / importance.sum(),
            "gaps": gaps,
            "weights": [*_WEIGHTS.values()],
        }.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, model: nn.Module, batch: Batch) -> Tensor:
        """The weighted terms, in the order of `_WEIGHTS`."""
        rows, points = model(batch.crops)
        misses, guess_misses = (
            times(some.reshape(len(rows), -1, 2) - batch.points, batch.side)
            for some in (points, rows[:, layout.POINTS])
        )
        error = _lengths(misses) @ self.importance
        trust, faces = batch.trust / (batch.trust.sum() + 1e-6), batch.is_face / (batch.is_face.sum() + 1e-6)
        # Effort goes where it pays: less to a face that cannot be made out, or whose label is wrong.
        effort = trust * (2 * _TYPICAL_ERROR / (_TYPICAL_ERROR + error.detach()))
        unseen = F.binary_cross_entropy_with_logits(rows[:, layout.VISIBILITY], batch.visibility, reduction="none")
        mistaken = F.binary_cross_entropy_with_logits(rows[:, layout.FACE], batch.is_face, reduction="none")
        terms = [
            effort @ error,
            trust @ (_lengths(guess_misses) @ self.importance),
            effort @ _lengths(self.gaps @ misses).mean(1),
            # Twins that agree make a tracker that does not shake.
            2 * effort[::2] @ (_lengths(misses[::2] - misses[1::2]) @ self.importance),
            trust @ (rows[:, layout.ROTATION] - batch.rotation.flatten(1)).abs().mean(1),
            (mistaken * (1 + _FALSE_FACE_PENALTY * batch.is_background)).mean(),
            faces @ unseen.mean(1),
            faces @ (rows[:, layout.LOG_ERROR] - error.detach().log2()).abs(),
        ]
        return torch.stack(terms) * self.weights
