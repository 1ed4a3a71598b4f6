"""Gestures and tracking over time."""

from collections.abc import Sequence
from pathlib import Path

from mien import datasets
from mien.datasets import head_series
from mien.datasets.head_series import Series, Span, gestures_in
from mien.evaluation.systems import OURS, Figures, System, percent
from mien.options import Options
from mien.recordings.one_pass import analyze_video
from mien.session import Models

EAGER = 0.75  # the sensitivity for those who want every small gesture
_STRICTNESS = {"": Options().strictness, f" at sensitivity {EAGER}": Options(sensitivity=EAGER).strictness}


def _kinds_within(series: Series, spans: Sequence[Span], strictness: float) -> list[set[str]]:
    seen = list(gestures_in(series, strictness))
    return [{kind for t, kind in seen if start <= t <= end} for start, end in spans]


def signers_gestures(root: Path, _: dict[str, System]) -> Figures:
    """The set has points and no pictures, so this measures the gesture machines alone. Signer a is in their fit."""
    figures = {}
    for signer in "ab":
        recordings = {kind: head_series.signer(root, signer, name) for name, kind in head_series.SENTENCES.items()}
        for setting, strictness in _STRICTNESS.items():
            seen = [(kind, each) for kind in recordings for each in _kinds_within(*recordings[kind], strictness)]
            right, wrong = [kind in each for kind, each in seen], [bool(each - {kind}) for kind, each in seen]
            figures[f"signer {signer}: sentences with the right gesture{setting}, %"] = {OURS: percent(right)}
            figures[f"signer {signer}: with the wrong one{setting}, %"] = {OURS: percent(wrong)}
    return figures


def head_motion(root: Path, _: Models) -> Figures:
    """The machines alone, on OpenFace's poses of people who are not in their fit."""
    takes = [take for take in head_series.prompted(root) if take.person > head_series.LAST_PERSON_FITTED]
    clips = [(series, spans) for series, spans in head_series.signing(root) if spans]
    figures: dict[str, float] = {}
    for setting, strictness in _STRICTNESS.items():
        seen = [
            (head_series.PROMPTED_GESTURES.get(take.act), {kind for _, kind in gestures_in(take.series, strictness)})
            for take in takes
        ]
        negations = [each for series, spans in clips for each in _kinds_within(series, spans, strictness)]
        figures |= {
            f"prompted gestures found{setting}, %": percent([kind in each for kind, each in seen if kind]),
            f"with the wrong one{setting}, %": percent([bool(each - {kind}) for kind, each in seen if kind]),
            f"other acts with a gesture{setting}, %": percent([bool(each) for kind, each in seen if not kind]),
            f"signed negations with a shake{setting}, %": percent(["shake" in each for each in negations]),
        }
    return {name: {OURS: value} for name, value in figures.items()}


def video_tracking(folder: Path, models: Models) -> Figures:
    figures = {}
    for path in datasets.files(folder):
        frames = [(len(result.faces), result.events) for result in analyze_video(path, models=models, faces=1)]
        events = [event.type for _, happened in frames for event in happened]
        figures[f"{path.name}: frames with a face, %"] = {OURS: percent([faces > 0 for faces, _ in frames])}
        figures[f"{path.name}: ids"] = {OURS: events.count("face_found")}
        figures[f"{path.name}: gestures"] = {OURS: events.count("nod") + events.count("shake")}
    return figures
