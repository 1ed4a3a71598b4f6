"""The record beside each output: what made it, from what, and whether it is complete."""

import hashlib
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from mien.actions.baselines import Baseline
from mien.core import model_files
from mien.core.version import VERSION
from mien.options import Options
from mien.recordings.recording import Method, Span

_SUFFIX, _DRAFT_SUFFIX = ".json", ".mien"


class _Document(BaseModel):
    model_config = ConfigDict(defer_build=True)  # A run to standard output needs none of their schemas.


class Provenance(_Document):
    """All that the results depend on, apart from the inputs."""

    version: str
    models: dict[str, str]  # each file's SHA-256
    options: dict[str, Any]

    @classmethod
    def of(cls, method: Method, models: Path | None) -> Self:
        listed = model_files.read_manifest(models or model_files.SHIPPED)["files"]
        neutral: object = method.neutral
        if isinstance(neutral, Span | Baseline):
            neutral = neutral._asdict() if isinstance(neutral, Span) else neutral.model_dump(mode="json")
        return cls(
            version=VERSION,
            models={name: entry["sha256"] for name, entry in listed.items()},
            options=method.options.model_dump(mode="json") | {"neutral": neutral, "same_person": method.same_person},
        )


class Fingerprint(_Document):
    bytes: int
    modified: float
    sha256: str

    @classmethod
    def of(cls, path: Path) -> Self:
        with path.open("rb") as file:
            status, digest = path.stat(), hashlib.file_digest(file, "sha256")
        return cls(bytes=status.st_size, modified=status.st_mtime, sha256=digest.hexdigest())

    def matches(self, path: Path) -> bool:
        """Reads the file only if it has been touched or copied since."""
        status = path.stat()
        return status.st_size == self.bytes and (
            status.st_mtime == self.modified or self.of(path).sha256 == self.sha256
        )


class Input(_Document):
    source: str
    status: Literal["done", "failed", "interrupted"] = "interrupted"
    error: str | None = None
    file: Fingerprint | None = None  # None for a pipe, which can be read only once
    frames: int = 0
    frames_with_face: int = 0
    tracks_left_out: int = 0  # by --same-person
    baselines: dict[int, Baseline] = {}


class Record(_Document):
    format: Literal["mien-record"]
    format_version: Literal[1]
    complete: bool
    made_with: Provenance
    inputs: list[Input]

    @field_validator("made_with")
    @classmethod
    def _with_later_options(cls, made_with: Provenance) -> Provenance:
        """A record from before these options was made as with their defaults."""
        later = Options().model_dump(mode="json", include={"include", "fov"})
        return made_with.model_copy(update={"options": later | made_with.options})


def printable(text: object) -> str:
    """With escapes for the bytes of a file name that are not UTF-8."""
    return str(text).encode(errors="backslashreplace").decode()


def path_for(output: Path) -> Path:
    return output.with_name(output.name + _SUFFIX)


def draft_for(output: Path) -> Path:
    return output.with_name(output.name + _DRAFT_SUFFIX)


def write(output: Path, made_with: Provenance, inputs: list[Input], *, complete: bool) -> None:
    record = Record(format="mien-record", format_version=1, complete=complete, made_with=made_with, inputs=inputs)
    # In one step: beside half a record, the next run would not know the output as its own.
    draft = draft_for(output)
    draft.write_text(record.model_dump_json(indent=1) + "\n", "utf-8")
    draft.replace(path_for(output))


def read(output: Path) -> Record | None:
    """None if there is no record beside `output`, or some other file in its place."""
    try:
        return Record.model_validate_json(path_for(output).read_bytes())
    except (OSError, ValidationError):
        return None


def is_ours(path: Path) -> bool:
    """Whether this is an output of an earlier run, or its record."""
    return read(path.with_suffix("") if path.suffix in (_SUFFIX, _DRAFT_SUFFIX) else path) is not None
