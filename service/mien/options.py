"""What users may ask for: the same names in Python, on the command line and in a query string."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from mien.affect.rules import RulesOption, check_signals
from mien.errors import MienError
from mien.results import Extra

MAX_FACES = 32
TRACKER_POINTS = {"neural": 70, "tree": 26, "particles": 26, "aam": 23}


def _four_values(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    if isinstance(parts, list | tuple) and len(parts) != 4:
        raise PydanticCustomError("region", "Input should be four numbers: x,y,width,height")
    return parts


def _names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return () if value is None else value


_Extras = Annotated[
    tuple[Extra, ...],
    BeforeValidator(_names, json_schema_input_type=list[Extra] | str | None),
    AfterValidator(lambda names: tuple(sorted(set(names)))),
]
_Side = Annotated[float, Field(gt=0)]
_Region = Annotated[tuple[float, float, _Side, _Side], BeforeValidator(_four_values)]
_Count = Annotated[
    int, Field(ge=1, le=MAX_FACES), BeforeValidator(lambda value: MAX_FACES if value == "all" else value)
]
_Scheme = Annotated[Literal["70", "26", "23", "none"], BeforeValidator(lambda value: str(value).lower())]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    faces: _Count = Field(default=1, description=f"How many faces to follow: 1 to {MAX_FACES}, or all.")
    region: _Region | None = Field(default=None, description="Look only here: x, y, width and height in pixels.")
    tracker: Literal["neural", "tree", "particles", "aam"] = Field(
        default="neural", description="How landmarks are found. All but neural need the classic extra."
    )
    landmarks: _Scheme = Field(
        default_factory=lambda given: str(TRACKER_POINTS[given["tracker"]]),  # type: ignore[arg-type]
        description="How many points each face lists. By default, all that the tracker has.",
    )
    mirrored: bool = Field(default=False, description="Whether frames are flipped like a mirror.")
    smoothing: bool = Field(default=True, description="Whether to smooth points, pose and units over time.")
    sensitivity: float = Field(
        default=0.5, ge=0, le=1, description="Higher values report smaller gestures and fainter cues."
    )
    states: bool = Field(default=True, description="Whether each face gets an affective state.")
    rules: RulesOption = Field(
        default=None, description="Your own decision tree: states or rules, in order of priority."
    )
    include: _Extras = Field(default=(), description="More outputs: any of blendshapes, landmarks_3d and sides.")
    fov: float = Field(
        default=65.0,
        ge=1,
        le=170,
        description="The camera's field of view across the picture's longer side, in degrees.",
    )

    @field_validator("landmarks")
    @classmethod
    def _no_more_than_the_tracker_has(cls, landmarks: str, info: ValidationInfo) -> str:
        tracker = info.data.get("tracker")
        if tracker and landmarks != "none" and int(landmarks) > TRACKER_POINTS[tracker]:
            raise PydanticCustomError(
                "landmarks",
                "the {name} tracker has {count} points",
                {"name": tracker, "count": TRACKER_POINTS[tracker]},
            )
        return landmarks

    @model_validator(mode="after")
    def _has_the_signals_of_its_rules(self) -> Self:
        check_signals(self.rules, self.include, self.landmarks)
        return self

    @property
    def strictness(self) -> float:
        """What the thresholds of gestures and cues are multiplied by: 2 at a sensitivity of 0, and 1/2 at 1."""
        return float(2 ** (1 - 2 * self.sensitivity))


FILE_DEFAULTS = {"faces": "all"}  # A picture or a video shows whoever is in it; a stream follows one person.


def parse_options(given: Mapping[str, object]) -> Options:
    try:
        return Options.model_validate(given)
    except ValidationError as error:
        causes = (
            f"{fault['loc'][0]}: {'no such option' if fault['type'] == 'extra_forbidden' else fault['msg']}"
            for fault in error.errors()
            if fault["type"] != "default_factory_not_called"  # It only follows from another fault.
        )
        raise MienError("bad_option", "; ".join(causes)) from None
