"""The thresholds of the eyes stage. Openness is 0 for a shut eye, and 1 for the person's usual opening."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class EyeParameters:
    # Shut eyes, by their closure: AU43's level above the baseline.
    shut: float = 1.5
    reopened: float = 1.0  # They stay shut down to this closure.
    # For a tracker that measures no openness, it falls from 1 to 0 between these closures. Less is its noise.
    open_closure: float = 0.7
    full_closure: float = 4.3

    # Blinks, by the openness of the eye that is more open.
    blink_depth: float = 0.25  # A blink takes away this share of the openness that the eyes had just before,
    least_drop: float = 0.18  # and at least this much,
    drop_over_noise: float = 5.0  # and this many times the mean change between frames.
    noise_seconds: float = 2.0  # The time constant of that mean.
    largest_noise: float = 0.12  # A larger change counts for no more, since it may be a lid's own.
    fully_open: float = 1.05  # Wide eyes that relax for a moment do not blink.
    closing_seconds: float = 0.135  # "Just before" is this long. Slower lids are being lowered.
    blink_onset: float = 0.1  # A blink starts when this share is gone,
    blink_recovery: float = 0.4  # and ends when this share of what it took is back.
    shutting_seconds: float = 0.21  # A full blink shuts the eyes within this time of falling.
    longest_blink: float = 0.6  # Seconds. Eyes that stay shut for longer are not blinking.
    longest_partial_blink: float = 0.3  # Lids that stay lowered for longer have followed a look down.
    least_interval: float = 0.05  # Lids that fall again sooner are in the same blink, which noise seemed to end.
    settling_seconds: float = 0.1  # After a blink, the upper face cannot be read for this long.

    # Winks. An eye that is squeezed shut can read as nearly half open, and the other one often narrows.
    wink_gap: float = 0.3  # One eye is this much more open than the other,
    gap_over_mismatch: float = 6.0  # and this many times their mean mismatch.
    winking: float = 0.5  # The one is no more open than this,
    wink_share: float = 0.5  # nor than this share of the other,
    watching: float = 0.4  # and the other is no less open than this.
    wink_seconds: float = 0.15  # In a blink, one lid lags behind the other for less than this.
    mismatch_seconds: float = 20.0  # The time constant of that mean.
    largest_mismatch: float = 0.35  # No frame counts for more.
    mismatch_pixels: float = 8.0  # The mean starts at this over the side of the face's crop,
    first_mismatch_seconds: float = 1.0  # as if it had been watched for this long.

    # Looking away.
    looking_away: float = 15  # Degrees from the usual gaze.
    turned_away: float = 45  # Beyond this turn, hidden eyes are taken to look where the head points.

    # The baseline follows more slowly the longer it has watched, up to these time constants.
    opening_seconds: float = 30.0
    gaze_seconds: float = 90.0  # Any direction that is held for this long becomes the usual one.
    # After its first moments, no frame pulls the opening harder than this. Lids are lowered more often than raised.
    first_seconds: float = 0.4
    opening_pull_down: float = 0.06
    opening_pull_up: float = 0.15
    narrowest: float = 0.5  # No person's usual opening lies outside these, in openings of the typical face.
    widest: float = 1.4
    longest_step: float = 0.25  # Seconds that one frame can stand for.


EYES = EyeParameters()
