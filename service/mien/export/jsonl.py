"""One result a line, with the file that it came from."""

import json
import sys
from pathlib import Path
from typing import TextIO

from mien.results import FrameResult


class JsonLines:
    """Writes to `path`, or to standard output. The file is opened at the first row: a run without one leaves it be."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._file: TextIO | None = None

    def write(self, result: FrameResult, source: Path) -> None:
        if self._path and not self._file:
            self._file = self._path.open("w", encoding="utf-8")
        (self._file or sys.stdout).write(f'{result.to_json()[:-1]},"source":{json.dumps(str(source))}}}\n')

    def close(self) -> None:
        if self._file:
            self._file.close()
