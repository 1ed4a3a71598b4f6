"""Tells a face that has moved from one that has been replaced."""

import math
from dataclasses import dataclass, field

import numpy as np

from mien.core.arrays import Pixels, Points
from mien.frames.frame import Frame
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.geometry.schemes import SCHEMES
from mien.tracking import scene
from mien.tracking.tracker import Fit

_BONES = [*lm.JAW[:4], *lm.JAW[-4:], *lm.NOSE, lm.LEFT_EYE_OUTER, lm.RIGHT_EYE_OUTER]
_BONES_OF = {count: scheme.within(_BONES) for count, scheme in SCHEMES.items()}
_BONES_OF[23] += SCHEMES[23].within([lm.LEFT_EYE_INNER, lm.RIGHT_EYE_INNER])  # It has only four of the others.


@dataclass(frozen=True, slots=True)
class ContinuityParameters:
    same_place: float = 0.75  # A face that returns is the same if it is within this many crop sides of its place,
    same_size: float = 1.5  # and within this factor of its size.
    leap: float = 0.1  # Between two frames, no head moves further than this many crop sides,
    speed: float = 4  # plus this many for each second;
    turn_leap: float = 8  # nor turns further than this many degrees,
    turn_speed: float = 600  # plus this many for each second.

    # Cuts, by `scene.change`.
    sure_cut: float = 0.35  # A knock to the camera stays below this.
    likely_cut: float = 0.07  # This is enough if the face's shape changes too.
    cut_per_degree: float = 0.01  # But a head in close-up changes the scene as it turns,
    cut_per_second: float = 0.4  # and over time.
    gap_cut: float = 0.15  # The same after a gap in the frames, however long.
    studio_cut: float = 0.01  # This is enough if the face's size changes as well, as between two people in one studio.
    other_size: float = 0.03  # That takes this change in the logarithm of the size,
    zoom_per_second: float = 0.5  # plus this for each second.
    reshaped_size: float = 0.2  # The same, when the aspect ratio changes: cameras zoom a little between them.
    # The last frame's change is taken off this many times, since a moving camera changes every frame.
    over_last_change: float = 3
    other_shape: float = 0.009  # Crop sides by which the shapes of two faces differ,
    surely_other_shape: float = 0.02  # and by which they must when the scene cannot be compared.
    # The weight of shape. Two faces differ far less in shape than one moves between frames.
    shape_over_place: float = 10

    # Cuts around one face, by the `scene.change` of its surroundings. The face's shape must change too.
    local_cut: float = 0.04
    local_cut_per_second: float = 0.6
    local_cut_per_degree: float = 0.003  # Hair and neck come into view as the head turns
    slight_turn: float = 10  # by more degrees than this between two frames,
    brisk_turn: float = 300  # at up to this many degrees a second.
    most_local_cut: float = 0.13
    long_seconds: float = 2.0  # After longer than this, people have shifted in their seats,
    late_local_cut: float = 0.22  # and it takes this much.
    over_last_local_change: float = 2
    no_local_cut: float = 0.03  # Below this there is no cut, whatever the rest of the frame does: a new slide, say.

    # Another head before the same background, by the `scene.pattern_change` of the surroundings less the last frame's.
    # The face's shape must change too. A hand that sweeps past a face stays below these.
    other_head: float = 0.35
    other_head_per_second: float = 5.5
    most_other_head: float = 0.8
    other_head_per_degree: float = 0.02
    # A fit that leaps has gone over to a face in front if its pattern changes by this much,
    covering_head: float = 1.0
    over_change_in_place: float = 2  # which is this many times the change in its old place,
    clear_face: float = 0.9  # and if it has this much confidence: one on a hand leaps too.

    anchor_radius: float = 0.08  # A face is anchored where it has stayed within this many crop sides,
    anchor_seconds: float = 0.25  # for this long.
    anchor_left: float = 0.9  # It has left its anchor once it is this many crop sides away.


CONTINUITY = ContinuityParameters()


