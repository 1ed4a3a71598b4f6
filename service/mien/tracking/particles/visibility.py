"""Which nodes are in view, and the templates that adapt to them while they are (section 3.2)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Flags, Floats, Integers

_LEARNING_SECONDS, _FORGETTING_SECONDS = 0.5, 2.0
# Votes for a node: up to 1 by its detector's margin, and up to 1 by how far its template's error is below the usual.
_MISSED, _USUAL_ERROR = -0.5, 0.5


class Observations(NamedTuple):
    """At each node's estimate."""

    margins: Floats  # of the object that was detected there, over the node's typical one; negative for none
    errors: Floats  # of the template
    patches: Floats

    @classmethod
    def empty(cls, templates: Floats) -> "Observations":
        return cls(np.empty(len(templates)), np.empty(len(templates)), np.empty_like(templates))


@dataclass(frozen=True, slots=True)
class NodeStates:
    templates: Floats
    familiarity: Floats  # how far a template is this person's, of late: 0 to 1
    belief: Floats  # that a node is in view: -1 to 1

    @classmethod
    def first(cls, average_templates: Floats) -> "NodeStates":
        return cls(average_templates, np.zeros(len(average_templates)), np.full(len(average_templates), 0.5))

    def in_view(self) -> Flags:
        return self.belief > 0

    def after(self, observations: Observations, parents: Integers, elapsed: float) -> "NodeStates":
        detected, sureness = observations.margins >= 0, observations.margins.clip(0, 1)
        likeness = self.familiarity * (1 - observations.errors / _USUAL_ERROR)
        # If the detector is sure, it is the template that is out of date.
        votes = np.where(detected, sureness, _MISSED) + likeness * np.where(likeness < 0, 1 - sureness**2, 1)
        # A point's cascade has never been shown a hand, so it takes more to believe it in a region that is hidden.
        hidden = np.append(0, np.minimum(self.belief[1:], 0))  # The face itself is in doubt as soon as any part is.
        doubt = np.minimum(hidden[parents], hidden[parents[parents]])
        belief = (self.belief / 2 + votes + doubt).clip(-1, 1)
        # A template learns only where the detector agrees, so that it neither drifts nor takes in what covers it.
        learning = detected & (belief > 0)
        rates = learning * -math.expm1(-elapsed / _LEARNING_SECONDS)
        kept = np.where(learning, 1 - rates, math.exp(-elapsed / _FORGETTING_SECONDS))
        change = rates.astype(np.float32)[:, None, None] * (observations.patches - self.templates)
        return NodeStates(self.templates + change, self.familiarity * kept + rates, belief)
