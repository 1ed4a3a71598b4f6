"""The table of CSV columns: OpenFace's where we have the quantity, and then our own. docs/api/command.md lists them."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mien.actions import units
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.options import Options
from mien.results import BlinkEvent, Event, Face, GestureEvent, HeadPose

_OPENFACE_UNITS = [f"AU{number:02}" for number in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45)]
_OWN_UNITS = [name for name in units.NAMES if name not in _OPENFACE_UNITS]
_OPENFACE_POINTS = 68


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
        Columns(["pose_Rx", "pose_Ry", "pose_Rz"], lambda row: openface_angles(row.face.pose)),
        *(_points(options.landmarks) if options.landmarks != "none" else ()),
        _intensities(_OPENFACE_UNITS),
        _presences(_OPENFACE_UNITS),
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
        _intensities(_OWN_UNITS),
        Columns(["teeth_r"], lambda row: [row.face.teeth and row.face.teeth.intensity]),
        _presences(_OWN_UNITS),
        Columns(["teeth_c"], lambda row: [row.face.teeth and int(row.face.teeth.present)]),
        Columns(
            [f"{name}_phase" for name in units.NAMES],
            lambda row: [unit and unit.phase for unit in map(row.face.aus.get, units.NAMES)],
        ),
    ]


def openface_angles(pose: HeadPose) -> list[float]:
    """Radians about the camera's axes, such that the head's rotation is Rx Ry Rz."""
    (xx, xy, xz), (_, _, yz), (_, _, zz) = Pose(pose.yaw, pose.pitch, pose.roll).rotation().tolist()
    angles = math.atan2(-yz, zz), math.atan2(xz, math.hypot(yz, zz)), math.atan2(-xy, xx)
    return [round(angle, 4) for angle in angles]


def _points(scheme: str) -> list[Columns]:
    # Another scheme's points must not pass for OpenFace's.
    prefix, count = ("", _OPENFACE_POINTS) if scheme == "70" else (f"p{scheme}_", int(scheme))

    def along(name: str, axis: int) -> Columns:
        return Columns(
            [f"{prefix}{name}_{index}" for index in range(count)],
            lambda row: [point and point[axis] for point in (row.face.landmarks or [])[:count]],
        )

    return [along("x", 0), along("y", 1)]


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
