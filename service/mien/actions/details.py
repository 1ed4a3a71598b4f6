"""What blendshapes and sides are made from, and how each of these details lies in one person's resting face.

Details are in grades, as levels are. Left and right are the person's own, if the picture is not mirrored.
"""

import cmath
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from mien.actions import units
from mien.actions.parameters import ACTIONS, DETAILS
from mien.actions.units import Levels
from mien.geometry.pose import Pose
from mien.tracking.neural import eye_network, mouth_network
from mien.tracking.tracker import Fit, asymmetry_of

LOOK_LEFT, LOOK_UP = "eyes_in_head_left", "eyes_in_head_up"
SHAPES = tuple(dict.fromkeys([*mouth_network.SHAPES[0], *mouth_network.SHAPES[1]]))
OF_EYES = {asymmetry_of(name): units.REGION[name] for name in eye_network.LEVEL_NAMES} | {
    LOOK_LEFT: "eyes",
    LOOK_UP: "eyes",
}
OF_MOUTH = dict.fromkeys([*map(asymmetry_of, mouth_network.LEVEL_NAMES), *SHAPES], "mouth")
REGION = OF_EYES | OF_MOUTH
_TYPICAL = (
    dict.fromkeys(REGION, 0.0) | dict.fromkeys(SHAPES, DETAILS.typical_shape) | {"mouthPucker": DETAILS.typical_pucker}
)
_FURTHEST = dict.fromkeys(REGION, DETAILS.furthest_rest) | {"mouthPucker": DETAILS.furthest_pucker}
_FURTHEST |= {LOOK_LEFT: DETAILS.furthest_look_across, LOOK_UP: DETAILS.furthest_look_up}
_SIGNED = frozenset(REGION).difference(SHAPES)


def values_of(levels: Levels, fit: Fit) -> dict[str, float]:
    """Those that can be seen, if the tracker was asked for them. `levels` are those in view."""
    if not (fit.details and fit.eyes):
        return {}
    found = fit.details.copy()
    if fit.eyes.left.is_open or fit.eyes.right.is_open:
        look = _in_head(fit.eyes.gaze, fit.pose) / DETAILS.degrees_per_grade
        found[LOOK_LEFT], found[LOOK_UP] = look.real, look.imag
    for region, witness in units.WITNESS.items():
        if math.isnan(levels[witness]):
            found = {name: value for name, value in found.items() if REGION[name] != region}
    return found


def _in_head(gaze: complex, pose: Pose) -> complex:
    """The gaze's yaw + i pitch in the head's own axes: the head's yaw, pitch and roll are undone in turn."""
    yaw, pitch = math.radians(gaze.real - pose.yaw), math.radians(gaze.imag)
    head_pitch, level = math.radians(pose.pitch), math.cos(pitch)
    up = math.sin(pitch) * math.cos(head_pitch) - math.cos(yaw) * level * math.sin(head_pitch)
    return eye_network.gaze_angles(complex(math.sin(yaw) * level, -up) * cmath.rect(1, -math.radians(pose.roll)))


def plausible(name: str, rest: float) -> float:
    """Further out than this, the face was not at rest."""
    return min(max(rest, -_FURTHEST[name]), _FURTHEST[name])


@dataclass(slots=True)
class BaselineDetails:
    rest: dict[str, float] = field(default_factory=_TYPICAL.copy)
    seconds: dict[str, float] = field(default_factory=dict)  # for which each was watched; infinite once calibrated

    def learn(self, values: Mapping[str, float], resting: Mapping[str, bool], elapsed: float) -> None:
        """Only the regions that are `resting`, as the action units tell."""
        rests, watched, longest, wander = self.rest, self.seconds, ACTIONS.drift_seconds, ACTIONS.wander
        for name, value in values.items():
            if not resting[REGION[name]] or (seconds := watched.get(name, 0.0) + elapsed) == math.inf:
                continue
            watched[name], furthest = seconds, _FURTHEST[name]
            change = (value if -furthest < value < furthest else plausible(name, value)) - rests[name]
            share = elapsed / (seconds if seconds < longest else longest) if seconds else 1.0
            if not -wander <= change <= wander and seconds > ACTIONS.first_seconds:
                if name in _SIGNED or change > 0:  # It may be a movement for which there is no unit.
                    change = math.copysign(DETAILS.strongest_pull, change)
                else:
                    share = min(elapsed / DETAILS.relaxing_seconds, 1)
            rests[name] += change * share

    def changes(self, values: Mapping[str, float]) -> dict[str, float]:
        """From rest. A shape's is stretched, so that it can still reach its full weight."""
        rest, full = self.rest, mouth_network.FULL
        return {
            name: value - rest[name] if name in _SIGNED else (value - rest[name]) * full / (full - rest[name])
            for name, value in values.items()
        }

    def learnt(self) -> dict[str, float]:
        return {name: self.rest[name] for name, seconds in self.seconds.items() if seconds > ACTIONS.first_seconds}

    def set(self, values: Mapping[str, float], fixed: bool) -> None:
        self.rest |= {name: plausible(name, value) for name, value in values.items()}
        self.seconds |= dict.fromkeys(values, math.inf if fixed else ACTIONS.drift_seconds)
