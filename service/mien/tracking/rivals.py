"""While a face that may be a portrait holds a place, the faces that found no room are watched for signs of life."""

import math
from dataclasses import dataclass, field
from typing import Generic

import numpy as np

from mien.core import snapshots
from mien.core.arrays import Pixels, Snapshot
from mien.frames.frame import Frame
from mien.geometry.crop import Crop
from mien.tracking import scene
from mien.tracking.finder import Finder, Progress, SearchRequest
from mien.tracking.liveness import Liveness
from mien.tracking.tracker import Fit, Memory


@dataclass(frozen=True, slots=True)
class RivalParameters:
    most: int = 8
    # Seconds between searches. One is made only if something has changed beside the known faces since the last.
    search_interval: float = 0.5


RIVALS = RivalParameters()


@dataclass(slots=True)
class Rival(Generic[Memory]):
    memory: Memory
    liveness: Liveness = field(default_factory=Liveness)


@dataclass(slots=True)
class _Watch:
    checked_at: float = -math.inf
    layout: Pixels = field(default_factory=lambda: np.zeros(0, np.uint8))  # at the last search


class Rivals(Generic[Memory]):
    def __init__(self, finder: Finder[Memory]) -> None:
        self._finder, self._watch = finder, _Watch()
        self._rivals: list[Rival[Memory]] = []

    def forget(self) -> None:
        if self._watch.checked_at > -math.inf:
            self._watch, self._rivals = _Watch(), []

    def update(
        self, frame: Frame, layout: Pixels, t: float, elapsed: float, taken: list[Crop]
    ) -> list[tuple[Fit, Rival[Memory]]]:
        """The rivals in this frame. `taken` are the faces that have a place."""
        seen: list[tuple[Fit, Rival[Memory]]] = []
        crops = [*taken]
        for rival in self._rivals:
            found = self._finder.tracker.update(rival.memory, frame, elapsed)
            if found and self._finder.in_view(found[0], frame) and not any(map(found[0].crop.overlaps, crops)):
                fit, rival.memory = found
                rival.liveness.update(fit, frame, layout, t, elapsed)
                seen.append((fit, rival))
                crops.append(fit.crop)
            else:
                self._watch.layout = np.zeros(0, np.uint8)  # It may be back with little change to the scene.
        if (room := RIVALS.most - len(seen)) and self._search_is_due(frame, layout, t, crops):
            for fit, memory in self._finder.search(frame, t, Progress(), SearchRequest(crops, room, math.inf))[:room]:
                seen.append((fit, rival := Rival(memory)))
                rival.liveness.update(fit, frame, layout, t, 0.0)
        self._rivals = [rival for _, rival in seen]
        return seen

    def _search_is_due(self, frame: Frame, layout: Pixels, t: float, faces: list[Crop]) -> bool:
        watch = self._watch
        if t - watch.checked_at < RIVALS.search_interval:
            return False
        watch.checked_at = t
        due = not watch.layout.size or scene.changes_beside(faces, frame, watch.layout, layout)
        if due:
            watch.layout = layout
        return due

    def snapshot(self) -> Snapshot:
        packed = snapshots.pack(self._watch, "watch") | {"rivals": np.array(len(self._rivals))}
        for index, rival in enumerate(self._rivals):
            packed |= snapshots.pack(rival, f"rival{index}")
        return packed

    def restore(self, snapshot: Snapshot) -> None:
        self._watch, blank = snapshots.unpack(_Watch(), "watch", snapshot), Rival(self._finder.tracker.blank())
        self._rivals = [snapshots.unpack(blank, f"rival{index}", snapshot) for index in range(int(snapshot["rivals"]))]
