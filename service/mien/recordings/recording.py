"""Analyses a recording in two passes: it is tracked to its end, and then read against baselines from all of it."""

import collections
import contextlib
import logging
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Self

from mien.actions.baseline_levels import LEARNING_SECONDS
from mien.actions.baselines import Baseline, parse_baseline
from mien.errors import MienError
from mien.frames.frame import Image
from mien.options import FILE_DEFAULTS, Options, parse_options
from mien.recordings.cores import shared
from mien.recordings.main_face import MainFace
from mien.recordings.orientation import RARELY, Orientation, described, is_upright, turned
from mien.recordings.reader import OnProgress, Reader, Video
from mien.recordings.relay import borders_of, joined
from mien.recordings.scratch import scratch_folder
from mien.recordings.source import Source
from mien.recordings.spool import Spool, in_runs
from mien.results import FrameResult
from mien.session import ModelSource, Session, Tracked, load_models
from mien.tracking.tracker import Fit

_MOST_SAMPLES = 512  # fits for one baseline; at least half as many are kept, which pins a percentile to about 3 ranks


class Span(NamedTuple):
    """Seconds on the recording's own clock."""

    start: float
    end: float


NeutralSource = tuple[float, float] | Image | Path | str | Baseline | Mapping[str, object] | None


@dataclass(frozen=True, slots=True)
class Method:
    """How recordings are analysed."""

    options: Options
    neutral: Span | Baseline | None
    same_person: bool

    @classmethod
    def of(cls, given: Mapping[str, object], neutral: NeutralSource, same_person: bool, models: ModelSource) -> Self:
        same_person |= not isinstance(neutral, tuple | list | None)  # Any other is of one person.
        options = parse_options({**FILE_DEFAULTS, **given})
        if isinstance(neutral, tuple | list):
            return cls(options, _span(neutral), same_person)
        if isinstance(neutral, Baseline | Mapping):
            return cls(options, parse_baseline(neutral), same_person)
        if isinstance(neutral, Path | str):
            return cls(options, _baseline_of_video(neutral, options, models), same_person)
        return cls(options, None if neutral is None else _baseline_of_picture(neutral, options, models), same_person)

    def settings(self) -> dict[str, object]:
        """As a record holds them."""
        neutral: object = self.neutral
        if isinstance(neutral, Span | Baseline):
            neutral = neutral._asdict() if isinstance(neutral, Span) else neutral.model_dump(mode="json")
        return self.options.model_dump(mode="json") | {"neutral": neutral, "same_person": self.same_person}


def _span(given: Iterable[object]) -> Span:
    match [*given]:
        case [Real() as start, Real() as end] if -math.inf < float(start) < float(end) < math.inf:
            return Span(float(start), float(end))
    raise MienError("bad_option", "neutral: a time range is two numbers of seconds, the earlier first")


def _baseline_of_picture(picture: Image, options: Options, models: ModelSource) -> Baseline:
    def fits(region: object) -> list[Fit]:
        session = Session(models=models, faces="all", region=region, tracker=options.tracker, include=options.include)
        seen = session.track(picture, 0.0)
        return [sighting.fit for sighting in seen.sightings.values()]

    found = fits(None)
    if len(found) > 1 and options.region:  # A screenshot of the same video call.
        found = fits(options.region)
    if len(found) != 1:
        raise MienError("no_baseline", f"the neutral picture must show one face, not {len(found)}")
    baseline = Session(models=models, tracker=options.tracker).baseline_from(found, posed=True)
    return baseline.model_copy(update={"same_camera": False})


def _baseline_of_video(path: Path | str, options: Options, models: ModelSource) -> Baseline:
    method = Method(options, Span(-math.inf, math.inf), same_person=True)
    with recorded(Source(Path(path)), method, models) as (recording, _):
        if recording.fault:
            raise recording.fault
    if not recording.baselines:
        raise MienError("no_baseline", f"no face is in view in the neutral video, {path}")
    return recording.baselines[0].model_copy(update={"same_camera": False})


@dataclass(slots=True)
class _Sample:
    """Every `stride`-th of a track's fits. The stride doubles whenever there are too many."""

    fits: list[Fit] = field(default_factory=list)
    stride: int = 1
    count: int = 0
    start: float = math.inf
    end: float = -math.inf

    def add(self, fit: Fit, t: float) -> None:
        if self.count % self.stride == 0:
            self.fits.append(fit)
            if len(self.fits) == _MOST_SAMPLES:
                self.fits, self.stride = self.fits[::2], 2 * self.stride
        self.count, self.start, self.end = self.count + 1, min(self.start, t), t


