"""Each side's intensity, for the units that can be one-sided."""

import functools
import math
from collections.abc import Mapping

from mien.actions import units
from mien.results import ActionUnit
from mien.tracking.tracker import EyeReading, asymmetry_of

_ASYMMETRY = {unit.name: asymmetry_of(unit.name) for unit in units.UNITS if unit.sided}
_FULL = 5.0  # grades


def _clipped(grade: float) -> float:
    return 0.0 if grade < 0.0 else _FULL if grade > _FULL else math.floor(grade * 100.0 + 0.5) / 100


# Most units are at or near zero, so the same few records come again and again.
_unit = functools.lru_cache(4096)(ActionUnit)


def with_sides(
    aus: dict[str, ActionUnit | None], changes: Mapping[str, float], eyes: EyeReading, mirrored: bool
) -> dict[str, ActionUnit | None]:
    """`changes` are from the resting face. A face that is turned until one side is hidden has no sides."""
    found = aus.copy()
    if not (eyes.left.in_view and eyes.right.in_view):
        return found
    for name, asymmetry in _ASYMMETRY.items():
        if unit := aus[name]:
            whole = unit.intensity
            if name == units.CLOSURE:  # Its intensity is that of the eye which is more open.
                lead = 0.0 if changes[units.BLINK] else _FULL * (eyes.right.shut - eyes.left.shut)
                left, right = (_clipped(whole + lead), whole) if lead > 0 else (whole, _clipped(whole - lead))
            else:
                left, right = _clipped(whole + changes[asymmetry]), _clipped(whole - changes[asymmetry])
            if mirrored:
                left, right = right, left
            found[name] = _unit(whole, unit.present, unit.phase, left, right)
    return found
