"""Blinks against people's labels, on the ZJU Eyeblink clips."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats
from mien.datasets.teachers.landmarker import MediaPipe
from mien.evaluation.systems import OURS, PEER, Figures
from mien.frames.video import read_video
from mien.session import Models, Session

_TOLERANCE = 0.15  # seconds, between an event's start and a labelled blink
_FITTED_PEOPLE = 5  # The thresholds were set on the first five people.
_PEER_THRESHOLDS = np.arange(0.05, 0.6, 0.025)  # of eyeBlink, above a clip's 30th percentile

Spans = Mapping[str, Sequence[tuple[float, float]]]  # by clip
Starts = Mapping[str, Sequence[float]]


def labelled_blinks(root: Path) -> Spans:
    spans = defaultdict(list)
    for row in datasets.labels(root, "start", "end"):
        spans[row["file"]].append((float(row["start"]), float(row["end"])))
    return {path.name: spans[path.name] for path in sorted(root.glob("*.mp4"))}


def scores(spans: Spans, starts: Starts) -> tuple[float, float]:
    """Recall and F1. Each event counts for one blink."""
    hits = 0
    for clip, blinks in spans.items():
        unused = list(starts[clip])
        for first, last in blinks:
            if near := [start for start in unused if first - _TOLERANCE <= start <= last + _TOLERANCE]:
                unused.remove(near[0])
                hits += 1
    labelled, found = sum(map(len, spans.values())), sum(len(starts[clip]) for clip in spans)
    return hits / labelled, 2 * hits / (labelled + found)


def _our_starts(path: Path, models: Models, step: int) -> list[float]:
    session = Session(models=models)
    results = (
        session.update(frame.grey(), frame.t) for index, frame in enumerate(read_video(path)) if index % step == 0
    )
    return [event.start for result in results for event in result.events if event.type == "blink"]


def _peer_closures(path: Path, python: Path, peers: Path) -> Floats:
    """A row of time and closure for each frame with a face."""
    with MediaPipe(python, peers, "video") as mediapipe:
        answers = [(frame.t, mediapipe.ask(frame.colour(), frame.t).blendshapes) for frame in read_video(path)]
    return np.array([(t, (one["eyeBlinkLeft"] + one["eyeBlinkRight"]) / 2) for t, faces in answers for one in faces])


def _crossings(closures: Floats, threshold: float) -> list[float]:
    times, values = closures.T
    shut = values > np.percentile(values, 30) + threshold
    return list(times[np.diff(shut.astype(int), prepend=0) == 1])


def _figures(title: str, spans: Spans, systems: Mapping[str, Iterable[Starts]]) -> Figures:
    """A system with several settings is scored at its best."""
    best = {
        name: max((scores(spans, starts) for starts in settings), key=lambda pair: pair[1])
        for name, settings in systems.items()
    }
    return {
        f"{title}: recall, %": {name: 100 * recall for name, (recall, _) in best.items()},
        f"{title}: F1": {name: f1 for name, (_, f1) in best.items()},
    }


def zju_blinks(root: Path, models: Models, mediapipe_python: Path | None, peers: Path) -> Figures:
    spans = labelled_blinks(root)
    unseen = sorted({clip.partition("-")[0] for clip in spans})[_FITTED_PEOPLE:]
    systems: dict[str, list[Starts]] = {OURS: [{clip: _our_starts(root / clip, models, 1) for clip in spans}]}
    if mediapipe_python:
        closures = {clip: _peer_closures(root / clip, mediapipe_python, peers) for clip in spans}
        systems[PEER] = [{clip: _crossings(closures[clip], least) for clip in spans} for least in _PEER_THRESHOLDS]
    held_out = {clip: blinks for clip, blinks in spans.items() if clip.partition("-")[0] in unseen}
    halved = {OURS: [{clip: _our_starts(root / clip, models, 2) for clip in spans}]}
    return (
        _figures("all", spans, systems)
        | _figures("held-out people", held_out, systems)
        | _figures("15 fps", spans, halved)
    )


def counted(video: Path, models: Models) -> Figures:
    return {f"blinks in {video.name}": {OURS: len(_our_starts(datasets.required(video), models, 1))}}
