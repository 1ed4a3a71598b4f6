"""A person's neutral face as a document, to keep for a later session. docs/api/library.md has the format."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from mien.errors import MienError

_Name = Annotated[str, StringConstraints(max_length=64)]
_Level = Annotated[float, Field(ge=-50, le=50)]
_Angle = Annotated[float, Field(ge=-180, le=180)]


class Baseline(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    format_version: Literal[1]
    model: _Name = Field(description="Names the models that measured `levels`. Other models learn them again.")
    kind: Literal["learnt", "calibrated"]
    levels: dict[_Name, _Level | None] = Field(
        max_length=100, description="Each unit, and the eyes, at rest; null if hidden."
    )
    pose: tuple[_Angle, _Angle, _Angle] = Field(description="The yaw, pitch and roll at which the face was seen.")
    same_camera: bool = Field(default=False, description="Take `pose` as the usual pose, and do not learn that again.")


def parse_baseline(document: Baseline | Mapping[str, object]) -> Baseline:
    try:
        return Baseline.model_validate(document)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))[:80] or "the baseline"
        raise MienError("bad_baseline", f"{place}: {fault['msg']}") from None