class Recording:
    """`keep` what was tracked in all the frames, then take the `results`."""

    def __init__(self, method: Method, models: ModelSource = None, scratch: Path | None = None) -> None:
        self._method, self._session = method, Session(models=models, **dict(method.options))
        self._spool = Spool[Tracked](scratch or scratch_folder())
        self._whole: dict[int, _Sample] = collections.defaultdict(_Sample)
        self._neutral: dict[int, _Sample] = collections.defaultdict(_Sample)
        self.baselines: dict[int, Baseline] = {}
        self.notes: list[str] = []
        if isinstance(method.neutral, Baseline):
            if load_models(models, method.options.tracker).level_source.comparable(method.neutral.model):
                self.baselines[0] = method.neutral
            else:  # Its levels mean nothing to these models.
                self.notes.append("the kept baseline is of another tracker or other models, so one is learnt instead")
        self.frames, self.upright_frames, self.span = 0, 0, Span(math.inf, -math.inf)
        self.fault: MienError | None = None
        self._main = MainFace() if method.same_person else None
        self.left_out = 0  # tracks, which were not the same person's
        self.joined: list[tuple[float, float]] = []  # the first and last time of each track that was

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()

    def keep(self, frames: Iterable[Tracked]) -> None:
        """A video that breaks off leaves a `fault`, and its frames until then are kept."""
        try:
            for batch in in_runs(frames):
                self._keep(batch)
        except MienError as error:
            self.fault = error
        if self._main:  # Whose frames to sample is known only now.
            self.left_out, self.joined = self._main.choose(), self._main.spans()
            for batch in self._spooled():
                self._learn(batch)
        self._finish_baselines(ongoing=())

    def _keep(self, batch: list[Tracked]) -> None:
        (self._main.watch if self._main else self._learn)(batch)
        self._spool.add(batch)
        self.frames += len(batch)
        self.upright_frames += sum(
            any(is_upright(seen.fit.pose.roll) for seen in one.sightings.values()) for one in batch
        )
        self.span = Span(min(self.span.start, batch[0].t), batch[-1].t)

    def _spooled(self) -> Iterator[list[Tracked]]:
        for batch in self._spool:
            yield list(map(self._main.alone, batch)) if self._main else batch

    def _learn(self, batch: list[Tracked]) -> None:
        neutral = self._method.neutral
        for tracked in batch:
            for key, sighting in tracked.sightings.items():
                self._whole[key].add(sighting.fit, tracked.t)
                if isinstance(neutral, Span) and neutral.start <= tracked.t <= neutral.end:
                    self._neutral[key].add(sighting.fit, tracked.t)
        self._finish_baselines(batch[-1].ids)

    def _finish_baselines(self, ongoing: tuple[int, ...]) -> None:
        """Turns the samples of the tracks that have ended into their baselines."""
        for key in sorted(self._whole.keys() - ongoing):
            whole, neutral = self._whole.pop(key), self._neutral.pop(key, None)
            if neutral:
                self.baselines[key] = self._session.baseline_from(neutral.fits, posed=True)
            elif key not in self.baselines and whole.end - whole.start >= LEARNING_SECONDS:
                self.baselines[key] = self._session.baseline_from(whole.fits, posed=False)

    def results(self) -> Iterator[FrameResult]:
        neutral = self._method.neutral
        if self.frames and isinstance(neutral, Span) and all(one.kind == "learnt" for one in self.baselines.values()):
            if self.fault and self.span.end < neutral.end:  # The break is the cause.
                raise MienError(self.fault.code, f"{self.fault}, before the neutral range had shown a face")
            raise MienError(
                "no_baseline",
                f"no face is in view in the neutral range, {neutral.start:g} to {neutral.end:g} s; "
                f"the frames run from {self.span.start:g} to {self.span.end:g} s",
            )
        for batch in self._spooled():
            yield from [self._session.read(tracked, self.baselines) for tracked in batch]


@contextlib.contextmanager
def recorded(
    source: Source,
    method: Method,
    models: ModelSource,
    scratch: Path | None = None,
    cores: int = 1,
    on_progress: OnProgress = lambda _: True,
) -> Iterator[tuple[Recording, Reader]]:
    """The first pass. A video that proves to be the wrong way up is tracked again, turned."""
    folder = scratch or scratch_folder()
    with contextlib.ExitStack() as stack:

        def track(video: Video) -> tuple[Recording, Reader]:
            recording = stack.enter_context(Recording(method, models, folder))
            reader = Reader(video, on_progress, cores)
            with contextlib.closing(shared(reader, cores, folder)) as legs:
                recording.keep(joined(legs))
            return recording, reader

        recording, reader = track(Video(source, method.options, models))
        if degrees := _rotation(recording, reader):
            if source.is_pipe:
                recording.notes.append(f"{described(degrees)}; give it as a file, and it will be turned")
            else:
                recording, reader = track(Video(source, method.options, models, degrees))
                recording.notes.append(turned(degrees))
        yield recording, reader


def _rotation(recording: Recording, reader: Reader) -> int:
    video, orientation = reader.video, reader.orientation
    # A region is in the pixels of the picture as it is.
    if reader.stopped or video.options.region or recording.upright_frames >= RARELY * recording.frames:
        return 0
    if borders_of(reader.stated) and not video.source.is_pipe:  # This process may have read only a part.
        orientation = Orientation.spread_over(video.source, reader.stated)
    return orientation.rotation(video.options.tracker, video.models)


def analyze_recording(
    path: Path | str,
    *,
    neutral: NeutralSource = None,
    same_person: bool = False,
    models: ModelSource = None,
    **options: object,
) -> Iterator[FrameResult]:
    """As `analyze_video`, but the first result comes only once the whole file is tracked."""
    return _read_twice(path, Method.of(options, neutral, same_person, models), models)


def _read_twice(path: Path | str, method: Method, models: ModelSource) -> Iterator[FrameResult]:
    with recorded(Source(Path(path)), method, models) as (recording, _):
        for note in recording.notes:
            logging.getLogger("mien").warning("%s: %s", path, note)
        yield from recording.results()
    if recording.fault:
        raise recording.fault
