"""Openness and gaze in real stills."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats
from mien.datasets import held_out
from mien.datasets.teachers.gaze import MOST_DISAGREEMENT, GazeTeacher
from mien.evaluation import gaze
from mien.evaluation.real_faces import portrait_of
from mien.evaluation.systems import OURS, Figures, System, nearest, percent, shows
from mien.results import Eyes, Face
from mien.session import Models, analyze

SETS = ("300w", "aflw2000", "fairface", "fairface-val", "genki")  # that the faces are in
_WINK_GAP, _SHUT = 0.2, 0.35  # openness
_FOLDS = 5  # of the fit that gives the peer a gaze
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


def _looks(root: Path, models: Models, peer: System, teacher: GazeTeacher) -> Iterator[gaze.Look]:
    for index, path in enumerate(datasets.pictures(root)):
        picture = np.pad(datasets.read(path, colour=True), [[_BORDER] * 2] * 2 + [[0, 0]], constant_values=_BORDER_GREY)
        if theirs := nearest(peer(picture), len(picture) * (0.5 + 0.5j), len(picture) / 4):
            label = teacher.label(picture, theirs.points, theirs.pose.rotation())
            if label.disagreement < MOST_DISAGREEMENT:
                ours = next((face.gaze for face in analyze(picture, models=models, faces=1).faces), None)
                yield gaze.Look(label.direction, index % _FOLDS, ours, theirs)


def teacher_gaze(root: Path, models: Models, peer: System, peers: Path) -> Figures:
    """The teacher looks where MediaPipe puts the eyes, so that nothing of ours reaches its labels."""
    looks = list(_looks(root, models, peer, GazeTeacher(peers)))
    return {"faces on which the teacher agrees with itself": {OURS: float(len(looks))}} | gaze.figures_of(looks)
