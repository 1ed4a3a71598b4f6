"""Jitter at rest and lag in motion, for Mien and MediaPipe's Face Landmarker on the same frames."""

import contextlib
import math
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import rich
import typer
from rich.table import Table

import mien
from clips import FRAME_SECONDS, filling, jpeg
from mien.cli.shared import DEFAULT_DATA
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.frames.video import read_video
from mien.geometry import landmarks as lm

VIDEOS = ["webcam.mp4", "conversation.mp4", "speaker-02.mp4", "speaker-05.mp4"]
NOISE = 3  # grey levels
SETTLING, MEASURED = 30, 120  # frames
MOTIONS = [(0.05, 0.5), (0.05, 2), (0.3, 0.5), (0.3, 2)]  # amplitude in eye distances, and hertz


def frames(picture, shifts):
    rng = np.random.default_rng(0)
    for shift in shifts:
        moved = cv2.warpAffine(
            picture,
            np.array([[1, 0, 0], [0, 1, shift]], float),
            (640, 480),
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
        yield jpeg((moved + rng.normal(0, NOISE, (480, 640, 1))).round().clip(0, 255).astype(np.uint8))


def our_track(encoded):
    session = mien.Session()
    return [
        lm.as_points(np.array(session.update(frame, i * FRAME_SECONDS).faces[0].landmarks))
        for i, frame in enumerate(encoded)
    ]


def measure(picture, track):
    """Percent of the eye distance for the two jitters, and frames for each lag."""
    rest = np.array(track(frames(picture, np.zeros(SETTLING + MEASURED))))[SETTLING:]
    unit = lm.eye_distance(rest[0])
    row = [100 * abs(np.diff(rest, axis=0)).mean() / unit, 100 * abs(rest - rest.mean(axis=0)).mean() / unit]
    for amplitude, hertz in MOTIONS:
        phases = 2 * math.pi * hertz * FRAME_SECONDS * np.arange(SETTLING + MEASURED)
        heights = np.array(track(frames(picture, amplitude * unit * np.sin(phases))))[:, lm.INNER_51].imag.mean(axis=1)
        row.append(-np.angle(1j * np.mean((heights * np.exp(-1j * phases))[SETTLING:])) / phases[1])
    return row


def main(mediapipe_python: Annotated[Path, typer.Option()], data: Path = DEFAULT_DATA) -> None:
    table = mesh_table.load(data / "peers")

    def peer_track(encoded):
        with MediaPipe(mediapipe_python, data / "peers", "video") as mediapipe:
            return [table @ mediapipe.ask(frame, i * FRAME_SECONDS).meshes[0] for i, frame in enumerate(encoded)]

    pictures = []
    for video in VIDEOS:
        with contextlib.closing(read_video(data / "video" / video)) as opened:
            pictures.append(filling(next(opened).colour(), 640, 480))
    ours, peers = (
        np.mean([measure(picture, track) for picture in pictures], axis=0) for track in (our_track, peer_track)
    )
    names = ["step between frames at rest, %", "distance from the mean at rest, %"]
    names += [f"lag at {amplitude} eye distances and {hertz} Hz, frames" for amplitude, hertz in MOTIONS]
    report = Table("figure", "Mien", "Face Landmarker", "ratio")
    for name, our, peer in zip(names, ours, peers, strict=True):
        report.add_row(name, f"{our:.3f}", f"{peer:.3f}", f"{our / peer:.2f}")
    rich.print(report)


if __name__ == "__main__":
    typer.run(main)
