"""One output file: whether it may be written, and claiming it when other runs may want it too."""

import functools
import os
import tempfile
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from mien.errors import MienError
from mien.export import files, record
from mien.recordings.batch.collector import Kind
from mien.recordings.source import Source

REPLACE = "pass --overwrite to replace it"

Identity = tuple[int, int]
_State = tuple[tuple[int, int, int] | None, ...]


@dataclass(frozen=True, slots=True)
class Target:
    kind: Kind
    path: Path | None  # None is standard output
    sources: list[Source]
    in_folder: bool = False  # of outputs
    _planned: _State = ()  # what the file and its record were when the run decided to write them

    @classmethod
    def at(cls, kind: Kind, path: Path, sources: list[Source], *, in_folder: bool = False) -> Self:
        """To be made before the file and its record are checked."""
        with files.writing(path):
            return cls(kind, path, sources, in_folder, _state(path))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ".jsonl"

    def claim(self) -> IO[bytes]:
        """Opens the file, empty. Of two runs that make it at once, only one can create it."""
        assert self.path
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if _state(self.path) == self._planned:
            try:
                return self.path.resolve().open("wb" if self._planned[0] else "xb")  # The name may be a link.
            except FileExistsError:
                pass
        raise MienError("bad_output", f"another run has written {self.path} meanwhile, and its results are kept")

    def check_free(self, inputs: Collection[Identity], overwrite: bool) -> None:
        assert self.path
        # A record whose output is gone holds nothing of worth.
        stale = overwrite or bool(record.read(self.path))
        for path, replace in ((self.path, overwrite), (record.path_for(self.path, hidden=self.in_folder), stale)):
            with files.writing(path):
                _check_writable(path, inputs, replace)


def identities(paths: Iterable[Path]) -> set[Identity]:
    return {(status.st_dev, status.st_ino) for status in map(Path.stat, paths)}


def check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in map(str.lower, suffixes):
        raise MienError("bad_output", f"{path} must end in {' or '.join(suffixes)}")


def _status(path: Path) -> os.stat_result | None:
    """Raises for a name that cannot be a file's."""
    try:
        return path.stat()
    except FileNotFoundError:
        return None


def _state(output: Path) -> _State:
    statuses = map(_status, (output, record.path_for(output, hidden=True), record.path_for(output, hidden=False)))
    return tuple(status and (status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses)


def _check_writable(path: Path, inputs: Collection[Identity], replace: bool) -> None:
    if not (status := _status(path)):
        # Missing folders will be made, but not those that a link leads through.
        _try_to_write_in(path.resolve().parent if path.is_symlink() else nearest_folder(path).absolute())
    elif path.is_dir():
        raise MienError("bad_output", f"{path} is a folder")
    elif (status.st_dev, status.st_ino) in inputs:
        raise MienError("bad_output", f"{path} is an input")
    elif not replace and status.st_size:  # A run that was killed at once leaves an empty file without a record.
        raise MienError("bad_output", f"{path} exists; {REPLACE}")
    elif not os.access(path, os.W_OK):
        raise MienError("bad_output", f"{path} is read-only")


def nearest_folder(path: Path) -> Path:
    return next(folder for folder in path.parents if folder.exists())


@functools.lru_cache(1)  # Many outputs in a row share a folder.
def _try_to_write_in(folder: Path) -> None:
    """Only trying tells. The file has no name, so it cannot get in the way of another run."""
    tempfile.TemporaryFile(dir=folder).close()
