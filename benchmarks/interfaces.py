"""Every feature through every interface, for one tracker, beside decoding alone and MediaPipe. Use an idle machine.

It prints the Markdown tables of benchmarks/README.md. groups.py makes the inputs. Linux only.
"""

import contextlib
import enum
import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import typer

import interface_files
import interface_frames
from groups import Studio
from mien.cli.shared import DEFAULT_DATA
from service_bench import serving

TABLES = {
    "streams": interface_frames.streams,
    "options": interface_frames.options,
    "stills": interface_frames.stills,
    "calls": interface_frames.calls,
    "videos": interface_files.videos,
    "outputs": interface_files.outputs,
    "live": interface_files.live,
    "growth": interface_files.growth,
}
Name = enum.StrEnum("Name", list(TABLES))
QUICK_TABLES = [name for name in Name if name != "growth"]  # That one analyses an hour of video, twice.


def main(
    mediapipe_python: Annotated[Path, typer.Option()],
    table: list[Name] = QUICK_TABLES,
    tracker: Annotated[str, typer.Option(help="`calls` and `live` always use the default.")] = "neural",
    data: Path = DEFAULT_DATA,
) -> None:
    cv2.setNumThreads(1)
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(serving.serving(scratch, "--max-fps=10000"))
        bench = interface_frames.Bench(Studio(data), server, scratch, mediapipe_python, data / "peers", tracker)
        for name in table:
            print(f"\n{name}\n")
            for number, row in enumerate(TABLES[name](bench)):
                print("|", " | ".join(map(cell, row)), "|", flush=True)
                if not number:
                    print("|---" * len(row) + "|")


def cell(value):
    if isinstance(value, float):
        return f"{value:,.{2 if value < 1 else 1 if value < 100 else 0}f}"
    return "" if value is None else str(value)


if __name__ == "__main__":
    typer.run(main)
