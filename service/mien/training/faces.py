"""Real faces whose model labels can be trusted."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Points
from mien.geometry.pose import Pose
from mien.training.storage import Arrays
from mien.training.workspace import Workspace

# In crop sides. The teacher disagrees more on any turned face, so a tighter limit would leave only frontal ones.
MAX_DISAGREEMENT = 0.01
# On rendered heads, whose pose is exact, the teacher reports 0.87 of a turn and 0.92 of a nod.
_YAW_GAIN, _PITCH_GAIN = 1.15, 1.08
CREDITS = (
    "FairFace (Kärkkäinen and Joo 2021, CC BY 4.0) and Pointing'04 (Gourier, Hall and Crowley 2004), "
    "model-labelled by MediaPipe Face Landmarker (Google, Apache-2.0)"
)


class Face(NamedTuple):
    path: Path
    points: Points
    rotation: Floats
    disagreement: float


def trusted(paths: list[Path], labels: Arrays) -> list[Face]:
    rows = np.flatnonzero(labels["disagreements"] < MAX_DISAGREEMENT)
    return [Face(paths[i], labels["points"][i], labels["rotations"][i], labels["disagreements"][i]) for i in rows]


def labelled_faces(workspace: Workspace, name: str) -> list[Face]:
    faces = trusted(workspace.pictures(name), workspace.labels(name))
    return [face._replace(rotation=_at_full_size(face.rotation)) for face in faces]


def model_labelled(workspace: Workspace) -> list[Face]:
    return labelled_faces(workspace, "pointing04") + labelled_faces(workspace, "fairface")


def _at_full_size(rotation: Floats) -> Floats:
    yaw, pitch, roll = Pose.of(rotation)
    return Pose(yaw * _YAW_GAIN, pitch * _PITCH_GAIN, roll).rotation()
