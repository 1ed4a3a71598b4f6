"""Tells a wink from two eyes that are only read differently, as they often are in a small or poor picture."""

from dataclasses import dataclass

from mien.eyes.parameters import EYES


@dataclass(slots=True)
class WinkDetector:
    mismatch: float = 0.0  # the mean difference between the eyes' openness, outside winks
    seconds: float = 0.0  # that this mean stands for

    def strength(self, less: float, more: float, face_pixels: float, elapsed: float) -> float:
        """From the openness of the two eyes. It is 1 at the threshold."""
        if not self.seconds:
            self.mismatch = min(EYES.mismatch_pixels / face_pixels, EYES.largest_mismatch)
            self.seconds = EYES.first_mismatch_seconds
        gap = more - less
        share = less / more if gap else 1.0
        shape = min(gap / EYES.wink_gap, more / EYES.watching, 2 - share / EYES.wink_share, 2 - less / EYES.winking)
        if shape < 1:  # What may be a wink teaches nothing, or a switch would grow stiffer with use.
            step = min(elapsed, EYES.longest_step)
            self.seconds = min(self.seconds + step, EYES.mismatch_seconds)
            self.mismatch += (min(gap, EYES.largest_mismatch) - self.mismatch) * step / self.seconds
        return min(shape, gap / max(EYES.gap_over_mismatch * self.mismatch, EYES.wink_gap))
