"""The analysis of one file. It writes only to scratch files, so whatever happens to it, no output is harmed."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2

from mien import session
from mien.errors import MienError
from mien.export.digest import Digest
from mien.export.drawing import draw
from mien.export.jsonl import JsonLines
from mien.export.movie import Movie
from mien.export.record import Fingerprint, Input, printable
from mien.export.table import Table
from mien.frames.frame import in_colour
from mien.frames.video import VideoFrame, read_video
from mien.recordings.batch.inputs import is_image, read_image
from mien.recordings.recording import Method, Recording, Span
from mien.results import FrameResult

# Takes the share of the job that is done, and says whether to go on.
Pace = Callable[[float], bool]

_PACE_FRAMES = 16
_TRACKING_SHARE, _TRACKING_SHARE_WITH_OVERLAY = 0.87, 0.25  # of a job's time


@dataclass(slots=True)
class Outcome:
    input: Input
    error: MienError | None = None
    digest: Digest | None = None

    @classmethod
    def of(cls, source: Path) -> "Outcome":
        return cls(Input(source=printable(source)))

    def fail(self, error: MienError) -> None:
        named = str(error) if self.input.source in printable(error) else f"{self.input.source}: {error}"
        self.error = MienError(error.code, printable(named))
        self.input.status, self.input.error = "failed", f"{self.error} ({error.code})"


@dataclass(frozen=True, slots=True)
class Job:
    source: Path
    method: Method
    models: Path | None
    rows: Path | None  # where they go; the suffix gives the format
    overlay: Path | None
    digest: bool
    threads: int = 1  # for decoding and encoding

    def run(self, pace: Pace) -> Outcome:
        """When it is told to stop, it still writes the rows of the frames that it has tracked."""
        outcome = Outcome.of(self.source)
        try:
            (self._image if is_image(self.source) else self._video)(outcome, pace)
        except MienError as error:
            outcome.fail(error)
        except OSError as error:
            outcome.fail(MienError("bad_output", f"cannot write a temporary file: {error.strerror}"))
        if outcome.input.frames and self.source.is_file():
            with contextlib.suppress(OSError):  # The results are good even if the file has gone since.
                outcome.input.file = Fingerprint.of(self.source)
        return outcome

    def _image(self, outcome: Outcome, _: Pace) -> None:
        encoded = read_image(self.source)
        result = session.analyze(encoded, models=self.models, **dict(self.method.options))
        if self.overlay:
            cv2.imencode(self.overlay.suffix, draw(in_colour(encoded), result))[1].tofile(self.overlay)
        with self._writer(outcome, Span(0, 0), 1) as write:
            write(result)
        outcome.input.status = "done"

    def _video(self, outcome: Outcome, pace: Pace) -> None:
        tracking, whole = _TRACKING_SHARE_WITH_OVERLAY if self.overlay else _TRACKING_SHARE, True

        def frames() -> Iterator[VideoFrame]:
            nonlocal whole
            for count, frame in enumerate(read_video(self.source, threads=self.threads), 1):
                yield frame
                if count % _PACE_FRAMES == 0 and not (whole := pace(tracking * frame.share)):
                    return

        with contextlib.ExitStack() as stack:
            recording = stack.enter_context(Recording(self.method, self.models))
            fault = recording.track(frames())
            write = stack.enter_context(self._writer(outcome, recording.span, recording.frames))
            movie = stack.enter_context(Movie(self.overlay, self.threads)) if self.overlay and whole else None
            pictures = itertools.islice(read_video(self.source, threads=self.threads), recording.frames)
            for count, result in enumerate(recording.results(), 1):
                write(result)
                if movie and (frame := next(pictures, None)):
                    movie.add(draw(frame.colour(), result), result.t)
                if count % _PACE_FRAMES == 0 and not pace(tracking + (1 - tracking) * count / recording.frames):
                    # The rows that are left take a moment. Their pictures would take far longer.
                    whole, movie = whole and not movie, None
        outcome.input.baselines, outcome.input.tracks_left_out = recording.baselines, recording.left_out
        if fault := fault or (movie.fault if movie else None):
            raise fault
        outcome.input.status = "done" if whole else "interrupted"

    @contextlib.contextmanager
    def _writer(self, outcome: Outcome, span: Span, frames: int) -> Iterator[Callable[[FrameResult], None]]:
        csv = self.rows and self.rows.suffix == ".csv"
        layout = Table(self.source, self.method.options) if csv else JsonLines(self.source)
        digest, with_face, written = Digest(span, frames) if self.digest and frames else None, 0, 0
        with contextlib.ExitStack() as stack:
            file = self.rows and stack.enter_context(self.rows.open("wb"))

            def write(result: FrameResult) -> None:
                nonlocal with_face, written
                written, with_face = written + 1, with_face + bool(result.faces)
                if file:
                    file.write(layout.rows(result).encode(errors="backslashreplace"))
                if digest:
                    digest.add(result)

            yield write
        # Only now are the rows known to be whole: an input without frames adds nothing to any output.
        outcome.input.frames, outcome.input.frames_with_face, outcome.digest = written, with_face, digest
