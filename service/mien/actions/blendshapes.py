"""ARKit's blendshapes, from how far each unit, detail and eyelid is from this person's resting face."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from mien.actions import details
from mien.results import BLENDSHAPES, Eyes
from mien.tracking.reporting import rounded
from mien.tracking.tracker import asymmetry_of


@dataclass(frozen=True, slots=True)
class Ramp:
    """A weight is 0 up to `start`, so that noise leaves a resting face still, and 1 from `full`."""

    start: float
    full: float

    def weight(self, change: float) -> float | None:
        if change <= self.start:
            return 0.0
        if change < self.full:
            return rounded((change - self.start) / (self.full - self.start), 3)
        return None if math.isnan(change) else 1.0


# In grades.
_MOUTH, _LOOK, _INNER_BROW = Ramp(0.1, 5), Ramp(0.4, 5), Ramp(0.3, 5)
_FROM_UNITS = {
    "browDown": ("AU04", Ramp(0.3, 4)),
    "browOuterUp": ("AU02", Ramp(0.3, 5)),
    "cheekSquint": ("AU06", Ramp(0.3, 5)),
    "eyeSquint": ("AU07", Ramp(0.3, 4)),
    "eyeWide": ("AU05", Ramp(0.3, 4)),
    "noseSneer": ("AU09", Ramp(0.3, 5)),
}
_BLINK = Ramp(0.08, 0.92)  # in shares of the usual opening that are gone

_UNKNOWN: dict[str, float | None] = dict.fromkeys(BLENDSHAPES)  # `tongueOut` stays so: nothing could teach it.
_IN_A_MIRROR = {
    name: name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left") for name in BLENDSHAPES
}
_PAIRS = [(f"{name}Left", f"{name}Right", unit, asymmetry_of(unit), ramp) for name, (unit, ramp) in _FROM_UNITS.items()]


def blendshapes_of(changes: Mapping[str, float], eyes: Eyes | None, mirrored: bool) -> dict[str, float | None]:
    """`changes` lacks the details that are hidden."""
    found, nan = _UNKNOWN.copy(), math.nan
    for name in details.SHAPES:
        found[name] = _MOUTH.weight(changes.get(name, nan))
    found["browInnerUp"] = _INNER_BROW.weight(changes["AU01"])
    for left, right, unit, asymmetry, ramp in _PAIRS:
        whole, lead = changes[unit], changes.get(asymmetry, nan)
        found[left], found[right] = ramp.weight(whole + lead), ramp.weight(whole - lead)
    to_left, up = changes.get(details.LOOK_LEFT, nan), changes.get(details.LOOK_UP, nan)
    found["eyeLookOutLeft"] = found["eyeLookInRight"] = _LOOK.weight(to_left)
    found["eyeLookInLeft"] = found["eyeLookOutRight"] = _LOOK.weight(-to_left)
    found["eyeLookUpLeft"] = found["eyeLookUpRight"] = _LOOK.weight(up)
    found["eyeLookDownLeft"] = found["eyeLookDownRight"] = _LOOK.weight(-up)
    if mirrored:
        found = {name: found[other] for name, other in _IN_A_MIRROR.items()}
    for name, openness in (("eyeBlinkLeft", eyes.left), ("eyeBlinkRight", eyes.right)) if eyes else ():
        found[name] = None if openness is None else _BLINK.weight(1 - openness)
    return found
