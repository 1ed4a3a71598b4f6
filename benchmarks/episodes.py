"""What episodes and a summary add to the CPU time of `mien analyze`, and its memory over an hour of video."""

import itertools
import statistics
import sys
import tempfile
import time
from pathlib import Path

import av
import rich
import typer
from rich.table import Table

from analyze import VIDEOS, usage
from mien.cli.shared import DEFAULT_DATA
from mien.core.process import set_up_process
from mien.export.record import Input
from mien.options import Options
from mien.recordings.batch.collector import Collector
from mien.recordings.recording import analyze_recording

app = typer.Typer()


@app.command()
def cost(data: Path = DEFAULT_DATA, video: list[str] = VIDEOS, turns: int = 5) -> None:
    """Both are timed apart on the same results, because the difference of two whole runs would be lost in noise."""
    set_up_process()
    table = Table("video", "analysis, ms a frame", "episodes (ELAN) and summary, ms a frame", "added")
    for name in video:
        began = time.process_time()
        results = list(analyze_recording(data / "video" / name))
        analysis, added = time.process_time() - began, []
        for _ in range(turns):
            with tempfile.TemporaryFile() as file:
                began, wanted = time.process_time(), {"episodes": ".eaf", "summary": ".csv"}
                collector = Collector(Path(name), Options(), wanted, {"episodes": file}, None)
                for result in results:
                    collector.add(result)
                collector.finish(Input(source=name), 0)
                added.append(time.process_time() - began)
        each = [1000 * seconds / len(results) for seconds in (analysis, statistics.median(added))]
        table.add_row(name, f"{each[0]:.2f}", f"{each[1]:.3f}", f"{each[1] / each[0]:.1%}")
    rich.print(table)


def repeat(source: Path, path: Path, minutes: float) -> Path:
    """The video over and over, without encoding it again."""
    with av.open(source) as given, av.open(path, "w") as made:
        stream = made.add_stream_from_template(video := given.streams.video[0])
        packets = [(bytes(one), one.pts, one.dts, one.is_keyframe) for one in given.demux(video) if one.size]
        for offset in itertools.takewhile(
            lambda t: t * video.time_base < 60 * minutes, itertools.count(0, video.duration)
        ):
            for content, pts, dts, is_keyframe in packets:
                packet = av.Packet(content)
                packet.pts, packet.dts, packet.time_base = pts + offset, dts + offset, video.time_base
                packet.stream, packet.is_keyframe = stream, is_keyframe
                made.mux(packet)
    return path


@app.command()
def memory(data: Path = DEFAULT_DATA, video: str = "webcam.mp4", minutes: list[float] = (2, 60)) -> None:
    """Of the whole command, with every output but the overlay."""
    table = Table("minutes", "CPU, s", "peak memory, MiB")
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        usage([sys.executable, "-m", "mien", "analyze", "--help"], scratch)  # Compiles the byte code.
        for length in minutes:
            long = repeat(data / "video" / video, scratch / "long.mp4", length)
            outputs = ["--episodes", ".eaf", "--report", ".html", "--summary", scratch / "summary.csv", "--overwrite"]
            command = [sys.executable, "-m", "mien", "analyze", long, "--out-dir", scratch / "out", *outputs]
            table.add_row(f"{length:g}", *(f"{value:.0f}" for value in usage(command, scratch)[:2]))
    rich.print(table)


if __name__ == "__main__":
    app()
