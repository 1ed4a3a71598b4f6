"""CPU seconds of `mien analyze` and of a MediaPipe loop, each a whole process, on real videos."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table

from mien.cli.shared import DEFAULT_DATA

VIDEOS = ["conversation.mp4", "webcam.mp4", "expressions.mp4"]
# Linux starts a child's peak memory at its parent's, so a bare interpreter stands between us and it.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def usage(command, scratch):
    """User and system seconds, and peak resident MiB. Both programs keep their byte code, as when installed."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    done = subprocess.run(
        [sys.executable, "-c", METER, *command], env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    return tuple(map(float, done.stdout.split()))


def main(
    mediapipe_python: Annotated[Path, typer.Option()],
    data: Path = DEFAULT_DATA,
    video: list[str] = VIDEOS,
    turns: int = 3,
) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        ours = [sys.executable, "-m", "mien", "analyze", "-o", scratch / "out.csv", "--overwrite"]
        loop = [mediapipe_python, Path(__file__).with_name("mediapipe_loop.py"), data / "peers/face_landmarker.task"]
        commands = [loop, [*ours, "--faces", "1"], ours]
        for command in commands[:2]:  # Compiles the byte code, and reads the libraries from the disk.
            usage([*command, data / "video/two-people.mp4"], scratch)
        table = Table("video", "MediaPipe, s", "--faces 1, s", "ratio", "default, s", "ratio")
        for name in video:
            # They take turns, so that a slow spell of the machine slows them all.
            runs = [[usage([*one, data / "video" / name], scratch)[0] for one in commands] for _ in range(turns)]
            peer, *seconds = map(statistics.median, zip(*runs, strict=True))
            table.add_row(
                name, f"{peer:.2f}", *(cell for own in seconds for cell in (f"{own:.2f}", f"{own / peer:.3f}"))
            )
        rich.print(table)


if __name__ == "__main__":
    typer.run(main)
