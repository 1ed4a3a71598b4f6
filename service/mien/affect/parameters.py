"""The thresholds of the affect stage. Each cue's own are in `cues.CUES`, and the gestures' in `gestures`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class AffectParameters:
    cue_release: float = 0.7  # A cue that is on stays on down to this share of its threshold,
    cue_lapse_seconds: float = 0.08  # and for this long below it, so that one bad frame does not end it.
    # A state that has not held for this long ends, even if no other has lasted long enough to follow it.
    state_lapse_seconds: float = 1.0
    lapsed_margin: float = 0.5  # Until then, its confidence is multiplied by this.
    # A talker's brows and head are never at rest. So Livingston's states, but for the gestures', must hold this long
    talking_dwell: float = 2.0
    talking_seconds: float = 3.0  # until this long after the person last spoke.


AFFECT = AffectParameters()
