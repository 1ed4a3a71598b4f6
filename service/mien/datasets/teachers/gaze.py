"""Intel's gaze network (Open Model Zoo, Apache-2.0), run with OpenVINO."""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Pixels, Points
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose, in_plane

FILE_NAME = "gaze-estimation-adas-0002.xml"
MOST_DISAGREEMENT = 13  # degrees, beyond which a label is dropped
_PIXELS, _EYE_WIDTHS = 60, 1.8
_CORNERS = [[lm.LEFT_EYE_OUTER, lm.LEFT_EYE_INNER], [lm.RIGHT_EYE_INNER, lm.RIGHT_EYE_OUTER]]


class GazeLabel(NamedTuple):
    direction: complex  # the unit vector's part in the picture: right + i down
    disagreement: float  # in degrees, between the picture and its mirror image


class GazeTeacher:
    def __init__(self, peers: Path) -> None:
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]  # This converter sends telemetry on import.
        import openvino

        settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
        self._network = openvino.Core().compile_model(datasets.required(peers / FILE_NAME), "CPU", settings)

    def label(self, picture: Pixels, points: Points, rotation: Floats) -> GazeLabel:
        """`picture` is BGR."""
        corners = points[_CORNERS]
        level = complex(np.diff(corners.mean(axis=1))[0])
        level /= abs(level)
        left, right = (
            Crop((first + second) / 2, _EYE_WIDTHS * abs(second - first) * level).cut(picture, _PIXELS)
            for first, second in corners.tolist()
        )
        yaw, pitch, _ = Pose.of(in_plane(level.conjugate()) @ rotation)
        plain = self._direction(left, right, yaw, pitch)
        mirrored = -self._direction(right[:, ::-1], left[:, ::-1], -yaw, pitch).conjugate()
        return GazeLabel(level * (plain + mirrored) / 2, float(np.degrees(abs(plain - mirrored))))

    def _direction(self, left: Pixels, right: Pixels, yaw: float, pitch: float) -> complex:
        inputs = {
            "left_eye_image": left.transpose(2, 0, 1)[None].astype(np.float32),
            "right_eye_image": right.transpose(2, 0, 1)[None].astype(np.float32),
            "head_pose_angles": np.array([[yaw, -pitch, 0]], np.float32),
        }
        vector = self._network(inputs)[0][0]
        across, up, _ = (vector / np.linalg.norm(vector)).tolist()
        return complex(across, -up)
