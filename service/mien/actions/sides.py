"""Each side's intensity, for the units that can be one-sided."""

from collections.abc import Mapping

from mien.actions import units
from mien.results import ActionUnit
from mien.tracking.tracker import EyeReading, asymmetry_of

_SIDED = [unit.name for unit in units.UNITS if unit.sided]
_FULL = 5.0  # grades


def _clipped(grade: float) -> float:
    return int(min(max(grade, 0), _FULL) * 100 + 0.5) / 100


def with_sides(
    aus: Mapping[str, ActionUnit | None], changes: Mapping[str, float], eyes: EyeReading, mirrored: bool
) -> dict[str, ActionUnit | None]:
    """`changes` are from the resting face. A face that is turned until one side is hidden has no sides."""
    found = dict(aus)
    if not (eyes.left.in_view and eyes.right.in_view):
        return found
    for name in _SIDED:
        if unit := aus[name]:
            if name == units.CLOSURE:  # Its intensity is that of the eye which is more open.
                lead = _FULL * (eyes.right.shut - eyes.left.shut) * (not changes[units.BLINK])
                leads = max(lead, 0), max(-lead, 0)
            else:
                leads = changes[asymmetry_of(name)], -changes[asymmetry_of(name)]
            left, right = (_clipped(unit.intensity + lead) for lead in leads[:: -1 if mirrored else 1])
            found[name] = ActionUnit(unit.intensity, unit.present, unit.phase, left, right)
    return found
