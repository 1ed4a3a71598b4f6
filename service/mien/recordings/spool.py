"""What waits between two passes over a video, in a temporary file without a name."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

from mien.errors import MienError
from mien.export.files import discard

Item = TypeVar("Item")

# Each stage takes a run of frames, so that it finds its code and weights still in the processor's cache.
_RUN_FRAMES = 32


class Spool(Generic[Item]):
    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115 (closed in `close`)
        self._runs = 0

    def add(self, run: list[Item]) -> None:
        pickle.dump(run, self._file, pickle.HIGHEST_PROTOCOL)
        self._runs += 1

    def __iter__(self) -> Iterator[list[Item]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._runs))

    def close(self) -> None:
        discard(self._file)


def in_runs(items: Iterable[Item], is_full: Callable[[list[Item]], bool] = lambda _: False) -> Iterator[list[Item]]:
    """A video's fault is raised only after the frames before it."""
    run: list[Item] = []
    try:
        for item in items:
            run.append(item)
            if len(run) == _RUN_FRAMES or is_full(run):
                yield run
                run = []
    except MienError:
        if run:
            yield run
        raise
    if run:
        yield run
