"""The proposal network and its loss. Without padding, each output sees exactly one 32-pixel window."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.detection import proposals as layout
from mien.training.network.batches import Batch
from mien.training.network.geometry import inverse, resized, times
from mien.training.network.landmark_model import convolution
from mien.training.network.logarithms import Logarithms


class ProposalModel(nn.Module):
    inputs, outputs = ("pixels",), ("output",)

    def __init__(self) -> None:
        super().__init__()
        shapes = [(1, 16, 4, 2), (16, 24, 3, 2), (24, 48, 3, 2), (48, 64, 3, 1), (64, 64, 1, 1)]
        self.trunk = nn.Sequential(
            *(layer for shape in shapes for layer in (convolution(*shape, padding=0), nn.ReLU()))
        )
        self.output = nn.Conv2d(64, layout.LOG_SIDE.stop, 1)
        self.logarithms = Logarithms(dark=8, mean=4.5)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.output.forward(self.trunk(self.logarithms(pictures)))

    def served(self, pixels: Tensor) -> Tensor:
        return self.forward(pixels[None, None])[0]


class ProposalLoss(nn.Module):
    terms = ("face", "background", "centre", "side")

    def forward(self, model: nn.Module, batch: Batch) -> Tensor:
        # The whole crop is one window. Where it is a background, every window of an enlargement is a negative too.
        small = F.avg_pool2d(batch.crops, batch.crops.shape[-1] // layout.WINDOW)
        large = resized(batch.crops, 2 * layout.WINDOW)
        # Side by side in one pass, so that batch normalisation treats both as it will in service.
        maps = model(torch.cat([small.repeat(1, 1, 2, 1), large], dim=3))
        rows, worst = maps[:, :, 0, 0], maps[:, layout.FACE, :, layout.WINDOW // layout.STRIDE :].flatten(1).amax(1)
        to_window = inverse(batch.side)
        centre, (x, y) = times(-batch.centre, to_window)[:, 0], to_window[:, 0].unbind(-1)
        log_side = torch.stack([torch.hypot(x, y).log(), torch.atan2(y, x)], dim=-1)
        wrong = F.binary_cross_entropy_with_logits(rows[:, layout.FACE], batch.is_face, reduction="none")
        terms = [
            2 * wrong,
            4 * F.softplus(worst) * batch.is_background,
            2 * (rows[:, layout.CENTRE] - centre).abs().sum(1) * batch.is_face,
            (rows[:, layout.LOG_SIDE] - log_side).abs().sum(1) * batch.is_face,
        ]
        return torch.stack(terms).mean(1)
