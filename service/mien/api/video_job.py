"""The process that reads one uploaded video: a line that describes the job and then the file in, JSON Lines out."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from mien.api.messages import error_reply
from mien.core.process import set_up_process
from mien.errors import MienError
from mien.frames.video import VideoFrame, read_video
from mien.recordings.orientation import rotated, rotation_beforehand
from mien.session import Session


class _Upload(NamedTuple):
    content: bytes
    max_pixels: int
    max_seconds: float

    def frames(self, *, since: float | None = None) -> Iterator[VideoFrame]:
        return read_video(io.BytesIO(self.content), self.max_pixels, self.max_seconds, since=since)


@dataclass(frozen=True, slots=True)
class Job:
    options: dict[str, Any]
    models: Path | None
    max_pixels: int
    max_seconds: float

    def to_line(self) -> bytes:
        return TypeAdapter(Job).dump_json(self) + b"\n"

    def results(self, content: bytes) -> Iterator[str]:
        session = Session(models=self.models, **self.options)
        upload = _Upload(content, self.max_pixels, self.max_seconds)
        degrees = rotation_beforehand(upload, session.options, self.models)
        for frame in upload.frames():
            yield session.update(rotated(frame.grey(), degrees), frame.t).to_json()


def main() -> None:
    if sys.platform != "win32":
        os.nice(19)  # Live streams come first.
    set_up_process()
    job, file = TypeAdapter(Job).validate_json(sys.stdin.buffer.readline()), io.BytesIO()
    shutil.copyfileobj(sys.stdin.buffer, file)
    try:
        for result in job.results(file.getvalue()):
            _write(result)
    except MienError as error:
        _write(error_reply(error))


def _write(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
