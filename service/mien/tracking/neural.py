"""The default tracker: crop the face where it is expected, and run one small network."""

import cmath
from dataclasses import dataclass

from mien.core.inference import Network
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.tracking.motion import Motion
from mien.tracking.network import INPUT_PIXELS, LandmarkNetwork
from mien.tracking.tracker import Fit

# Confidences. It takes more to start on a face than to stay on it.
_START, _STAY = 0.75, 0.35
_WORTH_ANOTHER_LOOK = 0.05  # face score
_MOST_LOOKS = 4
# A crop that was further off than this, in sides and in the logarithm of its side, is cut again.
_SETTLED_SHIFT, _SETTLED_SHAPE = 0.06, 0.12
_SMALLEST_CROP = 16  # pixels
# The network's estimate of its own error, in crop sides, at which the confidence is halved.
_POOR_ERROR = 0.035


@dataclass(frozen=True, slots=True)
class NeuralTracker:
    network: LandmarkNetwork
    actions: Network

    def shrinkage(self, crop: Crop) -> float:
        return crop.size / INPUT_PIXELS

    def blank(self) -> Motion:
        return Motion(Crop(0j, 1 + 0j))

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, Motion] | None:
        fit = self._settle(frame, candidate, _START, least_looks=2)
        return (fit, Motion(fit.crop)) if fit else None

    def update(self, memory: Motion, frame: Frame, elapsed: float) -> tuple[Fit, Motion] | None:
        last, expected = memory.crop, memory.expected(elapsed)
        fit = self._settle(frame, expected, _STAY, least_looks=1)
        if fit is None and abs(expected.centre - last.centre) > _SETTLED_SHIFT * last.size:
            fit = self._settle(frame, last, _STAY, least_looks=1)  # It may have stopped or turned back.
        return (fit, memory.after(fit.crop, elapsed)) if fit else None

    def _settle(self, frame: Frame, crop: Crop, least_confidence: float, least_looks: int) -> Fit | None:
        for looks in range(1, _MOST_LOOKS + 1):
            if looks >= least_looks:  # Most candidates are no face, and not worth decoding the frame again.
                frame.sharpen(self.shrinkage(crop))
            reading = self.network.read(frame.pixels, crop, frame.reduction)
            cut, crop = crop, Crop.around(reading.points)
            if reading.face < _WORTH_ANOTHER_LOOK or crop.size < _SMALLEST_CROP:
                return None
            settled = abs(crop.centre - cut.centre) < _SETTLED_SHIFT * cut.size
            if looks >= least_looks and settled and abs(cmath.log(crop.side / cut.side)) < _SETTLED_SHAPE:
                break
        confidence = reading.face / (1 + (reading.error / _POOR_ERROR) ** 3)
        if confidence < least_confidence:
            return None
        levels, seen = self.actions(**reading.outputs)
        (brows, eyes, mouth), (upper, lower) = reading.visibility, seen.tolist()
        visibility = [brows * upper, eyes * upper, mouth * lower]
        return Fit(reading.points, crop, Pose.of(reading.rotation), confidence, visibility, levels.tolist())