@dataclass(slots=True)
class LastSeen:
    t: float = 0.0
    crop: Crop = field(default=Crop(0j, 1 + 0j))
    pose: Pose = field(default=Pose(0.0, 0.0, 0.0))
    points: Points = field(default_factory=lambda: np.zeros(0, complex))
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    earlier_layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    surroundings: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    earlier_surroundings: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    comparable: bool = False  # by its pattern: the face was uncovered, and the earlier views are from the frame before

    def could_move_to(self, fit: Fit, t: float) -> bool:
        shifted, elapsed = abs(fit.crop.centre - self.crop.centre) / self.crop.size, t - self.t
        turned = math.dist(fit.pose, self.pose)
        return (
            shifted < CONTINUITY.leap + CONTINUITY.speed * elapsed
            and turned < CONTINUITY.turn_leap + CONTINUITY.turn_speed * elapsed
        )

    def unlikeness(self, fit: Fit, expected: Crop, by_shape: bool) -> float:
        """How badly `fit` continues this face, in crop sides."""
        shifted = abs(fit.crop.centre - expected.centre) + abs(fit.crop.side - expected.side)
        reshaped = _shape_difference(self.points, fit) if by_shape else 0.0
        return shifted / self.crop.size + CONTINUITY.shape_over_place * reshaped

    def is_cut_to(self, fit: Fit, t: float, layout: Pixels) -> bool:
        if scene.is_steady(self.layout, layout):
            return False
        elapsed = t - self.t
        resized = size_difference(self.crop, fit.crop) > CONTINUITY.other_size + CONTINUITY.zoom_per_second * elapsed
        least = (
            CONTINUITY.studio_cut
            if resized
            else CONTINUITY.likely_cut + CONTINUITY.cut_per_degree * math.dist(fit.pose, self.pose)
        )
        least = min(least + CONTINUITY.cut_per_second * elapsed, scene.SCENE.other_scene)
        if (change := scene.change(self.layout, layout)) <= least:
            return False
        change -= CONTINUITY.over_last_change * scene.change(self.earlier_layout, self.layout)
        return change > CONTINUITY.sure_cut or (change > least and self._has_other_shape(fit))

    def is_local_cut_to(self, fit: Fit, t: float, frame: Frame, surroundings: Pixels) -> bool:
        """`surroundings` are those of `fit`."""
        turned = min(math.dist(fit.pose, self.pose), CONTINUITY.brisk_turn * (t - self.t))
        by_turn = CONTINUITY.local_cut_per_degree * max(turned - CONTINUITY.slight_turn, 0)
        # They stay the same around a face if the camera moves, and in their place if only the head does.
        return (
            self._is_sudden(scene.change(self.surroundings, surroundings) - by_turn, t)
            and self._is_sudden(scene.change(self.surroundings, scene.surroundings(frame, self.crop)) - by_turn, t)
            and self._has_other_shape(fit)
        )

    def is_other_head(self, fit: Fit, t: float, frame: Frame, surroundings: Pixels) -> bool:
        """In one studio or seat most cells stay the same, but hair, face and clothes make another pattern."""
        if not (self.comparable and is_uncovered(fit)):
            return False
        least = min(CONTINUITY.other_head + CONTINUITY.other_head_per_second * (t - self.t), CONTINUITY.most_other_head)
        least += CONTINUITY.other_head_per_degree * math.dist(fit.pose, self.pose)
        if (change := scene.pattern_change(self.surroundings, surroundings)) <= least:
            return False
        least += scene.pattern_change(self.earlier_surroundings, self.surroundings)
        return min(change, self._pattern_change_in_place(frame)) > least and self._has_other_shape(fit)

    def is_covered_by(self, fit: Fit, frame: Frame, surroundings: Pixels) -> bool:
        """Whether the picture has stayed in place while the fit has leapt, to a face that is passing in front."""
        if abs(fit.crop.centre - self.crop.centre) < CONTINUITY.leap * self.crop.size:
            return False
        change = scene.pattern_change(self.surroundings, surroundings)
        return (
            fit.confidence > CONTINUITY.clear_face
            and change > CONTINUITY.covering_head
            and change > CONTINUITY.over_change_in_place * self._pattern_change_in_place(frame)
            and self._has_other_shape(fit)
        )

    def _pattern_change_in_place(self, frame: Frame) -> float:
        return scene.pattern_change(self.surroundings, scene.surroundings(frame, self.crop))

    def _has_other_shape(self, fit: Fit) -> bool:
        return _shape_difference(self.points, fit) > CONTINUITY.other_shape

    def has_same(self, surroundings: Pixels) -> bool:
        return (
            scene.is_steady(self.surroundings, surroundings)
            or scene.change(self.surroundings, surroundings) < CONTINUITY.no_local_cut
        )

    def _is_sudden(self, change: float, t: float) -> bool:
        excess = change - _local_cut(t - self.t)
        return excess > 0 and excess > CONTINUITY.over_last_local_change * self.last_local_change()

    def last_local_change(self) -> float:
        return scene.change(self.earlier_surroundings, self.surroundings)

    def is_cut_after_gap(self, fit: Fit, layout: Pixels) -> bool:
        least = CONTINUITY.gap_cut if self._has_other_shape(fit) else scene.SCENE.other_scene
        return not is_near(self.crop, fit.crop) or scene.change(self.layout, layout) > least

    def is_cut_to_reshaped(self, fit: Fit) -> bool:
        """For a frame of another aspect ratio, whose cells differ from the last one's even in the same scene."""
        resized = size_difference(self.crop, fit.crop) > CONTINUITY.reshaped_size
        return resized or _shape_difference(self.points, fit) > CONTINUITY.surely_other_shape


