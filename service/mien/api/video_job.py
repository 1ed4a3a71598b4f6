"""The process that reads one uploaded video: a line that describes the job and then the file in, JSON Lines out."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter

from mien.api.messages import error_reply
from mien.core.process import set_up_process
from mien.errors import MienError
from mien.frames.video import read_video
from mien.session import Session

_MAX_FPS = 1000  # Time stamps alone do not bound the work: a file can hold any number of frames in a second.


@dataclass(frozen=True, slots=True)
class Job:
    options: dict[str, Any]
    models: Path | None
    max_pixels: int
    max_seconds: float

    def to_line(self) -> bytes:
        return TypeAdapter(Job).dump_json(self) + b"\n"

    def results(self, file: BinaryIO) -> Iterator[str]:
        session = Session(models=self.models, **self.options)
        for count, frame in enumerate(read_video(file, self.max_pixels, self.max_seconds)):
            if count > self.max_seconds * _MAX_FPS:
                raise MienError("video_too_long", f"the video has more than {count - 1:,} frames")
            yield session.update(frame.grey(), frame.t).to_json()


def main() -> None:
    if sys.platform != "win32":
        os.nice(19)  # Live streams come first.
    set_up_process()
    job, file = TypeAdapter(Job).validate_json(sys.stdin.buffer.readline()), io.BytesIO()
    shutil.copyfileobj(sys.stdin.buffer, file)
    file.seek(0)
    try:
        for result in job.results(file):
            _write(result)
    except MienError as error:
        _write(error_reply(error))


def _write(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
