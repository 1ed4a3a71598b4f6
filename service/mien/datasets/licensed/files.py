"""Finds a set's files by their names, since the folders around them differ from copy to copy."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats
from mien.errors import MienError


def named(root: Path, pattern: str) -> Iterator[tuple[re.Match[str], Path]]:
    """The whole name must match, which leaves out `.DS_Store` and the `._` twins that macOS adds."""
    for folder, subfolders, names in os.walk(datasets.required(root), followlinks=True):
        subfolders.sort()
        for name in sorted(names):
            if match := re.fullmatch(pattern, name, re.IGNORECASE):
                yield match, Path(folder, name)


def number_pairs(path: Path) -> Floats:
    """Two numbers on each line, with spaces or a comma between them."""
    pairs = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), 1):
        if cells := line.replace(",", " ").split():
            try:
                first, second = map(float, cells)
            except ValueError:
                raise MienError("bad_labels", f"line {number} of {path} is not two numbers") from None
            pairs.append((first, second))
    return np.array(pairs).reshape(-1, 2)
