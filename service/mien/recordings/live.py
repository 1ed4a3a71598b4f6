"""Analyses a camera or a stream as it happens."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

from mien.frames.live import LiveFrame, LiveSource
from mien.results import FrameResult
from mien.session import ModelSource, Session


def analyze_live(
    source: int | str | Path = 0, *, seconds: float | None = None, models: ModelSource = None, **options: object
) -> Iterator[FrameResult]:
    """Of a camera's number or device, an RTSP or HTTP address, or a file, which is played in real time."""
    session, frames = Session(models=models, **options), LiveSource(source, seconds=seconds)
    return (result_of(frame, session) for frame in frames)


def result_of(frame: LiveFrame, session: Session) -> FrameResult:
    result = session.update(frame.grey(), frame.t)
    return dataclasses.replace(result, dropped=frame.dropped) if frame.dropped else result
