"""The eye network. It reads the left patch and the mirrored right one as a batch of two."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.geometry import eye_patches
from mien.training.eyes.tiles import POINTS, TAUGHT_SHAPES, UNITS
from mien.training.patches.trunk import HIDDEN, Trunk

_POINT_SCALE, _GAZE_SCALE = 0.04, 0.25  # so that all outputs are of like size
_TYPICAL_LOG_ERROR = -2.5
# Far below the typical face, a level shows the opposite action. Raised brows that relax are no frown.
_FLOOR, _SLOPE_BELOW_FLOOR = -1.7, 0.25
# One eye alone is unsure, and errs towards the head's direction. The mean of two need not: a fit on the training faces.
_BOLDNESS = 0.05
_MIRROR = torch.tensor([[1.0, 1.0], [-1.0, 1.0]])


class Outputs(NamedTuple):
    """A row for each patch, in its own frame."""

    points: Tensor
    gaze: Tensor
    gaze_log_error: Tensor
    openness: Tensor
    shut: Tensor  # log odds
    levels: Tensor
    shapes: Tensor


_WIDTHS = [2 * len(POINTS[0]), 2, 1, 1, 1, len(UNITS), len(TAUGHT_SHAPES)]


class EyeModel(nn.Module):
    inputs = "patches", "facing"
    outputs = "points", "gaze", "gaze_log_errors", "openness", "shut", "levels"
    mean_shape: Tensor
    gains: Tensor  # and offsets, which put the served levels on the common scale
    offsets: Tensor

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean_shape", mean_shape)
        self.register_buffer("gains", torch.ones(len(UNITS)), persistent=False)
        self.register_buffer("offsets", torch.zeros(len(UNITS)), persistent=False)
        self.trunk, self.output = Trunk(), nn.Linear(HIDDEN, sum(_WIDTHS))

    def forward(self, patches: Tensor, facing: Tensor) -> Outputs:
        points, gaze, error, openness, shut, levels, shapes = self.output(self.trunk(patches, facing)).split(_WIDTHS, 1)
        return Outputs(
            self.mean_shape + _POINT_SCALE * points.unflatten(1, (-1, 2)),
            _GAZE_SCALE * gaze,
            error[:, 0] + _TYPICAL_LOG_ERROR,
            openness[:, 0] / 2 + 1,
            shut[:, 0] * 2,
            levels,
            shapes,
        )

    def served(self, patches: Tensor, facing: Tensor) -> tuple[Tensor, ...]:
        """The right patch comes mirrored. Everything else is as the picture has it."""
        found = self.forward(patches[:, None], facing * _MIRROR)
        points, levels = found.points[:, : len(eye_patches.POINTS[0])], found.levels * self.gains + self.offsets
        levels = _FLOOR + F.leaky_relu(levels - _FLOOR, _SLOPE_BELOW_FLOOR)
        gaze = found.gaze * _MIRROR
        return (
            points * _MIRROR[:, None],
            gaze + _BOLDNESS * (gaze - facing),
            found.gaze_log_error,
            found.openness,
            found.shut,
            levels,
        )
