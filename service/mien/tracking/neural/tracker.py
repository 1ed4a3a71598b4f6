"""The default tracker: crop the face where it is expected, run a small network on it, and others on its parts."""

import cmath
from collections.abc import Mapping
from dataclasses import dataclass

from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.geometry.eye_patches import EyePatches
from mien.geometry.mouth_patches import MouthPatches
from mien.geometry.pose import Pose
from mien.tracking.motion import Motion
from mien.tracking.neural.action_network import ActionNetwork
from mien.tracking.neural.eye_network import EyeNetwork
from mien.tracking.neural.mouth_network import MouthNetwork
from mien.tracking.neural.network import INPUT_PIXELS, LandmarkNetwork, Reading
from mien.tracking.tracker import Fit, asymmetry_of


@dataclass(frozen=True, slots=True)
class NeuralParameters:
    start_confidence: float = 0.75  # It takes more confidence to start on a face
    stay_confidence: float = 0.35  # than to stay on it.
    least_face_score: float = 0.05  # A crop that scores less is given up at once.
    most_looks: int = 4  # Runs of the network on one face in one frame.
    settled_shift: float = 0.06  # A crop is cut again if it was off by more crop sides than this,
    settled_shape: float = 0.12  # or by more than this in the logarithm of its side.
    smallest_crop: float = 16  # Pixels.
    # The network's estimate of its own error, in crop sides, at which the confidence is halved.
    poor_error: float = 0.035
    # Lips that are rolled in look pressed too. The mouth network looks for AU28 only above the first of these levels
    # of AU24, and counts in full from the second.
    slightly_pressed: float = 1.0
    pressed: float = 2.0


NEURAL = NeuralParameters()


@dataclass(frozen=True, slots=True)
class NeuralTracker:
    network: LandmarkNetwork
    actions: ActionNetwork
    eyes: EyeNetwork
    mouth: MouthNetwork
    shared: Mapping[str, float]  # For a unit that both networks read, the share of `actions`. By default, none.
    detailed: bool = False  # whether a fit has `details`

    def max_reduction(self, crop: Crop) -> float:
        return crop.size / INPUT_PIXELS

    def blank(self) -> Motion:
        return Motion(Crop(0j, 1 + 0j))

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, Motion] | None:
        fit = self._settle(frame, candidate, NEURAL.start_confidence, least_looks=2)
        return (fit, Motion(fit.crop)) if fit else None

    def update(self, memory: Motion, frame: Frame, elapsed: float) -> tuple[Fit, Motion] | None:
        last, expected = memory.crop, memory.expected(elapsed)
        fit = self._settle(frame, expected, NEURAL.stay_confidence, least_looks=1)
        if fit is None and abs(expected.centre - last.centre) > NEURAL.settled_shift * last.size:
            # It may have stopped or turned back.
            fit = self._settle(frame, last, NEURAL.stay_confidence, least_looks=1)
        return (fit, memory.after(fit.crop, elapsed)) if fit else None

    def _settle(self, frame: Frame, crop: Crop, least_confidence: float, least_looks: int) -> Fit | None:
        for looks in range(1, NEURAL.most_looks + 1):
            if looks >= least_looks:  # Most candidates are no face, and not worth decoding the frame again.
                frame.decode_at_least(self.max_reduction(crop))
            reading = self.network.read(frame.pixels, crop, frame.reduction)
            cut, crop = crop, Crop.around(reading.points)
            if reading.face < NEURAL.least_face_score or crop.size < NEURAL.smallest_crop:
                return None
            settled = abs(crop.centre - cut.centre) < NEURAL.settled_shift * cut.size
            if looks >= least_looks and settled and abs(cmath.log(crop.side / cut.side)) < NEURAL.settled_shape:
                break
        confidence = reading.face / (1 + (reading.error / NEURAL.poor_error) ** 3)
        if confidence < least_confidence:
            return None
        return self._fit(frame, reading, crop, confidence)

    def _fit(self, frame: Frame, reading: Reading, crop: Crop, confidence: float) -> Fit:
        actions = self.actions.read(reading)
        patches = EyePatches.around(reading.points, reading.rotation)
        upper = self.eyes.read(frame.pixels, patches, reading.points, frame.reduction)
        pose, levels = Pose.of(reading.rotation), actions.levels | upper.levels
        for name, share in self.shared.items():
            levels[name] += share * (actions.levels[name] - levels[name])
        pressed = (levels["AU24"] - NEURAL.slightly_pressed) / (NEURAL.pressed - NEURAL.slightly_pressed)
        levels["AU28"], details = 0.0, None
        if pressed > 0 or self.detailed:
            lips = MouthPatches.around(reading.points, patches)
            lower = self.mouth.read(frame.pixels, lips, reading.points, frame.reduction)
            levels["AU28"] = lower.levels["AU28"] * min(max(pressed, 0), 1)
            if self.detailed:
                asymmetries = upper.asymmetry | lower.asymmetry
                details = lower.shapes | {asymmetry_of(name): lead for name, lead in asymmetries.items()}
        return Fit(upper.points, crop, pose, confidence, actions.visibility, levels, upper.eyes, details)
