"""What users may ask for: the same names in Python, on the command line and in a query string."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from mien.affect.rules import RulesOption
from mien.errors import MienError

MAX_FACES = 32
TRACKER_POINTS = {"neural": 70, "tree": 26, "particles": 26, "aam": 23}


def _four_values(value: object) -> object:
    parts = value.split(",") if isinstance(value, str) else value
    if isinstance(parts, list | tuple) and len(parts) != 4:
        raise PydanticCustomError("region", "Input should be four numbers: x,y,width,height")
    return parts


_Side = Annotated[float, Field(gt=0)]
_Region = Annotated[tuple[float, float, _Side, _Side], BeforeValidator(_four_values)]
_Count = Annotated[
    int, Field(ge=1, le=MAX_FACES), BeforeValidator(lambda value: MAX_FACES if value == "all" else value)
]
_Scheme = Annotated[Literal["70", "26", "23", "none"], BeforeValidator(lambda value: str(value).lower())]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    faces: _Count = 1
    region: _Region | None = None
    tracker: Literal["neural", "tree", "particles", "aam"] = "neural"
    landmarks: _Scheme = Field(default_factory=lambda given: str(TRACKER_POINTS[given["tracker"]]))  # type: ignore[arg-type]
    mirrored: bool = False
    smoothing: bool = True
    sensitivity: Annotated[float, Field(ge=0, le=1)] = 0.5
    states: bool = True
    rules: RulesOption = None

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
