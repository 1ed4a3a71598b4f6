"""Gestures and states from pixels to events, on videos of rendered heads that no model was trained on."""

import collections
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.evaluation.motion import EAGER
from mien.evaluation.systems import OURS, Figures, percent
from mien.results import FrameResult, GestureEvent
from mien.session import Models, Session, Tracked
from mien.training.rendering.films import CLEAR_DEGREES, RATE, Film, Scene, films
from mien.training.rendering.head import head_files

_GESTURES = ("nod", "shake")
_LATE = 0.5  # seconds after a gesture's end, beyond which an event is not its own
_RAMP = 0.3  # seconds before a display's end at which it is still whole


class Outcome(NamedTuple):
    delays: list[float]  # of each gesture that was found
    missed: int
    false: int


def watch(film: Film, models: Models, rates: Sequence[int]) -> dict[int, list[Tracked]]:
    sessions = {rate: Session(models=models) for rate in rates}
    tracked: dict[int, list[Tracked]] = {rate: [] for rate in rates}
    for number, (t, picture) in enumerate(film.frames()):
        for rate, session in sessions.items():
            if number % (RATE // rate) == 0:
                tracked[rate].append(session.track(picture, t))
    return tracked


def match_gestures(scenes: Iterable[Scene], results: Iterable[FrameResult], least: float = 0) -> Outcome:
    """A gesture owns the first event of its kind. Every other event is false, a second one for it included.

    A gesture of fewer than `least` degrees is neither found nor missed.
    """
    events = [
        (result.t, event.type) for result in results for event in result.events if isinstance(event, GestureEvent)
    ]
    delays, missed = [], 0
    for scene in (scene for scene in scenes if scene.act.label in _GESTURES):
        own = [(t, kind) for t, kind in events if kind == scene.act.label and scene.start <= t <= scene.end + _LATE]
        if own:
            events.remove(own[0])
        if scene.act.facts["amplitude"] >= least:
            delays += [t - scene.start - scene.act.facts["completed"] for t, _ in own[:1]]
            missed += not own
    return Outcome(delays, missed, len(events))


def _scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    delays = [1000 * delay for outcome in outcomes for delay in outcome.delays]
    missed, false = sum(outcome.missed for outcome in outcomes), sum(outcome.false for outcome in outcomes)
    scores = {"F1": 2 * len(delays) / (2 * len(delays) + missed + false), "found": len(delays)}
    scores |= {"missed": missed, "false": false}
    if delays:
        scores["median delay, ms"] = float(np.median(delays))
        scores["90th percentile of delay, ms"] = float(np.percentile(delays, 90))
    return scores


def gestures(heads: Path, models: Models) -> Figures:
    """Clear gestures at the default sensitivity, and those of every size at a higher one."""
    outcomes = collections.defaultdict(list)
    for _, film in films(head_files(heads, held_out=True), "gestures"):
        for rate, tracked in watch(film, models, (10, 15, 30)).items():
            usual, eager = Session(models=models), Session(models=models, sensitivity=EAGER)
            clear = match_gestures(film.scenes, map(usual.read, tracked), CLEAR_DEGREES)
            outcomes[f"{rate} fps, from {CLEAR_DEGREES} degrees"].append(clear)
            outcomes[f"{rate} fps, sensitivity {EAGER}"].append(match_gestures(film.scenes, map(eager.read, tracked)))
    return {
        f"{setting}: {name}": {OURS: value}
        for setting, each in outcomes.items()
        for name, value in _scores(each).items()
    }


def state_given(scene: Scene, results: Iterable[FrameResult]) -> str | None:
    """The state in the last frame of the whole display."""
    end = scene.end if scene.act.label in ("agreeing", "disagreeing") else scene.end - _RAMP
    faces = [result.faces for result in results if result.t <= end][-1]
    return faces[0].state.label if faces and faces[0].state else None


def states(heads: Path, models: Models) -> Figures:
    right: dict[str, list[bool]] = {}
    changes = 0
    for _, film in films(head_files(heads, held_out=True), "states"):
        results = list(map(Session(models=models).read, watch(film, models, [15])[15]))
        shown = [scene for scene in film.scenes if scene.act.label != "blink"]
        changes += sum(e.type == "state" for result in results if result.t < shown[0].start for e in result.events)
        for scene in shown:
            right.setdefault(scene.act.label, []).append(state_given(scene, results) == scene.act.label)
    every = [each for label in sorted(right) for each in right[label]]
    figures = {f"{label}: right, %": percent(right[label]) for label in sorted(right)}
    figures |= {"displays": len(every), "all: right, %": percent(every), "changes of state at rest": changes}
    return {name: {OURS: value} for name, value in figures.items()}
