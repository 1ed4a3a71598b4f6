"""Milliseconds from a decoded frame's arrival to its last OSC message, in the loop of `mien live`."""

import contextlib
import socket
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import rich
import typer
from rich.table import Table

from mien import cli
from mien.cli import live
from mien.cli.shared import DEFAULT_DATA


def measure(arguments: list[str]) -> np.ndarray:
    """For each frame, its wall time and its CPU time. The second holds on a busy machine too."""
    rows, began = [], None

    def result_of(frame, session, real=live.result_of):
        nonlocal began
        began = frame.arrived, time.thread_time()
        return real(frame, session)

    def send(sender, result, real=live.OscSender.send):
        real(sender, result)
        rows.append((time.perf_counter() - began[0], time.thread_time() - began[1]))

    with (
        mock.patch.object(live, "result_of", result_of),
        mock.patch.object(live.OscSender, "send", send),
        mock.patch.object(sys, "argv", ["mien", "live", *arguments]),
        contextlib.suppress(SystemExit),
    ):
        cli.main()
    return 1000 * np.array(rows)


def main(data: Path = DEFAULT_DATA, video: str = "webcam.mp4", seconds: float = 15) -> None:
    table = Table("outputs", "frames", "median", "99th percentile", "CPU, median", "CPU, 99th percentile")
    with tempfile.TemporaryDirectory() as folder, socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        common = [str(data / "video" / video), f"--seconds={seconds}", f"--osc=127.0.0.1:{receiver.getsockname()[1]}"]
        files = [f"--output={folder}/out.csv", f"--overlay={folder}/out.mp4"]
        for name, flags in (("OSC", []), ("OSC, CSV and overlay", files)):
            rows = measure([*common, *flags])
            figures = np.percentile(rows, [50, 99], axis=0).T.ravel()
            table.add_row(name, str(len(rows)), *(f"{value:.1f}" for value in figures))
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
