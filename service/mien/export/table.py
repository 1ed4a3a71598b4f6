"""CSV: OpenFace's columns where we have the quantity, and then our own. docs/api/command.md lists them."""

import math
import re
from collections.abc import Iterable
from pathlib import Path

import pydantic_core

from mien.actions import units
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.options import Options
from mien.results import BlinkEvent, CueEvent, Event, Face, FrameResult, GestureEvent, HeadPose, StateEvent

_SHARED_UNITS = [f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)]
_OWN_UNITS = [name for name in units.NAMES if name not in _SHARED_UNITS]
_SHARED_POINTS = 68
_FORMULA = re.compile(r"[=+\-@\s]")  # what a spreadsheet takes for the start of one


def _point_columns(scheme: str) -> list[str]:
    if scheme == "none":
        return []
    # Another scheme's points must not pass for OpenFace's.
    prefix, count = ("", _SHARED_POINTS) if scheme == "70" else (f"p{scheme}_", int(scheme))
    return [f"{prefix}{axis}_{index}" for axis in "xy" for index in range(count)]


def _unit_columns(names: list[str]) -> list[str]:
    return [f"{name}_{kind}" for kind in "rc" for name in names]


def columns(options: Options) -> list[str]:
    pupils = [f"pupil_{side}_{axis}" for side in ("left", "right") for axis in "xy"]
    return [
        *("frame", "face_id", "timestamp", "confidence", "success", "pose_Rx", "pose_Ry", "pose_Rz"),
        *_point_columns(options.landmarks),
        *_unit_columns(_SHARED_UNITS),
        *("source", "cues", *(("state", "state_confidence") if options.states else ()), "events", "baseline"),
        *("gesture_start", "gesture_amplitude", "blink_duration", "yaw", "pitch", "roll"),
        *("box_x", "box_y", "box_width", "box_height", *(f"visibility_{region}" for region in lm.REGIONS)),
        *(pupils if options.landmarks == "70" else ()),
        *_unit_columns([*_OWN_UNITS, "teeth"]),
        *(f"{name}_phase" for name in units.NAMES),
    ]


def header(options: Options, sources: Iterable[Path]) -> str:
    # Excel needs the byte order mark to read UTF-8. Plain readers trip over it, so an ASCII file goes without.
    texts = [*map(str, sources), *(rule.label for rule in options.rules or ())]
    return ("" if all(map(str.isascii, texts)) else "\ufeff") + ",".join(columns(options)) + "\n"


def openface_angles(pose: HeadPose) -> list[float]:
    """Radians about the camera's axes, such that the head's rotation is Rx Ry Rz."""
    (xx, xy, xz), (_, _, yz), (_, _, zz) = Pose(pose.yaw, pose.pitch, pose.roll).rotation().tolist()
    angles = math.atan2(-yz, zz), math.atan2(xz, math.hypot(yz, zz)), math.atan2(-xy, xx)
    return [round(angle, 4) for angle in angles]


def _path_cell(path: Path) -> str:
    text = f"./{path}" if _FORMULA.match(str(path)) else str(path)  # Still the same file.
    return '"' + text.replace('"', '""') + '"'


def _event_name(event: Event) -> str:
    if isinstance(event, CueEvent):
        return ":".join(filter(None, (event.type, event.cue, event.side)))
    return f"state:{event.label}" if isinstance(event, StateEvent) else event.type


def _cells(values: list[object]) -> str:
    """Of numbers, plain words and None. The JSON writer formats them far faster than the csv module."""
    return pydantic_core.to_json(values, inf_nan_mode="null")[1:-1].replace(b"null", b"").replace(b'"', b"").decode()


class Table:
    def __init__(self, source: Path, options: Options) -> None:
        self._source, self._columns = _path_cell(source), columns(options)

    def rows(self, result: FrameResult) -> str:
        """One for each face, or one without. An event of a face that is not in the frame goes on the first."""
        frame, t, seen = result.id + 1, round(result.t, 6), [face.id for face in result.faces]
        others = [f"{_event_name(event)}@{event.face}" for event in result.events if event.face not in seen]
        if not seen:
            known = {"frame": frame, "timestamp": t, "success": 0, "source": self._source, "events": "|".join(others)}
            return ",".join([str(known.get(name, "")) for name in self._columns]) + "\n"
        rows = ""
        for face in result.faces:
            events = [event for event in result.events if event.face == face.id]
            names, others = [*map(_event_name, events), *others], []
            state = [face.state.label, str(face.state.confidence)] if face.state else []
            words = ",".join([self._source, "|".join(face.cues), *state, "|".join(names), face.baseline])
            rows += f"{_cells([frame, face.id, t, *self._shared(face)])},{words},{_cells(self._own(face, events))}\n"
        return rows

    def _shared(self, face: Face) -> list[object]:
        points = (face.landmarks or [])[:_SHARED_POINTS]
        graded = [face.aus[name] for name in _SHARED_UNITS]
        return [
            *(face.confidence, 1, *openface_angles(face.pose)),
            *[point and point[0] for point in points],
            *[point and point[1] for point in points],
            *[unit and unit.intensity for unit in graded],
            *[unit and int(unit.present) for unit in graded],
        ]

    def _own(self, face: Face, events: list[Event]) -> list[object]:
        start = amplitude = duration = None
        for event in events:
            if isinstance(event, GestureEvent):
                start, amplitude = round(event.start, 6), event.amplitude
            elif isinstance(event, BlinkEvent):
                duration = event.duration
        graded = [*[face.aus[name] for name in _OWN_UNITS], face.teeth]
        return [
            *(start, amplitude, duration, face.pose.yaw, face.pose.pitch, face.pose.roll),
            *face.box,
            *face.visibility.values(),
            *[value for pupil in (face.landmarks or [])[_SHARED_POINTS:] for value in pupil or ()],
            *[unit and unit.intensity for unit in graded],
            *[unit and int(unit.present) for unit in graded],
            *[unit and unit.phase for unit in face.aus.values()],
        ]
