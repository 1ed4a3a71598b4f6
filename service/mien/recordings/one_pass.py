"""Analyses a video file as if it were a live stream."""

from collections.abc import Iterator
from pathlib import Path

from mien.errors import MienError
from mien.frames.video import read_video
from mien.options import FILE_DEFAULTS
from mien.results import FrameResult
from mien.session import ModelSource, Session


def analyze_video(path: Path | str, *, models: ModelSource = None, **options: object) -> Iterator[FrameResult]:
    """A result for each frame. Unless `faces` says otherwise, every face is followed."""
    if isinstance(path, int):  # as OpenCV names a camera
        raise MienError(
            "bad_video", f"a video is a file, not the camera {path}; use analyze_live, or give its frames to a Session"
        )
    session = Session(models=models, **FILE_DEFAULTS | options)
    return (session.update(frame.grey(), frame.t) for frame in read_video(path))
