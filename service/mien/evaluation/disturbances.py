"""What must not move the upper face's units: a glance, glare on glasses and a change of light, in real clips."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.core.arrays import Pixels, Points
from mien.evaluation.systems import OURS, Figures, percent, shows
from mien.frames.video import read_video
from mien.geometry import landmarks as lm
from mien.recordings.one_pass import analyze_video
from mien.results import Face
from mien.session import Models, Session, analyze

# Seconds in which the eyes glance aside and the brows do not frown, model-labelled by looking at the frames.
_GLANCES = {
    "glances.mp4": [(1.9, 3.7), (7.0, 8.6), (15.5, 17.7)],
    "brows-and-glances.mp4": [(2.3, 3.6), (7.8, 10.2)],
    "laughing.mp4": [(1.3, 1.8), (3.0, 3.5), (6.4, 7.1)],
}
_UNDISTURBED = 1.5  # seconds at the start of a clip, in which the baseline is learnt
_GLARE = 0.5  # its opacity

Disturbance = Callable[[Pixels, Points, float], Pixels]  # of a grey frame, given its face and the seconds so far


def _with_glare(picture: Pixels, points: Points, _: float) -> Pixels:
    distance, lit = lm.eye_distance(points), picture.copy()
    for eye in (lm.LEFT_EYE, lm.RIGHT_EYE):
        centre = points[eye].mean() + (0.03 - 0.02j) * distance
        cv2.ellipse(lit, ((centre.real, centre.imag), (0.3 * distance, 0.2 * distance), 0), (255,), cv2.FILLED)
    return np.asarray(cv2.addWeighted(picture, 1 - _GLARE, lit, _GLARE, 0))


def _in_changing_light(picture: Pixels, points: Points, seconds: float) -> Pixels:
    """A shadow that circles the face, and an exposure that swings."""
    y, x = np.ogrid[: picture.shape[0], : picture.shape[1]]
    along = ((x + 1j * y - points[lm.NOSE_TOP]) * np.exp(2j * seconds)).real / lm.eye_distance(points)
    gain = 1 - 0.6 / (1 + np.exp(-6 * along))
    return np.asarray(255 * (picture * gain / 255) ** (1.5 ** math.sin(3 * seconds)), np.uint8)


def _disturbed(path: Path, models: Models, disturb: Disturbance) -> Iterator[Face | None]:
    """The person sits still, so the first frame's face places the disturbance. None where the face is lost."""
    session, points = Session(models=models), None
    for frame in read_video(path):
        grey, seconds = frame.grey(), frame.t - _UNDISTURBED
        if points is None:
            points = lm.as_points(np.array(analyze(grey, models=models, faces=1).faces[0].landmarks))
        faces = session.update(disturb(grey, points, seconds) if seconds > 0 else grey, frame.t).faces
        if seconds > 0:
            yield faces[0] if faces else None


def _unread(face: Face | None, name: str) -> bool:
    """A unit that is not read is never falsely present, so its share stands beside the others."""
    return not (face and face.aus[name])


def false_units(posed: Path, resting: Path, models: Models) -> Figures:
    """`resting` holds clips of people who only blink."""
    glancing = [
        face
        for name, spans in _GLANCES.items()
        for result in analyze_video(posed / name, models=models, faces=1)
        for face in result.faces
        if any(start <= result.t <= end for start, end in spans)
    ]
    clips = sorted(resting.glob("*.mp4"))
    plain, glaring, relit = (
        [face for clip in clips for face in _disturbed(clip, models, disturb)]
        for disturb in (lambda picture, _, __: picture, _with_glare, _in_changing_light)
    )
    shares = {
        "AU4 in a glance": [shows(face, "AU04") for face in glancing],
        "AU7 in a glance": [shows(face, "AU07") for face in glancing],
        "angry in a glance": [bool(face.state and face.state.label == "angry") for face in glancing],
        "AU4 at rest": [shows(face, "AU04") for face in plain],
        "AU4 in changing light": [shows(face, "AU04") for face in relit],
        "AU4 unread in changing light": [_unread(face, "AU04") for face in relit],
        "AU43 under glare": [shows(face, "AU43") for face in glaring],
        "AU43 unread under glare": [_unread(face, "AU43") for face in glaring],
    }
    return {f"{title}, % of frames": {OURS: percent(flags)} for title, flags in shares.items()}
