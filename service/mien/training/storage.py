"""Writes that an interruption cannot leave half done, so that a rerun can trust what it finds."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".partial" + path.suffix)
    yield unfinished
    unfinished.replace(path)


def save_arrays(path: Path, arrays: Arrays) -> None:
    with replacing(path) as unfinished:
        np.savez(unfinished, allow_pickle=False, **arrays)


def kept(path: Path, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays at `path`, computed first if they are not there."""
    if not path.exists():
        save_arrays(path, compute())
    return dict(np.load(path))
