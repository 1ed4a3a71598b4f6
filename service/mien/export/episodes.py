"""Turns the results of frames into episodes: what each face did, from when to when."""

import collections
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from mien.affect.cues import CUES
from mien.results import BlinkEvent, CueEvent, Face, FrameResult, GestureEvent

Kind = Literal["gesture", "blink", "cue", "unit", "state"]

_BLINK_UNIT = "AU45"
_AXES = {"nod": "pitch", "shake": "yaw"}
# A gesture's cue stays on for a while after the last stroke. The gesture ends when the head last moved by this share
# of its amplitude.
_STROKE_SHARE = 0.25
CUE_UNITS = {str(cue.name): [unit for same in CUES if same.name == cue.name for unit, _ in same.units] for cue in CUES}
_HOLDS = {str(cue.name): cue.hold - 1e-6 for cue in CUES}  # seconds, less the rounding of time stamps
_LONGEST_HOLD = max(_HOLDS.values())


class Episode(NamedTuple):
    face_id: int
    kind: Kind
    label: str
    side: str | None
    start: float
    end: float
    peak: float | None


_Key = tuple[Kind, str, str | None]  # the kind, the label and the side


@dataclass(slots=True)
class _Ongoing:
    start: float
    peak: float | None


@dataclass(slots=True)
class _Gesture:
    start: float
    amplitude: float
    moved_at: float
    angle: float  # at that time


@dataclass(slots=True)
class _FaceEpisodes:
    id: int
    ongoing: dict[_Key, _Ongoing] = field(default_factory=dict)
    gestures: dict[str, _Gesture] = field(default_factory=dict)
    sides: dict[str, str | None] = field(default_factory=dict)  # of the cues, which only their events give
    recent: collections.deque[tuple[float, Face]] = field(default_factory=collections.deque)  # as far as a hold goes

    def update(self, face: Face, result: FrameResult, ended: list[Episode]) -> None:
        self.recent.append((result.t, face))
        while len(self.recent) > 1 and result.t - self.recent[1][0] >= _LONGEST_HOLD:
            self.recent.popleft()
        for event in result.events:
            if event.face != self.id:
                continue
            if isinstance(event, CueEvent) and event.type == "cue_start":
                self.sides[event.cue] = event.side
            elif isinstance(event, GestureEvent):
                self._end_gesture(event.type, ended)
                angle = getattr(face.pose, _AXES[event.type])
                self.gestures[event.type] = _Gesture(event.start, event.amplitude, result.t, angle)
            elif isinstance(event, BlinkEvent):
                end = event.start + event.duration
                ended.append(Episode(self.id, "blink", "blink", None, event.start, end, self._blink_peak(face)))
        self._follow(self._active(face), result.t, ended)
        for name, gesture in list(self.gestures.items()):
            angle = getattr(face.pose, _AXES[name])
            if name not in face.cues:
                self._end_gesture(name, ended)
            elif abs(angle - gesture.angle) >= _STROKE_SHARE * gesture.amplitude:
                gesture.moved_at, gesture.angle = result.t, angle

    def _blink_peak(self, face: Face) -> float | None:
        """Of the blink that ends in this frame. The unit of a partial blink comes on only now."""
        before, now = self.ongoing.get(("unit", _BLINK_UNIT, None)), face.aus[_BLINK_UNIT]
        return _greatest([before.peak if before else None, now.intensity if now else None])

    def _active(self, face: Face) -> dict[_Key, float | None]:
        """What is on in this frame, and how strongly."""
        active: dict[_Key, float | None] = {
            ("unit", name, None): unit.intensity for name, unit in face.aus.items() if unit and unit.present
        }
        for cue in face.cues:
            active["cue", cue, self.sides.get(cue)] = self._cue_strength(cue, face)
        if face.state:
            active["state", face.state.label, None] = face.state.confidence
        return active

    def _cue_strength(self, cue: str, face: Face) -> float | None:
        if gesture := self.gestures.get(cue):
            return gesture.amplitude
        units = [face.teeth] if cue == "teeth" else [face.aus.get(name) for name in CUE_UNITS.get(cue, ())]
        return max((unit.intensity for unit in units if unit), default=None)

    def _follow(self, active: dict[_Key, float | None], t: float, ended: list[Episode]) -> None:
        for key, value in active.items():
            if (episode := self.ongoing.get(key)) is None:
                self.ongoing[key] = self._from_onset(key[1], t) if key[0] == "cue" else _Ongoing(t, value)
            elif value is not None and (episode.peak is None or value > episode.peak):
                episode.peak = value
        for key in [key for key in self.ongoing if key not in active]:
            over = self.ongoing.pop(key)
            ended.append(Episode(self.id, *key, over.start, t, over.peak))

    def _from_onset(self, cue: str, t: float) -> _Ongoing:
        """A cue comes on only once it has been held for a while. Shut eyes are a blink until then."""
        strengths = []
        for onset, face in reversed(self.recent):
            strengths.append(self._cue_strength(cue, face))
            if t - onset >= _HOLDS[cue]:
                break
        blink = self.ongoing.get(("unit", _BLINK_UNIT, None)) if cue == "eyes_closed" else None
        return _Ongoing(blink.start if blink else onset, _greatest(strengths))

    def _end_gesture(self, name: str, ended: list[Episode]) -> None:
        if gesture := self.gestures.pop(name, None):
            ended.append(Episode(self.id, "gesture", name, None, gesture.start, gesture.moved_at, gesture.amplitude))

    def end_all(self, t: float, ended: list[Episode]) -> None:
        self._follow({}, t, ended)
        for name in list(self.gestures):
            self._end_gesture(name, ended)


def _greatest(values: list[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)


class EpisodeFinder:
    """An episode ends with the first frame that is without it. Only those that are going on are held."""

    def __init__(self) -> None:
        self._faces: dict[int, _FaceEpisodes] = {}

    def add(self, result: FrameResult) -> list[Episode]:
        """The episodes that this frame ends."""
        ended: list[Episode] = []
        before, self._faces = self._faces, {}
        for face in result.faces:
            self._faces[face.id] = before.pop(face.id) if face.id in before else _FaceEpisodes(face.id)
            self._faces[face.id].update(face, result, ended)
        for gone in before.values():
            gone.end_all(result.t, ended)
        return ended

    def finish(self, t: float) -> list[Episode]:
        """Those that were still going on when the video ended, at `t`."""
        ended: list[Episode] = []
        for face in self._faces.values():
            face.end_all(t, ended)
        return ended
