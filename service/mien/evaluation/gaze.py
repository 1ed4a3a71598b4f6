"""The error of a gaze, beside the peer's.

Face Landmarker gives no gaze. It gets one from its head pose and its eyes' blendshapes, by a fit to the truth.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats
from mien.evaluation.systems import OURS, PEER, Figures, Found, percent
from mien.geometry.pose import Pose
from mien.results import Gaze
from mien.tracking.neural.eye_network import gaze_angles


class Look(NamedTuple):
    """One picture of a face."""

    truth: complex  # a unit vector's part in the picture
    group: int  # Pictures of one person share it.
    ours: Gaze | None
    theirs: Found | None


def degrees_apart(gaze: Gaze, direction: complex) -> float:
    """`direction` is a unit vector's part in the picture."""
    angles = gaze_angles(direction)
    ours, theirs = (Pose(*pair, 0).rotation()[:, 2] for pair in ((gaze.yaw, gaze.pitch), (angles.real, angles.imag)))
    return float(np.degrees(np.arccos(min(float(ours @ theirs), 1.0))))


def _features(face: Found) -> list[float]:
    """The lids follow a look down, and a roll of the head mixes the eyes' two directions."""
    eyes = {name: weight for name, weight in face.blendshapes.items() if name.startswith(("eyeLook", "eyeBlink"))}
    across = eyes["eyeLookOutLeft"] + eyes["eyeLookInRight"] - eyes["eyeLookInLeft"] - eyes["eyeLookOutRight"]
    up = eyes["eyeLookUpLeft"] + eyes["eyeLookUpRight"] - eyes["eyeLookDownLeft"] - eyes["eyeLookDownRight"]
    tilt = math.sin(math.radians(face.pose.roll))
    return [1, face.pose.yaw, face.pose.pitch, *eyes.values(), tilt * across, tilt * up]


def _our_misses(looks: Sequence[Look]) -> Floats:
    """In degrees; NaN where we give no gaze."""
    return np.array([degrees_apart(look.ours, look.truth) if look.ours else np.nan for look in looks])


def _peer_misses(looks: Sequence[Look]) -> Floats:
    """Likewise. Each group's gaze comes from a least-squares fit on the other groups."""
    found = {index: _features(look.theirs) for index, look in enumerate(looks) if look.theirs}
    indices, features = np.array([*found]), np.array([*found.values()])
    groups = np.array([looks[index].group for index in found])
    truths = np.array([gaze_angles(looks[index].truth) for index in found])
    misses = np.full(len(looks), np.nan)
    for group in set(groups):
        own = groups == group
        guesses = features[own] @ np.linalg.lstsq(features[~own], truths[~own])[0]
        for index, guess in zip(indices[own], guesses, strict=True):
            misses[index] = degrees_apart(Gaze(guess.real, guess.imag), looks[index].truth)
    return misses


def figures_of(looks: Sequence[Look]) -> Figures:
    misses = {OURS: _our_misses(looks)} | ({PEER: _peer_misses(looks)} if any(look.theirs for look in looks) else {})
    return {
        "with a gaze, %": {name: percent(~np.isnan(each)) for name, each in misses.items()},
        "mean error, degrees": {name: float(np.nanmean(each)) for name, each in misses.items()},
        "median error, degrees": {name: float(np.nanmedian(each)) for name, each in misses.items()},
    }
