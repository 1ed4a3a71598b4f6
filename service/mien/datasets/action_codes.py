"""The notation of the model-labelled real faces, such as `1 2? 12! 25 T`.

A number is an action unit and `T` is teeth: slight or unsure with `?`, strong with `!`, and otherwise clear.
`U` and `M` mark a hidden upper face and mouth.
"""

import math

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats

SLIGHT, CLEAR, STRONG = 1.0, 2.5, 4.0
_GRADES = {"?": SLIGHT, "!": STRONG}
_HIDDEN = {"U": units.UPPER, "M": units.LOWER}


def grades(codes: str) -> Floats:
    """The intensity of each of `units.LABELLED`; NaN where it is hidden."""
    found = np.zeros(len(units.LABELLED))
    for code in codes.split():
        if code not in _HIDDEN:
            name = code.rstrip("?!")
            found[units.INDEX["teeth" if name == "T" else f"AU{int(name):02}"]] = _GRADES.get(code[-1], CLEAR)
    for code in _HIDDEN.keys() & codes.split():
        found[_HIDDEN[code]] = math.nan
    return found
