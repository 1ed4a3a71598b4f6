"""The two detectors under the same verifier, and what the variance mask saves and costs the cascade."""

import dataclasses
import time
from pathlib import Path

import cv2
import numpy as np
import rich
import typer
from rich.table import Table

from mien import artifacts, datasets
from mien.cli.shared import DEFAULT_CACHE
from mien.detection import search, variance_mask
from mien.detection.tiling import Pyramid
from mien.evaluation import finding, ibug, systems
from mien.geometry.crop import Box


def scan(detector, picture):
    """Milliseconds for a search of the whole picture, the percentage of windows outside the mask, and candidates."""
    tiles = search.all_tiles(detector, Box(0, 0, *picture.shape[::-1]))
    started = time.process_time()
    candidates = detector.candidates(Pyramid(picture), tiles)
    spent = time.process_time() - started
    removed = 0
    if getattr(detector, "masked", False):
        pyramid = Pyramid(picture)
        mask = variance_mask.variance_mask(pyramid)
        removed = sum((~variance_mask.valid_windows(mask, pyramid, tile, detector.layout)).sum() for tile in tiles)
    return 1000 * spent, 100 * removed / sum(tile.windows for tile in tiles), len(candidates)


def main(data: Path = Path("../shared/data"), cache: Path = DEFAULT_CACHE / "data") -> None:
    cv2.setNumThreads(1)
    models = artifacts.load()
    detectors = {
        "proposal network": models.detector,
        "cascade with mask": artifacts.cascade_detector(artifacts.SHIPPED),
        "cascade": artifacts.cascade_detector(artifacts.SHIPPED, masked=False),
    }
    scenes = [
        datasets.read(path) for path in datasets.scenes(datasets.folder(data / "train", "scenes", cache), held_out=True)
    ]
    table = Table("figure", *detectors)
    costs = [
        np.mean([scan(detector, scene) for scene in [scenes[0], *scenes]][1:], axis=0)
        for detector in detectors.values()
    ]
    for name, row in zip(("ms a scene", "windows masked, %", "candidates a scene"), np.transpose(costs), strict=True):
        table.add_row(name, *(f"{value:.1f}" for value in row))
    scored = {
        name: systems.ours(dataclasses.replace(models, detector=detector)) for name, detector in detectors.items()
    }
    for name, score in (
        ("300w", ibug.landmark_error),
        ("aflw2000", finding.aflw_pose),
        ("cmu-mit", finding.cmu_mit_scenes),
    ):
        for figure, values in score(datasets.folder(data / "eval", name, cache), scored).items():
            if figure.startswith("found"):
                table.add_row(f"{name}: {figure}", *(f"{value:.1f}" for value in values.values()))
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
