"""What real cameras and rooms do to a picture. Pictures are (batch, 1, side, side), from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from mien.training.network.geometry import BatchRandom, polar, resized

_BLUR_TAPS = 9


def light(where: Tensor, random: BatchRandom) -> Tensor:
    """A gain at each point of the face: a slope, and sometimes the edge of a shadow."""
    slope = (where * random.normal(0.6, 1, 2) * random.chance(0.6, 1, 1)).sum(-1)
    edge = (where * polar(random.uniform(5, 40, 1), random.uniform(0, 6.3, 1))).sum(-1) + random.normal(5, 1)
    return (slope - edge.sigmoid() * random.uniform(0, 1.1, 1) * random.chance(0.15, 1)).exp()


def exposed(pictures: Tensor, random: BatchRandom) -> Tensor:
    gamma, gain = random.normal(0.3, 1, 1, 1).exp(), random.normal(0.2, 1, 1, 1).exp()
    dim = 1 - random.uniform(0.5, 0.87, 1, 1, 1) * random.chance(0.12, 1, 1, 1)
    return (pictures.clamp(min=1e-4) ** gamma * gain).clamp(max=1) * dim


def hazy(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Washed out, as against a window, through a smeared lens or in a faded print."""
    contrast = (random.uniform(-2.3, 0, 1, 1, 1) * random.chance(0.3, 1, 1, 1)).exp()
    return torch.lerp(random.uniform(0.3, 1, 1, 1, 1), pictures, contrast)


def blurred(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Out of focus, too small or in motion; or else sharpened a little, as FairFace is softer than a good camera."""
    taps = torch.arange(_BLUR_TAPS, device=pictures.device) - _BLUR_TAPS // 2
    focus = 0.2 + random.uniform(0, 1, 1) ** 2 * 2.2 * random.chance(0.28, 1)
    soft = pictures.transpose(0, 1)
    for axis, padding in ((2, (0, 0, _BLUR_TAPS // 2, _BLUR_TAPS // 2)), (3, (_BLUR_TAPS // 2, _BLUR_TAPS // 2, 0, 0))):
        spread = focus + random.uniform(0, 2.5, 1) * random.chance(0.06, 1)
        kernel = (-0.5 * (taps / spread) ** 2).softmax(-1)[:, None, None, :].transpose(axis, 3)
        soft = F.conv2d(F.pad(soft, padding, mode="replicate"), kernel, groups=random.count)
    soft = soft.transpose(0, 1)
    detail = soft - F.avg_pool2d(soft, 3, stride=1, padding=1, count_include_pad=False)
    return soft + detail * random.uniform(0, 1.5, 1, 1, 1) * random.chance(0.25, 1, 1, 1)


def recorded(pictures: Tensor, random: BatchRandom) -> Tensor:
    """With fine and coarse sensor noise, in whole grey levels."""
    side = pictures.shape[-1]
    coarse = resized(random.normal(1, 1, side // 2, side // 2), side)
    noise = torch.lerp(random.normal(1, 1, side, side), coarse, random.uniform(0, 1, 1, 1, 1))
    # In step with the contrast: a face that is lost in noise would teach the face score to see faces in noise.
    strength = (0.5 + 55 * pictures.std((2, 3), keepdim=True)) * random.uniform(0, 1, 1, 1, 1) ** 4
    return (255 * pictures + noise * strength).clamp(0, 255).round()
