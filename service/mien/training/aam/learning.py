"""Learns one level: shape, texture and combined modes (sections III.B to III.D), then the update matrices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry import head
from mien.tracking.aam.model import POINTS, Appearance, Estimate, Level, placement
from mien.tracking.aam.warp import Chip, Warp

_PROCRUSTES_ROUNDS = 3
# Of the variance. The dissertation's 95% of shapes would leave out the lids and the pupils.
_SHAPE_KEPT, _TEXTURE_KEPT, _COMBINED_KEPT = 0.998, 0.95, 0.997
_MOST_TEXTURE_MODES = 32  # They bound the file.
_TEXTURES_FOR_MODES = 4000
_POWER_ROUNDS = 4
_RIDGE = 0.05  # in mean variances of a residual's values


class Example(NamedTuple):
    chip: Chip
    truth: Points
    start: Points  # of the search


class Plan(NamedTuple):
    pixels: int  # along a crop's side
    reach: float  # of the texture around the points, in crop sides
    lent: Floats = np.zeros((0, 2 * POINTS))  # shape modes that the examples may lack, each one standard deviation long


def procrustes_mean(shapes: Sequence[Points]) -> Points:
    """In the unit square of its crop."""
    mean = head.fitted(shapes[0]).crop.from_picture(shapes[0])
    for _ in range(_PROCRUSTES_ROUNDS):
        mean = np.mean([placement(mean, shape).from_picture(shape) for shape in shapes], axis=0)
    return head.fitted(mean).crop.from_picture(mean)


def principal_modes(centred: Floats, kept: float, most: int) -> Floats:
    """The fewest that explain `kept` of the variance, by subspace iteration (Halko, Martinsson and Tropp 2011)."""
    basis = np.random.default_rng(0).standard_normal((centred.shape[1], 2 * most)).astype(centred.dtype)
    for _ in range(_POWER_ROUNDS):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    scores = centred @ basis
    variances, turn = np.linalg.eigh(scores.T @ scores)
    count = np.searchsorted(variances[::-1].cumsum(), kept * np.square(centred).sum()) + 1
    return np.asarray((basis @ turn[:, ::-1][:, : min(count, most)]).T)


def _combined(warp: Warp, mean: Points, offsets: Floats, textures: Floats, lent: Floats) -> tuple[Appearance, Floats]:
    """The model, and the c of each row of `offsets` and `textures`."""
    mean_texture = textures.mean(axis=0)
    sample = textures[:: -(-len(textures) // _TEXTURES_FOR_MODES)] - mean_texture
    offsets = np.vstack([offsets, lent * np.sqrt(len(offsets))])
    shape_modes = principal_modes(offsets, _SHAPE_KEPT, offsets.shape[1])  # equation 2
    texture_modes = principal_modes(sample, _TEXTURE_KEPT, _MOST_TEXTURE_MODES)  # equation 4
    of_shape, of_texture = offsets @ shape_modes.T, textures @ texture_modes.T - mean_texture @ texture_modes.T
    of_texture = np.pad(of_texture, ((0, len(lent)), (0, 0)))
    weight = np.linalg.norm(of_texture) / np.linalg.norm(of_shape)  # W_s gives both the same variance.
    scores = np.hstack([weight * of_shape, of_texture])  # equation 6
    modes = principal_modes(scores, _COMBINED_KEPT, scores.shape[1])  # equation 5
    appearances = scores @ modes.T
    for_shape, for_texture = np.hsplit(modes, [len(shape_modes)])
    model = Appearance(
        warp,
        mean,
        (for_shape @ shape_modes / weight).view(complex),
        mean_texture,
        texture_modes,
        for_texture.astype(np.float32),
        shape_modes.T @ np.linalg.lstsq(of_shape, appearances)[0],
    )
    return model, appearances[: len(textures)]


def _rows(warp: Warp, chips: Sequence[Chip], shapes: Sequence[Points]) -> Floats:
    row = np.dtype((np.float32, len(warp.texture(chips[0], shapes[0]))))
    return np.fromiter(map(warp.texture, chips, shapes), row, len(chips))


def _displacement(estimate: Estimate, right: Estimate) -> Floats:
    """The step that `Estimate.less` takes from the one to the other."""
    (centre, side), wanted = estimate.pose, right.pose
    pose = np.array([(centre - wanted.centre) / side, np.log(side / wanted.side)])
    return np.append(pose.view(np.float64), estimate.appearance - right.appearance)


def learn(examples: Sequence[Example], plan: Plan) -> Level:
    chips, truths, starts = zip(*examples, strict=True)
    mean = procrustes_mean(truths)
    poses = [placement(mean, truth) for truth in truths]
    offsets = np.array([pose.from_picture(truth) - mean for pose, truth in zip(poses, truths, strict=True)])
    warp = Warp.onto(mean, plan.pixels, plan.reach)
    model, appearances = _combined(warp, mean, offsets.view(np.float64), _rows(warp, chips, truths), plan.lent)

    estimates = [model.estimate(start) for start in starts]
    residuals = _rows(warp, chips, [model.points(estimate) for estimate in estimates])
    residuals -= model.textures(np.array([estimate.appearance for estimate in estimates]))
    wanted = np.array(list(map(_displacement, estimates, map(Estimate, poses, appearances))), np.float32)
    usual = residuals.mean(axis=0)
    residuals -= usual
    gram = residuals.T @ residuals
    gram[np.diag_indices_from(gram)] += _RIDGE * gram.trace() / len(gram)
    update = np.ascontiguousarray(np.linalg.solve(gram, residuals.T @ wanted).T)
    return Level(model, update, update @ usual - wanted.mean(axis=0))
