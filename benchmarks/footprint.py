"""Memory for each further stream, and the time from a process's start to its first result."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import typer

import mien
from clips import FRAME_SECONDS, jpeg_frames
from mien.cli.shared import DEFAULT_DATA

STREAMS = 500
FIRST_RESULT = (
    "import sys, pathlib, mien; assert mien.Session().update(pathlib.Path(sys.argv[1]).read_bytes(), 0).faces"
)


def resident_bytes():
    return 1024 * int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0])


def tracking_session(frames):
    session = mien.Session()
    for index, frame in enumerate(frames):
        session.update(frame, index * FRAME_SECONDS)
    return session


def main(data: Path = DEFAULT_DATA) -> None:
    frames = jpeg_frames(data / "video" / "webcam.mp4", 640, 480, 5)
    sessions = [tracking_session(frames) for _ in range(10)]
    before = resident_bytes()
    sessions += [tracking_session(frames) for _ in range(STREAMS)]
    print(f"process: {before / 1e6:.0f} MB; each further stream: {(resident_bytes() - before) / STREAMS / 1e3:.0f} kB")

    with tempfile.TemporaryDirectory() as folder:
        picture = Path(folder, "frame.jpg")
        picture.write_bytes(frames[0])
        seconds = []
        for _ in range(7):
            started = time.perf_counter()
            subprocess.run([sys.executable, "-c", FIRST_RESULT, picture], check=True)
            seconds.append(time.perf_counter() - started)
    print(f"first result after process start: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    typer.run(main)
