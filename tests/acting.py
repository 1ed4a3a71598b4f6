"""Plays scripted measures and poses to the layers above tracking, the way a session does."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from mien.actions.coder import Coder
from mien.actions.measures import Measures
from mien.actions.neutral import NeutralFace
from mien.affect.reader import Reader
from mien.geometry.pose import Pose
from mien.options import Options

TYPICAL = Measures(0, 0, 0, 0, 0, 0, 0)
PEOPLE = NeutralFace(np.zeros(0), spread=np.array([0.12, 0.07, 0.1, 0.02]))
IN_VIEW = {"brows": 1.0, "eyes": 1.0, "mouth": 1.0}

SMILE = {"mouth_width": 0.2}
PUCKER = {"mouth_width": -0.2}
OPEN = {"lip_gap": 0.35}
RAISE = {"inner_brows": 0.2, "outer_brows": 0.13}
FROWN = {"inner_brows": -0.1, "outer_brows": -0.04}


def present(aus):
    return {name for name, unit in aus.items() if unit and unit.present}


def swings(size, hertz=2.0):
    """From one extreme, `size` degrees away and back."""
    return lambda t: size * (1 - math.cos(math.tau * hertz * t)) / 2


@dataclass
class Actor:
    face: Measures = TYPICAL  # at rest
    steps: tuple[float, ...] = (1 / 30,)  # seconds between frames, over and over
    options: Options = field(default_factory=Options)

    def __post_init__(self):
        self.coder, self.reader = Coder(), Reader(strictness=self.options.strictness)
        self.t, self.events, self.ever_present = 0.0, [], set()
        self._steps, self._continuous = itertools.cycle(self.steps), False

    def play(self, seconds, hidden=(), **changes):
        """Each change from the resting face is a number, or a function of the time since this call began."""
        start = self.t
        while self.t < start + seconds - 1e-9:
            self.t += (step := next(self._steps))
            moved = {
                name: getattr(self.face, name) + (change(self.t - start) if callable(change) else change)
                for name, change in changes.items()
            }
            self._frame(self.face._replace(**moved), IN_VIEW | dict.fromkeys(hidden, 0.0), step)
        return self

    def _frame(self, seen, visibility, step):
        self.aus = self.coder.update(seen, visibility, PEOPLE, step * self._continuous, self.options.mirrored)
        self.reader.watch_head(Pose(seen.yaw, seen.pitch, seen.roll), self.t, self._continuous, self.events)
        self.cues = self.reader.cues(self.aus, self.t, self.events)
        self.state = self.reader.state(self.cues, self.t, 1.0, self.events)
        self.ever_present |= present(self.aus)
        self._continuous = True

    def jump(self):
        self._continuous = False
        return self

    def vanish(self):
        self.reader.lose_sight(self.events)
        return self.jump()

    def sent(self, *types):
        return [event for event in self.events if event.type in types]

    @property
    def gestures(self):
        return [event.type for event in self.sent("nod", "shake")]
