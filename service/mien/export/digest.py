"""What a report shows of one file. Its size does not grow with the file's length."""

import collections
import math
from dataclasses import dataclass, field

from mien.actions import units
from mien.recordings.recording import Span
from mien.results import Face, FrameResult

FACIAL_UNITS = [name for name in units.NAMES if name not in units.HEAD]
COUNTED = ("nod", "shake", "blink")
_MOST_SLICES = 900  # about one for each pixel of a plot


@dataclass(slots=True)
class Slice:
    """One face in a short stretch of time. Extremes are kept, so that a brief action still shows in a long file."""

    peaks: list[float]  # of each of FACIAL_UNITS; -1 where it was hidden throughout
    lowest: list[float]  # yaw, pitch and roll
    highest: list[float]
    states: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Track:
    start: float
    end: float = -math.inf
    baseline: str = ""
    frames: int = 0
    slices: dict[int, Slice] = field(default_factory=dict)
    # Frames in which each unit could be seen, and was present.
    seen: list[int] = field(default_factory=lambda: [0] * len(FACIAL_UNITS))
    present: list[int] = field(default_factory=lambda: [0] * len(FACIAL_UNITS))
    states: collections.Counter[str] = field(default_factory=collections.Counter)
    events: dict[str, collections.Counter[int]] = field(
        default_factory=lambda: {name: collections.Counter() for name in COUNTED}
    )

    def add(self, face: Face, t: float, index: int) -> None:
        self.end, self.baseline, self.frames = t, face.baseline, self.frames + 1
        angles = [face.pose.yaw, face.pose.pitch, face.pose.roll]
        if (part := self.slices.get(index)) is None:
            part = self.slices[index] = Slice([-1.0] * len(FACIAL_UNITS), angles, angles)
        part.lowest, part.highest = list(map(min, part.lowest, angles)), list(map(max, part.highest, angles))
        for place, name in enumerate(FACIAL_UNITS):
            if unit := face.aus[name]:
                part.peaks[place] = max(part.peaks[place], unit.intensity)
                self.seen[place] += 1
                self.present[place] += unit.present
        if face.state:
            part.states[face.state.label] = part.states.get(face.state.label, 0) + 1
            self.states[face.state.label] += 1


class Digest:
    def __init__(self, span: Span, frames: int) -> None:
        """Time is cut into `count` equal slices, the first centred on the first frame and the last on the last."""
        self.span, self.count = span, min(frames, _MOST_SLICES)
        self.frames, self.with_face = [0] * self.count, [0] * self.count
        self.tracks: dict[int, Track] = {}

    def position(self, t: float) -> float:
        """In slices, from the centre of the first."""
        return (t - self.span.start) / ((self.span.end - self.span.start) or 1) * (self.count - 1)

    def add(self, result: FrameResult) -> None:
        index = round(self.position(result.t))
        self.frames[index] += 1
        self.with_face[index] += bool(result.faces)
        for face in result.faces:
            if face.id not in self.tracks:
                self.tracks[face.id] = Track(result.t)
            self.tracks[face.id].add(face, result.t, index)
        for event in result.events:
            if event.type in COUNTED and event.face in self.tracks:
                self.tracks[event.face].events[event.type][index] += 1
