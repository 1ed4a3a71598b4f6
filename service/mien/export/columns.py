"""The table of CSV columns: OpenFace's where we have the quantity, and then our own. docs/api/command.md lists them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mien.actions import units
from mien.export import openface
from mien.geometry import landmarks as lm
from mien.options import Options
from mien.results import BLENDSHAPES, BlinkEvent, Event, Face, GestureEvent

_OPENFACE_UNITS = [f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)]
_OPENFACE_PRESENCES = sorted([*_OPENFACE_UNITS, "AU28"])
_OPENFACE_POINTS = 68
_GAZE = [*(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"), "gaze_angle_x", "gaze_angle_y"]
_HEAD = [f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"]


class Row(NamedTuple):
    """What the columns take their values from."""

    frame: int  # from 1
    t: float
    face: Face
    events: list[Event]  # of this face
    source: str  # as a cell
    event_names: str  # as a cell


class Columns(NamedTuple):
    """Neighbouring columns, and how to get their values. One call for many, because a row has hundreds."""

    names: Sequence[str]
    values: Callable[[Row], Sequence[object]]  # numbers, plain words, and None for an empty cell
    text: bool = False  # The values are users' words, ready to be written as they are.


def table_of(options: Options) -> list[Columns]:
    return [
        Columns(["frame", "face_id", "timestamp"], lambda row: (row.frame, row.face.id, row.t)),
        Columns(["confidence", "success"], lambda row: (row.face.confidence, 1)),
        Columns(_GAZE, _gaze),
        Columns(_HEAD, _head),
        *(_points(options.landmarks) if options.landmarks != "none" else ()),
        *([_points_3d()] if "landmarks_3d" in options.include else ()),
        _intensities(_OPENFACE_UNITS),
        _presences(_OPENFACE_PRESENCES),
        Columns(["source", "cues"], lambda row: (row.source, "|".join(row.face.cues)), text=True),
        *([Columns(["state", "state_confidence"], _state, text=True)] if options.states else ()),
        Columns(["events", "baseline"], lambda row: (row.event_names, row.face.baseline), text=True),
        Columns(["gesture_start", "gesture_amplitude", "blink_duration"], _event_measures),
        Columns(["yaw", "pitch", "roll"], lambda row: (row.face.pose.yaw, row.face.pose.pitch, row.face.pose.roll)),
        Columns(["box_x", "box_y", "box_width", "box_height"], lambda row: row.face.box),
        Columns(
            [f"visibility_{region}" for region in lm.REGIONS],
            lambda row: [row.face.visibility[region] for region in lm.REGIONS],
        ),
        *([_pupil("left", lm.LEFT_PUPIL), _pupil("right", lm.RIGHT_PUPIL)] if options.landmarks == "70" else ()),
        Columns(["eyes_left", "eyes_right"], _eyes),
        _intensities([name for name in units.NAMES if name not in _OPENFACE_UNITS]),
        Columns(["teeth_r"], lambda row: [row.face.teeth and row.face.teeth.intensity]),
        _presences([name for name in units.NAMES if name not in _OPENFACE_PRESENCES]),
        Columns(["teeth_c"], lambda row: [row.face.teeth and int(row.face.teeth.present)]),
        Columns(
            [f"{name}_phase" for name in units.NAMES],
            lambda row: [unit and unit.phase for unit in map(row.face.aus.get, units.NAMES)],
        ),
        *([_sides()] if "sides" in options.include else ()),
        *([_blendshapes()] if "blendshapes" in options.include else ()),
    ]


def _gaze(row: Row) -> Sequence[object]:
    face = row.face
    return openface.gaze(face.gaze, face.position) if face.gaze and face.position else [None] * len(_GAZE)


def _head(row: Row) -> Sequence[object]:
    return openface.head(row.face.pose, row.face.position) if row.face.position else [None] * len(_HEAD)


def _points(scheme: str) -> list[Columns]:
    # Another scheme's points must not pass for OpenFace's.
    prefix, count = ("", _OPENFACE_POINTS) if scheme == "70" else (f"p{scheme}_", int(scheme))

    def along(name: str, axis: int) -> Columns:
        return Columns(
            [f"{prefix}{name}_{index}" for index in range(count)],
            lambda row: [point and point[axis] for point in (row.face.landmarks or [])[:count]],
        )

    return [along("x", 0), along("y", 1)]


def _points_3d() -> Columns:
    names = [f"{axis}_{index}" for axis in "XYZ" for index in range(_OPENFACE_POINTS)]

    def values(row: Row) -> Sequence[object]:
        points = (row.face.landmarks_3d or [])[:_OPENFACE_POINTS]
        return [point[axis] for axis in range(3) for point in points] or [None] * len(names)

    return Columns(names, values)


def _eyes(row: Row) -> Sequence[object]:
    return (row.face.eyes.left, row.face.eyes.right) if row.face.eyes else (None, None)


def _sides() -> Columns:
    names = sorted(unit.name for unit in units.UNITS if unit.sided)

    def values(row: Row) -> Sequence[object]:
        pairs = ((unit.left, unit.right) if unit else (None, None) for unit in map(row.face.aus.get, names))
        return [side for pair in pairs for side in pair]

    return Columns([f"{name}_{side}" for name in names for side in ("left", "right")], values)


def _blendshapes() -> Columns:
    return Columns(
        [f"blendshapes_{name}" for name in BLENDSHAPES],
        lambda row: [*map((row.face.blendshapes or {}).get, BLENDSHAPES)],
    )


def _pupil(side: str, point: int) -> Columns:
    return Columns(
        [f"pupil_{side}_x", f"pupil_{side}_y"],
        lambda row: (row.face.landmarks and row.face.landmarks[point]) or (None, None),
    )


def _intensities(names: list[str]) -> Columns:
    return Columns(
        [f"{name}_r" for name in names], lambda row: [unit and unit.intensity for unit in map(row.face.aus.get, names)]
    )


def _presences(names: list[str]) -> Columns:
    return Columns(
        [f"{name}_c" for name in names],
        lambda row: [unit and int(unit.present) for unit in map(row.face.aus.get, names)],
    )


def _state(row: Row) -> Sequence[object]:
    return (row.face.state.label, row.face.state.confidence) if row.face.state else ("", "")


def _event_measures(row: Row) -> Sequence[object]:
    start = amplitude = duration = None
    for event in row.events:
        if isinstance(event, GestureEvent):
            start, amplitude = round(event.start, 6), event.amplitude
        elif isinstance(event, BlinkEvent):
            duration = event.duration
    return start, amplitude, duration
