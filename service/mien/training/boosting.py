"""GentleBoost, or AdaBoost with stumps, over Haar-like features (Livingston, chapter IV, section B)."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from mien.core.arrays import Floats, Integers, Pixels
from mien.detection import cascade, haar
from mien.detection.kernel import Array, compiled

BINS = 32
_BINNED_SPREADS = 2.5  # The bins span this many standard deviations of the response each way.
_KERNEL_BINS = 1.0  # Width of equation 36's Gaussian.
_FINALISTS = 8
_NEIGHBOURS = 24  # Similar features tried around each finalist.
# The lightest samples, up to this share of the weight, sit out the search. They are most of a late layer's samples.
_TRIMMED_WEIGHT = 0.02


@dataclass(frozen=True, slots=True)
class WeakClassifier:
    feature: Integers
    binning: Floats
    table: Floats


@dataclass(frozen=True, slots=True)
class Samples:
    """Patches as columns of normalised integral images, so that a feature's responses are a sum of a few rows."""

    window: haar.Window
    integrals: Floats

    @classmethod
    def of(cls, patches: Pixels) -> "Samples":
        window = haar.Window(patches.shape[2], patches.shape[1])
        norms = cascade.inverse_spreads(*cascade.stacked(patches), window)
        integrals = np.array([cv2.integral(patch).ravel() for patch in patches], np.float32) * norms[:, None]
        return cls(window, np.ascontiguousarray(integrals.T))

    def subset(self, columns: Integers) -> "Samples":
        return Samples(self.window, self.integrals.take(columns, axis=1))

    def respond(self, weak: WeakClassifier) -> Floats:
        offsets, weights = haar.corners(weak.feature[None], self.window.width + 1)
        position = weights[0].astype(np.float32) @ self.integrals[offsets[0]] * weak.binning[0] + weak.binning[1]
        return np.asarray(weak.table[position.clip(0, BINS - 1).astype(np.intp)])


@compiled
def _histograms(
    integrals: Array, corners: tuple[Array, Array], classes: Array, weights: Array, out: tuple[Array, Array]
) -> None:
    """Each feature's binning, and the weight of each class in each bin."""
    offsets, signs = corners
    binning, mass = out
    count = integrals.shape[1]
    response = np.empty(count, np.float32)
    slots = np.empty(count, np.uint32)
    for feature in range(len(offsets)):
        response[:] = 0
        for corner in range(haar.CORNERS):
            row, sign = integrals[offsets[feature, corner]], np.float32(signs[feature, corner])
            if sign:
                for i in range(count):
                    response[i] += sign * row[i]
        total = mean = variance = np.float32(0)
        for i in range(count):
            total += weights[i]
            mean += weights[i] * response[i]
        mean /= total
        for i in range(count):
            variance += weights[i] * (response[i] - mean) * (response[i] - mean)
        gain = np.float32(BINS / (2 * _BINNED_SPREADS * np.sqrt(variance / total) + 1e-6))
        shift = np.float32(BINS / 2 - mean * gain)
        binning[feature, 0], binning[feature, 1] = gain, shift
        for i in range(count):
            position = min(max(response[i] * gain + shift, np.float32(0)), np.float32(BINS - 1))
            slots[i] = np.int32(position) + classes[i] * np.int32(BINS)
        histogram = mass[feature]
        for i in range(count):
            histogram[slots[i]] += weights[i]


# From the weight of the positives and of the negatives in each feature's bins, to its table and its error.
Tuning = Callable[[Floats, Floats], tuple[Floats, Floats]]


def gentle(positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    gaussian = np.exp(-0.5 * (np.subtract.outer(np.arange(BINS), np.arange(BINS)) / _KERNEL_BINS) ** 2)
    # Equation 36. The small term keeps a nearly empty bin near zero.
    tables = ((positive - negative) @ gaussian / ((positive + negative) @ gaussian + 1e-3)).astype(np.float16)
    errors = (positive * (1 - tables.astype(float)) ** 2 + negative * (1 + tables.astype(float)) ** 2).sum(axis=1)
    return tables, errors


def stump(positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    """AdaBoost's, with its threshold between two bins. Votes of half of alpha each way make equation 41 equation 32."""
    above = positive.cumsum(axis=1) + negative.sum(axis=1, keepdims=True) - negative.cumsum(axis=1)  # equation 30
    above /= (positive + negative).sum(axis=1, keepdims=True)
    last_below = abs(above - 0.5).argmax(axis=1)[:, None]
    error = np.take_along_axis(above, last_below, axis=1).clip(1e-3, 1 - 1e-3)
    alpha = np.log((1 - error) / error)  # equation 31; negative where the objects are below the threshold
    return np.where(np.arange(BINS) > last_below, alpha, -alpha) / 2, np.minimum(error, 1 - error)[:, 0]


def _fit(samples: Samples, features: Integers, labels: Floats, weights: Floats, tuning: Tuning) -> list[WeakClassifier]:
    """The features with the least errors, each with its table."""
    binning, mass = np.empty((len(features), 2), np.float32), np.zeros((len(features), 2 * BINS), np.float32)
    corners = haar.corners(features, samples.window.width + 1)
    _histograms(samples.integrals, corners, (labels > 0).astype(np.int32), weights.astype(np.float32), (binning, mass))
    tables, errors = tuning(mass[:, BINS:], mass[:, :BINS])
    return [
        WeakClassifier(features[k], binning[k], tables[k].astype(np.float32)) for k in np.argsort(errors)[:_FINALISTS]
    ]


def sample_weights(labels: Floats, scores: Floats) -> Floats:
    """Equation 41 from the start, with half of the total for each class."""
    weights = np.exp(-labels * scores.astype(float))
    positive = labels > 0
    return np.asarray(weights / (2 * np.where(positive, weights[positive].sum(), weights[~positive].sum())))


def next_weak(
    samples: Samples, scored: tuple[Floats, Floats], tried: Integers, tuning: Tuning, rng: np.random.Generator
) -> WeakClassifier:
    """One round: the best of the `tried` features, then the best of those that are similar to them.

    `scored` has the samples' labels, and their scores so far.
    """
    labels, weights = scored[0], sample_weights(*scored)
    lightest = np.argsort(weights, kind="stable")
    heavy = np.sort(lightest[np.cumsum(weights[lightest]) > _TRIMMED_WEIGHT])
    trimmed = samples.subset(heavy)
    leaders = np.array([weak.feature for weak in _fit(trimmed, tried, labels[heavy], weights[heavy], tuning)])
    similar = np.repeat(leaders, _NEIGHBOURS, axis=0)
    similar[:, 1:] += rng.integers(-1, 2, (len(similar), 4), dtype=similar.dtype)
    similar = np.unique(np.concatenate([leaders, similar[haar.fits(similar, samples.window)]]), axis=0)
    finalists = _fit(samples, similar, labels, weights, tuning)
    if tuning is stump:
        return finalists[0]
    # Equations 37 to 39: with equation 38's p, a sample's (t - p)^2 / (p (1 - p)) is exp(-2 z F).
    return min(finalists, key=lambda weak: float((weights**2 * np.exp(-2 * labels * samples.respond(weak))).sum()))
