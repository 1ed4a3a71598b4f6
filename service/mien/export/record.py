"""The record of each output: what made it, from what, and whether it is complete."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from mien.actions.baselines import Baseline
from mien.core import model_files
from mien.core.version import VERSION
from mien.export import files
from mien.export.summary import Row
from mien.options import Options

# In a folder of outputs the records are hidden, because programs such as OpenFaceR read every file that they can see.
FOLDER = ".mien"
_SUFFIX = ".json"
_CHUNK_BYTES = 2**20


class _Document(BaseModel):
    model_config = ConfigDict(defer_build=True)  # A run to standard output needs none of their schemas.


class Provenance(_Document):
    """All that the results depend on, apart from the inputs."""

    version: str
    models: dict[str, str]  # each file's SHA-256
    options: dict[str, Any]

    @classmethod
    def of(cls, options: Mapping[str, object], models: Path | None) -> Self:
        listed = model_files.read_manifest(models or model_files.SHIPPED)["files"]
        return cls(version=VERSION, models={name: one["sha256"] for name, one in listed.items()}, options=dict(options))

    def differences(self, other: Self) -> list[str]:
        ours, theirs = ({**one.options, "version": one.version, "models": one.models} for one in (self, other))
        theirs = Options().model_dump(mode="json") | theirs  # An option that came later was at its default.
        return [name for name in ours if ours[name] != theirs.get(name)]


class Fingerprint(_Document):
    """Of one file, or of the images of a sequence, one after another."""

    bytes: int
    modified: float
    sha256: str

    @classmethod
    def of(cls, paths: Sequence[Path]) -> Self:
        size, modified = size_and_time(paths)
        return cls(bytes=size, modified=modified, sha256=_checksum(paths, size))

    def matches(self, paths: Sequence[Path]) -> bool:
        """Reads the files only if they have been touched or copied since."""
        size, modified = size_and_time(paths)
        return size == self.bytes and (modified == self.modified or _checksum(paths, size) == self.sha256)

    def has_grown_into(self, paths: Sequence[Path]) -> bool:
        return size_and_time(paths)[0] > self.bytes and _checksum(paths, self.bytes) == self.sha256


def size_and_time(paths: Sequence[Path]) -> tuple[int, float]:
    statuses = [path.stat() for path in paths]
    return sum(status.st_size for status in statuses), max(status.st_mtime for status in statuses)


def _checksum(paths: Sequence[Path], size: int) -> str:
    """Of the first `size` bytes."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while chunk := file.read(min(size, _CHUNK_BYTES)):
                digest.update(chunk)
                size -= len(chunk)
    return digest.hexdigest()


class Input(_Document):
    source: str
    status: Literal["done", "failed", "interrupted"] = "interrupted"
    error: str | None = None
    file: Fingerprint | None = None  # None for a pipe, which can be read only once
    frames: int = 0
    frames_with_face: int = 0
    seconds: float = 0.0
    rotation: int = 0  # degrees clockwise by which its frames were turned upright
    tracks_left_out: int = 0  # by --same-person
    tracks_joined: list[tuple[float, float]] = []  # by --same-person: the first and last time of each
    baselines: dict[int, Baseline] = {}
    summary: list[Row] = []


class Record(_Document):
    format: Literal["mien-record"] = "mien-record"
    format_version: Literal[1] = 1
    complete: bool
    whole_study: bool = False  # The output is made from the other records in its folder.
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


def path_for(output: Path, *, hidden: bool) -> Path:
    return (output.parent / FOLDER if hidden else output.parent) / (output.name + _SUFFIX)


def write(output: Path, record: Record, *, hidden: bool) -> None:
    files.replace(path_for(output, hidden=hidden), record.model_dump_json(indent=1) + "\n")
    if _parsed(other := path_for(output, hidden=not hidden)):  # It is of what the output was before.
        with files.writing(other):
            other.unlink(missing_ok=True)


def read(output: Path) -> Record | None:
    """None if `output` has no record, or some other file is in its place."""
    return _parsed(path_for(output, hidden=True)) or _parsed(path_for(output, hidden=False))


def _parsed(path: Path) -> Record | None:
    try:
        found = Record.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None
    return found if {"format", "format_version"} <= found.model_fields_set else None


def all_in(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each file under `folder` that may be a record, with the output that it would be of."""
    for parent, _, names in os.walk(folder):
        place = Path(parent)
        for name in names:
            if name.endswith(_SUFFIX):
                yield place / name, (place.parent if place.name == FOLDER else place) / name.removesuffix(_SUFFIX)


def is_ours(path: Path) -> bool:
    """Whether this is an output of an earlier run, its record or a draft."""
    if path.suffix == files.DRAFT_SUFFIX:
        return True
    return read(path.with_suffix("") if path.suffix == _SUFFIX else path) is not None
