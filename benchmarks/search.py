"""The two detectors under the same verifier, and what the gate and the variance mask save and cost."""

import dataclasses
import time
from pathlib import Path

import cv2
import numpy as np
import rich
import typer
from rich.table import Table

from following import folder, held_out_scenes
from mien import datasets
from mien.cli.shared import DEFAULT_DATA
from mien.core import model_files
from mien.core.inference import Network
from mien.detection import search, variance_mask
from mien.detection.models import load_cascade
from mien.detection.proposals import ProposalDetector
from mien.detection.tiling import Pyramid
from mien.evaluation import finding, ibug, systems
from mien.frames.video import read_video
from mien.geometry.crop import Box
from mien.session import load_models


def scan(detector, picture):
    """Milliseconds for a search of the whole picture, the percentage of its windows that are tried, and candidates."""
    tiles = search.all_tiles(detector, Box(0, 0, *picture.shape[::-1]))
    started = time.process_time()
    candidates = detector.candidates(Pyramid(picture), tiles)
    spent = time.process_time() - started
    return 1000 * spent, 100 * tried(detector, Pyramid(picture), tiles) / sum(t.windows for t in tiles), len(candidates)


def tried(detector, pyramid, tiles):
    if isinstance(detector, ProposalDetector):
        return sum(detector.passes(pyramid, tile, pyramid.pixels(tile, detector.layout)).sum() for tile in tiles)
    if detector.masked:
        mask = variance_mask.variance_mask(pyramid)
        return sum(variance_mask.valid_windows(mask, pyramid, tile, detector.layout).sum() for tile in tiles)
    return sum(tile.windows for tile in tiles)


def main(data: Path = DEFAULT_DATA) -> None:
    cv2.setNumThreads(1)
    models = load_models()
    detectors = {
        "network, gated": models.detector,
        "network": ProposalDetector(model_files.opened(model_files.SHIPPED, model_files.PROPOSALS, Network), None),
        "cascade, masked": load_cascade(model_files.SHIPPED),
        "cascade": load_cascade(model_files.SHIPPED, masked=False),
    }
    face_free = {
        "scenes": [datasets.read(path) for path in held_out_scenes(data)],
        "no-face.mp4": [frame.grey() for frame in read_video(data / "video" / "no-face.mp4")],
    }
    table = Table("figure", *detectors)
    for source, pictures in face_free.items():
        # The first picture goes twice, to warm up. Detectors that took turns would each find the cache cold.
        scans = np.array([[scan(detector, one) for one in [pictures[0], *pictures]] for detector in detectors.values()])
        for name, row in zip(("ms", "windows tried, %", "candidates"), scans[:, 1:].mean(axis=1).T, strict=True):
            table.add_row(f"{source}: {name}", *(f"{value:.1f}" for value in row))
    scored = {
        name: systems.ours(dataclasses.replace(models, detector=detector)) for name, detector in detectors.items()
    }
    for name, score in (
        ("300w", ibug.landmark_error),
        ("aflw2000", finding.aflw_pose),
        ("cmu-mit", finding.cmu_mit_scenes),
    ):
        for figure, values in score(folder(data, name), scored).items():
            if figure.startswith("found"):
                table.add_row(f"{name}: {figure}", *(f"{value:.1f}" for value in values.values()))
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
