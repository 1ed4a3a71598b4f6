"""Table VII: an action unit is a measure that has left its baseline by more than a threshold, h."""

from mien.actions.measures import Measures

# The change in each measure that is one grade of intensity. The first grade is the table's h.
STEPS = Measures(inner_brows=0.07, outer_brows=0.07, mouth_width=0.08, lip_gap=0.1, yaw=15, pitch=10, roll=10)
POSE_SPREAD = (9.0, 9.0, 3.0)  # degrees: how much people's usual yaw, pitch and roll differ

_BROW_DROP_STEP = 0.045  # Brows fall less far than they rise.
_STRETCH_START = 0.14  # The lips' gap in speech stays below this and one step.
_NARROWING_PER_GAP = 0.3  # A dropped jaw draws the corners of the mouth in by itself.
_GAP_PER_WIDENING = 0.3  # A broad smile parts the lips by itself.
# A baseline wider than this may itself be a smile, so puckers and smiles with well parted lips count from here.
_SURELY_RESTING_WIDTH = 0.04

# Until a person's baseline is known, a change counts from this many spreads beyond the typical face.
_STRANGER = 1.5
# Less for a smile, which is common; and least when the lips are parted, as a wide mouth at rest seldom is.
_STRANGER_SHUT_SMILE, _STRANGER_OPEN_SMILE = 0.9, 0.25
_PARTED = 0.08  # the lips' gap

# The regions of the face that each unit needs to see.
NEEDS = {"AU01": "brows", "AU02": "brows", "AU04": "brows", "AU12": "mouth", "AU18": "mouth", "AU27": "mouth"}


def is_open_smile(measures: Measures, spread: float) -> bool:
    """Whether this is a smile whoever's face it is. `spread` is that of the mouth's width."""
    return measures.lip_gap > _PARTED and measures.mouth_width > STEPS.mouth_width + _STRANGER_OPEN_SMILE * spread


def grades(seen: Measures, change: Measures, doubt: Measures, slack: Measures, mirrored: bool) -> dict[str, float]:
    """Each unit's intensity, before it is limited to 0 to 5.

    A change counts only beyond the `doubt` in its baseline, or the `slack` that the head's pose needs if that is more.
    """
    inner, outer, width, gap, yaw, pitch, roll = change
    inner_margin = max(_STRANGER * doubt.inner_brows, slack.inner_brows)
    outer_margin = max(_STRANGER * doubt.outer_brows, slack.outer_brows)
    pucker_margin = max(_STRANGER * doubt.mouth_width, slack.mouth_width) + _NARROWING_PER_GAP * max(gap, 0)
    parted = min(max(gap / _PARTED, 0), 1)
    capped_width = max(width, seen.mouth_width - _SURELY_RESTING_WIDTH)
    smile_width = width + (capped_width - width) * min(max(gap / _PARTED - 1, 0), 1)
    stranger_smile = _STRANGER_SHUT_SMILE + (_STRANGER_OPEN_SMILE - _STRANGER_SHUT_SMILE) * parted
    # Seen directly, the person's left is the image's right.
    leftward = -1 if mirrored else 1
    return {
        "AU01": (inner - inner_margin) / STEPS.inner_brows,
        "AU02": (outer - outer_margin) / STEPS.outer_brows,
        "AU04": (-(3 * inner + outer) / 4 - inner_margin) / _BROW_DROP_STEP,
        "AU12": (smile_width - max(stranger_smile * doubt.mouth_width, slack.mouth_width)) / STEPS.mouth_width,
        "AU18": (-capped_width - pucker_margin) / STEPS.mouth_width,
        "AU27": (gap - _STRETCH_START - _GAP_PER_WIDENING * max(width, 0)) / STEPS.lip_gap,
        "AU51": leftward * yaw / STEPS.yaw,
        "AU52": -leftward * yaw / STEPS.yaw,
        "AU53": pitch / STEPS.pitch,
        "AU54": -pitch / STEPS.pitch,
        "AU55": leftward * roll / STEPS.roll,
        "AU56": -leftward * roll / STEPS.roll,
    }
