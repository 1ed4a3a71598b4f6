"""CPU for a cluttered still in which every face is wanted, with Face Landmarker beside us in the same run."""

import statistics
import time
from pathlib import Path
from typing import Annotated

import cv2
import typer

import mien
from groups import Group, Studio
from mien.cli.shared import DEFAULT_DATA
from mien.datasets.teachers.landmarker import MediaPipe

PICTURES = 16  # as in interfaces.py


def main(
    mediapipe_python: Annotated[Path, typer.Option()],
    data: Path = DEFAULT_DATA,
    width: int = 640,
    height: int = 480,
    faces: int = 1,
    turns: int = 5,
) -> None:
    cv2.setNumThreads(1)
    stills = Studio(data).stills(Group(width, height, faces), PICTURES)

    def ours(still):
        started = time.process_time()
        found = mien.analyze(still).faces
        return time.process_time() - started, len(found)

    with MediaPipe(mediapipe_python, data / "peers", "crowd", faces) as peer:

        def theirs(still):
            answer = peer.ask(still)
            return answer.cpu_seconds, len(answer.meshes)

        # The systems take turns, so that a slow spell of the machine slows both. The first turn warms up.
        spent = {"Mien": [], "Face Landmarker": []}
        for _ in range(1 + turns):
            for system, readings in zip((ours, theirs), spent.values(), strict=True):
                readings.append([statistics.mean(column) for column in zip(*map(system, stills), strict=True)])
    medians = []
    for name, readings in spent.items():
        seconds, found = map(statistics.median, zip(*readings[1:], strict=True))
        medians.append(seconds)
        print(f"{name}: {1000 * seconds:.2f} ms and {found:.2f} faces for each picture")
    print(f"Face Landmarker's CPU over Mien's: {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    typer.run(main)
