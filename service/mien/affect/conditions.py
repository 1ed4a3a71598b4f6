"""A rule's conditions on the numbers in a face. One that is met counts as a cue, named by its text."""

import difflib
import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from mien.actions import units
from mien.geometry import landmarks as lm
from mien.results import BLENDSHAPES, Face

Path = tuple[str | int, ...]


def _numbers_of_a_face() -> Iterator[Path]:
    yield from (("id",), ("confidence",), ("teeth", "intensity"))
    groups: dict[str, Iterable[str | int]] = {
        "box": range(4),
        "pose": ("yaw", "pitch", "roll"),
        "position": ("x", "y", "z"),
        "eyes": ("left", "right"),
        "gaze": ("yaw", "pitch"),
        "visibility": lm.REGIONS,
        "blendshapes": BLENDSHAPES,
    }
    yield from ((group, name) for group, names in groups.items() for name in names)
    for unit in units.UNITS:
        yield from (("aus", unit.name, name) for name in ("intensity", *("left", "right") * unit.sided))
    for group, axes in (("landmarks", 2), ("landmarks_3d", 3)):
        yield from ((group, point, axis) for point in range(lm.COUNT) for axis in range(axes))


@functools.cache
def _signals() -> dict[str, Path]:
    paths = {".".join(map(str, path)): path for path in _numbers_of_a_face()}
    # A unit also goes by its name alone: `AU12` is its intensity, and `AU12.left` a side.
    short = {name.removeprefix("aus."): path for name, path in paths.items()}
    return paths | short | {name.removesuffix(".intensity"): path for name, path in short.items()}


class Condition(BaseModel):
    """Met while a number in the face is above `above` and below `below`, and never while it is null."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    signal: str = Field(max_length=64, description="A unit's name, or the path of a number such as position.z.")
    above: float | None = None
    below: float | None = None

    @field_validator("signal")
    @classmethod
    def _is_known(cls, signal: str) -> str:
        if signal in _signals():
            return signal
        near = [name for name in _signals() if name.startswith(f"{signal}.")][:3]
        near = near or difflib.get_close_matches(signal, _signals(), n=1)
        advice = " or ".join(near) or "a unit's name, or the path of a number such as position.z"
        raise PydanticCustomError("signal", "{cause}", {"cause": f"a face has no number {signal!r}; try {advice}"})

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.above is None and self.below is None:
            raise PydanticCustomError("limits", "a condition needs `above`, `below` or both")
        if self.above is not None and self.below is not None and self.above >= self.below:
            raise PydanticCustomError("limits", "no number is between these limits; for outside them, put two in `any`")
        return self

    @functools.cached_property
    def text(self) -> str:
        """As a state's `because` gives it: `position.z below 350`."""
        limits = (("above", self.above), ("below", self.below))
        words = (f"{word} {limit!r}".removesuffix(".0") for word, limit in limits if limit is not None)
        return f"{self.signal} {' and '.join(words)}"

    def is_met(self, face: Face) -> bool:
        value: Any = face
        for step in _signals()[self.signal]:
            value = value[step] if isinstance(step, int) or isinstance(value, dict) else getattr(value, step)
            if value is None:
                return False
        return (self.above is None or value > self.above) and (self.below is None or value < self.below)

    def missing_option(self, include: tuple[str, ...], points: int) -> str | None:
        """What a session must also ask for, if its faces lack this signal."""
        group, *rest = _signals()[self.signal]
        if group == "landmarks":
            return f"more than {points} landmarks" if int(rest[0]) >= points else None
        needed = "sides" if group == "aus" and rest[-1] != "intensity" else group
        lacking = needed in ("sides", "blendshapes", "landmarks_3d") and needed not in include
        return f"include={needed}" if lacking else None


def met_by(face: Face, conditions: Iterable[Condition]) -> dict[str, float]:
    """As cues with strengths. A condition has no degrees, so it takes nothing from a state's confidence."""
    return {condition.text: math.inf for condition in conditions if condition.is_met(face)}
