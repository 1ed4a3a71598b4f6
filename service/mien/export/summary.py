"""One row for each face of a file: how long it was tracked, and how often and how much it did each thing."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mien.actions import units
from mien.affect import cues
from mien.affect.rules import LIVINGSTON, NEUTRAL
from mien.export import cells
from mien.export.episodes import CUE_UNITS
from mien.options import Options
from mien.results import CueEvent, Face, FrameResult

Row = dict[str, int | float | None]  # by column; None is unknown

# The shares that come first, and their cues. The other cues keep their own names.
SHARES = {"smiling": "lip_pull", "speaking": "speaking", "looking_away": "looking_away", "eyes_closed": "eyes_closed"}
SMILE = SHARES["smiling"]

_EYES, _MOUTH = "AU43", "AU25"  # A unit that is known whenever that part of the face is in view.
_MOTIONS = ("nod", "shake", "speaking")  # cues that a still cannot show
_OF_EACH_EYE = ("wink", "looking_away")  # cues that only some trackers give
# That a cue is off is known only while one of these units is.
NEEDS: dict[str, list[str]] = {
    **CUE_UNITS,
    **{cue: [_EYES] for cue in ("eyes_closed", "wink", "looking_away")},
    **{cue: [_MOUTH] for cue in ("speaking", "teeth")},
}


@dataclass(slots=True)
class _UnitTotals:
    known: int = 0  # frames
    present: int = 0
    intensity: float = 0.0


@dataclass(slots=True)
class _FaceTotals:
    start: float
    end: float = 0.0
    frames: int = 0
    seconds: float = 0.0
    eye_seconds: float = 0.0  # in which a blink could have been seen
    mouth_seconds: float = 0.0  # and a smile
    has_eyes: bool = False
    x: float = 0.0
    y: float = 0.0
    units: dict[str, _UnitTotals] = field(default_factory=lambda: {name: _UnitTotals() for name in units.NAMES})
    cues: collections.Counter[str] = field(default_factory=collections.Counter)
    # The frames in which a cue was on without its units, as `looking_away` is once the head has turned far.
    inferred: collections.Counter[str] = field(default_factory=collections.Counter)
    states: collections.Counter[str] = field(default_factory=collections.Counter)
    events: collections.Counter[str] = field(default_factory=collections.Counter)

    def add(self, face: Face, result: FrameResult) -> None:
        left, top, width, height = face.box
        self.frames += 1
        self.has_eyes |= face.eyes is not None
        self.x += (left + width / 2) / result.width
        self.y += (top + height / 2) / result.height
        for name, unit in face.aus.items():
            if unit:
                totals = self.units[name]
                totals.known += 1
                totals.present += unit.present
                totals.intensity += unit.intensity
        for cue in face.cues:
            self.cues[cue] += 1
            if (needs := NEEDS.get(cue)) and not any(map(face.aus.get, needs)):
                self.inferred[cue] += 1
        if face.state:
            self.states[face.state.label] += 1

    def cue_share(self, cue: str) -> float | None:
        if (cue in _OF_EACH_EYE and not (self.has_eyes or self.cues[cue])) or (cue in _MOTIONS and not self.seconds):
            return None
        known = max((self.units[name].known for name in NEEDS.get(cue, ())), default=self.frames)
        return _ratio(self.cues[cue], known + self.inferred[cue])


def _ratio(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


class Summariser:
    def __init__(self, options: Options) -> None:
        self._states = [rule.label for rule in (*(options.rules or LIVINGSTON), NEUTRAL)] if options.states else []
        self._faces: dict[int, _FaceTotals] = {}
        self._frames = 0
        self._last: FrameResult | None = None

    def add(self, result: FrameResult) -> None:
        self._end_frame(result.t)
        self._frames, self._last = self._frames + 1, result
        for face in result.faces:
            if face.id not in self._faces:
                self._faces[face.id] = _FaceTotals(result.t)
            self._faces[face.id].add(face, result)
        for event in result.events:
            if event.face in self._faces:
                is_smile = isinstance(event, CueEvent) and (event.type, event.cue) == ("cue_start", SMILE)
                self._faces[event.face].events["smile" if is_smile else event.type] += 1

    def _end_frame(self, t: float) -> None:
        """A frame lasts until the next one."""
        if self._last:
            for face in self._last.faces:
                totals, seconds = self._faces[face.id], t - self._last.t
                totals.end = t
                totals.seconds += seconds
                totals.eye_seconds += seconds * (face.aus[_EYES] is not None)
                totals.mouth_seconds += seconds * (face.aus[_MOUTH] is not None)

    def finish(self, t: float) -> list[Row]:
        """`t` is when the last frame ends."""
        self._end_frame(t)
        return [self._row(face_id, totals) for face_id, totals in sorted(self._faces.items())]

    def _row(self, face_id: int, face: _FaceTotals) -> Row:
        row: Row = {
            "face_id": face_id,
            "start": round(face.start, 6),
            "end": round(face.end, 6),
            "frames": face.frames,
            "seconds": round(face.seconds, 3),
            "tracked_share": _ratio(face.frames, self._frames),
            "x": _ratio(face.x, face.frames),
            "y": _ratio(face.y, face.frames),
        }
        watched = {"blink": face.eye_seconds, "smile": face.mouth_seconds, "nod": face.seconds, "shake": face.seconds}
        row |= {f"{name}s": face.events[name] if seconds else None for name, seconds in watched.items()}
        row |= {f"{name}s_per_minute": _ratio(60 * face.events[name], seconds) for name, seconds in watched.items()}
        named = SHARES | {cue: cue for cue in cues.NAMES if cue not in SHARES.values()}
        row |= {f"{name}_share": face.cue_share(cue) for name, cue in named.items()}
        row |= {f"{name}_mean": _ratio(unit.intensity, unit.known) for name, unit in face.units.items()}
        row |= {f"{name}_share": _ratio(unit.present, unit.known) for name, unit in face.units.items()}
        return row | {f"state_{label}_share": _ratio(face.states[label], face.frames) for label in self._states}


class Summarised(Protocol):
    """A file's entry in a record."""

    source: str
    frames: int
    frames_with_face: int
    summary: list[Row]

    @property
    def status(self) -> str: ...


def table(files: Sequence[Summarised]) -> str:
    """A file without a face has one row, so that it is not overlooked."""
    columns = list(dict.fromkeys(name for file in files for row in file.summary for name in row)) or ["face_id"]
    text = cells.line(["source", *columns, "status"]) + "".join(
        cells.line([cells.path_cell(file.source), *map(row.get, columns), _status(file)])
        for file in files
        for row in file.summary or [{}]
    )
    return cells.byte_order_mark([text]) + text


def _status(file: Summarised) -> str:
    if file.frames_with_face and not file.summary:  # A record of 1.0 has none.
        return "missing"
    return "missing" if file.status == "interrupted" and not file.frames else file.status
