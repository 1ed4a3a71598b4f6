"""Starts the MediaPipe worker and talks to it."""

import json
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import cv2
import numpy as np

from mien.core.arrays import Floats, Pixels, Points
from mien.datasets.teachers import worker
from mien.errors import MienError
from mien.geometry.landmarks import as_points

# "still": every picture afresh, without blendshapes. "crowd": with them. "video": tracking.
# "facemesh": tracking of one face by the older FaceMesh, points only.
Mode = Literal["still", "crowd", "video", "facemesh"]

# MediaPipe's y points up and its z at the viewer; ours point down and away.
_TO_OUR_AXES = np.diag([1.0, -1.0, -1.0])


@dataclass(frozen=True, slots=True)
class Answer:
    meshes: list[Points]
    rotations: list[Floats]
    blendshapes: list[dict[str, float]]
    cpu_seconds: float


class MediaPipe:
    def __init__(self, python: Path, peers: Path, mode: Mode, faces: int = 0) -> None:
        """Unless `faces` says otherwise, it looks for eight in a crowd, and else for one."""
        faces = faces or (8 if mode == "crowd" else 1)
        task = peers / "face_landmarker.task"
        for needed in (python, task):
            if not needed.is_file():
                raise MienError("missing_input", f"{needed} does not exist; docs/training.md says how to prepare it")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in __exit__)
        self._process = subprocess.Popen(
            [python, "-I", worker.__file__, task, mode, str(faces)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.communicate()
        self._log.close()

    def ask(self, picture: bytes | Pixels, t: float = 0.0) -> Answer:
        assert self._process.stdin and self._process.stdout
        encoded = picture if isinstance(picture, bytes) else cv2.imencode(".bmp", picture)[1].tobytes()
        try:
            self._process.stdin.write(worker.REQUEST.pack(len(encoded), round(t * 1000)) + encoded)
            self._process.stdin.flush()
            reply = json.loads(self._process.stdout.readline())
        except (BrokenPipeError, json.JSONDecodeError):
            self._log.seek(0)
            raise MienError("peer_failed", f"MediaPipe stopped:\n{self._log.read()[-2000:].decode()}") from None
        return Answer(
            meshes=[as_points(np.array(mesh)) for mesh in reply["meshes"]],
            rotations=[_TO_OUR_AXES @ np.array(rotation) @ _TO_OUR_AXES for rotation in reply["rotations"]],
            blendshapes=reply["blendshapes"],
            cpu_seconds=reply["cpu_seconds"],
        )
