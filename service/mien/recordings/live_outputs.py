"""The files of `mien live`. They are written frame by frame, so whatever ends the command, they hold its results."""

import contextlib
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Self, cast

from mien.errors import MienError
from mien.export import files, record, table
from mien.export.drawing import draw_on
from mien.export.jsonl import JsonLines
from mien.export.movie import Movie
from mien.export.record import Input, Provenance, Record
from mien.frames.live import LiveFrame
from mien.frames.planes import Planes
from mien.options import Options
from mien.recordings.batch.collector import Kind
from mien.recordings.batch.targets import Target, check_suffix, identities
from mien.results import FrameResult

_SUFFIXES: dict[Kind, tuple[str, ...]] = {"rows": (".csv", ".jsonl"), "overlay": (".mp4",)}


class LiveOutputs:
    """No file is touched before the first frame."""

    def __init__(
        self, source: str, names: Mapping[Kind, Path | None], options: Options, made_with: Provenance, overwrite: bool
    ) -> None:
        """The name None is standard output."""
        self._options, self._made_with, self.input = options, made_with, Input(source=record.printable(source))
        self._source = cast(Path, source)  # The rows only name it, and as a Path an address would lose a slash.
        self._targets = [Target.at(kind, path, []) if path else Target(kind, None, []) for kind, path in names.items()]
        for target in self._targets:
            if target.path:
                check_suffix(target.path, _SUFFIXES[target.kind])
                if not target.path.parent.is_dir():
                    raise MienError("bad_output", f"the folder {target.path.parent} does not exist")
                target.check_free(identities(filter(Path.exists, [Path(source)])), overwrite)
        self._open = contextlib.ExitStack()
        self._rows: tuple[Target, IO[bytes], table.Table | JsonLines] | None = None
        self._overlay: tuple[Target, Movie] | None = None
        self.written: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._open.close()
        fault = error or self._overlay_fault()
        self.input.status, self.input.error = ("failed", str(fault)) if fault else ("done", None)
        with contextlib.suppress(MienError) if fault else contextlib.nullcontext():  # The first fault is the cause.
            for path in self.written:
                self._record(path)
        if fault and not error:
            raise fault

    def add(self, frame: LiveFrame, result: FrameResult) -> None:
        if not self.input.frames:
            for target in self._targets:
                with files.writing(target.path):
                    self._begin(target)
        if self._rows:
            target, file, layout = self._rows
            with files.writing(target.path or "to standard output"):
                file.write(layout.rows(result).encode(errors="backslashreplace"))
                file.flush()
        if self._overlay:
            self._overlay[1].add(draw_on(Planes.of(frame.colour()), result), result.t)
        self.input.frames += 1
        self.input.frames_with_face += bool(result.faces)
        self.input.seconds = result.t
        if fault := self._overlay_fault():
            raise fault

    def _begin(self, target: Target) -> None:
        file: IO[bytes] = sys.stdout.buffer
        if target.path:
            self._open.callback(files.discard, file := target.claim())
            self.written.append(target.path)
            self._record(target.path)
        if target.kind == "overlay":
            self._overlay = target, self._open.enter_context(Movie(file, quick=True, live=True))
        elif target.suffix == ".csv":
            file.write(table.header(self._options, [self._source]).encode())
            self._rows = target, file, table.Table(self._source, self._options)
        else:
            self._rows = target, file, JsonLines(self._source)

    def _overlay_fault(self) -> MienError | None:
        if self._overlay and (fault := self._overlay[1].fault):
            return MienError(fault.code, f"{self._overlay[0].path}: {fault}")
        return None

    def _record(self, path: Path) -> None:
        made = Record(complete=self.input.status == "done", made_with=self._made_with, inputs=[self.input])
        record.write(path, made, hidden=False)
