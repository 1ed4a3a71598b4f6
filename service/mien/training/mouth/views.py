"""Makes patches from tiles, and shakes the points that come with them as a poor camera would."""

from typing import NamedTuple

import torch
from torch import Tensor

from mien.training.network.geometry import BatchRandom
from mien.training.patches.views import Jitter, X, Y, changed, sampled

_POINT_NOISE = 0.012  # patch sides, at the most


class Batch(NamedTuple):
    """As the tiles have them. The second half shows the same people as the first."""

    pixels: Tensor
    facing: Tensor
    points: Tensor
    grades: Tensor
    shapes: Tensor


def _with_shadow(pictures: Tensor, random: BatchRandom) -> Tensor:
    """Of the nose, or stubble."""
    across = ((X - random.uniform(0, 0.4, 1, 1)) / random.uniform(0.12, 0.5, 1, 1)) ** 2
    down = ((Y - random.uniform(-0.3, 0.3, 1, 1)) / random.uniform(0.06, 0.3, 1, 1)) ** 2
    return pictures * (1 - random.uniform(-0.2, 0.5, 1, 1) * (-across).exp() * (-down).exp())


def view(batch: Batch, generator: torch.Generator) -> Batch:
    random = BatchRandom(len(batch.pixels), generator)
    jitter = Jitter.drawn(random)
    noise = random.normal(_POINT_NOISE, *batch.points.shape[1:]) * random.uniform(0, 1, 1, 1)
    return batch._replace(
        pixels=changed(sampled(batch.pixels, *jitter.places()), [(_with_shadow, 0.25)], random),
        facing=jitter.direction(batch.facing) + random.normal(0.02, 2),
        points=batch.points + noise,  # They come from the tracker as the patch's place does, so they do not jitter.
    )
