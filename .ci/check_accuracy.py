"""Fails if the report of `mien evaluate all --json REPORT.json`, with MediaPipe beside us, misses a target.

Usage: check_accuracy.py REPORT.json
"""

import json
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from bars import Bar, judge

from mien.actions import units
from mien.evaluation.systems import OURS, PEER, Figures
from mien.evaluation.talk import OPENFACE

_FAIRFACE_GROUPS = (
    "Black",
    "East Asian",
    "Indian",
    "Latino_Hispanic",
    "Middle Eastern",
    "Southeast Asian",
    "White",
)
_VIDEOS_OF_A_FACE = ("webcam.mp4", "conversation.mp4", "speaker-01.mpg", *(f"speaker-{n:02}.mp4" for n in range(2, 9)))
# Targets that the shipped models are known to miss, with what they reach. Those fail only if they get worse.
_KNOWN_SHORT = {("london", "smiles with AU12, %"): 86, ("rendered-position", "change in turns to 40°, %: worst"): 3.6}
_KNOWN_SHORT |= {
    ("blendshapes", shape + side): reached
    for shape, reached in {
        "browInnerUp": 0.6, "browOuterUp": 0.58,
        "eyeLookDown": 0.33, "eyeLookIn": 0.62, "eyeLookOut": 0.71, "eyeLookUp": 0.62,
    }.items()
    for side in ("", "Left", "Right")
}  # fmt: skip


def targets(report: dict[str, Figures]) -> Iterator[tuple[str, str, float, float]]:
    """Each set and figure, with the least and the most that it may be."""
    landmarks, pose = "inner-51 error, %", "pose error there, degrees"
    yield "300w", "found, %", 98, 100
    yield "300w", landmarks, 0, report["300w"][landmarks][PEER]
    yield "aflw2000", "found within 45 degrees of yaw, %", 95, 100
    yield "aflw2000", pose, 0, 1.15 * report["aflw2000"][pose][PEER]
    for group in _FAIRFACE_GROUPS:
        found = f"found, {group}, %"
        yield "fairface-val", found, report["fairface-val"][found][PEER] - 6, 100
    yield "scenes", "scenes with a face, %", 0, 2
    for video in _VIDEOS_OF_A_FACE:
        yield "videos", f"{video}: frames with a face, %", 95, 100
    yield "genki", "smile AUC", report["genki"]["smile AUC"][PEER] - 0.01, 1
    yield "london", "neutral faces with no facial AU, %", 80, 100
    yield "london", "smiles with AU12, %", 90, 100
    real, mean = report["real-faces"], "mean AUC of the twelve"
    yield "real-faces", mean, real[mean][PEER], 1
    yield "real-faces", next(figure for figure in real if figure.startswith("AU04")), 0.85, 1
    yield "rendered-units", "mean F1", 0.8, 1
    for unit in sorted({*units.NAMES} - {*units.HEAD, units.LIP_SUCK}):
        yield "rendered-units", f"{unit} F1", 0.6, 1
    shapes, mean = report["rendered-shapes"], "mean correlation of 51 shapes"
    yield "rendered-shapes", mean, (1 + shapes[mean][PEER]) / 2, 1
    for start, least, most in (("shapes", 45, 51), ("one-sided", 95, 100), ("both lips", 80, 100), ("other", 0, 1)):
        yield "rendered-shapes", next(figure for figure in shapes if figure.startswith(start)), least, most
    for figure in report["blendshapes"]:
        yield "blendshapes", figure, 0.8, 1
    yield "blinks", "all: recall, %", 95, 100
    yield "blinks", "all: F1", report["blinks"]["all: F1"][PEER] - 0.02, 1
    yield "blinks", "blinks in conversation.mp4", 55, 62
    yield "talk", "blinks a minute", 15, 45
    yield "talk", "mean AUC", report["talk"]["mean AUC"][OPENFACE], 1
    yield "gaze", "mean error, degrees", 0, 5
    yield "rendered-gaze", "mean error, degrees", 0, 4
    for start, least, most in (
        ("winks on the right", 80, 100),
        ("winks with the cue", 70, 100),
        ("shut eyes under", 93, 100),
        ("down:", 0, 25),
    ):
        yield "real-eyes", next(figure for figure in report["real-eyes"] if figure.startswith(start)), least, most
    for figure, most in {
        "AU4 in a glance": 10,
        "AU4 at rest": 10,
        "AU4 in changing light": 5,
        "AU43 under glare": 25,
    }.items():
        yield "disturbances", f"{figure}, % of frames", 0, most
    yield "videos", "no-face.mp4: frames with a face, %", 0, 0
    for signer in "ab":
        yield "signers", f"signer {signer}: sentences with the right gesture at sensitivity 0.75, %", 70, 100
        yield "signers", f"signer {signer}: with the wrong one at sensitivity 0.75, %", 0, 2
    for rate in (10, 15, 30):
        yield "rendered-gestures", f"{rate} fps, sensitivity 0.75: F1", 0.95, 1
        yield "rendered-gestures", f"{rate} fps, sensitivity 0.75: median delay, ms", 0, 200
        yield "rendered-gestures", f"{rate} fps, from 6 degrees: F1", 0.97, 1
        yield "rendered-gestures", f"{rate} fps, from 6 degrees: 90th percentile of delay, ms", 0, 260
    yield "head-motion", "prompted gestures found, %", 98, 100
    yield "head-motion", "other acts with a gesture, %", 0, 2
    for video in _VIDEOS_OF_A_FACE[1:]:
        yield "videos", f"{video}: gestures", 0, 0
    yield "talk-gestures", "nods a minute in clips not coded for them", 0, 0.5
    yield "talk-gestures", "shakes a minute in clips not coded for them", 0, 1.3
    yield "talk-gestures", "clips coded for shakes that have one, %", 70, 100
    yield "talk-gestures", "clips coded for nods that have one at sensitivity 0.75, %", 55, 100
    yield "talk-gestures", "frames with speaking, %", 50, 100
    yield "talk-gestures", "winks a minute", 0, 0.3
    yield "talk-gestures", "changes of state a minute", 0, 10
    yield "speech", "spoken sentences: frames with speaking, %", 80, 100
    for silent in ("silent people", "still-head.mp4"):
        yield "speech", f"{silent}: frames with speaking, %", 0, 5
    yield "rendered-position", "error of distance, given one factor for each head, %: worst", 0, 5
    yield "rendered-position", "change in turns to 40°, %: worst", 0, 3
    yield "rendered-position", "change in grimaces, %: worst", 0, 3
    for column, least in {"pose_Tx": 0.9, "pose_Ty": 0.85, "pose_Rx": 0.75, "pose_Ry": 0.9}.items():
        yield "openface", f"{column}: median correlation", least, 1
    yield "rendered-states", "all: right, %", 100, 100
    yield "rendered-states", "changes of state at rest", 0, 0


def bars(report: dict[str, Figures]) -> Iterator[Bar]:
    for name, figure, least, most in targets(report):
        reached = _KNOWN_SHORT.get((name, figure.partition(": mean correlation")[0]), math.nan)
        yield Bar(f"{name}: {figure}", report[name][figure][OURS], least, most, reached)


if __name__ == "__main__":
    judge(bars(json.loads(Path(sys.argv[1]).read_bytes())))
