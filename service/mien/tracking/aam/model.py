"""Sections III.D and III.E: the combined model of shape and texture, and the search that matches it to a picture."""

import cmath
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry.crop import Crop
from mien.tracking.aam.warp import Chip, Warp

POINTS = 23
POSE_PARAMETERS = 4  # a shift, and the logarithm of a zoom and turn
_STEP_SIZES = (1, 1.5, 0.5, 0.25, 0.125)
_MOST_STEPS = 2


def placement(mean: Points, points: Points) -> Crop:
    """The shift, turn and zoom that bring `mean` nearest to `points`."""
    middle = mean.sum() / len(mean)
    side = complex(np.vdot(centred := mean - middle, points) / np.vdot(centred, centred))
    return Crop(complex(points.sum() / len(points) - side * middle), side)


class Estimate(NamedTuple):
    pose: Crop
    appearance: Floats  # the combined parameters, c

    def less(self, step: Floats) -> "Estimate":
        """Equation 10. A step in pose is in the face's own frame."""
        x, y, zoom, turn = step[:POSE_PARAMETERS].tolist()
        centre, side = self.pose
        pose = Crop(centre - side * complex(x, y), side * cmath.exp(-complex(zoom, turn)))
        return Estimate(pose, self.appearance - step[POSE_PARAMETERS:])


@dataclass(frozen=True, slots=True)
class Appearance:
    """Equation 7, with a mode in each row."""

    warp: Warp
    mean_shape: Points  # in the unit square of a face's crop
    shape_modes: Points  # for each of c
    mean_texture: Floats
    texture_modes: Floats
    texture_weights: Floats  # Q_g
    likeliest: Floats  # c for a shape, whatever the texture

    def estimate(self, points: Points) -> Estimate:
        pose = placement(self.mean_shape, points)
        offsets = (pose.from_picture(points) - self.mean_shape).view(np.float64)
        return Estimate(pose, (offsets @ self.likeliest).astype(np.float32))

    def points(self, estimate: Estimate) -> Points:
        return estimate.pose.to_picture(self.mean_shape + estimate.appearance @ self.shape_modes)

    def textures(self, appearance: Floats) -> Floats:
        return np.asarray(self.mean_texture + appearance @ self.texture_weights @ self.texture_modes)

    def residual(self, chip: Chip, estimate: Estimate) -> Floats:
        """Equation 8."""
        return self.warp.texture(chip, self.points(estimate)) - self.textures(estimate.appearance)


@dataclass(frozen=True, slots=True)
class Level:
    model: Appearance
    update: Floats  # R_p above R_c. There is no R_t, since a texture is normalised as it is read.
    drift: Floats  # what `update` makes of the residual of a right estimate

    def search(self, chip: Chip, points: Points) -> Points:
        estimate = self.model.estimate(points)
        residual = self.model.residual(chip, estimate)
        for _ in range(_MOST_STEPS):
            error, step = residual @ residual, self.update @ residual - self.drift  # equations 8 and 9
            for size in _STEP_SIZES:
                trial = estimate.less(size * step)
                if (left := self.model.residual(chip, trial)) @ left < error:
                    estimate, residual = trial, left
                    break
            else:
                break
        return self.model.points(estimate)


@dataclass(frozen=True, slots=True)
class Judge:
    """The log odds that points are on a face. A residual cannot tell: a blank wall leaves less than a beard does."""

    warp: Warp
    weights: Floats
    bias: float

    def __call__(self, chip: Chip, points: Points) -> float:
        return float(self.warp.texture(chip, points) @ self.weights) + self.bias


class Model(NamedTuple):
    levels: tuple[Level, ...]  # from coarse to fine
    judge: Judge

    @property
    def mean_shape(self) -> Points:
        return self.levels[0].model.mean_shape
