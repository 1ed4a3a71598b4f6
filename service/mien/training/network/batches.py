"""Turns chips into crops as the tracker will cut them, with their labels. Runs on the training device."""

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from mien.core.arrays import Floats
from mien.geometry import landmarks as lm
from mien.tracking.neural.network import INPUT_PIXELS
from mien.training.network import camera
from mien.training.network.expressions import Warp, random_warp
from mien.training.network.geometry import BatchRandom, enlarged, in_plane, inverse, polar, times
from mien.training.network.occluders import Occluder, random_occluder
from mien.training.storage import Arrays

_LATTICE = 48  # Smooth fields are computed at this many points a side.
_LEAST_SHOWING = 0.25  # of the brows, eyes and mouth, for a face to count as one
Record = TypeVar("Record", Warp, Occluder)


class Batch(NamedTuple):
    """Rows 2n and 2n + 1 are twins: one picture through two crops, with different noise."""

    crops: Tensor
    points: Tensor
    rotation: Tensor
    centre: Tensor  # of the crop, in the face's own unit square
    side: Tensor  # likewise
    is_background: Tensor  # no part of a face is in it
    is_face: Tensor
    trust: Tensor
    visibility: Tensor


class CropJitter(NamedTuple):
    share: float  # of the crops; the others are a tracker's, or the cascade's own
    shift: float  # in crop sides, at most
    turn: float  # radians, the standard deviation


class Source(NamedTuple):
    chips: Arrays
    share: float  # of the samples


def _twice(tensor: Tensor) -> Tensor:
    return tensor[:, None].expand(-1, 2, *tensor.shape[1:]).flatten(0, 1)


def _twins(record: Record) -> Record:
    return type(record)(*map(_twice, record))


def _rarity(chips: Arrays) -> Floats:
    """How often to show each chip: a turned head, shut eyes or an open mouth more often than a calm face."""
    points = lm.as_points(chips["points"])
    turn = np.arccos(chips["rotation"][:, 2, 2].clip(-1, 1))
    lids = abs(
        points[:, lm.LEFT_UPPER_LID + lm.RIGHT_UPPER_LID]
        - points[:, lm.LEFT_LOWER_LID[::-1] + lm.RIGHT_LOWER_LID[::-1]]
    )
    lips = abs(points[:, lm.UPPER_LIP_INNER] - points[:, lm.LOWER_LIP_INNER])
    return np.asarray(1 + 0.7 * (turn > 0.5) + 1.5 * (lids.mean(axis=1) < 0.013) + 2 * (lips > 0.08))


