"""Both teachers' labels for real faces: points and blendshapes from MediaPipe, and gaze from Intel's network."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Pixels, Points
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.gaze import GazeTeacher
from mien.datasets.teachers.landmarker import MediaPipe
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.network.review import found
from mien.training.storage import Arrays, kept
from mien.training.workspace import Workspace

log = logging.getLogger(__name__)

_SHARD = 500  # pictures between two saves
_VIEW_PIXELS, _VIEW_SIDES, _BORDER_GREY = 320, 1.7, 128
_ROW = np.dtype(
    [
        ("picture", np.int32),  # its place in the set
        ("tracked", np.complex64, lm.COUNT),  # by our landmark network, which decides where the patches lie
        ("rotation", np.float32, (3, 3)),
        ("points", np.complex64, lm.COUNT),
        ("misses", np.float32, lm.COUNT),  # between the two views' points, in eye distances
        ("blendshapes", np.float32, 52),
        ("gaze", np.complex64),
        ("gaze_disagreement", np.float32),
    ]
)


def _other_side(name: str) -> str:
    return name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left")


class _Teachers:
    def __init__(self, mediapipe: MediaPipe, network: LandmarkNetwork, peers: Path) -> None:
        self._mediapipe, self._network = mediapipe, network
        self._table, self._gaze = mesh_table.load(peers), GazeTeacher(peers)
        self.names: list[str] = []

    def label(self, path: Path, start: Crop | None) -> tuple[object, ...] | None:
        picture, reading = datasets.read(path, colour=True), found(self._network, datasets.read(path), start)
        if reading is None:
            return None
        face = Crop.around(reading.points)
        view = Crop(face.centre, face.side * _VIEW_SIDES)
        if not (plain := self._look(picture, view, False)) or not (mirrored := self._look(picture, view, True)):
            return None
        points, shapes = (plain[0] + mirrored[0]) / 2, (plain[1] + mirrored[1]) / 2
        misses = abs(plain[0] - mirrored[0]) / lm.eye_distance(points)
        gaze = self._gaze.label(picture, points, reading.rotation)
        return reading.points, reading.rotation, points, misses, shapes, *gaze

    def _look(self, picture: Pixels, view: Crop, flip: bool) -> tuple[Points, Floats] | None:
        seen = view.cut(picture, _VIEW_PIXELS, fill=_BORDER_GREY)
        answer = self._mediapipe.ask(seen[:, ::-1].copy() if flip else seen)
        if not answer.meshes:
            return None
        points: Points = self._table @ answer.meshes[0]
        shapes = answer.blendshapes[0]
        self.names = list(shapes)
        points = lm.flipped(points, _VIEW_PIXELS) if flip else points
        weights = np.array([shapes[_other_side(name) if flip else name] for name in shapes])
        return view.to_picture((points + 0.5 + 0.5j) / _VIEW_PIXELS - 0.5 - 0.5j), weights


def labels(
    workspace: Workspace, network: LandmarkNetwork, name: str, faces: Sequence[tuple[Path, Crop | None]]
) -> Arrays:
    """A row for each face that the teachers find, and the blendshapes' `names`."""

    def shard(start: int) -> Arrays:
        log.info("labelling %s: %d of %d", name, start, len(faces))
        with MediaPipe(workspace.mediapipe_python, workspace.peers, "crowd", faces=1) as mediapipe:
            teachers = _Teachers(mediapipe, network, workspace.peers)
            numbered = enumerate(faces[start : start + _SHARD], start)
            rows = np.array([(index, *row) for index, face in numbered if (row := teachers.label(*face))], _ROW)
        return {field: rows[field] for field in _ROW.names or ()} | {"names": np.array(teachers.names)}

    folder = workspace.work / "patches" / "labels"
    shards = [
        kept(folder / f"{name}-{start:06}.npz", lambda start=start: shard(start))  # type: ignore[misc]
        for start in range(0, len(faces), _SHARD)
    ]
    joined = {field: np.concatenate([part[field] for part in shards]) for field in _ROW.names or ()}
    return joined | {"names": shards[0]["names"]}
