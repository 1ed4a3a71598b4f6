"""The test of three strokes. Each way in which they fall short of a plain gesture is a doubt, and the doubts add up.

No doubt is below 0, so a very large motion cannot make up for being slow or crooked.
"""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from mien.affect.head_motion import Extreme

# These only give each doubt its shape. Its weight is fitted.
_TRAVEL = 10  # degrees in all three strokes
_CYCLE = 0.17  # seconds for the first two. A head can hardly go faster.
_SLOW_CYCLE = 1.0  # seconds likewise
_WIDE = 30  # degrees in one stroke
_CARRIED = 0.6  # A nose that goes this share of its usual way, or more, was carried by the head.
_ROUND = 0.5  # A head that strays by this share of its travel is circling, however few the other doubts.
_LED = 12  # degrees by which the eyes outrun the head in the mean stroke, if it only follows them


class Strokes(NamedTuple):
    nod: bool  # or else they may be a shake
    # Where the stroke before them began, where each of the three began, and how far the last has got.
    extremes: Sequence[Extreme]
    chained: bool  # whether there was a stroke before them
    t: float
    noise: float  # of the pose on this axis, in degrees
    speaking: bool
    scale: float  # how many times larger than usual they must be
    allowed: float  # The doubts must add up to less. It is 1, or more above the default sensitivity.


class Doubts(NamedTuple):
    small_nod: float
    small_shake: float
    short_shake: float  # in its shortest stroke
    uneven: float  # a glance that comes back too far
    crooked: float  # by the pose or by the nose, whichever went straighter
    crooked_pose: float
    restless: float  # The head was straying just before.
    beat: float  # A speaker's head bobs, but seldom in a straight line.
    small_beat: float
    slow: float
    slow_and_wide: float  # a look both ways
    late: float  # The third stroke drags on.
    jitter: float
    noisy: float  # the pose's noise, against the shortest stroke
    # Noise, light and expression bend the pose by some degrees, but leave the nose where it is.
    unmoved: float
    unmoved_and_small: float
    leaning: float  # The face comes nearer.


# From `python -m mien.training.gestures`.
WEIGHTS = Doubts(
    small_nod=0.724,
    small_shake=0.383,
    short_shake=0.463,
    uneven=0.142,
    crooked=0.855,
    crooked_pose=0.433,
    restless=2.291,
    beat=5.97,
    small_beat=0.066,
    slow=2.251,
    slow_and_wide=3.546,
    late=1.319,
    jitter=0.722,
    noisy=0.72,
    unmoved=0.373,
    unmoved_and_small=2.151,
    leaning=0.028,
)


def doubts(strokes: Strokes) -> Doubts:
    nod, (before, a, b, c, d), chained, t, noise, speaking, scale, _ = strokes
    first, middle, last = b.along - a.along, c.along - b.along, d.along - c.along
    carried = min((b.nose - a.nose) / first, (c.nose - b.nose) / middle, (d.nose - c.nose) / last)
    unmoved = min(max(1 - carried / _CARRIED, 0), 1)
    nose_travel = (b.nose - a.nose + b.nose - c.nose + d.nose - c.nose) * (1 if first > 0 else -1)
    first, middle, last = abs(first), abs(middle), abs(last)
    travel, shortest = first + middle + last, min(first, middle, last)
    small = _TRAVEL * scale / travel
    crooked_pose = (d.strayed - a.strayed) / travel
    crooked = min(crooked_pose, (d.nose_strayed - a.nose_strayed) / max(nose_travel, travel / 3) + unmoved)
    nearness = a.nearness, b.nearness, c.nearness, d.nearness
    return Doubts(
        small_nod=nod * small**2,
        small_shake=(not nod) * small,
        short_shake=(not nod) * scale / shortest,
        uneven=middle / shortest - 1,
        crooked=crooked,
        crooked_pose=crooked_pose**2,
        restless=chained * min((a.strayed - before.strayed) / travel, 1),
        beat=(nod and speaking) * scale * crooked**2,
        small_beat=(nod and speaking) * small**2,
        slow=(c.t - b.t) ** 4,
        slow_and_wide=max(c.t - a.t - _SLOW_CYCLE, 0) * min(middle / _WIDE, 1) ** 2,
        late=(t - c.t) ** 2,
        jitter=(_CYCLE / max(c.t - a.t, 0.05)) ** 4,
        noisy=noise / shortest,
        unmoved=unmoved,
        unmoved_and_small=unmoved * (_TRAVEL / travel) ** 2,
        leaning=nod * 100 * (max(nearness) - min(nearness)) / travel,
    )


def _follows_the_eyes(strokes: Strokes) -> bool:
    """In a gesture the eyes stay on their target, or go with the head. In glances to and fro they go much further."""
    _, a, b, c, d = strokes.extremes
    lead = (b.look - a.look) - (c.look - b.look) + (d.look - c.look)
    return (lead if b.along > a.along else -lead) / 3 > _LED


def is_gesture(strokes: Strokes) -> bool:
    found = doubts(strokes)
    plain = max(sum(map(operator.mul, WEIGHTS, found)), found.crooked / _ROUND) < strokes.allowed
    return plain and not _follows_the_eyes(strokes)
