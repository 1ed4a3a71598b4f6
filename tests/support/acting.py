"""Plays scripted levels and poses to the layers above tracking, as a tracker would give them to a session."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

import mien
from mien.actions import details, units
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.session import Tracked
from mien.tracking.identities import Sighting
from mien.tracking.tracker import Eye, EyeReading, Fit

SMILE = {"AU12": 2.5}
PUCKER = {"AU18": 2.5}
OPEN = {"AU25": 5, "AU26": 4, "AU27": 2.5}
RAISE = {"AU01": 2.5, "AU02": 2.5}
FROWN = {"AU04": 2.5}
EYES = ("left_lid", "right_lid", "gaze_yaw", "gaze_pitch")
OPEN_EYES = dict.fromkeys(EYES, 0)
DETAILS = [name for name in details.REGION if name not in (details.LOOK_LEFT, details.LOOK_UP)]
DETAILED = OPEN_EYES | dict.fromkeys(DETAILS, 0)
SHUT_EYES = {"left_lid": 1, "right_lid": 1, "AU43": 5}


def present(aus):
    return {name for name, unit in aus.items() if unit and unit.present}


def swings(size, hertz=2.0):
    """From one extreme, `size` degrees away and back."""
    return lambda t: size * (1 - math.cos(math.tau * hertz * t)) / 2


def fit_of(values, hidden=()):
    """`values` are levels by their units' names, and `yaw`, `pitch` and `roll`.

    With any of `EYES`, the eyes are read too: how far the lid on each side of the image is lowered, and the gaze.
    A face that rests as `DETAILED` has the details for blendshapes and sides.
    """
    assert values.keys() <= {*units.MEASURED, *Pose._fields, *EYES, *DETAILS}
    pose = Pose(*(values.get(angle, 0) for angle in Pose._fields))
    visibility = {region: float(region not in hidden) for region in lm.REGIONS}
    levels = {name: values.get(name, 0.0) for name in units.MEASURED}
    crop = Crop(0j, 200)
    carried = 0.0125 * crop.size * complex(pose.yaw, -pose.pitch)  # as a neck carries a face
    finer = {name: values[name] for name in DETAILS if name in values} or None
    return Fit(np.full(lm.COUNT, carried), crop, pose, 1.0, visibility, levels, eyes_of(values), finer)


def eyes_of(values):
    if not values.keys() & EYES:
        return None
    left, right, yaw, pitch = (values.get(name, 0) for name in EYES)
    return EyeReading(*(Eye(1 - lid, float(lid > 0.9), True) for lid in (left, right)), complex(yaw, pitch))


@dataclass
class Actor:
    face: dict = field(default_factory=dict)  # its levels and angles at rest
    steps: tuple[float, ...] = (1 / 30,)  # seconds between frames, over and over
    options: dict = field(default_factory=dict)

    def __post_init__(self):
        self.session = mien.Session(**self.options)
        self.t, self.events, self.ever_present = 0.0, [], set()
        self._steps, self._continuous = itertools.cycle(self.steps), False

    def play(self, seconds, hidden=(), **changes):
        """Each change from the resting face is a number, or a function of the time since this call began."""
        start = self.t
        while self.t < start + seconds - 1e-9:
            self.t += (step := next(self._steps))
            moved = {
                name: self.face.get(name, 0) + (change(self.t - start) if callable(change) else change)
                for name, change in changes.items()
            }
            (self.seen,) = self._frame(step, {0: Sighting(fit_of(self.face | moved, hidden), self._continuous)})
            self.aus, self.cues, self.state = self.seen.aus, self.seen.cues, self.seen.state
            self.ever_present |= present(self.aus)
            self._continuous = True
        return self

    def _frame(self, step, sightings):
        result = self.session.read(Tracked(0, self.t, step, 640, 480, sightings, (0,)))
        self.events += result.events
        return result.faces

    def jump(self):
        self._continuous = False
        return self

    def vanish(self, seconds=0):
        for _ in range(max(round(seconds * 30), 1)):
            self.t += 1 / 30
            self._frame(1 / 30, {})
        return self.jump()

    def sent(self, *types):
        return [event for event in self.events if event.type in types]

    @property
    def gestures(self):
        return [event.type for event in self.sent("nod", "shake")]
