"""The cues: the nine of Table VIII, from the gestures and the action units, and those that Mien adds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from mien.affect.parameters import AFFECT
from mien.eyes.parameters import EYES
from mien.results import ActionUnit, Side

CueName = Literal[
    "nod", "shake", "tilt", "turn",
    "lip_pull", "lip_pucker", "mouth_open", "brow_raise", "brow_drop", "teeth", "tighten",
    "eyes_closed", "wink", "looking_away", "speaking",
]  # fmt: skip
NAMES: tuple[CueName, ...] = get_args(CueName)


@dataclass(frozen=True, slots=True)
class Cue:
    name: CueName
    units: tuple[tuple[str, float], ...]  # any of which turns it on, at this intensity; none if it has another source
    hold: float  # seconds, before the cue comes on
    side: Side | None = None
    in_speech: float = 1.0  # Its thresholds are this many times higher while the person speaks.


CUES = (
    Cue("nod", (), 0),
    Cue("shake", (), 0),
    Cue("tilt", (("AU55", 1),), 0.3, "left"),
    Cue("tilt", (("AU56", 1),), 0.3, "right"),
    # Longer than the swing of a shake.
    Cue("turn", (("AU51", 1),), 0.5, "left"),
    Cue("turn", (("AU52", 1),), 0.5, "right"),
    Cue("lip_pull", (("AU12", 1),), 0.3),  # longer than a spoken "ee"
    Cue("lip_pucker", (("AU18", 1),), 0.3, in_speech=2),  # longer than a spoken "oo"
    Cue("mouth_open", (("AU26", 1.5), ("AU27", 1)), 0.3, in_speech=2.5),  # longer than a spoken "ah"
    Cue("brow_raise", (("AU01", 1.2), ("AU02", 1.2)), 0.2),
    Cue("brow_drop", (("AU04", 1),), 0.2),
    Cue("teeth", (), 0.3),
    Cue("tighten", (("AU07", 2), ("AU23", 1.5), ("AU24", 1.5)), 0.3),
    Cue("eyes_closed", (("AU43", 1),), 0),  # The unit has outlasted a blink already.
    Cue("wink", (), EYES.wink_seconds, "left"),
    Cue("wink", (), EYES.wink_seconds, "right"),
    Cue("looking_away", (), 0.3),
    Cue("speaking", (), 0),
)


def strength(cue: Cue, aus: Mapping[str, ActionUnit | None]) -> float:
    """In multiples of the threshold; 0 if the units are unknown."""
    strongest = 0.0
    for name, threshold in cue.units:
        if (unit := aus[name]) and unit.intensity > strongest * threshold:
            strongest = unit.intensity / threshold
    return strongest


@dataclass(slots=True)
class Switch:
    on: bool = False
    since: float = math.inf  # when the strength turned against `on`

    def update(self, strength: float, t: float, hold: float) -> bool:
        """Whether it has just changed. `strength` is 1 at the threshold."""
        if (strength >= (AFFECT.cue_release if self.on else 1)) == self.on:
            self.since = math.inf
            return False
        self.since = min(self.since, t)
        if t - self.since < (min(hold, AFFECT.cue_lapse_seconds) if self.on else hold) - 1e-6:
            return False
        self.on, self.since = not self.on, math.inf
        return True
