"""Renders demo.mp4 from a VALID head that no model was trained on. demo.LICENSE has the head's licence.

Usage: python examples/render_demo.py HEADS/valid/X_MENA_F_1.npz examples/demo.mp4
"""

import math
import sys
from pathlib import Path

import numpy as np

from mien.export.movie import Movie
from mien.geometry.pose import Pose
from mien.training.rendering.head import Head, Shot
from mien.training.rendering.shots import BROWS_UP, both

SECONDS, FPS = 14, 25
BACKGROUND = np.full((360, 480, 3), (205, 195, 185), np.uint8)


def held(t: float, start: float, end: float, ramp: float = 0.3) -> float:
    """Eases from 0 to 1 after `start`, and back to 0 by `end`."""
    return (1 - math.cos(math.pi * np.clip(min(t - start, end - t) / ramp, 0, 1))) / 2


def swung(t: float, start: float, end: float) -> float:
    return held(t, start, end, ramp=0.15) * math.sin(2 * math.pi * 2 * (t - start))


def shot(t: float) -> Shot:
    nod, shake = swung(t, 1.5, 3), swung(t, 4, 5.5)
    smile, brows, aside = held(t, 6.5, 8.3), held(t, 9, 10.6), held(t, 11.2, 13.6, ramp=0.7)
    return Shot(
        pose=Pose(yaw=12 * shake + 25 * aside, pitch=-8 * nod, roll=16 * aside),
        morphs=dict.fromkeys(both("smileOpen"), smile) | dict.fromkeys(BROWS_UP, 1.4 * brows),
        field_of_view=34,
        ambient=0.75,
    )


if __name__ == "__main__":
    head = Head(Path(sys.argv[1]))
    with Movie(Path(sys.argv[2])) as movie:
        for t in np.arange(SECONDS * FPS) / FPS:
            movie.add(head.draw(shot(t), BACKGROUND), t)
