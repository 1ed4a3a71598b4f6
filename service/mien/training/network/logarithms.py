"""The first layer of a network that should ignore the strength of the light, which in logarithms is an offset."""

import torch
from torch import Tensor, nn


class Logarithms(nn.Module):
    table: Tensor

    def __init__(self, dark: float, mean: float = 0.0) -> None:
        """`dark` grey levels are added first, so that the noise in shadows stays small."""
        super().__init__()
        self._dark, self._mean = dark, mean
        self.register_buffer("table", self.forward(torch.arange(256.0))[None], persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        if pictures.dtype == torch.uint8:  # As they are served. Looking them up is three times as fast.
            return self.table.gather(1, pictures.reshape(1, -1).long()).view_as(pictures)
        return (pictures + self._dark).log() - self._mean
