"""CPU per JPEG frame, from bytes to result, with MediaPipe beside us in the same run. Use an idle machine."""

import contextlib
import time
from pathlib import Path
from typing import Annotated

import cv2
import rich
import typer
from rich.table import Table

import mien
from clips import FRAME_SECONDS, jpeg, jpeg_frames
from following import held_out_scenes
from mien import datasets
from mien.cli.shared import DEFAULT_DATA
from mien.datasets.teachers.landmarker import MediaPipe

# The systems take turns, so that a slow spell of the machine slows them all.
TURN_FRAMES = 30
EVERYTHING = "blendshapes,landmarks_3d,sides"
CASES = [
    ("tracked, 640x480", "webcam.mp4", 640, 480),
    ("tracked, 640x480", "conversation.mp4", 640, 480),
    ("tracked, 640x480", "expressions.mp4", 640, 480),
    ("tracked, 1920x1080", "expressions.mp4", 1920, 1080),
    ("empty, 640x480", "no-face.mp4", 640, 480),
    ("empty, 640x480", "scenes", 640, 480),
]


def our_timer(**options):
    session = mien.Session(**options)

    def seconds(frame, t):
        started = time.process_time()
        session.update(frame, t)
        return time.process_time() - started

    return seconds


def peer_timer(mediapipe):
    return lambda frame, t: mediapipe.ask(frame, t).cpu_seconds


def milliseconds_per_frame(frames, timers):
    """The first turn warms up and finds the face, and is not counted."""
    totals = [0.0] * len(timers)
    for start in range(0, len(frames), TURN_FRAMES):
        for index, timer in enumerate(timers):
            spent = sum(timer(frames[i], i * FRAME_SECONDS) for i in range(start, start + TURN_FRAMES))
            totals[index] += spent if start else 0
    return [1000 * total / (len(frames) - TURN_FRAMES) for total in totals]


def main(mediapipe_python: Annotated[Path, typer.Option()], data: Path = DEFAULT_DATA, turns: int = 16) -> None:
    cv2.setNumThreads(1)
    others = ("with all of `include`", "Face Landmarker", "FaceMesh")
    ratios = ("Face Landmarker over Mien", "over Mien with `include`", "FaceMesh over Mien")
    table = Table("frames", "video", "Mien, ms", *others, *ratios)
    for name, video, width, height in CASES:
        if video == "scenes":  # That video is mostly plain sky, which the variance mask skips.
            scenes = held_out_scenes(data)
            pictures = (cv2.resize(datasets.read(path, colour=True), (width, height)) for path in scenes[:turns])
            frames = [frame for frame in map(jpeg, pictures) for _ in range(TURN_FRAMES)]
        else:
            frames = jpeg_frames(data / "video" / video, width, height, turns * TURN_FRAMES)
        with contextlib.ExitStack() as stack:
            peers = [
                stack.enter_context(MediaPipe(mediapipe_python, data / "peers", mode)) for mode in ("video", "facemesh")
            ]
            timers = [our_timer(), our_timer(include=EVERYTHING), *map(peer_timer, peers)]
            times = ours, everything, landmarker, mesh = milliseconds_per_frame(frames, timers)
        ratios = landmarker / ours, landmarker / everything, mesh / ours
        table.add_row(name, video, *(f"{figure:.2f}" for figure in (*times, *ratios)))
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
