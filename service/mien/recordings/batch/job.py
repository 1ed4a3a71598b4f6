"""The analysis of one file. It writes only to scratch files, so whatever happens to it, no output is harmed."""

import contextlib
import itertools
import sqlite3
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import cv2

from mien import session
from mien.errors import MienError
from mien.export.digest import Digest
from mien.export.drawing import draw, draw_on
from mien.export.files import discard
from mien.export.movie import Movie
from mien.export.record import Fingerprint, Input, printable, size_and_time
from mien.frames import suffixes
from mien.frames.frame import in_colour
from mien.frames.sequence import read_image
from mien.recordings.batch.collector import Collector, Kind
from mien.recordings.reader import PROGRESS_FRAMES, OnProgress
from mien.recordings.recording import Method, Span, recorded
from mien.recordings.source import Source

_IN_SCRATCH_FILES: tuple[Kind, ...] = ("rows", "episodes", "overlay")
_TRACKING_SHARE, _TRACKING_SHARE_WITH_OVERLAY = 0.87, 0.4  # of a job's time


@dataclass(slots=True)
class Outcome:
    input: Input
    error: MienError | None = None
    notes: list[str] = field(default_factory=list)
    digest: Digest | None = None
    files: dict[Kind, IO[bytes]] = field(default_factory=dict)  # Whoever takes one closes it.

    @classmethod
    def of(cls, source: Source) -> "Outcome":
        return cls(Input(source=str(source)))

    def fail(self, error: MienError) -> None:
        named = str(error) if self.input.source in printable(error) else f"{self.input.source}: {error}"
        self.error = MienError(error.code, printable(named))
        self.input.status, self.input.error = "failed", f"{self.error} ({error.code})"

    def discard(self, *kinds: Kind) -> None:
        for kind in kinds or list(self.files):
            if file := self.files.pop(kind, None):
                discard(file)


@dataclass(frozen=True, slots=True)
class Job:
    source: Source
    method: Method
    models: Path | None
    wanted: Mapping[Kind, str]  # with each one's suffix, which gives its format
    scratch: Path
    cores: int = 1

    def run(self, on_progress: OnProgress) -> Outcome:
        """When it is told to stop, it still writes the rows of the frames that it has tracked."""
        outcome, before = Outcome.of(self.source), None
        with contextlib.suppress(OSError):  # Reading it will name the cause.
            before = None if self.source.is_pipe else size_and_time(self.source.files)
        try:
            for kind in self.wanted.keys() & _IN_SCRATCH_FILES:
                outcome.files[kind] = tempfile.TemporaryFile(dir=self.scratch)  # noqa: SIM115
            (self._image if self.source.is_still else self._video)(outcome, on_progress)
        except MienError as error:
            outcome.fail(error)
        except (OSError, sqlite3.OperationalError) as error:
            cause = getattr(error, "strerror", error)
            outcome.fail(MienError("bad_output", f"cannot write a temporary file in {self.scratch}: {cause}"))
        if not outcome.input.frames:
            outcome.discard()
        elif before:
            self._fingerprint(outcome, before)
        return outcome

    def _fingerprint(self, outcome: Outcome, before: tuple[int, float]) -> None:
        with contextlib.suppress(OSError):  # The results are good even if the file has gone since.
            outcome.input.file = file = Fingerprint.of(self.source.files)
            if (file.bytes, file.modified) != before:
                outcome.fail(MienError("broken_video", "it changed while it was read; run again once it is whole"))

    def _image(self, outcome: Outcome, _: OnProgress) -> None:
        encoded = read_image(self.source.path)
        result = session.analyze(encoded, models=self.models, **dict(self.method.options))
        if overlay := outcome.files.get("overlay"):
            overlay.write(cv2.imencode(self.wanted["overlay"], draw(in_colour(encoded), result))[1].tobytes())
            overlay.flush()
        collector = self._collector(outcome, Span(0, 0), 1)
        collector.add(result)
        collector.finish(outcome.input, 0.0)
        outcome.input.status = "done"

    def _video(self, outcome: Outcome, on_progress: OnProgress) -> None:
        overlay = outcome.files.get("overlay")
        tracking = _TRACKING_SHARE_WITH_OVERLAY if overlay else _TRACKING_SHARE
        first_pass = recorded(
            self.source, self.method, self.models, self.scratch, self.cores, lambda share: on_progress(tracking * share)
        )
        with contextlib.ExitStack() as stack:
            recording, reader = stack.enter_context(first_pass)
            whole, collector = not reader.stopped, self._collector(outcome, recording.span, recording.frames)
            movie = drawing = stack.enter_context(Movie(overlay, quick=True)) if overlay and whole else None
            pictures = itertools.islice(reader.video.planes(self.cores), recording.frames)
            for count, result in enumerate(recording.results(), 1):
                collector.add(result)
                if drawing and (planes := next(pictures, None)):
                    drawing.add(draw_on(planes, result), result.t)
                if count % PROGRESS_FRAMES == 0 and not on_progress(
                    tracking + (1 - tracking) * count / recording.frames
                ):
                    # The rows that are left take a moment. Their pictures would take far longer.
                    whole, drawing = whole and not drawing, None
        if not movie or movie.fault:
            outcome.discard("overlay")
        collector.finish(outcome.input, reader.stated.start)
        outcome.input.baselines, outcome.input.tracks_left_out = recording.baselines, recording.left_out
        outcome.input.tracks_joined, outcome.input.rotation = recording.joined, reader.video.rotation
        outcome.notes += recording.notes
        if self.source.path.suffix.lower() in suffixes.RAW_STREAMS and outcome.input.seconds:
            rate = outcome.input.frames / outcome.input.seconds
            outcome.notes.append(f"a raw stream has no time stamps, so its frames are taken to be {rate:.4g} a second")
        if fault := recording.fault or (movie.fault if movie else None):
            raise fault
        outcome.input.status = "done" if whole else "interrupted"

    def _collector(self, outcome: Outcome, span: Span, frames: int) -> Collector:
        if "report" in self.wanted and frames:
            outcome.digest = Digest(*span, frames)
        return Collector(self.source.path, self.method.options, self.wanted, outcome.files, outcome.digest)
