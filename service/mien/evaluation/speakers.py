"""Gestures, speech and states of people who talk, read frame by frame as a stream would be."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mien import datasets
from mien.datasets import head_series
from mien.datasets.head_series import Talk
from mien.evaluation.motion import EAGER
from mien.evaluation.systems import OURS, Figures, percent
from mien.frames.video import read_video
from mien.recordings.one_pass import analyze_video
from mien.results import FrameResult
from mien.session import Models, Session, Tracked

# Seconds into a GRID clip. Only one of them has sound, so this is the usual span of the lips' motion, set by eye.
_SENTENCE = 0.6, 2.1


class Clip(NamedTuple):
    talk: Talk
    minutes: float
    speaking: list[bool]
    events: Counter[str]
    eager_events: Counter[str]


def _speaking(results: Iterable[FrameResult]) -> list[bool]:
    return [any("speaking" in face.cues for face in result.faces) for result in results]


def clip_of(talk: Talk, tracked: Sequence[Tracked], models: Models) -> Clip:
    usual = list(map(Session(models=models).read, tracked))
    eager = map(Session(models=models, sensitivity=EAGER).read, tracked)
    counts = (Counter[str](event.type for result in each for event in result.events) for each in (usual, eager))
    return Clip(talk, (tracked[-1].t - tracked[0].t) / 60, _speaking(usual), *counts)


def figures_of(clips: Sequence[Clip]) -> Figures:
    """For everyone, and for the people who are not in the fit of the gestures' test."""
    figures = {}
    for people, chosen in (("", clips), ("held-out people: ", [clip for clip in clips if not clip.talk.fitted])):
        for kind in ("nod", "shake"):
            coded = [clip for clip in chosen if clip.talk.coded[kind]]
            others = [clip for clip in chosen if not clip.talk.coded[kind]]
            figures[f"{people}{kind}s a minute in clips not coded for them"] = _rate(others, kind)
            title = f"{people}clips coded for {kind}s that have one"
            figures[f"{title}, %"] = percent([clip.events[kind] > 0 for clip in coded])
            figures[f"{title} at sensitivity {EAGER}, %"] = percent([clip.eager_events[kind] > 0 for clip in coded])
        figures[f"{people}frames with speaking, %"] = percent([each for clip in chosen for each in clip.speaking])
        figures[f"{people}changes of state a minute"] = _rate(chosen, "state")
    return {name: {OURS: value} for name, value in figures.items()}


def _rate(clips: Sequence[Clip], kind: str) -> float:
    return sum(clip.events[kind] for clip in clips) / sum(clip.minutes for clip in clips)


def gestures_and_states(root: Path, models: Models) -> Figures:
    clips = []
    for talk in head_series.talks(root):
        session = Session(models=models)
        clips.append(clip_of(talk, [session.track(frame.grey(), frame.t) for frame in read_video(talk.path)], models))
    return figures_of(clips)


def speech(videos: Path, posed: Path, blinks: Path, models: Models) -> Figures:
    """The share of frames with the `speaking` cue, where people do speak and where they do not."""

    def results(paths: Iterable[Path]) -> Iterable[list[FrameResult]]:
        return (list(analyze_video(path, models=models, faces=1)) for path in paths)

    start, end = _SENTENCE
    spoken = results(path for path in datasets.files(videos) if path.name.startswith("speaker-"))
    frames = {
        "spoken sentences": (each for clip in spoken for each in clip if start <= each.t - clip[0].t <= end),
        "silent people": (each for clip in results(sorted(blinks.glob("*.mp4"))) for each in clip),
        "still-head.mp4": (each for clip in results([posed / "still-head.mp4"]) for each in clip),
    }
    return {f"{name}: frames with speaking, %": {OURS: percent(_speaking(each))} for name, each in frames.items()}
