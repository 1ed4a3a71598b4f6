"""Gestures and tracking over time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien import datasets
from mien.affect.gestures import Gestures
from mien.evaluation.systems import OURS, Figures, System, percent
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.recordings.one_pass import analyze_video
from mien.session import Models

# In the signers' own 100 points.
_EYES, _NOSE = slice(0, 16), slice(36, 48)
_NECK_TO_NOSE = 1.3  # in widths of the two eyes together
_SENTENCES = {"affirmative": 0, "negative": 1}  # the index of the right gesture


def _sentences(path: Path) -> Iterator[list[bool]]:
    """For each labelled sentence, whether a nod and whether a shake was recognised in it."""
    recording = np.load(datasets.required(path))
    points = lm.as_points(recording["points"].astype(float))
    nose = points[:, _NOSE].mean(axis=1)
    angles = (nose - np.median(nose.real) - 1j * np.median(nose.imag)) * np.degrees(1) / _NECK_TO_NOSE
    angles /= np.median(np.ptp(points[:, _EYES].real, axis=1))
    rolls = np.angle(points[:, _EYES].reshape(-1, 2, 8).mean(axis=2) @ [-1, 1], deg=True)
    gestures = Gestures()
    seen = [
        gestures.update(Pose(angle.real, -angle.imag, roll), t, 1)
        for angle, roll, t in zip(angles.tolist(), rolls.tolist(), recording["t"].tolist(), strict=True)
    ]
    for labelled, frames in itertools.groupby(zip(recording["label"], seen, strict=True), key=lambda frame: frame[0]):
        if labelled:
            yield np.any([recognised for _, recognised in frames], axis=0).tolist()


def signers_gestures(root: Path, _: dict[str, System]) -> Figures:
    """The set has points and no pictures, so this measures the gesture machines alone."""
    figures = {}
    for signer in "ab":
        outcomes = np.array(
            [
                (seen[right], seen[1 - right])
                for kind, right in _SENTENCES.items()
                for seen in _sentences(root / f"{signer}_{kind}.npz")
            ]
        )
        figures[f"signer {signer}: sentences with the right gesture, %"] = {OURS: percent(outcomes[:, 0])}
        figures[f"signer {signer}: with the wrong one, %"] = {OURS: percent(outcomes[:, 1])}
    return figures


def video_tracking(folder: Path, models: Models) -> Figures:
    figures = {}
    for path in datasets.files(folder):
        frames = [(len(result.faces), result.events) for result in analyze_video(path, models=models, faces=1)]
        events = [event.type for _, happened in frames for event in happened]
        figures[f"{path.name}: frames with a face, %"] = {OURS: percent([faces > 0 for faces, _ in frames])}
        figures[f"{path.name}: ids"] = {OURS: events.count("face_found")}
        figures[f"{path.name}: gestures"] = {OURS: events.count("nod") + events.count("shake")}
    return figures
