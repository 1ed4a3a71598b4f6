"""A filter for the face, for each region and for each landmark, each conditioned on its parent (figure 2)."""

import enum
import math
from dataclasses import dataclass

import numpy as np

from mien.core.arrays import Floats, Points
from mien.detection.tiling import Pyramid
from mien.detection.tree import Place
from mien.errors import MienError
from mien.frames.frame import Frame
from mien.geometry import head
from mien.geometry.crop import Crop
from mien.tracking.motion import Motion
from mien.tracking.partial import fit_of
from mien.tracking.particles import cues, filtering, states
from mien.tracking.particles.model import Model
from mien.tracking.particles.states import DIMENSIONS, SIZE, X, Y
from mien.tracking.particles.visibility import NodeStates, Observations
from mien.tracking.tracker import Fit
from mien.tracking.tree.tracker import TreeTracker

_PARTICLES = 20  # in each filter
_SEED = 0
# The transition's spreads over `_USUAL_STEP` seconds: the face's, and the others' as a share of their learnt spreads.
_USUAL_STEP, _LONGEST_STEP = 1 / 30, 0.2
_FACE_NOISE = (0.06, 0.06, 0.01, 0.01, 0.01)
_NOISE_SHARES = (0.6, 0.6, 0.25, 0.25, 0.25)
_PARENT_ERROR = 0.025  # The Gaussians are learnt from labels, and a parent's estimate is less exact.
_WIDENING = 2  # A person differs from the average in the same way in every frame, which would count again and again.
# Windows each way from where a node is expected. The face's own detectors bear its motion, and look further.
_REACH, _REGION_REACH = 2 + 2j, 3 + 3j
_LEAST_CONFIRMED = 5  # points that are in view and detected. Below covered eyes there may be only six.

_Hits = tuple[Points, Floats, float]


class Cue(enum.Flag):
    DETECTIONS = enum.auto()
    TEMPLATES = enum.auto()
    PARENT = enum.auto()
    ALL = DETECTIONS | TEMPLATES | PARENT


@dataclass(frozen=True, slots=True)
class Filters:
    motion: Motion
    particles: Floats  # by node
    node_states: NodeStates
    random_state: int


