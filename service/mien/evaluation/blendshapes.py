"""Blendshapes in real clips, against MediaPipe's where those are sound."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mien.core.arrays import Floats, Pixels
from mien.datasets.teachers.landmarker import MediaPipe
from mien.evaluation.systems import OURS, Figures
from mien.frames.video import read_video
from mien.results import BLENDSHAPES
from mien.session import Models, Session

_SOUND = ("jawOpen", "mouthSmile", "mouthPucker", "eyeBlink", "eyeLook", "browInnerUp", "browOuterUp")
_VIDEOS = ("expressions.mp4", "webcam.mp4")  # beside the posed clips
_MOVING = 0.3  # A shape counts in a clip where MediaPipe's spans this much, from the 1st to the 99th percentile.


def row_of(weights: Mapping[str, float | None] | None) -> Floats:
    """In the order of `BLENDSHAPES`; NaN where there is none."""
    return np.array([(weights or {}).get(name) for name in BLENDSHAPES], float)


def peer_weights(frames: Iterable[tuple[Pixels, float]], python: Path, peers: Path) -> Floats:
    with MediaPipe(python, peers, "video") as mediapipe:
        return np.array([row_of(next(iter(mediapipe.ask(*frame).blendshapes), None)) for frame in frames])


def correlation(first: Floats, second: Floats) -> float:
    """Over the frames that both have. It is 0 if either never moves."""
    known = ~np.isnan(first + second)
    moves = known.any() and np.ptp(first[known]) and np.ptp(second[known])
    return float(np.corrcoef(first[known], second[known])[0, 1]) if moves else 0.0


def _our_weights(path: Path, models: Models) -> Floats:
    session = Session(models=models, include=["blendshapes"])
    results = (session.update(frame.grey(), frame.t) for frame in read_video(path))
    return np.array([row_of(result.faces[0].blendshapes if result.faces else None) for result in results])


def agreement(clips: Sequence[tuple[Floats, Floats]]) -> Figures:
    """Each clip is our weights and MediaPipe's."""
    figures: Figures = {}
    for column, name in enumerate(BLENDSHAPES):
        if name.startswith(_SOUND):
            pairs = [(ours[:, column], theirs[:, column]) for ours, theirs in clips]
            found = [correlation(*pair) for pair in pairs if np.ptp(np.nanpercentile(pair[1], [1, 99])) >= _MOVING]
            figures[f"{name}: mean correlation ({len(found)} clips)"] = {OURS: sum(found) / (len(found) or math.nan)}
    return figures


def real_clips(folders: Mapping[str, Path], models: Models, python: Path, peers: Path) -> Figures:
    paths = [*sorted(folders["posed"].glob("*.mp4")), *(folders["video"] / name for name in _VIDEOS)]
    return agreement(
        [
            (
                _our_weights(path, models),
                peer_weights(((one.colour(), one.t) for one in read_video(path)), python, peers),
            )
            for path in paths
        ]
    )
