"""Table VIII: the nine cues, from the gestures and the action units."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mien.results import ActionUnit, Side

_RELEASE = 0.7  # of the threshold: a cue that is on stays on down to here


class Cue(NamedTuple):
    name: str
    units: tuple[str, ...]  # all of which must be active; none for a gesture
    hold: float  # seconds, before the cue comes on
    side: Side | None = None


CUES = (
    Cue("nod", (), 0),
    Cue("shake", (), 0),
    Cue("tilt", ("AU55",), 0.3, "left"),
    Cue("tilt", ("AU56",), 0.3, "right"),
    # Longer than the swing of a shake.
    Cue("turn", ("AU51",), 0.5, "left"),
    Cue("turn", ("AU52",), 0.5, "right"),
    Cue("lip_pull", ("AU12",), 0.3),  # longer than a spoken "ee"
    Cue("lip_pucker", ("AU18",), 0.3),  # longer than a spoken "oo"
    Cue("mouth_open", ("AU27",), 0.15),
    Cue("brow_raise", ("AU01", "AU02"), 0.2),  # longer than a blink, which draws the eyes' corners from the brows
    Cue("brow_drop", ("AU04",), 0.3),
)


def strength(cue: Cue, aus: dict[str, ActionUnit | None]) -> float:
    """The intensity of the cue's weakest unit; 0 if one is unknown."""
    weakest = math.inf
    for name in cue.units:
        unit = aus[name]
        weakest = min(weakest, unit.intensity if unit else 0.0)
    return weakest


@dataclass(slots=True)
class Switch:
    on: bool = False
    since: float = math.inf  # when the evidence last rose above its threshold

    def update(self, evidence: float, t: float, hold: float) -> bool:
        """Whether it has just changed. `evidence` is 1 at the threshold."""
        was_on = self.on
        self.since = min(self.since, t) if evidence >= (_RELEASE if was_on else 1) else math.inf
        self.on = t - self.since >= hold
        return self.on != was_on
