"""McCall and Trivedi, section 4: the non-affine part of a thin-plate spline, classified by AdaBoost over stumps."""

import math
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats, Integers, Points
from mien.geometry import landmarks as lm
from mien.geometry import schemes, splines
from mien.geometry.pose import Pose


def control_points(points: Points) -> Floats:
    return lm.as_pairs(schemes.reduced(points, 23))


class SplineFeatures:
    """Of the spline from `knots`, a face at rest, to another face."""

    def __init__(self, knots: Floats) -> None:
        self._knots = (knots - knots.mean(axis=0)) / knots.std(axis=0).sum()
        # The lips' knots all but touch in a face at rest, so the spline is not made to pass through them exactly.
        self._weights = splines.weights(self._knots, stiffness=0.01)[: len(knots)]

    def __call__(self, controls: Floats) -> Floats:
        """The radial terms' coefficients, and how far those terms move each knot, once the affine part is undone."""
        centred = controls - controls.mean(axis=0)
        upright = centred @ np.linalg.solve(self._knots.T @ centred, self._knots.T @ self._knots)
        return np.concatenate([self._weights @ upright, upright - self._knots], axis=None)


def direction_terms(pose: Pose) -> Floats:
    """A turn in depth is not quite affine. What is left of it is fitted to these."""
    across, down, _ = pose.rotation()[2]
    return np.array([1, across, down, across**2, across * down, down**2, math.pow(across, 3)])


@dataclass(frozen=True, slots=True)
class Stumps:
    """Each array is (classifier, stump). A stump adds its vote above its threshold, and takes it away below."""

    features: Integers
    thresholds: Floats
    votes: Floats

    def margins(self, features: Floats) -> Floats:
        return np.asarray(np.where(features[..., self.features] > self.thresholds, self.votes, -self.votes).sum(-1))


class SplineClassifiers:
    def __init__(self, knots: Floats, turning: Floats, offsets: Floats, **stumps: Floats) -> None:
        self._features, self._turning, self._offsets = SplineFeatures(knots), turning, offsets
        self._stumps = Stumps(stumps["features"].astype(np.intp), stumps["thresholds"], stumps["votes"])

    def levels(self, points: Points, pose: Pose) -> list[float]:
        features = self._features(control_points(points)) - direction_terms(pose) @ self._turning
        levels: list[float] = (self._stumps.margins(features) + self._offsets).tolist()
        return levels
