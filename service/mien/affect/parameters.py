"""The thresholds of the affect stage. Each cue's own are in `cues.CUES`, and the gestures' in `gestures`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AffectParameters:
    cue_release: float = 0.7  # A cue that is on stays on down to this share of its threshold,
    cue_lapse_seconds: float = 0.08  # and for this long below it, so that one bad frame does not end it.
    # A state that has not held for this long ends, even if no other has lasted long enough to follow it.
    state_lapse_seconds: float = 1.0
    lapsed_margin: float = 0.5  # Until then, its confidence is multiplied by this.
    face_motion: float = 0.8  # A face moves when a unit of its mouth or brows changes by this many grades,
    face_motion_seconds: float = 0.9  # and counts as moving for this long afterwards.


AFFECT = AffectParameters()
