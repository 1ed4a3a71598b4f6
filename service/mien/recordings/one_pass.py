"""Analyses a video file as if it were a live stream."""

import logging
from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.options import FILE_DEFAULTS
from mien.recordings.orientation import rotated, rotation_beforehand, turned
from mien.recordings.source import Source
from mien.results import FrameResult
from mien.session import ModelSource, Session


def analyze_video(path: Path | str, *, models: ModelSource = None, **options: object) -> Iterator[FrameResult]:
    """A result for each frame. Unless `faces` says otherwise, every face is followed."""
    if isinstance(path, int):  # as OpenCV names a camera
        raise MienError(
            "bad_video", f"a video is a file, not the camera {path}; use analyze_live, or give its frames to a Session"
        )
    return _results(Source(Path(path)), Session(models=models, **FILE_DEFAULTS | options), models)


def _results(source: Source, session: Session, models: ModelSource) -> Iterator[FrameResult]:
    degrees = 0 if source.is_pipe else rotation_beforehand(source, session.options, models)
    if degrees:
        logging.getLogger("mien").warning("%s: %s", source, turned(degrees))
    for frame in source.frames():
        yield session.update(rotated(frame.grey(), degrees), frame.t)
