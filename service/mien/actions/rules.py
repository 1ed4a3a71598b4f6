"""Table VII: an action unit is a measure that has left its baseline by more than a threshold, h."""

import math

from mien.actions import units
from mien.actions.measures import Measures

# The change in each measure that is one grade of intensity. The first grade is the table's h.
_STEPS = Measures(inner_brows=0.07, outer_brows=0.07, mouth_width=0.08, lip_gap=0.1)
_BROW_DROP_STEP = 0.045  # Brows fall less far than they rise.
_STRETCH_START = 0.14  # The lips' gap in speech stays below this and one step.
_NARROWING_PER_GAP = 0.3  # A dropped jaw draws the corners of the mouth in by itself.
_GAP_PER_WIDENING = 0.3  # A broad smile parts the lips by itself.


def levels(measures: Measures) -> units.Levels:
    """NaN for the units that the table lacks."""
    inner, outer, width, gap = measures
    found = {
        "AU01": inner / _STEPS.inner_brows,
        "AU02": outer / _STEPS.outer_brows,
        "AU04": -(3 * inner + outer) / 4 / _BROW_DROP_STEP,
        "AU12": width / _STEPS.mouth_width,
        "AU18": (-width - _NARROWING_PER_GAP * max(gap, 0)) / _STEPS.mouth_width,
        "AU27": max(gap - _STRETCH_START - _GAP_PER_WIDENING * max(width, 0), 0) / _STEPS.lip_gap,
    }
    return dict.fromkeys(units.MEASURED, math.nan) | found
