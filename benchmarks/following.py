"""What the benchmarks of the trackers share: each one's points in a video, and their distance from MediaPipe's."""

import math

import numpy as np
import rich
from rich.table import Table

import mien
from mien import datasets
from mien.cli.shared import DEFAULT_CACHE
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.frames.video import read_video
from mien.geometry import landmarks as lm
from mien.geometry import schemes
from mien.training.storage import kept

SHARED_POINTS = 22  # The 26 and the 23 both begin with them.
CORNERS = schemes.SCHEMES[26].within(
    [lm.LEFT_EYE_OUTER, lm.LEFT_EYE_INNER, lm.RIGHT_EYE_OUTER, lm.RIGHT_EYE_INNER, lm.MOUTH_LEFT, lm.MOUTH_RIGHT]
)
NULL_ERROR = 10  # what a missing point counts as, in % of the eye-corner distance


def folder(data, name):
    return datasets.set_folder(data, name, DEFAULT_CACHE / "data")


def held_out_scenes(data):
    return datasets.scenes(folder(data, "scenes"), held_out=True)


def timed(video, *, colour=False):
    return ((frame.t, frame.colour() if colour else frame.grey()) for frame in read_video(video))


def points_of(face):
    return np.array([complex(*point) if point else math.nan for point in face.landmarks])


def our_points(frames, tracker, models=None):
    """The tracker's own points in each of the timed frames, NaN where missing."""
    session = mien.Session(tracker=tracker, models=models)
    nothing = np.full(int(session.options.landmarks), math.nan)
    seen = (session.update(picture, t).faces for t, picture in frames)
    return np.array([points_of(faces[0]) if faces else nothing for faces in seen])


def peer_points(frames, mediapipe_python, data):
    table = mesh_table.load(data / "peers")
    with MediaPipe(mediapipe_python, data / "peers", "video") as peer:
        seen = (peer.ask(picture, t).meshes for t, picture in frames)
        return np.array([table @ meshes[0] if meshes else np.full(lm.COUNT, math.nan) for meshes in seen])


def reference(video, mediapipe_python, data):
    """MediaPipe's points in a whole video. They are kept, since they cost more than all of ours."""
    path = DEFAULT_CACHE / "mediapipe" / f"{video.name}-{video.stat().st_size}.npz"
    return kept(path, lambda: {"points": peer_points(timed(video, colour=True), mediapipe_python, data)})["points"]


def shared(points):
    """From a row of any scheme's points for each frame."""
    return (points @ schemes.SCHEMES[26].view.T if points.shape[1] == lm.COUNT else points)[:, :SHARED_POINTS]


def errors(points, truth):
    """Of the shared points, in % of the eye-corner distance; NaN for a missing one."""
    eyes = abs(truth[:, lm.LEFT_EYE_OUTER] - truth[:, lm.RIGHT_EYE_OUTER])
    return 100 * abs(shared(points) - shared(truth)) / eyes[:, None]


def show(headings, rows):
    table = Table(*headings)
    for row in rows:
        table.add_row(*(f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in row))
    rich.print(table)
