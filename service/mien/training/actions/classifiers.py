"""The recipe for McCall and Trivedi's classifiers, from the landmark network's points on labelled views."""

import numpy as np

from mien.actions.stumps import SplineFeatures, control_points, direction_terms
from mien.core.arrays import Floats
from mien.geometry.pose import Pose
from mien.tracking.neural import network as layout
from mien.training.actions.adaboost import boost
from mien.training.actions.scaling import LIMITS, gains_and_offsets
from mien.training.storage import Arrays

_ROUNDS = 120
_CLEAR = 2  # grades


def _measured(rows: Floats) -> tuple[Floats, Floats]:
    rows = rows.astype(np.float64)
    controls = [control_points(row[layout.POINTS].view(np.complex128)) for row in rows]
    return np.array(controls), np.array([direction_terms(Pose.of(row[layout.ROTATION].reshape(3, 3))) for row in rows])


def train(rows: Floats, grades: Floats, resting_rows: Floats) -> Arrays:
    """Rows are the network's outputs: for the views that have `grades`, and for real faces at rest."""
    (controls, terms), (resting_controls, resting_terms) = _measured(rows), _measured(resting_rows)
    knots = np.linalg.lstsq(resting_terms, resting_controls.reshape(len(resting_rows), -1))[0][0].reshape(-1, 2)
    features, resting = (np.array([*map(SplineFeatures(knots), faces)]) for faces in (controls, resting_controls))
    turning = np.linalg.lstsq(resting_terms, resting)[0]
    stumps = boost(features - terms @ turning, (grades >= _CLEAR).astype(float) - (grades == 0), _ROUNDS)
    gains, offsets = gains_and_offsets(stumps.margins(resting - resting_terms @ turning), LIMITS, least_spread=0.1)
    return {
        "knots": knots,
        "turning": turning,
        "offsets": offsets,
        "features": stumps.features.astype(np.int16),
        "thresholds": stumps.thresholds.astype(np.float32),
        "votes": (stumps.votes * gains[:, None]).astype(np.float32),
    }
