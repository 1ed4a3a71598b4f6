"""Table VII: an action unit is a measure that has left its baseline by more than a threshold, h."""

from mien.actions.measures import Measures

# The change in each measure that is one grade of intensity. The first grade is the table's h.
STEPS = Measures(inner_brows=0.07, outer_brows=0.09, mouth_width=0.07, lip_gap=0.1, yaw=15, pitch=10, roll=10)
POSE_SPREAD = (9.0, 9.0, 4.0)  # degrees: how much people's usual yaw, pitch and roll differ

_BROW_DROP_STEP = 0.055  # Brows fall less far than they rise.
_STRETCH_START = 0.14  # The lips' gap in speech stays below this and one step.
_NARROWING_PER_GAP = 0.3  # A dropped jaw draws the corners of the mouth in by itself.

# The regions of the face that each unit needs to see.
NEEDS = {"AU01": "brows", "AU02": "brows", "AU04": "brows", "AU12": "mouth", "AU18": "mouth", "AU27": "mouth"}


def grades(change: Measures, doubt: Measures, mirrored: bool) -> dict[str, float]:
    """Each unit's intensity, before it is limited to 0 to 5. A change counts only beyond the doubt in its baseline."""
    inner, outer, width, gap, yaw, pitch, roll = change
    # Seen directly, the person's left is the image's right.
    leftward = -1 if mirrored else 1
    return {
        "AU01": (inner - doubt.inner_brows) / STEPS.inner_brows,
        "AU02": (outer - doubt.outer_brows) / STEPS.outer_brows,
        "AU04": (-(3 * inner + outer) / 4 - doubt.inner_brows) / _BROW_DROP_STEP,
        "AU12": (width - doubt.mouth_width) / STEPS.mouth_width,
        "AU18": (-width - _NARROWING_PER_GAP * max(gap, 0) - doubt.mouth_width) / STEPS.mouth_width,
        "AU27": (gap - _STRETCH_START) / STEPS.lip_gap,
        "AU51": leftward * yaw / STEPS.yaw,
        "AU52": -leftward * yaw / STEPS.yaw,
        "AU53": pitch / STEPS.pitch,
        "AU54": -pitch / STEPS.pitch,
        "AU55": leftward * roll / STEPS.roll,
        "AU56": -leftward * roll / STEPS.roll,
    }
