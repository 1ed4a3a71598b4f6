"""Openness and gaze in real stills."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats
from mien.datasets import held_out
from mien.datasets.teachers.gaze import MOST_DISAGREEMENT, GazeTeacher
from mien.evaluation.real_faces import portrait_of
from mien.evaluation.systems import OURS, Figures, System, nearest, percent, shows
from mien.geometry.pose import Pose
from mien.results import Eyes, Face, Gaze
from mien.session import Models, analyze
from mien.tracking.neural.eye_network import gaze_angles

SETS = ("300w", "aflw2000", "fairface", "fairface-val", "genki")  # that the faces are in
_WINK_GAP, _SHUT = 0.2, 0.35  # openness
_BORDER, _BORDER_GREY = 48, 128  # MediaPipe finds a tightly cropped face only with a border.


def _openness(face: Face | None) -> Floats:
    """The person's left and right; NaN where unknown."""
    eyes = (face and face.eyes) or Eyes(None, None)
    return np.array([eyes.left, eyes.right], float)


def real_eyes(folders: Mapping[str, Path], models: Models) -> Figures:
    """A face whose eyes are not read shows no cue and no unit, so the first figure says how many are."""
    faces: dict[str, list[Face | None]] = {}
    for row in held_out.labelled(held_out.EYES):
        picture = portrait_of(folders[row["set"]] / row["file"], row)
        found = analyze(picture, models=models, region=[len(picture) * share for share in (0.3, 0.3, 0.4, 0.4)]).faces
        faces.setdefault(row["eyes"], []).append(found[0] if found else None)
    gaps = [
        sign * np.diff(_openness(face))[0]
        for sign, side in ((1, "left"), (-1, "right"))
        for face in faces[f"wink_{side}"]
    ]
    winks, others = faces["wink_left"] + faces["wink_right"], faces["shut"] + faces["down"] + faces["open"]
    figures = {
        "with eyes read": [bool(face and face.eyes) for face in winks + others],
        f"winks on the right side, and {_WINK_GAP} apart": [gap >= _WINK_GAP for gap in gaps],
        "winks with the cue": [bool(face and "wink" in face.cues) for face in winks],
        "others with the cue": [bool(face and "wink" in face.cues) for face in others],
        f"shut eyes under {_SHUT}": [np.fmax(*_openness(face)) < _SHUT for face in faces["shut"]],
        **{f"{eyes}: with AU43": [shows(face, "AU43") for face in faces[eyes]] for eyes in ("shut", "down", "open")},
    }
    return {f"{title} ({len(flags)}), %": {OURS: percent(flags)} for title, flags in figures.items()}


def degrees_apart(gaze: Gaze, direction: complex) -> float:
    """`direction` is a unit vector's part in the picture."""
    angles = gaze_angles(direction)
    ours, theirs = (Pose(*pair, 0).rotation()[:, 2] for pair in ((gaze.yaw, gaze.pitch), (angles.real, angles.imag)))
    return float(np.degrees(np.arccos(min(float(ours @ theirs), 1.0))))


def _gaze_misses(root: Path, models: Models, peer: System, teacher: GazeTeacher) -> Iterator[float]:
    """NaN where we give no gaze."""
    for path in datasets.pictures(root):
        picture = np.pad(datasets.read(path, colour=True), [[_BORDER] * 2] * 2 + [[0, 0]], constant_values=_BORDER_GREY)
        if theirs := nearest(peer(picture), len(picture) * (0.5 + 0.5j), len(picture) / 4):
            label = teacher.label(picture, theirs.points, theirs.pose.rotation())
            if label.disagreement < MOST_DISAGREEMENT:
                gaze = next((face.gaze for face in analyze(picture, models=models, faces=1).faces), None)
                yield degrees_apart(gaze, label.direction) if gaze else np.nan


def teacher_gaze(root: Path, models: Models, peer: System, peers: Path) -> Figures:
    """The teacher looks where MediaPipe puts the eyes, so that nothing of ours reaches its labels."""
    misses = np.array(list(_gaze_misses(root, models, peer, GazeTeacher(peers))))
    return {
        "faces on which the teacher agrees with itself": {OURS: len(misses)},
        "with a gaze, %": {OURS: percent(~np.isnan(misses))},
        "mean error, degrees": {OURS: float(np.nanmean(misses))},
        "median error, degrees": {OURS: float(np.nanmedian(misses))},
    }
