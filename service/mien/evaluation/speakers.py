"""Gestures, speech and states of people who talk, read frame by frame as a stream would be."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mien import datasets
from mien.datasets import head_series
from mien.datasets.head_series import Talk
from mien.evaluation import three_strokes
from mien.evaluation.motion import EAGER
from mien.evaluation.systems import OURS, Figures, percent
from mien.frames.video import read_video
from mien.recordings.one_pass import analyze_video
from mien.results import CueEvent, FrameResult
from mien.session import Models, Session, Tracked

# Seconds into a GRID clip. Only one of them has sound, so this is the usual span of the lips' motion, set by eye.
_SENTENCE = 0.6, 2.1


THREE_STROKES = "three strokes on openface"


class Clip(NamedTuple):
    talk: Talk
    minutes: float
    speaking: list[bool]
    events: dict[str, Counter[str]]  # by system, and by type or by the cue that starts
    eager_events: Counter[str]


def _speaking(results: Iterable[FrameResult]) -> list[bool]:
    return [any("speaking" in face.cues for face in result.faces) for result in results]


def _counted(results: Iterable[FrameResult]) -> Counter[str]:
    events = (event for result in results for event in result.events)
    return Counter(
        f"{event.cue} cue" if isinstance(event, CueEvent) and event.type == "cue_start" else event.type
        for event in events
    )


def clip_of(talk: Talk, tracked: Sequence[Tracked], models: Models, peer_events: Counter[str]) -> Clip:
    usual = list(map(Session(models=models).read, tracked))
    eager = map(Session(models=models, sensitivity=EAGER).read, tracked)
    events = {OURS: _counted(usual), THREE_STROKES: peer_events}
    return Clip(talk, (tracked[-1].t - tracked[0].t) / 60, _speaking(usual), events, _counted(eager))


def figures_of(clips: Sequence[Clip]) -> Figures:
    """For everyone, and for the people who are not in the fit of the gestures' test."""
    figures, both = {}, (OURS, THREE_STROKES)
    for people, chosen in (("", clips), ("held-out people: ", [clip for clip in clips if not clip.talk.fitted])):
        for kind in ("nod", "shake"):
            coded = [clip for clip in chosen if clip.talk.coded[kind]]
            others = [clip for clip in chosen if not clip.talk.coded[kind]]
            title = f"{people}{kind}s a minute in clips not coded for them"
            figures[title] = {system: _rate(others, kind, system) for system in both}
            eager = sum(clip.eager_events[kind] for clip in others) / sum(clip.minutes for clip in others)
            figures[f"{title} at sensitivity {EAGER}"] = {OURS: eager}
            title = f"{people}clips coded for {kind}s that have one"
            figures[f"{title}, %"] = {one: percent([clip.events[one][kind] > 0 for clip in coded]) for one in both}
            eager = percent([clip.eager_events[kind] > 0 for clip in coded])
            figures[f"{title} at sensitivity {EAGER}, %"] = {OURS: eager}
        speaking = percent([each for clip in chosen for each in clip.speaking])
        figures[f"{people}frames with speaking, %"] = {OURS: speaking}
        figures[f"{people}changes of state a minute"] = {OURS: _rate(chosen, "state")}
        figures[f"{people}winks a minute"] = {OURS: _rate(chosen, "wink cue")}
    return figures


def _rate(clips: Sequence[Clip], kind: str, system: str = OURS) -> float:
    return sum(clip.events[system][kind] for clip in clips) / sum(clip.minutes for clip in clips)


def gestures_and_states(root: Path, head_motion: Path, models: Models) -> Figures:
    clips, sizes = [], three_strokes.strictest_sizes(head_motion)
    for talk in head_series.talks(root):
        session = Session(models=models)
        tracked = [session.track(frame.grey(), frame.t) for frame in read_video(talk.path)]
        peer_events = three_strokes.gestures(root / "openface" / f"{talk.path.stem}.csv", sizes)
        clips.append(clip_of(talk, tracked, models, peer_events))
    settings = {f"least stroke of a {kind}, degrees": {THREE_STROKES: size} for kind, size in sizes.items()}
    return figures_of(clips) | settings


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
