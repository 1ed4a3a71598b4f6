"""ARKit's blendshapes, from how far each unit, detail and eyelid is from this person's resting face."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from mien.actions import details
from mien.results import BLENDSHAPES, Eyes
from mien.tracking.tracker import asymmetry_of


class Ramp(NamedTuple):
    """A weight is 0 up to `start`, so that noise leaves a resting face still, and 1 from `full`."""

    start: float
    full: float

    def __call__(self, change: float) -> float | None:
        share = (change - self.start) / (self.full - self.start)
        return None if math.isnan(share) else 0.0 if share <= 0 else 1.0 if share >= 1 else round(share, 3)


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


def blendshapes_of(changes: Mapping[str, float], eyes: Eyes | None, mirrored: bool) -> dict[str, float | None]:
    """`changes` lacks what is hidden."""
    change = {**dict.fromkeys(details.REGION, math.nan), **changes}
    found = {name: _MOUTH(change[name]) for name in details.SHAPES}
    found["browInnerUp"] = _INNER_BROW(change["AU01"])
    for side, sign in (("Left", 1), ("Right", -1)):
        for name, (unit, ramp) in _FROM_UNITS.items():
            found[name + side] = ramp(change[unit] + sign * change[asymmetry_of(unit)])
        outward, up = sign * change[details.LOOK_LEFT], change[details.LOOK_UP]
        for name, look in (("Out", outward), ("In", -outward), ("Up", up), ("Down", -up)):
            found[f"eyeLook{name}{side}"] = _LOOK(look)
    if mirrored:
        found = {_IN_A_MIRROR[name]: weight for name, weight in found.items()}
    for side, openness in (("Left", eyes.left), ("Right", eyes.right)) if eyes else ():
        found[f"eyeBlink{side}"] = None if openness is None else _BLINK(1 - openness)
    return _UNKNOWN | found
