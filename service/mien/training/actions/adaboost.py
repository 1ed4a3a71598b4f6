"""Discrete AdaBoost (Freund and Schapire, 1995) with a decision stump as the weak learner."""

import numpy as np

from mien.actions.stumps import Stumps
from mien.core.arrays import Floats

_THRESHOLDS = 31  # tried for each feature, at its quantiles


def boost(features: Floats, labels: Floats, rounds: int) -> Stumps:
    """One classifier for each column of `labels`: 1, -1, or 0 for a sample that it is not to learn from."""
    count = features.shape[1]
    cuts = np.quantile(features, np.linspace(0, 1, _THRESHOLDS + 2)[1:-1], axis=0).T
    above = (features[:, :, None] > cuts).reshape(len(features), -1).astype(np.float32)
    # Both classes start at equal total weight.
    weights = np.abs(labels) / np.where(labels > 0, (labels > 0).sum(0), (labels < 0).sum(0)).clip(1)
    chosen, votes = np.zeros((2, labels.shape[1], rounds))
    for step in range(rounds):
        signed = (labels * weights / weights.sum(0).clip(1e-30)).astype(np.float32)
        edges = 2 * signed.T @ above - signed.sum(0)[:, None]  # 1 - 2 * error
        best = np.abs(edges).argmax(1)
        chosen[:, step] = best
        votes[:, step] = np.arctanh(edges[np.arange(len(best)), best].clip(-0.999, 0.999))
        weights = weights * np.exp(-labels * votes[:, step] * (2 * above[:, best] - 1))
    feature, cut = np.unravel_index(chosen.astype(int), (count, _THRESHOLDS))
    return Stumps(feature, cuts[feature, cut], votes)
