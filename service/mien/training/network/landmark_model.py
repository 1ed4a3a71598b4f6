"""The landmark network: dense 3x3 convolutions, which ONNX Runtime runs faster per multiply-add than depthwise ones."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.tracking import network as layout

_HIDDEN = 256
_NOISE_VARIANCE = 4.0  # grey levels squared: keeps a flat crop flat
_POINT_SCALE = 0.1  # of the outputs for offsets from the mean shape, so that all outputs are of like size
_TYPICAL_LOG_ERROR = -6.0


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, padding: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False), nn.BatchNorm2d(outputs))


class _Stage(nn.Module):
    """Halves the map, then refines it with a residual block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.down = convolution(inputs, outputs, stride=2)
        self.refine = nn.Sequential(convolution(outputs, outputs), nn.ReLU(), convolution(outputs, outputs))

    def forward(self, maps: Tensor) -> Tensor:
        maps = F.relu(self.down(maps))
        return F.relu(maps + self.refine(maps))


class LandmarkModel(nn.Module):
    scale: Tensor
    offset: Tensor

    def __init__(self, mean_shape: Tensor) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            *(convolution(1, 32, kernel=6, stride=4), nn.ReLU(), convolution(32, 32), nn.ReLU()),
            *(_Stage(32, 48), _Stage(48, 80), _Stage(80, 96)),
        )
        self.hidden = nn.Linear(96 * (layout.INPUT_PIXELS // 32) ** 2, _HIDDEN)
        self.output = nn.Linear(_HIDDEN, layout.OUTPUTS)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)
        self.register_buffer("scale", torch.ones(layout.OUTPUTS))
        self.register_buffer("offset", torch.zeros(layout.OUTPUTS))
        self.scale[layout.POINTS], self.offset[layout.POINTS] = _POINT_SCALE, mean_shape.flatten()
        self.scale[layout.ROTATION], self.offset[layout.ROTATION] = 0.3, torch.eye(3).flatten()
        self.offset[layout.LOG_ERROR] = _TYPICAL_LOG_ERROR

    def forward(self, crops: Tensor) -> Tensor:
        centred = crops - crops.mean((2, 3), keepdim=True)
        normalised = centred * ((centred * centred).mean((2, 3), keepdim=True) + _NOISE_VARIANCE).rsqrt()
        # Only the trunk: bfloat16 has too few digits for a position.
        with torch.autocast(crops.device.type, torch.bfloat16, enabled=crops.is_cuda):
            maps = self.trunk(normalised)
        hidden = self.hidden(maps.float().flatten(1))
        return self.offset + self.scale * self.output.forward(F.silu(hidden))

    def served(self, pixels: Tensor) -> Tensor:
        row = self.forward(pixels.float()[None, None])[0]
        return torch.cat([row[: layout.FACE], row[layout.FACE : layout.LOG_ERROR].sigmoid(), row[layout.LOG_ERROR :]])
