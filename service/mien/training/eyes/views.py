"""Makes patches from tiles: moved a little, behind glasses, in another light, or with the lid or brow moved."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from mien.training.eyes import tiles
from mien.training.network.geometry import BatchRandom
from mien.training.patches.views import Jitter, X, Y, changed, sampled

_OUTER, _UPPER, _INNER, _LOWER = 0, [1, 2], 3, [4, 5]  # among a tile's points
_BROW = [7, 8, 9, 10, 11]
_BROW_TRAVEL, _MIDLINE = 0.018, 0.43  # patch sides: for each grade, and from the centre
_LASHES = 0.03  # patch sides above the lid's edge that move with it, unstretched


class Batch(NamedTuple):
    """As the tiles have them. The second half shows the same people as the first."""

    pixels: Tensor
    facing: Tensor
    gaze: Tensor
    points: Tensor
    grades: Tensor
    shapes: Tensor
    openness: Tensor
    shut: Tensor
    brow_moves: Tensor  # whether to move the brow


def _lid_drop(x: Tensor, y: Tensor, points: Tensor, closure: Tensor, random: BatchRandom) -> Tensor:
    """How far the skin at each place has come down, if the upper lid has gone `closure` of the way to the lower."""
    outer, inner = points[:, _OUTER, :, None, None], points[:, _INNER, :, None, None]
    along = (x - outer[:, 0]) / (inner[:, 0] - outer[:, 0]).clamp(min=0.05)
    arch, corners = (4.5 * along * (1 - along)).clamp(min=0), torch.lerp(outer[:, 1], inner[:, 1], along)
    upper, lower = (
        points[:, lid, 1].mean(1)[:, None, None] - (outer[:, 1] + inner[:, 1]) / 2 for lid in (_UPPER, _LOWER)
    )
    edge, fall = corners + arch * upper, closure[:, None, None] * arch * (lower - upper + 0.012)
    fold = edge - random.uniform(0.07, 0.14, 1, 1)
    return fall * ((y - fold) / (edge + fall - _LASHES - fold)).clamp(0, 1) * (y < edge + fall + 0.005)


def _brow_grades(random: BatchRandom) -> Tensor:
    """Of AU1, AU2 and AU4: at rest, a frown, or a raise of either end or both."""
    kind, grade = random.uniform(0, 1), random.uniform(0.5, 4.5)
    return grade[:, None] * torch.stack([(kind > 0.72) & (kind < 0.94), kind > 0.78, (kind > 0.4) & (kind < 0.72)], 1)


def _brow_shift(x: Tensor, y: Tensor, points: Tensor, grades: Tensor, random: BatchRandom) -> tuple[Tensor, Tensor]:
    """How far the skin at each place has moved across and down. It is fixed at the upper lid and at the midline."""
    inner_raise, outer_raise, frown = (_BROW_TRAVEL * grades)[..., None, None].unbind(1)
    outer, inner = points[:, _BROW[0], 0, None, None], points[:, _BROW[-1], 0, None, None]
    along = ((x - outer) / (inner - outer).clamp(min=0.1)).clamp(0, 1)
    brow, lid = (points[:, part, 1].mean(1)[:, None, None] for part in (_BROW, _UPPER))
    free = ((lid - y) / (0.8 * (lid - brow)).clamp(min=0.06)).clamp(0, 1)
    down = frown * torch.lerp(random.uniform(0, 0.7, 1, 1), random.uniform(0.6, 1.1, 1, 1), along)
    down = down - 1.3 * (inner_raise * along + outer_raise * (1 - along))
    across = frown * random.uniform(0.2, 1, 1, 1) * (0.3 + 0.7 * along) * ((_MIDLINE - x) / 0.12).clamp(0, 1)
    return across * free, down * free


def _closure(batch: Batch, random: BatchRandom) -> Tensor:
    """Only for some of the real eyes that are plainly open, and that face the camera."""
    known = ~batch.points[:, :6].isnan().flatten(1).any(1)
    plain = known & (batch.openness > 0.7) & (batch.facing[:, 0].abs() < 0.5)
    return random.uniform(0.15, 1.35).clamp(max=1) * (plain & random.chance(0.17))


def _cut(batch: Batch, random: BatchRandom) -> Batch:
    jitter = Jitter.drawn(random)
    x, y = jitter.places()
    moves, grades = batch.brow_moves, batch.grades.clone()
    some = BatchRandom(int(moves.sum()), random.generator)
    shown = _brow_grades(some)
    across, down = _brow_shift(x[moves], y[moves], batch.points[moves], shown, some)
    x[moves], y[moves], grades[moves, :3] = x[moves] - across, y[moves] - down, tiles.with_opposites(shown)
    closure = _closure(batch, random) * ~moves
    closing, points = closure > 0, batch.points.clone()
    y[closing] -= _lid_drop(
        x[closing], y[closing], points[closing], closure[closing], BatchRandom(int(closing.sum()), random.generator)
    )

    lowered = torch.lerp(points[:, _UPPER], points[:, _LOWER[::-1]], 0.9 * closure[:, None, None])
    points[:, _UPPER] = torch.where(closing[:, None, None], lowered, points[:, _UPPER])
    points[moves, _BROW[0] :] = math.nan
    openness = batch.openness * (1 - closure)
    grades[closing, tiles.UNITS.index("AU05")] = math.nan
    return Batch(
        sampled(batch.pixels, x, y),
        jitter.direction(batch.facing) + random.normal(0.02, 2),
        jitter.direction(batch.gaze).masked_fill(closing[:, None], math.nan),  # The lid is a cue to it.
        jitter.points(points),
        grades,
        batch.shapes.masked_fill((closing | moves)[:, None], math.nan),
        openness,
        torch.where(closing, tiles.chance_of_shut(openness), batch.shut),
        moves,
    )


def _box(random: BatchRandom, centre: tuple[Tensor, Tensor], radii: tuple[Tensor, Tensor]) -> Tensor:
    """1 on the outline of a shape between an ellipse and a rounded box, and less inside."""
    x, y = ((X - centre[0]) / radii[0]) ** 2, ((Y - centre[1]) / radii[1]) ** 2
    return torch.lerp(x + y, (x * x + y * y).sqrt(), random.uniform(0, 1, 1, 1)).sqrt()


def _with_rims(pictures: Tensor, random: BatchRandom) -> Tensor:
    centre = random.normal(0.035, 1, 1) - 0.06, random.normal(0.045, 1, 1) + 0.14
    reach = _box(random, centre, (random.uniform(0.32, 0.45, 1, 1), random.uniform(0.19, 0.33, 1, 1)))
    rim = ((random.uniform(0.03, 0.13, 1, 1) - (reach - 1).abs()) * 14 + 0.5).clamp(0, 1) * random.uniform(0.5, 1, 1, 1)
    tinted = pictures * (1 - random.uniform(0, 1, 1, 1) ** 3 * 0.5 * (reach < 1))
    return torch.lerp(tinted, random.uniform(0, 1, 1, 1) ** 3 * 0.8, rim)


def _with_glare(pictures: Tensor, random: BatchRandom) -> Tensor:
    """A screen or a window in the lens."""
    centre = random.normal(0.1, 1, 1) - 0.05, random.normal(0.08, 1, 1) + 0.1
    reach = _box(random, centre, (random.uniform(0.06, 0.32, 1, 1), random.uniform(0.05, 0.22, 1, 1)))
    glare = ((1 - reach) * random.uniform(2, 12, 1, 1) + 0.5).clamp(0, 1) * random.uniform(0.1, 0.8, 1, 1)
    return torch.lerp(pictures, (pictures.mean((1, 2), keepdim=True) * random.uniform(2, 5, 1, 1)).clamp(max=1), glare)


def _with_shadow(pictures: Tensor, random: BatchRandom) -> Tensor:
    """A lamp above darkens the socket, and one at the side darkens the root of the nose, as a frown does."""
    across = ((X - random.uniform(-0.2, 0.5, 1, 1)) / random.uniform(0.12, 0.5, 1, 1)) ** 2
    down = ((Y - random.uniform(-0.15, 0.15, 1, 1)) / random.uniform(0.12, 0.35, 1, 1)) ** 2
    return pictures * (1 - random.uniform(-0.3, 0.55, 1, 1) * (-across).exp() * (-down).exp())


_CHANGES = (_with_shadow, 0.35), (_with_rims, 0.08), (_with_glare, 0.12)  # each with its chance


def view(batch: Batch, generator: torch.Generator) -> Batch:
    random = BatchRandom(len(batch.pixels), generator)
    batch = _cut(batch, random)
    return batch._replace(pixels=changed(batch.pixels, _CHANGES, random))
