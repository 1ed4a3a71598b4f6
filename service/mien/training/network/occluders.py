"""Things in front of a face: hands, masks, dark glasses and whatever else."""

from typing import NamedTuple

import torch
from torch import Tensor

from mien.geometry import landmarks as lm
from mien.training.network.geometry import BatchRandom, polar, times


class Occluder(NamedTuple):
    """A rounded box with a wavy edge, in the face's unit square. Every field is (batch, 1, n)."""

    centre: Tensor
    direction: Tensor
    radii: Tensor
    waves: Tensor
    present: Tensor
    shade: Tensor  # its brightness over the face's
    plainness: Tensor  # 0 for a piece of a scene, 1 for an even tone
    fingers: Tensor

    def _local(self, points: Tensor) -> Tensor:
        return times(points - self.centre, self.direction) / self.radii

    def cover(self, points: Tensor) -> Tensor:
        local = self._local(points)
        reach = (local + 0.08 * (local.flip(-1) * self.waves).sin()).abs().pow(3).sum(-1, keepdim=True)
        return (8 * (1 - reach)).sigmoid() * self.present

    def tone(self, points: Tensor) -> Tensor:
        """Its brightness over the face's, with dark creases as between fingers."""
        across = self._local(points)[..., 1:]
        return self.shade * (
            1 - self.fingers * (across * 6 + self.waves[..., :1]).sin().pow(8) - 0.15 * across.clamp(-1, 1)
        )


def random_occluder(points: Tensor, random: BatchRandom) -> Occluder:
    kind = random.uniform(0, 1, 1, 1)
    anywhere, over_mouth, over_eyes = kind < 0.15, (kind > 0.15) & (kind < 0.23), (kind > 0.23) & (kind < 0.25)

    def by_kind(random: Tensor, mouth: Tensor, eyes: Tensor) -> Tensor:
        return torch.where(anywhere, random, torch.where(over_mouth, mouth, eyes))

    mouth, eyes = (points[:, part[0] : part[-1] + 1].mean(1, keepdim=True) for part in (lm.MOUTH, lm.EYES))
    mouth = mouth + torch.cat([random.normal(0.05, 1, 1), random.uniform(-0.03, 0.12, 1, 1)], dim=-1)
    angle = by_kind(random.uniform(0, 6.3, 1, 1), random.normal(0.25, 1, 1), random.normal(0.08, 1, 1))[..., 0]
    wide = random.uniform(0.25, 0.5, 1, 1)
    over_all = over_mouth & random.chance(0.25, 1, 1)
    mouth = torch.where(over_all, (mouth + eyes) / 2, mouth)
    skin_like = random.chance(0.45, 1, 1)
    return Occluder(
        centre=by_kind(random.uniform(-0.5, 0.5, 1, 2), mouth, eyes + random.normal(0.03, 1, 2)),
        direction=polar(torch.ones_like(angle), angle),
        radii=by_kind(
            torch.cat([random.uniform(0.08, 0.45, 1, 1), random.uniform(0.02, 0.22, 1, 1)], dim=-1),
            torch.where(
                over_all, random.uniform(0.38, 0.6, 1, 2), torch.cat([wide, random.uniform(0.14, 0.3, 1, 1)], dim=-1)
            ),
            torch.cat([wide, random.uniform(0.06, 0.13, 1, 1)], dim=-1),
        ),
        waves=random.uniform(0, 7, 1, 2),
        present=anywhere | over_mouth | over_eyes,
        shade=torch.where(skin_like, random.uniform(0.85, 1.35, 1, 1), random.uniform(0.05, 2, 1, 1)),
        plainness=torch.where(random.chance(0.6, 1, 1), random.uniform(0.75, 1, 1, 1), 0),
        fingers=random.uniform(0.1, 0.6, 1, 1) * skin_like,
    )
