"""What the whole `mien analyze` process costs: against a MediaPipe loop, on more cores, and with an overlay."""

import filecmp
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Annotated, NamedTuple

import av
import rich
import typer
from rich.table import Table

from mien.cli.shared import DEFAULT_DATA

VIDEOS = ["conversation.mp4", "webcam.mp4", "expressions.mp4"]
LONG, ENLARGED = "conversation.mp4", "expressions.mp4"
FIGURES = ["peer", "cores", "overlay"]
# Linux starts a child's peak memory at its parent's, so a bare interpreter stands between us and it.
METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, time.perf_counter() - start)
"""


class Usage(NamedTuple):
    cpu: float  # user and system seconds, of all its processes
    memory: float  # peak resident MiB, of the largest
    wall: float


def usage(command, scratch):
    """Both programs keep their byte code, as when installed."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")
    done = subprocess.run(
        [sys.executable, "-c", METER, *command], env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)
    return Usage(*map(float, done.stdout.split()))


def medians(commands, scratch, turns):
    """They take turns, so that a slow spell of the machine slows them all."""
    runs = [[usage(command, scratch) for command in commands] for _ in range(turns)]
    return [Usage(*map(statistics.median, zip(*own, strict=True))) for own in zip(*runs, strict=True)]


def ours(video, output, *flags, cores=None):
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))] if cores else []
    return [*pinned, sys.executable, "-m", "mien", "analyze", video, "-o", output, "--overwrite", *flags]


def in_full_hd(video, scratch):
    """Enlarged, and encoded as a screen recorder would."""
    path = scratch / f"{video.stem}-1080p.mp4"
    with av.open(video) as source, av.open(path, "w") as target:
        stream = target.add_stream("libx264", source.streams.video[0].average_rate, {"preset": "veryfast"})
        stream.width, stream.height = 1920, 1080
        for frame in source.decode(video=0):
            target.mux(stream.encode(frame.reformat(1920, 1080, interpolation="BICUBIC")))
        target.mux(stream.encode())
    return path


def against_peer(loop, videos, scratch, turns):
    table = Table("video", "MediaPipe, CPU s", "--faces 1, CPU s", "times less", "default, CPU s", "times less")
    for video in videos:
        commands = [[*loop, video], ours(video, scratch / "out.csv", "--faces", "1"), ours(video, scratch / "out.csv")]
        peer, *own = medians(commands, scratch, turns)
        cells = (f"{number:.2f}" for one in own for number in (one.cpu, peer.cpu / one.cpu))
        table.add_row(video.name, f"{peer.cpu:.2f}", *cells)
    return table


def on_more_cores(video, scratch, turns):
    counts = [count for count in (1, 2, 4, 8) if count <= len(os.sched_getaffinity(0))]
    used = medians([ours(video, scratch / f"{count}.csv", cores=count) for count in counts], scratch, turns)
    table = Table("cores", "wall, s", "times faster", "CPU, s", "same bytes", title=video.name)
    for count, one in zip(counts, used, strict=True):
        same = filecmp.cmp(scratch / "1.csv", scratch / f"{count}.csv", shallow=False)
        table.add_row(str(count), f"{one.wall:.2f}", f"{used[0].wall / one.wall:.2f}", f"{one.cpu:.2f}", str(same))
    return table


def with_overlay(video, scratch, turns):
    overlay = scratch / "overlay.mp4"
    commands = [ours(video, scratch / "out.csv", *flags) for flags in ([], ["--overlay", overlay])]
    plain, drawn = medians(commands, scratch, turns)
    table = Table("", "without", "with an overlay", "ratio", title=video.name)
    rows = {
        "CPU, s": (plain.cpu, drawn.cpu),
        "wall, s": (plain.wall, drawn.wall),
        "video, MB": (video.stat().st_size / 1e6, overlay.stat().st_size / 1e6),
    }
    for name, (without, with_it) in rows.items():
        table.add_row(name, f"{without:.2f}", f"{with_it:.2f}", f"{with_it / without:.2f}")
    return table


def main(
    mediapipe_python: Annotated[Path | None, typer.Option(help="Needed for the figure `peer`.")] = None,
    data: Path = DEFAULT_DATA,
    figure: list[str] = FIGURES,
    video: Annotated[list[str], typer.Option(help="For the figure `peer`.")] = VIDEOS,
    long: Annotated[Path | None, typer.Option(help="Another video for the figure `cores`.")] = None,
    turns: int = 3,
) -> None:
    if not set(figure) <= set(FIGURES) or ("peer" in figure and not mediapipe_python):
        raise typer.BadParameter(f"the figures are {', '.join(FIGURES)}, and peer needs --mediapipe-python")
    videos = data / "video"
    with tempfile.TemporaryDirectory() as folder:
        scratch, short = Path(folder), videos / "two-people.mp4"
        usage(
            ours(short, scratch / "out.csv"), scratch
        )  # Compiles the byte code, and reads the libraries from the disk.
        if "peer" in figure:
            loop = [
                mediapipe_python,
                Path(__file__).with_name("mediapipe_loop.py"),
                data / "peers/face_landmarker.task",
            ]
            usage([*loop, short], scratch)
            rich.print(against_peer(loop, [videos / name for name in video], scratch, turns))
        if "cores" in figure:
            rich.print(on_more_cores(long or videos / LONG, scratch, turns))
        if "overlay" in figure:
            rich.print(with_overlay(in_full_hd(videos / ENLARGED, scratch), scratch, turns))


if __name__ == "__main__":
    typer.run(main)
