"""The thresholds of the actions stage. Each unit's own are in `units.UNITS`. Levels are in grades."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ActionParameters:
    # What can be read.
    least_visibility: float = 0.7  # The units of a region that is less visible are unknown.
    steepest_view: float = 60  # Degrees of yaw and pitch together, beyond which all are unknown.
    still_softness: float = 0.2  # In a still, levels below this share of the threshold tail off towards 0.

    # Grading.
    release: float = 0.7  # A unit that is present stays so down to this intensity.
    wait_seconds: float = 0.08  # A unit that a blink can imitate must last this long to be present.
    trend_seconds: float = 0.15  # The time constant of the trend against which a phase is judged.
    phase_change: float = 0.25  # This far above or below the trend is an onset or an offset.

    # Slack is what a unit needs beyond its first grade to come on. Once it is on, it needs none.
    # Levels allow for the typical head's depth, not this person's, and the eyes move against the head. So there is
    # slack for each degree from the direction in which the baseline was learnt.
    upper_slack_per_yaw: float = 0.015
    upper_slack_per_pitch: float = 0.04
    lower_slack_per_yaw: float = 0.015
    lower_slack_per_pitch: float = 0.012
    # A nod shakes every level, so there is slack for each degree a second beyond a calm speed.
    slack_per_speed: float = 0.012
    calm_speed: float = 25
    calming_seconds: float = 0.3  # The time constant with which a peak of speed is forgotten.
    # And for the upper face's noise: its levels' mean jump between frames.
    slack_per_noise: float = 5.0
    harmless_noise: float = 0.08  # Less than this needs no slack.
    largest_jump: float = 1.5  # A jump counts for no more, since it may be an action's start.
    noise_seconds: float = 4.0  # The time constant of that mean.

    # When the baseline learns.
    steepest_learning: float = 45  # Degrees from facing the camera.
    same_view: float = 15  # Degrees from the direction in which it has been learnt so far.
    view_seconds: float = 10.0  # The time constant with which that direction follows the usual pose.
    longest_step: float = 0.25  # Seconds that one frame can stand for.

    # How its levels learn.
    first_seconds: float = 0.4  # A camera's first frames are poor, so every level is followed for this long.
    wander: float = 0.4  # A level this near to its baseline is followed.
    faint: float = 0.9  # A rise that is smaller than this is followed too, but more slowly.
    drift_seconds: float = 10.0  # The time constant of that following.
    relaxed_seconds: float = 1.2  # A longer dip means that the face has relaxed. A shorter one is a blink or a word.
    longest_opposed_seconds: float = 30.0  # It must last longer, up to this, while a brow unit is present,
    plausible_share: float = 0.8  # unless the baseline is above this share of the unit's `neutral_limit`.
    relaxing_seconds: float = 0.4  # The time constant with which the baseline then falls.
    near: float = 0.1  # It falls until it is this near to the level.
    acting_change: float = 0.7  # A unit is acting if it is this far above its baseline,
    acting_share: float = 0.3  # and above this share of its `neutral_limit`.
    expression_share: float = 0.6  # A baseline above this share that relaxes was learnt during an expression.

    # How its pose learns. See also `baseline_pose.AngleParameters`.
    furthest_pose: float = 3  # Spreads from facing the camera. Further than that, the stream began in a turn.
    pose_drift_seconds: float = 8.0  # The time constant with which a still head is followed.
    # A likelier pose takes over once it has been held for half as long as the usual one was, within these limits.
    shortest_pose_wait: float = 1.5
    longest_pose_wait: float = 30.0
    pose_trusted_seconds: float = 4.0  # A pose that was held for less is given up more readily.

    # Calibration.
    calibration_seconds: float = 1.0
    calibration_step: float = 1 / 120  # The least time between two kept frames, which bounds the memory.
    longest_absence: float = 0.6  # Seconds without the face, after which it fails.
    # The most that a level and an angle may vary, between the quartiles, so that a blink does no harm.
    steady_level: float = 1.5
    steady_angle: float = 8.0
    track_percentile: float = 30  # Of a whole track's levels. Actions only raise a level; noise moves it both ways.


ACTIONS = ActionParameters()


@dataclass(frozen=True, slots=True)
class DetailParameters:
    """For the baseline of what blendshapes and sides are made from. It learns at the pace of the levels' baseline."""

    degrees_per_grade: float = 6.0  # Of the eyes' turn in the head.
    typical_shape: float = 0.25  # A shape of the mouth rests here in a still, and until the face has been seen at rest.
    furthest_rest: float = 1.5  # No detail rests further from zero.
    furthest_look_across: float = 0.7  # The eyes rest nearly straight ahead,
    furthest_look_up: float = 2.0  # but the network's zero differs between people in height.
    typical_pucker: float = 1.0  # A small mouth looks puckered, so this shape has its own two values.
    furthest_pucker: float = 3.0
    strongest_pull: float = 0.15  # A change of more than `wander` pulls the baseline as one of this size would.
    relaxing_seconds: float = 1.0  # The time constant with which it follows a shape that has fallen by more.


DETAILS = DetailParameters()