class ParticleTracker:
    def __init__(self, seeker: TreeTracker, model: Model, weighed: Cue = Cue.ALL) -> None:
        """`seeker` finds the points that the filters start from. Only the `weighed` cues weigh the particles."""
        self.seeker, self.model, self._weighed = seeker, model, weighed
        self._nodes, self._regions = seeker.tree.nodes, seeker.tree.children[0]
        if model.names.tolist() != [node.name for node in self._nodes]:
            raise MienError("bad_model", "the particle filters are for another tree: run `mien train particles`")
        self._parents = np.array([max(node.parent, 0) for node in self._nodes])
        self._typical_margins = np.array([node.typical for node in self._nodes[1:]])
        self._points = np.argsort([node.point for node in self._nodes])[-model.centres.shape[1] :]
        covariances = model.covariances + _PARENT_ERROR**2 * np.eye(DIMENSIONS)
        variances = covariances.diagonal(axis1=1, axis2=2)
        self._spreads = np.sqrt(variances)
        self._noise = np.vstack([_FACE_NOISE, self._spreads[1:] * _NOISE_SHARES])
        # The last frame's head bounds the face's shape, but not where it has gone.
        face = np.pad(np.linalg.inv(covariances[0, SIZE:, SIZE:]), (SIZE, 0))
        self._precisions = np.array([face, *np.linalg.inv(covariances[1:] * _WIDENING**2)]) * (Cue.PARENT in weighed)
        self._links = np.hstack([model.means[:, :SIZE], variances[:, :SIZE]])[self._regions]
        self._own_link = np.zeros_like(self._links[:1])

    def max_reduction(self, crop: Crop) -> float:
        return self.seeker.max_reduction(crop)

    def blank(self) -> Filters:
        return Filters(Motion(Crop(0j, 1 + 0j)), np.zeros(0), NodeStates.first(self.model.templates), _SEED)

    def start(self, frame: Frame, candidate: Crop) -> tuple[Fit, Filters] | None:
        if not (found := self.seeker.start(frame, candidate)):
            return None
        fit = found[0]
        relative, estimates = self.model.means.copy(), {-1: states.of_head(fit.crop)}
        for index, centre in enumerate((self.model.centres @ head.completed(fit.points)).tolist()):
            parent = estimates[self._nodes[index].parent]
            place = states.place_within(parent, centre)
            relative[index, :SIZE] = place.real, place.imag
            estimates[index] = states.in_frame(parent, relative[index])
        particles = relative[:, None].repeat(_PARTICLES, axis=1)
        return fit, Filters(Motion(fit.crop), particles, NodeStates.first(self.model.templates), _SEED)

    def update(self, memory: Filters, frame: Frame, elapsed: float) -> tuple[Fit, Filters] | None:
        frame.decode_at_least(self.max_reduction(memory.motion.crop))
        rng, particles = np.random.default_rng(memory.random_state), memory.particles.copy()
        estimates, observations = self._step(memory, particles, Pyramid(frame.pixels, frame.reduction), elapsed, rng)
        node_states = memory.node_states.after(observations, self._parents, elapsed)
        shown = node_states.in_view()[self._points]
        confirmed = int((shown & (observations.margins[self._points] >= 0)).sum())
        points = np.where(shown, estimates[self._points, X] + 1j * estimates[self._points, Y], np.nan)
        present = confirmed >= _LEAST_CONFIRMED and node_states.in_view()[self._regions].any()
        if not (present and (fit := fit_of(points, confirmed / len(points)))):
            return self.start(frame, memory.motion.crop)  # The tree reaches further than the filters do.
        # The face's particles now go within the head that fits these points.
        particles[0] += states.within(states.of_head(fit.crop), estimates[0]) - particles[0].mean(axis=0)
        return fit, Filters(memory.motion.after(fit.crop, elapsed), particles, node_states, int(rng.integers(2**53)))

    def _step(
        self, memory: Filters, particles: Floats, pyramid: Pyramid, elapsed: float, rng: np.random.Generator
    ) -> tuple[Floats, Observations]:
        """Moves every filter's `particles` on, parents first. The estimates are in the frame."""
        crop, model, templates = memory.motion.expected(elapsed), self.model, memory.node_states.templates
        unit, above_face = crop.side / 2, states.of_head(crop)
        noise = self._noise * math.sqrt(min(elapsed, _LONGEST_STEP) / _USUAL_STEP)
        # A node that is out of view starts again from its parent's Gaussian, and its template has no say (section 3).
        lost = ~memory.node_states.in_view()
        matched = (~lost & (Cue.TEMPLATES in self._weighed)).tolist()
        lost[0] = False
        particles[lost], noise[lost, :SIZE] = model.means[lost, None], self._spreads[lost, :SIZE]
        normal = rng.standard_normal((len(particles), _PARTICLES // 2, DIMENSIONS))
        uniform = rng.random((len(particles), len(self._regions) + 1, _PARTICLES))
        expected, detected = particles.mean(axis=1), Cue.DETECTIONS in self._weighed

        def hits(index: int, parent: Floats, reach: complex) -> _Hits:
            """Near the particles, or else wherever the parent allows."""
            node = self._nodes[index]
            step = abs(unit) * node.sight.pixel
            if not lost[index]:
                place = Place(states.place_in_frame(parent, expected[index]), unit)
                centres, margins = node.detections(pyramid, place, reach * node.sight.pixel)
                if len(centres):
                    return centres, margins, step
            usual = Place(states.place_in_frame(parent, model.means[index]), unit)
            return *node.detections(pyramid, usual, node.reach), step

        face = states.in_frame(above_face, expected[0])
        regions = {index: hits(index, face, _REGION_REACH) for index in self._regions}
        estimates, observations = np.empty_like(expected), Observations.empty(templates)
        for index, (node, (width, height)) in enumerate(zip(self._nodes, model.extents.tolist(), strict=True)):
            parent = estimates[node.parent] if index else above_face
            if index:
                own = regions.get(index) or hits(index, parent, _REACH)
                found, links = cues.objects(*own, parent)[None], self._own_link
            else:  # equation 4
                found, links = np.array([cues.objects(*region, parent) for region in regions.values()]), self._links
            picture, reduction = pyramid.octave(abs(unit) * width / templates.shape[2])
            observations.margins[index], observations.errors[index] = filtering.step(
                (particles[index], estimates[index], observations.patches[index]),
                (noise[index], normal[index], uniform[index]),
                (found, links, detected),
                ((picture, reduction, width, height), templates[index], matched[index]),
                (parent, model.means[index], self._precisions[index]),
            )
        observations.margins[1:] /= self._typical_margins
        observations.margins[0] = observations.margins[self._regions].min()
        return estimates, observations
