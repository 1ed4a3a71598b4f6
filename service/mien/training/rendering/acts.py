"""What a rendered person does over time: gestures, displays, and the everyday motion that is neither."""

import cmath
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mien.geometry.pose import Pose
from mien.training.rendering.shots import BROWS_DOWN, BROWS_UP, SPEECH, both


class Move(NamedTuple):
    """A change from sitting still. Moves add up."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    morphs: Mapping[str, float] = {}
    nearer: float = 0.0  # centimetres
    shift: complex = 0j  # of the whole picture, in its heights
    spin: float = 0.0  # of the whole picture, in degrees

    @classmethod
    def sum(cls, moves: Iterable["Move"]) -> "Move":
        yaw, pitch, roll, shapes, nearer, shift, spin = zip(cls(), *moves, strict=True)
        morphs = {name: sum(shape.get(name, 0) for shape in shapes) for shown in shapes for name in shown}
        return cls(sum(yaw), sum(pitch), sum(roll), morphs, sum(nearer), sum(shift), sum(spin))

    def times(self, share: float) -> "Move":
        morphs = {name: share * weight for name, weight in self.morphs.items()}
        yaw, pitch, roll = (share * angle for angle in self[:3])
        return Move(yaw, pitch, roll, morphs, share * self.nearer, share * self.shift, share * self.spin)


@dataclass(frozen=True, slots=True)
class Act:
    label: str
    seconds: float
    move: Callable[[float], Move]  # of the time since the act began
    facts: Mapping[str, float] = field(default_factory=dict)


def _held(t: float, seconds: float, ramp: float) -> float:
    """Eases from 0 to 1, and back to 0 by the end."""
    return (1 - math.cos(math.pi * min(max(min(t, seconds - t) / ramp, 0), 1))) / 2


def hold(label: str, move: Move, seconds: float, ramp: float = 0.3) -> Act:
    return Act(label, seconds, lambda t: move.times(_held(t, seconds, ramp)))


def _wobble(rng: Generator, lowest: float, highest: float) -> Callable[[float], float]:
    """Noise between those frequencies, with a standard deviation of 1."""
    hertz, phases = rng.uniform(lowest, highest, 8), rng.uniform(0, math.tau, 8)
    return lambda t: float(np.sin(math.tau * hertz * t + phases).sum() / 2)


def gesture(label: str, amplitude: float, hertz: float, rng: Generator, roll: float = 0.0) -> Act:
    """`amplitude` is from peak to peak. `completed` is when the head turns into its third stroke."""
    cycles, about_rest = float(rng.choice([2, 2, 3, 4] if hertz > 2 else [2])), rng.random() < 0.5
    fading = rng.uniform(0, 0.3) if amplitude > 5 else 0  # for each cycle
    crooked = rng.normal(0, 7)  # degrees off the head's axis
    axis = cmath.rect(rng.choice([-1, 1]) * amplitude / 2, math.radians(90 * (label == "nod") - roll + crooked))

    def move(t: float) -> Move:
        phase = math.tau * hertz * t
        turn = axis * (math.sin(phase) if about_rest else 1 - math.cos(phase)) * (1 - fading) ** (hertz * t)
        return Move(turn.real, turn.imag)

    facts = {"amplitude": amplitude, "hertz": hertz, "completed": (0.75 if about_rest else 1) / hertz}
    return Act(label, cycles / hertz, move, facts)


def talking(seconds: float, rng: Generator) -> Act:
    """Four or five syllables a second, with a head that is not quite still."""
    pace = rng.uniform(4, 5)
    count = math.ceil(seconds * pace) + 1
    syllables, weights = rng.choice(SPEECH, count).tolist(), rng.uniform(0.4, 1, count)
    yaw, pitch = _wobble(rng, 0.2, 1.5), _wobble(rng, 0.3, 3)

    def move(t: float) -> Move:
        index, share = int(t * pace), _held(t * pace % 1, 2, 1)
        mouth = [
            Move(morphs={syllables[index + i]: weights[index + i] * part}) for i, part in enumerate((1 - share, share))
        ]
        return Move.sum([*mouth, Move(0.6 * yaw(t), 0.5 * pitch(t))]).times(_held(t, seconds, 0.2))

    return Act("talking", seconds, move)


def camera_shake(seconds: float, rng: Generator) -> Act:
    """A camera in the hand, or on a knocked desk: mostly it turns, which shifts the picture, but it also moves."""
    x, y, spin, yaw, pitch = (_wobble(rng, 1, 6) for _ in range(5))

    def move(t: float) -> Move:
        shaken = Move(0.3 * yaw(t), 0.3 * pitch(t), shift=0.02 * complex(x(t), y(t)), spin=0.7 * spin(t))
        return shaken.times(_held(t, seconds, 0.2))

    return Act("camera shake", seconds, move)


def leaning(rng: Generator) -> Act:
    forward = Move(pitch=rng.uniform(-10, 6), nearer=rng.uniform(8, 18), shift=0.05j)
    return hold("leaning", forward, rng.uniform(1.8, 2.6), ramp=rng.uniform(0.5, 0.9))


def glance(rng: Generator) -> Act:
    """Aside or down at the keyboard, and back. The head comes back a little too far, as heads do."""
    target = Move(pitch=-rng.uniform(12, 25)) if rng.random() < 0.5 else Move(rng.choice([-1, 1]) * rng.uniform(15, 35))
    ramp, away, overshoot = rng.uniform(0.25, 0.5), rng.uniform(0, 0.7), rng.uniform(0, 0.08)
    back = 2 * ramp + away
    return Act(
        "glance",
        back + 0.35,
        lambda t: target.times(_held(t, back, ramp) - overshoot * _held(t - back + 0.25, 0.6, 0.3)),
    )


def look_both_ways(rng: Generator) -> Act:
    seconds, furthest = rng.uniform(2, 3.5), rng.choice([-1, 1]) * rng.uniform(15, 35)
    return Act(
        "look both ways", seconds, lambda t: Move(furthest * math.sin(math.tau * t / seconds) * _held(t, seconds, 0.2))
    )


def looking_round(rng: Generator) -> Act:
    """Briskly to one side and the other, as before crossing a road, with a rest at each."""
    furthest, stay = rng.choice([-1, 1]) * rng.uniform(18, 35), rng.uniform(0.15, 0.4)
    times = np.cumsum([0, rng.uniform(0.3, 0.5), stay, rng.uniform(0.5, 0.7), rng.uniform(0, stay), 0.4])
    return Act("looking round", times[-1], lambda t: Move(furthest * float(np.interp(t, times, [0, 1, 1, -1, -1, 0]))))


def tossing(rng: Generator) -> Act:
    """One quick lift or dip of the chin, with a small rebound."""
    furthest, rebound = rng.choice([-1, 1]) * rng.uniform(12, 25), rng.uniform(0.08, 0.14)
    times = np.cumsum([0, *rng.uniform(0.18, 0.35, 3)])
    return Act("tossing", times[-1], lambda t: Move(pitch=furthest * float(np.interp(t, times, [0, 1, -rebound, 0]))))


def beating(rng: Generator) -> Act:
    """A talker's small dips of the head, in time with the words."""
    size, hertz = rng.uniform(2, 3.5), rng.uniform(1.5, 3.5)
    return Act("beating", 4 / hertz, lambda t: Move(pitch=size * (math.cos(math.tau * hertz * t) - 1) / 2))


