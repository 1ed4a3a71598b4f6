"""Rendered heads whose place in space is known, for fitting and measuring `position`."""

import dataclasses
import itertools

import numpy as np

from mien.core.arrays import Floats
from mien.geometry import landmarks as lm
from mien.geometry.camera import Camera
from mien.geometry.pose import Pose
from mien.geometry.space import PUPIL_DISTANCE
from mien.training.rendering import displays
from mien.training.rendering.head import LANDMARK_VERTICES, Head, Shot


def camera_for(shot: Shot, side: int) -> Camera:
    """The one that a square render of this many pixels implies."""
    return Camera(complex(side - 1, side - 1) / 2, side / shot.field_of_view * shot.distance)


def true_points(head: Head, shot: Shot) -> Floats:
    """The 70 points in millimetres from the camera, with the eyes straight and the head scaled to the usual pupils."""
    straight = dataclasses.replace(shot, gaze=Pose(0, 0, 0))
    points = head.placed(head.shaped(straight)[LANDMARK_VERTICES], shot) + np.array([0, 0, shot.distance])
    return np.asarray(points * PUPIL_DISTANCE / np.linalg.norm(points[lm.LEFT_PUPIL] - points[lm.RIGHT_PUPIL]))


def grimaces(head: Head) -> list[dict[str, float]]:
    """The morphs of each display that the head can show, at full strength."""
    possible = displays.possible(itertools.chain(*displays.PARTS), head.working_morphs())
    return [displays.morphs_of([(display, 1.0)]) for display in possible]
