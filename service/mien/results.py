"""What users get back. docs/results.md gives the units and conventions."""

import functools
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, cast

from pydantic import Field, TypeAdapter
from pydantic_core import SchemaSerializer

Phase = Literal["neutral", "onset", "apex", "offset"]
Side = Literal["left", "right"]
CalibrationFault = Literal["no_face", "head_moved", "face_moved"]
BaselineKind = Literal["prior", "learnt", "calibrated"]
Points3D = list[list[float]]  # x, y and z of each point

Extra = Literal["blendshapes", "landmarks_3d", "sides"]
# The fields that JSON has only if the `include` option asks for them: by record, with the name that asks.
EXTRA_FIELDS: dict[str, dict[str, Extra]] = {
    "Face": {"landmarks_3d": "landmarks_3d", "blendshapes": "blendshapes"},
    "ActionUnit": {"left": "sides", "right": "sides"},
}

# ARKit's 52, in alphabetical order.
_SIDED_SHAPES = (
    "browDown", "browOuterUp", "cheekSquint", "eyeBlink", "eyeLookDown", "eyeLookIn", "eyeLookOut", "eyeLookUp",
    "eyeSquint", "eyeWide", "jaw", "mouth", "mouthDimple", "mouthFrown", "mouthLowerDown", "mouthPress", "mouthSmile",
    "mouthStretch", "mouthUpperUp", "noseSneer",
)  # fmt: skip
_CENTRAL_SHAPES = (
    "browInnerUp", "cheekPuff", "jawForward", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRollLower",
    "mouthRollUpper", "mouthShrugLower", "mouthShrugUpper", "tongueOut",
)  # fmt: skip
BLENDSHAPES = tuple(sorted([*_CENTRAL_SHAPES, *(name + side for name in _SIDED_SHAPES for side in ("Left", "Right"))]))


@dataclass(frozen=True, slots=True)
class HeadPose:
    yaw: float
    pitch: float
    roll: float


@dataclass(frozen=True, slots=True)
class Position:
    """Millimetres from the camera to midway between the pupils: x right, y down, z away."""

    x: float
    y: float
    z: float


@dataclass(frozen=True, slots=True)
class Eyes:
    """How open the person's own eyes are: 0 is shut, 1 their usual opening, and more is wide."""

    left: float | None
    right: float | None


@dataclass(frozen=True, slots=True)
class Gaze:
    """Degrees, with the signs of the head's pose. Zero looks into the camera."""

    yaw: float
    pitch: float


@dataclass(frozen=True, slots=True)
class ActionUnit:
    intensity: float
    present: bool
    phase: Phase | None
    left: float | None = None
    right: float | None = None


@dataclass(frozen=True, slots=True)
class State:
    label: str
    confidence: float
    because: list[str]


@dataclass(frozen=True, slots=True)
class Face:
    id: int
    confidence: float
    box: list[float]
    landmarks: list[list[float] | None] | None
    pose: HeadPose
    position: Position | None
    eyes: Eyes | None
    gaze: Gaze | None
    visibility: dict[str, float]
    baseline: BaselineKind
    aus: dict[str, ActionUnit | None]
    teeth: ActionUnit | None
    cues: list[str]
    state: State | None
    landmarks_3d: Points3D | None = None
    blendshapes: dict[str, float | None] | None = None


@dataclass(frozen=True, slots=True)
class GestureEvent:
    type: Literal["nod", "shake"]
    face: int
    start: float
    amplitude: float


@dataclass(frozen=True, slots=True)
class CueEvent:
    type: Literal["cue_start", "cue_end"]
    face: int
    cue: str
    side: Side | None


@dataclass(frozen=True, slots=True)
class StateEvent:
    type: Literal["state"] = field(default="state", kw_only=True)
    face: int
    label: str
    previous: str


@dataclass(frozen=True, slots=True)
class FaceEvent:
    type: Literal["face_found", "face_lost"]
    face: int


@dataclass(frozen=True, slots=True)
class BlinkEvent:
    type: Literal["blink"] = field(default="blink", kw_only=True)
    face: int
    start: float
    duration: float


@dataclass(frozen=True, slots=True)
class CalibratedEvent:
    type: Literal["calibrated"] = field(default="calibrated", kw_only=True)
    face: int


@dataclass(frozen=True, slots=True)
class CalibrationFailedEvent:
    type: Literal["calibration_failed"] = field(default="calibration_failed", kw_only=True)
    face: int | None
    reason: CalibrationFault


Event = GestureEvent | CueEvent | StateEvent | FaceEvent | BlinkEvent | CalibratedEvent | CalibrationFailedEvent


@dataclass(frozen=True, slots=True)
class Summary:
    """A session so far. `face_seconds` and the seconds in `states` are summed over its faces."""

    frames: int
    seconds: float
    face_seconds: float
    events: dict[str, int]
    states: dict[str, float] | None


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameResult:
    type: Literal["frame"] = "frame"
    id: int
    t: float
    width: int
    height: int
    dropped: int = 0
    faces: list[Face]
    events: list[Event]
    # The option's value, by which `to_json` tells what was not asked for from what is unknown.
    include: Annotated[tuple[Extra, ...], Field(exclude=True)] = field(default=(), compare=False, repr=False)

    def to_json(self) -> str:
        return _serializer(self.include).to_json(self).decode()

    def to_dict(self) -> dict[str, Any]:
        """What the JSON holds, as plain dicts and lists. It is many times faster than `dataclasses.asdict`."""
        return cast(dict[str, Any], _serializer(self.include).to_python(self))


@functools.cache
def _serializer(include: tuple[Extra, ...]) -> SchemaSerializer:
    """Twice as fast as finding out each value's type."""
    return SchemaSerializer(_without_extras(TypeAdapter(FrameResult).core_schema, include))


def _without_extras(schema: Any, include: tuple[Extra, ...]) -> Any:
    """A copy that lacks the fields. Pydantic's own ways to leave them out would cost time for every unit."""
    if isinstance(schema, list):
        return [_without_extras(item, include) for item in schema]
    if not isinstance(schema, dict):
        return schema
    copy = {key: _without_extras(value, include) for key, value in schema.items()}
    if copy.get("type") == "dataclass":
        unwanted = {name for name, extra in EXTRA_FIELDS.get(copy["cls"].__name__, {}).items() if extra not in include}
        copy["fields"] = [name for name in copy["fields"] if name not in unwanted]
        copy["schema"]["fields"] = [each for each in copy["schema"]["fields"] if each["name"] not in unwanted]
    return copy
