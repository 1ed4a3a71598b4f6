"""The layers of a patch network, up to its last hidden one."""

from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.training.network.landmark_model import convolution
from mien.training.network.logarithms import Logarithms

PIXELS, HIDDEN = 48, 160
_STEM, _FINE = 16, 32
_LEAST_VARIANCE = 1e-3  # keeps a flat patch flat
_FACING_GAIN = 3.0  # brings that input to the size of the others


class Trunk(nn.Module):
    def __init__(self, medium: int = 48, coarse: int = 64, hints: int = 2) -> None:
        super().__init__()
        self.logarithms = Logarithms(dark=16)
        self.stem = nn.Sequential(convolution(1, _STEM, kernel=4, stride=2), nn.ReLU(inplace=True))
        widths = (_STEM, _FINE), (_FINE, medium)
        self.down = nn.ModuleList(convolution(inputs, outputs, stride=2) for inputs, outputs in widths)
        self.refine = nn.ModuleList(convolution(outputs, outputs) for _, outputs in widths)
        self.coarse = convolution(medium, coarse, stride=2)
        self.hidden = nn.Linear(coarse * (PIXELS // 16) ** 2, HIDDEN)
        self.facing = nn.Linear(hints, HIDDEN, bias=False)
        self.top = nn.Linear(HIDDEN, HIDDEN)

    def forward(self, patches: Tensor, facing: Tensor) -> Tensor:
        """`patches` are (batch, 1, side, side) grey levels. `facing` is the nose's direction, and any other hints."""
        maps = self.stem(F.instance_norm(self.logarithms(patches), eps=_LEAST_VARIANCE))
        for down, refine in zip(self.down, self.refine, strict=True):
            maps = F.relu(down(maps))
            maps = F.relu(maps + refine(maps))
        hidden = F.relu(self.hidden(F.relu(self.coarse(maps)).flatten(1)) + self.facing(_FACING_GAIN * facing))
        return hidden + F.relu(self.top(hidden))
