"""What a report plots of one file. Its size does not grow with the file's length."""

import collections
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from mien.export.episodes import Episode
from mien.export.summary import SMILE
from mien.results import Face, FrameResult

MOST_LISTED = 200  # episodes of one face
_MOST_SLICES = 900  # about one for each pixel of a plot

SIGNALS: dict[str, Callable[[Face], float | None]] = {
    "yaw": lambda face: face.pose.yaw,
    "pitch": lambda face: face.pose.pitch,
    "roll": lambda face: face.pose.roll,
    "left eye": lambda face: face.eyes.left if face.eyes else None,
    "right eye": lambda face: face.eyes.right if face.eyes else None,
    "gaze yaw": lambda face: face.gaze.yaw if face.gaze else None,
    "gaze pitch": lambda face: face.gaze.pitch if face.gaze else None,
}


@dataclass(slots=True)
class Slice:
    """One face in a short stretch of time. Extremes are kept, so that a brief action still shows in a long file."""

    peaks: dict[str, float] = field(default_factory=dict)  # of the units that were known in it
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the signals that were
    states: collections.Counter[str] = field(default_factory=collections.Counter)

    def add(self, face: Face) -> None:
        for name, unit in face.aus.items():
            if unit and unit.intensity > self.peaks.get(name, -1):
                self.peaks[name] = unit.intensity
        for name, signal in SIGNALS.items():
            if (value := signal(face)) is not None:
                low, high = self.ranges.get(name, (value, value))
                self.ranges[name] = min(low, value), max(high, value)
        if face.state:
            self.states[face.state.label] += 1


@dataclass(slots=True)
class Track:
    baseline: str = ""
    width: float = 0.0  # These two are of the box, as shares of the picture, summed over the frames.
    height: float = 0.0
    slices: dict[int, Slice] = field(default_factory=lambda: collections.defaultdict(Slice))
    # The slices that the episodes of each kind and label cover.
    covered: dict[tuple[str, str], set[int]] = field(default_factory=lambda: collections.defaultdict(set))
    listed: list[Episode] = field(default_factory=list)  # the first gestures and smiles
    unlisted: int = 0


class Digest:
    def __init__(self, start: float, end: float, frames: int) -> None:
        """Time is cut into `count` equal slices, the first centred on the first frame and the last on the last."""
        self.start, self.end, self.count = start, end, min(frames, _MOST_SLICES)
        self.frames, self.with_face = [0] * self.count, [0] * self.count
        self.aspect = 1.0  # of the picture: its width over its height
        self.tracks: dict[int, Track] = collections.defaultdict(Track)

    def position(self, t: float) -> float:
        """In slices, from the centre of the first."""
        return (t - self.start) / ((self.end - self.start) or 1) * (self.count - 1)

    def add(self, result: FrameResult) -> None:
        index, self.aspect = round(self.position(result.t)), result.width / result.height
        self.frames[index] += 1
        self.with_face[index] += bool(result.faces)
        for face in result.faces:
            track = self.tracks[face.id]
            track.baseline = face.baseline
            track.width += face.box[2] / result.width
            track.height += face.box[3] / result.height
            track.slices[index].add(face)

    def add_episodes(self, episodes: Iterable[Episode]) -> None:
        for episode in episodes:
            if episode.kind in ("unit", "state"):  # The slices have these.
                continue
            track = self.tracks[episode.face_id]
            first, last = (round(self.position(t)) for t in (episode.start, episode.end))
            track.covered[episode.kind, episode.label].update(range(first, max(last, first + 1)))
            if episode.kind == "gesture" or episode.label == SMILE:
                if len(track.listed) < MOST_LISTED:
                    track.listed.append(episode)
                else:
                    track.unlisted += 1