def circling(rng: Generator) -> Act:
    """Round in a circle, or to and fro on a diagonal."""
    size, hertz, lag = rng.uniform(2, 10), rng.uniform(0.8, 3), rng.uniform(0, math.tau)

    def move(t: float) -> Move:
        phase = math.tau * hertz * t
        return Move(size * math.sin(phase), size * math.sin(phase + lag)).times(_held(t, 3, 0.2))

    return Act("circling", 3, move)


def swaying(rng: Generator) -> Act:
    """From side to side, as to music. The head rolls more than it turns."""
    size, hertz = rng.uniform(3, 10), rng.uniform(0.5, 1.2)
    furthest = Move(size * rng.uniform(-0.7, 0.7), size * rng.uniform(-0.3, 0.3), size, shift=0.01 * size)
    return Act("swaying", 4, lambda t: furthest.times(math.sin(math.tau * hertz * t) * _held(t, 4, 0.3)))


def blink() -> Act:
    return hold("blink", Move(morphs=dict.fromkeys(both("eyeClose"), 1)), 0.26, ramp=0.08)


def _face(*names: str, weight: float = 1.0) -> Move:
    return Move(morphs=dict.fromkeys(names, weight))


def displays(rng: Generator) -> list[Act]:
    """At least one for each state, which is its label."""

    def aside() -> Pose:
        return Pose(rng.choice([-1, 1]) * rng.uniform(20, 32), 0, rng.choice([-1, 1]) * rng.uniform(13, 22))

    def shown(label: str, *moves: Move) -> Act:
        return hold(label, Move.sum(moves), 2.0)

    def strong(*names: str, weight: float = 1.0) -> Move:
        return _face(*names, weight=weight * rng.uniform(0.7, 1))

    yes, no = (gesture(kind, rng.uniform(8, 16), rng.uniform(1.5, 2.5), rng) for kind in ("nod", "shake"))
    thinking = aside()
    return [
        Act("agreeing", yes.seconds, yes.move),
        Act("disagreeing", no.seconds, no.move),
        shown("concentrating", Move(roll=aside().roll)),
        shown("concentrating", strong(*BROWS_DOWN)),
        shown("interested", strong(*BROWS_UP)),
        shown("interested", strong("MouthOpen")),
        shown("thinking", Move(thinking.yaw, 0, thinking.roll)),
        shown("unsure", Move(aside().yaw)),
        shown("angry", strong(*BROWS_DOWN), strong(*both("squint"), weight=0.7)),
        shown("angry", strong(*BROWS_DOWN), strong("MPB_Up", "MPB_Down")),
        shown("neutral", strong(*both("smileOpen"))),
    ]