@dataclass(slots=True)
class Vacancy:
    """The place of a face that is out of sight. A hand or a passer-by changes it bit by bit, and a cut all at once."""

    surroundings: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))
    last_change: float = 0.0
    interrupted: bool = False

    def update(self, surroundings: Pixels, interval: float) -> None:
        change = scene.change(self.surroundings, surroundings)
        self.interrupted |= change > _local_cut(interval) + CONTINUITY.over_last_local_change * self.last_change
        self.surroundings, self.last_change = surroundings, change


@dataclass(slots=True)
class Anchor:
    """Where a face last stayed still. Another face that passes in front can carry its track away from there."""

    seen: LastSeen = field(default_factory=LastSeen)
    known: bool = False
    # Where the face has been since `arrived_at`, which is infinite once that has become `seen`.
    centre: complex = 0j
    arrived_at: float = 0.0

    def is_left(self, last: LastSeen) -> bool:
        """Follows the face; true once for each time that it leaves its anchor."""
        size = last.crop.size
        if abs(last.crop.centre - self.centre) > CONTINUITY.anchor_radius * size:
            self.centre, self.arrived_at = last.crop.centre, last.t
        # Once for each arrival: later, the passer-by's edge may already be bending the points.
        if last.t - self.arrived_at >= CONTINUITY.anchor_seconds:
            self.seen, self.known, self.arrived_at = last, True, math.inf
        left = self.known and abs(last.crop.centre - self.seen.crop.centre) > CONTINUITY.anchor_left * size
        self.known &= not left
        return left

    def is_still_there(self, at_anchor: Fit, followed: Fit) -> bool:
        """Whether the face at the anchor is more like the one that stayed there than the followed face is."""
        differences = [_shape_difference(self.seen.points, fit) for fit in (at_anchor, followed)]
        return differences[0] < differences[1] and is_near(self.seen.crop, at_anchor.crop)


def _local_cut(elapsed: float) -> float:
    if elapsed > CONTINUITY.long_seconds:
        return CONTINUITY.late_local_cut
    return min(CONTINUITY.local_cut + CONTINUITY.local_cut_per_second * elapsed, CONTINUITY.most_local_cut)


def is_uncovered(fit: Fit) -> bool:
    return min(fit.visibility.values()) > 0.5


def size_difference(first: Crop, second: Crop) -> float:
    return abs(math.log(second.size / first.size))


def is_near(before: Crop, after: Crop) -> bool:
    return abs(after.centre - before.centre) < CONTINUITY.same_place * before.size and is_of_like_size(before, after)


def is_of_like_size(before: Crop, after: Crop) -> bool:
    return 1 / CONTINUITY.same_size < after.size / before.size < CONTINUITY.same_size


def _shape_difference(before: Points, fit: Fit) -> float:
    """The mean distance that is left after the best shift, turn and zoom, in crop sides."""
    both = np.array([before, fit.points])[:, _BONES_OF[len(before)]]
    both = both[:, ~np.isnan(both).any(axis=0)]
    if both.shape[1] < 3:  # Any two points fit exactly.
        return 0.0
    first, second = (bones - bones.mean() for bones in both)
    return float(abs(second - first * np.vdot(first, second) / np.vdot(first, first)).mean()) / fit.crop.size
