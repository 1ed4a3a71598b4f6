"""The recipe for the typical resting face: the landmark network's own measures of FairFace, fitted against pose."""

import numpy as np

from mien import datasets
from mien.actions.measures import distances
from mien.actions.typical_face import TypicalFace, view_terms
from mien.errors import MienError
from mien.geometry.pose import Pose
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.network.review import found
from mien.training.workspace import Workspace

_CLOSED_LIPS = 0.04  # the gap, in eye distances
_STEEPEST_YAW = 60
_LEAST_FACES = 20  # more than the fit has terms


def train(workspace: Workspace, network: LandmarkNetwork) -> TypicalFace:
    terms, measured = [], []
    for path in workspace.pictures("fairface"):
        if reading := found(network, datasets.read(path)):
            pose, seen = Pose.of(reading.rotation), distances(reading.points)
            if seen[-1] < _CLOSED_LIPS and abs(pose.yaw) < _STEEPEST_YAW:
                terms.append(view_terms(pose))
                measured.append(seen)
    if len(terms) < _LEAST_FACES:
        raise MienError(
            "bad_model",
            f"the landmark network finds {len(terms)} faces with closed lips and the resting face needs "
            f"{_LEAST_FACES}: train with more --samples or a larger --share",
        )
    # Least absolute errors, by reweighting: closed-lip smiles and frowns remain among the faces.
    design, targets = np.array(terms), np.array(measured).T
    coefficients = []
    for target in targets:
        weights = np.ones(len(target))
        for _ in range(20):
            fitted = np.linalg.lstsq(design * weights[:, None], target * weights, rcond=1e-4)[0]
            weights = np.maximum(abs(design @ fitted - target), 1e-3) ** -0.5
        coefficients.append(fitted)
    return TypicalFace(np.array(coefficients))