class Batches:
    def __init__(self, sources: Sequence[Source], jitter: CropJitter, device: torch.device) -> None:
        self._looseness = jitter
        sources = [source for source in sources if len(source.chips["trust"])]
        self._chips = {
            name: torch.cat([torch.from_numpy(source.chips[name]).to(device) for source in sources])
            for name in sources[0].chips
        }
        odds = np.concatenate([(rarity := _rarity(chips)) / rarity.sum() * share for chips, share in sources])
        self._odds = torch.from_numpy(odds).float().to(device)
        self._background_odds = (self._chips["trust"] == 0).float()
        line = torch.linspace(-0.5, 0.5, _LATTICE, device=device) * (INPUT_PIXELS - 1) / INPUT_PIXELS
        self._lattice = torch.cartesian_prod(line, line).flip(-1)
        self._mirrored = torch.from_numpy(lm.MIRRORED).to(device)
        self._flip = torch.tensor([-1.0, 1, 1], device=device)
        regions = [np.isin(range(lm.COUNT), part) / len(part) for part in lm.REGIONS.values()]
        self._regions = torch.from_numpy(np.array(regions, np.float32)).to(device)
        self.mean_shape = self._chips["points"][self._chips["trust"] > 0].mean(0)

    def draw(self, count: int, generator: torch.Generator) -> Batch:
        pairs, each = BatchRandom(count // 2, generator), BatchRandom(count, generator)
        chosen = torch.multinomial(self._odds, pairs.count, replacement=True, generator=generator)
        chip = {name: column[chosen] for name, column in self._chips.items()}
        is_face = chip["trust"] > 0

        flip = pairs.chance(0.5, 1, 1)
        signs = torch.where(flip, self._flip, 1)
        points = torch.where(flip, chip["points"][:, self._mirrored], chip["points"]) * signs[..., :2]
        points = torch.where(is_face[:, None, None], points, self.mean_shape)
        rotation = chip["rotation"] * signs * signs.transpose(1, 2)
        stretch = pairs.normal(0.025, 1, 2).exp()
        warp = random_warp(points, pairs)
        points = warp.destination(points) * stretch
        occluder = _twins(random_occluder(points, pairs))
        cascade_box = chip["loose"] * torch.cat([signs[..., :2], signs[..., :2].flip(-1)], dim=1)
        centre, side, quality = _views(cascade_box, is_face, self._looseness, (pairs, each))

        # Beyond the frame's edge the tracker repeats the last pixel.
        inward, edge = (
            _twice(polar(pairs.chance(0.1, 1).float(), _nearly_square_angle(pairs))),
            _twice(pairs.uniform(0.1, 0.55, 1, 1)),
        )
        where = centre + times(self._lattice, side)
        where = where - inward * ((where * inward).sum(-1, keepdim=True) - edge).clamp(min=0)
        points = _twice(points)
        seen = (1 - occluder.cover(points)) * ((points * inward).sum(-1, keepdim=True) < edge)

        in_face = _twins(warp).source(where / _twice(stretch)) * _twice(signs[..., :2])
        in_chip = _twice(chip["crop"][:, :1]) + times(in_face, _twice(chip["crop"][:, 1:]))
        pictures = self._composed(chip["pixels"], in_chip, where, occluder, pairs)
        visibility = (self._regions @ seen)[..., 0]
        shows = visibility.mean(1) > _LEAST_SHOWING
        return Batch(
            crops=camera.recorded(pictures, each),
            points=times(points - centre, inverse(side)),
            rotation=in_plane(inverse(side[:, 0])) @ _twice(rotation),
            centre=centre,
            side=side,
            is_background=_twice(~is_face),
            is_face=(_twice(is_face & (quality > 0)) & shows).float(),
            trust=_twice(chip["trust"] * quality) * shows,
            visibility=visibility,
        )

    def _composed(
        self, pixels: Tensor, in_chip: Tensor, where: Tensor, occluder: Occluder, pairs: BatchRandom
    ) -> Tensor:
        """The chip before another background, behind its occluder, and lit."""
        others = torch.multinomial(self._background_odds, pairs.count, replacement=True, generator=pairs.generator)
        front, other = _sampled(pixels, in_chip), _sampled(self._chips["pixels"][others], 0.5 * where)
        # FairFace's crops end at the face. Backgrounds get the same seam, so that it says nothing.
        reach = in_chip.abs().pow(6).sum(-1, keepdim=True).pow(1 / 6).lerp(in_chip.abs().amax(-1, keepdim=True), 0.6)
        beyond = ((reach - 0.5) * _twice(pairs.uniform(10, 100, 1, 1))).clamp(0, 1) * _twice(pairs.chance(0.6, 1, 1))
        twin_light = camera.light(where.reshape(pairs.count, -1, 2), pairs).reshape(len(where), -1, 1)
        fields = torch.cat([beyond, occluder.cover(where), occluder.tone(where), twin_light], dim=-1)
        beyond, cover, tone, light = enlarged(fields, INPUT_PIXELS).chunk(4, dim=1)
        backdrop = other.lerp(_twice(pairs.uniform(0, 1, 1, 1, 1)), _twice(pairs.chance(0.3, 1, 1, 1).float()))
        skin = _twice(pixels[:, 64:128, 64:128].float().mean((1, 2)) / 255)[:, None, None, None]
        thing = other.lerp(skin * tone, occluder.plainness[..., None])
        lit = front.lerp(backdrop, beyond).lerp(thing, cover) * light
        twins = camera.exposed(torch.unflatten(lit, 0, (-1, 2))[:, :, 0], pairs).flatten(0, 1)[:, None]
        return camera.blurred(twins, BatchRandom(len(twins), pairs.generator))


def _sampled(pixels: Tensor, places: Tensor) -> Tensor:
    """Both twins from one chip each."""
    grid = enlarged(2 * places, INPUT_PIXELS).permute(0, 2, 3, 1).reshape(len(pixels), -1, INPUT_PIXELS, 2)
    read = F.grid_sample(pixels[:, None].float(), grid, padding_mode="reflection", align_corners=False)
    return read.reshape(-1, 1, INPUT_PIXELS, INPUT_PIXELS) / 255


def _nearly_square_angle(random: BatchRandom) -> Tensor:
    return random.uniform(0, 4, 1).floor() * math.pi / 2 + random.normal(0.15, 1)


def _views(
    cascade_box: Tensor, is_face: Tensor, jitter: CropJitter, random: tuple[BatchRandom, BatchRandom]
) -> tuple[Tensor, Tensor, Tensor]:
    """Each crop's centre and side in the face's unit square, and each pair's weight: 0 if it is too far off."""
    pairs, each = random
    loose, astray = pairs.chance(jitter.share) | (~is_face & pairs.chance(0.4)), pairs.chance(0.05)
    from_cascade = pairs.chance(0.12) & ~loose & ~astray
    wide, boxed, lost = (_twice(flag)[:, None] for flag in (loose, from_cascade, astray))

    centre = torch.where(wide[..., None], each.uniform(-jitter.shift, jitter.shift, 1, 2), each.normal(0.028, 1, 2))
    zoom = torch.where(wide, each.uniform(-0.4, 0.42, 1), each.normal(0.045, 1))
    turn = torch.where(wide, each.normal(jitter.turn, 1), each.normal(0.07, 1))
    # A crop that is astray shows a part of the face, or the face at its edge, or upside down.
    part, aside = each.chance(0.55, 1), each.chance(0.7, 1)
    off = torch.where(part, each.uniform(0, 0.5, 1), torch.where(aside, each.uniform(0.55, 0.72, 1), 0))
    centre = torch.where(lost[..., None], polar(off, each.uniform(0, 6.3, 1)), centre)
    zoom = torch.where(lost & part, each.uniform(-1.6, -0.85, 1), zoom)
    turn = torch.where(lost, torch.where(part | aside, each.normal(0.5, 1), each.uniform(1.9, 4.4, 1)), turn)

    box = _twice(cascade_box)
    side = polar(zoom.exp(), turn)
    centre, side = centre + box[:, :1] * boxed[..., None], torch.where(boxed[..., None], times(side, box[:, 1:]), side)
    return centre, side, torch.where(astray, 0, torch.where(loose, 0.35, torch.where(from_cascade, 0.6, 1)))
