"""A drawn face, whose landmarks owe nothing to a model."""

import numpy as np


def _ring(centre, width, height, count):
    """Clockwise from its leftmost point, as iBUG numbers eyes and lips."""
    angles = 2 * np.pi * np.arange(count) / count
    return centre - width * np.cos(angles) - 1j * height * np.sin(angles)


def _face():
    jaw = np.linspace(0, np.pi, 17)
    brow = np.linspace(-0.13, 0.13, 5) - 0.33j
    pupils = [-0.18 - 0.22j, 0.18 - 0.22j]
    return np.concatenate(
        [
            -0.4 * np.cos(jaw) + 1j * (0.62 * np.sin(jaw) - 0.2),
            brow - 0.19,
            brow + 0.19,
            1j * np.linspace(-0.22, -0.02, 4),
            np.linspace(-0.08, 0.08, 5) + 0.04j,
            *(_ring(pupil, 0.07, 0.025, 6) for pupil in pupils),
            _ring(0.19j, 0.16, 0.06, 12),
            _ring(0.19j, 0.12, 0.015, 8),
            pupils,
        ]
    )


FACE = _face()  # symmetric about x = 0, and about one unit across
FACE.flags.writeable = False
