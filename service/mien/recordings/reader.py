"""Reads a video the right way up, and tracks it."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mien.frames.planes import Planes
from mien.frames.video import Stated
from mien.options import Options
from mien.recordings.orientation import Orientation, rotated
from mien.recordings.relay import Handover, Leg, Picture, borders_of, relay
from mien.recordings.source import Source, SourceFrame
from mien.recordings.spool import in_runs
from mien.session import ModelSource, Session, Tracked

# Takes the share of the work that is done, and says whether to go on.
OnProgress = Callable[[float], bool]

PROGRESS_FRAMES = 16
_RUN_PIXELS = 8_000_000


@dataclass(frozen=True, slots=True)
class Video:
    """All that decides how a video is tracked."""

    source: Source
    options: Options
    models: ModelSource
    rotation: int = 0  # degrees clockwise

    def session(self) -> Session:
        return Session(models=self.models, **dict(self.options))

    def planes(self, threads: int) -> Iterator[Planes]:
        """Of each frame, to draw on."""
        for frame in self.source.frames(threads):
            planes = frame.planes()
            if self.rotation:
                planes = Planes.copied([rotated(plane, self.rotation) for plane in planes.split()], planes.colours)
            yield planes


@dataclass(slots=True)
class Reader:
    """One reading of a video, from its start or from one of its borders."""

    video: Video
    on_progress: OnProgress = lambda _: True
    threads: int = 1
    stated: Stated = field(default=Stated(0, 0, 0))
    stopped: bool = False
    damaged: bool = False
    orientation: Orientation = field(default_factory=Orientation)

    def legs(self, first: Leg) -> Iterator[Tracked | Handover]:
        """The video is opened at once, so that what it has `stated` is known."""
        frames = self.video.source.frames(self.threads, first.border)
        opening = list(itertools.islice(frames, 1))
        self.stated = opening[0].stated if opening else self.stated
        borders = [border for border in borders_of(self.stated) if first.border is None or border > first.border]
        runs = in_runs(self._pictures(itertools.chain(opening, frames)), _holds_many_pixels)
        return relay(first, itertools.chain.from_iterable(runs), borders, self.video.session)

    def _pictures(self, frames: Iterator[SourceFrame]) -> Iterator[Picture]:
        for count, frame in enumerate(frames, 1):
            self.damaged = frame.after_damage
            self.orientation.see(frame)
            yield Picture(rotated(frame.grey(), self.video.rotation), frame.t, frame.position)
            if count % PROGRESS_FRAMES == 0 and not self.on_progress(frame.share):
                self.stopped = True
                return


def _holds_many_pixels(run: list[Picture]) -> bool:
    return len(run) * run[-1].grey.size >= _RUN_PIXELS
