"""A rendered head's eyes: lids that follow them, and their exact gaze and openness."""

import dataclasses

import numpy as np

from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.training.rendering.head import LANDMARK_VERTICES, Head, Shot
from mien.training.rendering.shots import both

# Morph weights for each degree of the eyes' pitch: both lids sink with a look down, and rise with a look up.
_LIDS_DOWN, _LIDS_UP = {"eyeClose": 0.019, "lowLid": -0.012}, {"eyeOpen": 0.025, "lowLid": 0.012}
_SHUT_GAP, _USUAL_GAP = 0.008, 0.107  # between the lids' vertices, in eye distances


def looking(shot: Shot, gaze: Pose, follow: float = 1.0) -> Shot:
    """The shot with its eyes turned against the head. People differ in how far their lids `follow`."""
    morphs = dict(shot.morphs)
    for name, weight in (_LIDS_UP if gaze.pitch > 0 else _LIDS_DOWN).items():
        for sided in both(name):
            # A lid that is shut already has nowhere to go.
            room = 1 - min(shot.morphs.get(f"{sided[0]}eyeClose", 0), 1)
            morphs[sided] = morphs.get(sided, 0) + weight * follow * abs(gaze.pitch) * room
    return dataclasses.replace(shot, gaze=gaze, morphs=morphs)


def true_gaze(head: Head, shot: Shot) -> complex:
    """The part of the gaze's unit vector that lies across the line from the eyes to the camera: right + i down."""
    eyes = head.placed(head.rest[LANDMARK_VERTICES][lm.PUPILS], shot).mean(axis=0) + np.array([0, 0, shot.distance])
    x, y, z = (shot.pose.rotation() * shot.proportions) @ -shot.gaze.rotation()[:, 2]
    yaw, pitch = np.arctan2(x, -z) + np.arctan2(eyes[0], eyes[2]), np.arctan2(y, np.hypot(x, z))
    pitch += np.arctan2(eyes[1], eyes[2])
    return complex(np.sin(yaw) * np.cos(pitch), np.sin(pitch))


def true_openness(head: Head, shot: Shot) -> tuple[float, float]:
    """Of the eye on the image's left and of that on its right: 0 is shut, and 1 is the typical head's opening."""
    x, y, _ = head.shaped(shot)[LANDMARK_VERTICES].T
    left, right = (
        (y[lower].mean() - y[upper].mean()) / (x[lm.RIGHT_EYE_OUTER] - x[lm.LEFT_EYE_OUTER]) for upper, lower in lm.LIDS
    )
    return _openness(left), _openness(right)


def _openness(gap: float) -> float:
    return max(float(gap - _SHUT_GAP) / (_USUAL_GAP - _SHUT_GAP), 0)
