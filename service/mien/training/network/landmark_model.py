"""The landmark network: dense 3x3 convolutions, which ONNX Runtime runs faster per multiply-add than depthwise ones.

A first guess comes from the whole face. It is then corrected from the fine maps, read at each guessed point.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.geometry import landmarks as lm
from mien.tracking.neural import network as layout

CHANNELS = 32, 64, 96, 96
_HIDDEN, _PER_POINT, _POINT_SUMMARY = 256, 48, 4
_NOISE_VARIANCE = 4.0  # grey levels squared: keeps a flat crop flat
# What an output of one means, so that all outputs are of like size.
_GUESS_SCALE, _CORRECTION_SCALE, _ROTATION_SCALE = 0.1, 0.02, 0.3
_TYPICAL_LOG_ERROR = -6.0


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


def _silent(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class _Stage(nn.Module):
    """Halves the map, then refines it with a residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = convolution(inputs, outputs, stride=2)
        self.refine = nn.Sequential(convolution(outputs, outputs), nn.ReLU(), convolution(outputs, outputs))

    def forward(self, maps: Tensor) -> Tensor:
        maps = F.relu(self.down(maps))
        return F.relu(maps + self.refine(maps))


class _Corrector(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.shared = nn.Linear(channels, _PER_POINT, bias=False)
        self.point_bias = nn.Parameter(0.5 * torch.randn(lm.COUNT * _PER_POINT))
        self.summaries = nn.Parameter(torch.randn(lm.COUNT, _PER_POINT, _POINT_SUMMARY) / _PER_POINT**0.5)
        self.mix = _silent(lm.COUNT * _POINT_SUMMARY, 2 * lm.COUNT)

    def forward(self, maps: list[Tensor], guess: Tensor) -> Tensor:
        places = 2 * guess.detach().reshape(-1, lm.COUNT, 1, 2)
        read = torch.cat([F.grid_sample(level.float(), places, align_corners=False) for level in maps], dim=1)
        local = F.relu(self.shared.weight @ read.flatten(2) + self.point_bias.view(lm.COUNT, -1).T)
        # Not a product of matrices: ONNX Runtime would make a slow call for each point.
        summaries = (local[:, None] * self.summaries.permute(2, 1, 0)).sum(2)
        return _CORRECTION_SCALE * self.mix.forward(summaries.transpose(1, 2).flatten(1))


class LandmarkModel(nn.Module):
    inputs, outputs = ("pixels",), layout.OUTPUT_NAMES
    scale: Tensor
    offset: Tensor

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        fine, medium, coarse, last = CHANNELS
        self.fine = nn.Sequential(
            convolution(1, fine, kernel=6, stride=4), nn.ReLU(), convolution(fine, fine), nn.ReLU()
        )
        self.medium = _Stage(fine, medium)
        self.coarse = nn.Sequential(_Stage(medium, coarse), _Stage(coarse, last))
        self.hidden = nn.Linear(last * (layout.INPUT_PIXELS // 32) ** 2, _HIDDEN)
        self.output = _silent(_HIDDEN, layout.OUTPUTS)
        self.corrector = _Corrector(fine + medium)
        self.register_buffer("scale", torch.ones(layout.OUTPUTS))
        self.register_buffer("offset", torch.zeros(layout.OUTPUTS))
        self.scale[layout.POINTS], self.offset[layout.POINTS] = _GUESS_SCALE, mean_shape.flatten()
        self.scale[layout.ROTATION], self.offset[layout.ROTATION] = _ROTATION_SCALE, torch.eye(3).flatten()
        self.offset[layout.LOG_ERROR] = _TYPICAL_LOG_ERROR

    def forward(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """The output rows with the first guess in them, and the corrected points."""
        return self._with_maps(crops)[:2]

    def _with_maps(self, crops: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        normalised = F.instance_norm(crops, eps=_NOISE_VARIANCE)
        # Only the convolutions: bfloat16 has too few digits for a position.
        with torch.autocast(crops.device.type, torch.bfloat16, enabled=crops.is_cuda):
            fine = self.fine(normalised)
            medium = self.medium(fine)
            coarse = self.coarse(medium)
        rows = self.offset + self.scale * self.output(F.silu(self.hidden(coarse.float().flatten(1))))
        return rows, rows[:, layout.POINTS] + self.corrector([fine, medium], rows[:, layout.POINTS]), fine, medium

    def served(self, pixels: Tensor) -> tuple[Tensor, ...]:
        (row,), (points,), fine, medium = self._with_maps(pixels.float()[None, None])
        chances = row[layout.FACE : layout.LOG_ERROR].sigmoid()
        return torch.cat([points, row[layout.ROTATION], chances, row[layout.LOG_ERROR :]]), fine, medium
