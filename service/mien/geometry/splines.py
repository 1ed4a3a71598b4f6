"""Thin-plate splines: the smoothest map that takes some points to others (Bookstein, 1989)."""

import numpy as np

from mien.core.arrays import Floats


def _terms(places: Floats, knots: Floats) -> Floats:
    """The radial terms of each place, and then its affine ones."""
    squared = np.maximum((places**2).sum(1)[:, None] + (knots**2).sum(1) - 2 * places @ knots.T, 1e-12)
    radial = squared * np.log(squared) if knots.shape[1] == 2 else -np.sqrt(squared)
    return np.column_stack([radial, np.ones(len(places), places.dtype), places])


def weights(knots: Floats, stiffness: float = 0.0) -> Floats:
    """The matrix from the knots' targets to the spline's coefficients: one for each knot, then the affine ones.

    The knots' own coefficients are the non-affine part: no shift, turn, zoom or shear of the knots gives them a value.
    """
    count, terms = len(knots), _terms(knots, knots)
    system = np.zeros((terms.shape[1],) * 2)
    system[:count], system[count:, :count] = terms, terms[:, count:].T
    system[:count, :count] += stiffness * np.eye(count)
    return np.asarray(np.linalg.inv(system)[:, :count])


def mapped(places: Floats, knots: Floats, targets: Floats, stiffness: float = 0.0) -> Floats:
    """Where the spline that takes `knots` to `targets` takes `places`. Rows are points, in two or three dimensions."""
    return np.asarray(_terms(places, knots.astype(places.dtype)) @ (weights(knots, stiffness) @ targets))
