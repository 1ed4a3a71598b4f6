"""Puts finished jobs into their outputs, in the order of the inputs, and keeps each output's record."""

import contextlib
import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from mien.export import annotations, cells, files, record, report, summary, table
from mien.export.record import Input, Provenance, Record
from mien.options import Options
from mien.recordings.batch.job import Outcome
from mien.recordings.batch.targets import Target
from mien.recordings.source import Source

_CHUNK_BYTES = 2**20


class _Part(NamedTuple):
    """One input's bytes of the output."""

    file: IO[bytes]
    start: int
    end: int

    def copy_to(self, destination: IO[bytes]) -> None:
        self.file.seek(self.start)
        for start in range(self.start, self.end, _CHUNK_BYTES):
            destination.write(self.file.read(min(self.end - start, _CHUNK_BYTES)))
        destination.flush()


class Output:
    """Its file is first touched when an input gives a result, so a run without one leaves it as it was."""

    def __init__(self, target: Target, options: Options, made_with: Provenance, scratch: Path) -> None:
        self.target, self._options, self._made_with, self._scratch = target, options, made_with, scratch
        self._early: dict[Source, tuple[Outcome, _Part | None]] = {}
        self._waiting: IO[bytes] | None = None  # One file holds all the early parts: there may be thousands.
        self._file: IO[bytes] | None = None
        self._open = contextlib.ExitStack()
        self._outcomes: list[Outcome] = []
        self._closed = False

    @property
    def begun(self) -> bool:
        return self._file is not None

    def add(self, source: Source, outcome: Outcome) -> None:
        sources, file = self.target.sources, outcome.files.pop(self.target.kind, None)
        with self._writing(), file or contextlib.nullcontext():
            part = _Part(file, 0, file.seek(0, io.SEEK_END)) if file else None
            if part and source != sources[len(self._outcomes)]:
                part = self._set_aside(part)
            self._early[source] = outcome, part
            while len(self._outcomes) < len(sources) and sources[len(self._outcomes)] in self._early:
                self._take(*self._early.pop(sources[len(self._outcomes)]))
        if len(self._outcomes) == len(sources):
            self.close()

    def close(self) -> None:
        """Takes what is finished without waiting for the inputs before it."""
        if self._closed:
            return
        with self._writing():
            for source in self.target.sources[len(self._outcomes) :]:
                self._take(*self._early.pop(source, (Outcome.of(source), None)))
            inputs = [outcome.input for outcome in self._outcomes]
            if self._file:
                self._file.write(self._ending(inputs).encode())
            self._open.close()
            if self._file:
                self._record(inputs, complete=all(one.status == "done" for one in inputs))
        self._closed = True
        self._outcomes.clear()  # Digests would otherwise pile up until the run ends.

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """After a fault, the record goes on saying that the output is not complete."""
        try:
            with files.writing(self.target.path or "to standard output"):
                yield
        except BaseException:
            self._closed = True
            with contextlib.suppress(OSError):
                self._open.close()
            raise

    def _set_aside(self, part: _Part) -> _Part:
        with files.writing(f"a temporary file in {self._scratch}"):
            self._waiting = self._waiting or self._open.enter_context(tempfile.TemporaryFile(dir=self._scratch))  # noqa: SIM115
            start = self._waiting.seek(0, io.SEEK_END)
            part.copy_to(self._waiting)
        return _Part(self._waiting, start, self._waiting.tell())

    def _take(self, outcome: Outcome, part: _Part | None) -> None:
        if outcome.input.frames and (part or self.target.kind in ("report", "summary")):
            self._file = self._file or self._begin(outcome.input)
            if part:
                part.copy_to(self._file)
        self._outcomes.append(outcome)

    def _begin(self, first: Input) -> IO[bytes]:
        if not self.target.path:
            return sys.stdout.buffer
        file = self._open.enter_context(self.target.claim())
        # The record comes before any content, so that if the run is killed, the next one knows the file as its own.
        sources = self.target.sources
        inputs = [Input(source=str(one), file=first.file if len(sources) == 1 else None) for one in sources]
        self._record(inputs, complete=False)
        file.write(self._header().encode())
        return file

    def _record(self, inputs: list[Input], *, complete: bool) -> None:
        if self.target.path:
            made = Record(complete=complete, made_with=self._made_with, inputs=inputs)
            record.write(self.target.path, made, hidden=self.target.in_folder)

    def _header(self) -> str:
        paths = [source.path for source in self.target.sources]
        match self.target.kind, self.target.suffix:
            case "rows", ".csv":
                return table.header(self._options, paths)
            case "episodes", ".csv":
                labels = [rule.label for rule in self._options.rules or ()]
                return cells.byte_order_mark([*paths, *labels]) + annotations.CSV_HEADER
        return ""

    def _ending(self, inputs: list[Input]) -> str:
        """The whole of an output that is made from all its inputs at once."""
        if self.target.kind == "report":
            return report.page(inputs, [outcome.digest for outcome in self._outcomes], self._made_with)
        return summary.table(inputs) if self.target.kind == "summary" else ""
