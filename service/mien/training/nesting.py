"""Grows a cascade layer by layer, on negatives bootstrapped from its own mistakes (chapter IV, C and D)."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from mien.core.arrays import Flags, Pixels
from mien.detection import cascade as scanning
from mien.detection import haar
from mien.detection.cascade import Cascade
from mien.detection.integral import Integral
from mien.training import boosting
from mien.training.storage import save_arrays

log = logging.getLogger(__name__)

# Of a picture's windows, at most: the negatives come from many pictures, even while the cascade passes most windows.
_TAKEN_SHARE = 0.005


class Background(NamedTuple):
    picture: Pixels  # at the scale at which it is scanned
    free: Flags | None = None  # the top left corners of the windows without the object; by default, all


class Backgrounds(Protocol):
    def __call__(self, rng: np.random.Generator) -> Iterable[Background]:
        """Training ends if they run out."""


class Learner(NamedTuple):
    """Chapter IV's choices."""

    stumps: bool = False  # AdaBoost over stumps, not GentleBoost
    plain: bool = False  # layers that know nothing of each other, not nested ones


@dataclass(frozen=True, slots=True)
class Targets:
    layer_detection: float = 0.99  # D_min, on positives that the layer was not trained on
    layer_false_positives: float = 0.45  # F_max
    false_positives: float = 1e-4  # F_tar, per window
    layer_features: int = 120  # at most
    first_layer_features: int = 120  # A layer has no more than this and those of the layers before it together.
    features: int = 10_000  # No further layer is begun after this many.
    positives: int = 20_000  # drawn afresh for each layer, if there are more
    negatives: int = 16_000
    features_tried: int = 600  # of the pool, in each round
    learner: Learner = field(default=Learner())


def train(
    positives: tuple[Pixels, Pixels], backgrounds: Backgrounds, targets: Targets, checkpoint: Path, seed: Sequence[int]
) -> Cascade:
    """`positives` are the training and the evaluation patches. Their shape is the window's."""
    window = haar.Window(positives[0].shape[2], positives[0].shape[1])
    cascade = Cascade.from_arrays(np.load(checkpoint)) if checkpoint.exists() else _empty(window, targets.learner.plain)
    while len(cascade.features) < targets.features:
        rng = np.random.default_rng([*seed, len(cascade.thresholds)])
        negatives, false_positives = _bootstrap(cascade, backgrounds(rng), targets, rng)
        detection = len(cascade.classify_patches(positives[1])[0]) / len(positives[1])
        log.info(
            "%d layers, %d features: %.1f%% of positives pass, and %.2g of windows",
            *(len(cascade.thresholds), len(cascade.features), 100 * detection, false_positives),
        )
        if false_positives < targets.false_positives or len(negatives) < targets.negatives / 10:
            break
        cascade = _add_layer(cascade, positives, negatives, targets, rng)
        save_arrays(checkpoint, cascade.to_arrays())
    return cascade


def _empty(window: haar.Window, plain: bool) -> Cascade:
    shapes = {"features": (0, 5), "binning": (0, 2), "tables": (0, boosting.BINS), "layer_ends": 0, "thresholds": 0}
    arrays = {name: np.zeros(shape) for name, shape in shapes.items()}
    return Cascade.from_arrays(arrays | {"window": np.array(window), "plain": np.array(plain)})


def _bootstrap(
    cascade: Cascade, pictures: Iterable[Background], targets: Targets, rng: np.random.Generator
) -> tuple[Pixels, float]:
    """Windows that the cascade wrongly passes, and the share of all windows that it does."""
    patches: list[Pixels] = []
    scanned = passed = 0
    for picture, free in pictures:
        integral = Integral.of(picture)
        origins = scanning.grid(integral, cascade.window, stride=2 if free is None else 1)
        origins = origins.ravel() if free is None else origins[free[: origins.shape[0], : origins.shape[1]]]
        mistakes, _ = cascade.classify(integral, origins)
        scanned, passed = scanned + len(origins), passed + len(mistakes)
        taken = rng.permutation(mistakes)[: math.ceil(_TAKEN_SHARE * len(origins))]
        patches += _cut(picture, taken.tolist(), cascade.window)
        if len(patches) >= targets.negatives or scanned > targets.negatives / targets.false_positives / 2:
            break
    return np.array(patches[: targets.negatives]), passed / max(scanned, 1)


def _cut(picture: Pixels, origins: list[int], window: haar.Window) -> Iterator[Pixels]:
    for origin in origins:
        top, left = divmod(origin, picture.shape[1] + 1)
        yield picture[top : top + window.height, left : left + window.width].copy()


def _add_layer(
    cascade: Cascade, positives: tuple[Pixels, Pixels], negatives: Pixels, targets: Targets, rng: np.random.Generator
) -> Cascade:
    # When nested, the layers so far are the new layer's first weak classifier: a sample starts from its score there.
    (objects, object_scores), (held_out, held_out_scores), (mistakes, mistake_scores) = (
        (patches[kept], scores)
        for patches in (rng.permutation(positives[0])[: targets.positives], positives[1], negatives)
        for kept, scores in [cascade.classify_patches(patches)]
    )
    samples, evaluation = boosting.Samples.of(np.concatenate([objects, mistakes])), boosting.Samples.of(held_out)
    labels = np.repeat([1.0, -1.0], [len(objects), len(mistakes)])
    scores = np.concatenate([object_scores, mistake_scores])
    if cascade.plain:
        scores[:], held_out_scores[:] = 0, 0
    tuning = boosting.stump if targets.learner.stumps else boosting.gentle
    pool = haar.pool(cascade.window)
    layer: list[boosting.WeakClassifier] = []
    most = min(targets.layer_features, targets.first_layer_features + len(cascade.features))
    while True:
        tried = pool[rng.integers(len(pool), size=targets.features_tried)]
        layer.append(boosting.next_weak(samples, (labels, scores), tried, tuning, rng))
        scores += samples.respond(layer[-1])
        held_out_scores += evaluation.respond(layer[-1])
        # Just below a score, so that rounding cannot lose the positives that have exactly that one.
        threshold = np.quantile(held_out_scores, 1 - targets.layer_detection, method="lower") - 1e-4
        false_positives = np.mean(scores[labels < 0] >= threshold)
        if false_positives <= targets.layer_false_positives or len(layer) == most:
            break
    return Cascade(
        window=cascade.window,
        features=np.vstack([cascade.features, *(weak.feature for weak in layer)]),
        binning=np.vstack([cascade.binning, *(weak.binning for weak in layer)]),
        tables=np.vstack([cascade.tables, *(weak.table for weak in layer)]),
        layer_ends=np.append(cascade.layer_ends, len(cascade.features) + len(layer)),
        thresholds=np.append(cascade.thresholds, np.float32(threshold)),
        plain=cascade.plain,
    )
