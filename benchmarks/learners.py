"""Chapter IV's learners on one task: faces against scenes, with the same recall in each layer."""

import dataclasses
import itertools
import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from following import show
from mien import datasets
from mien.cli.shared import DEFAULT_CACHE, DEFAULT_DATA
from mien.core import model_files
from mien.detection.cascade import grid
from mien.detection.integral import Integral
from mien.detection.models import load_cascade
from mien.training import face_detector, nesting
from mien.training.faces import model_labelled
from mien.training.workspace import Workspace

FACES, TEST_FACES, PICTURES = 4000, 2000, 150
RECALL = 0.93  # at which each is compared, on faces that none was trained on
TARGETS = nesting.Targets(false_positives=1e-3, features=400, positives=4000, negatives=4000, features_tried=300)


def first_layers(cascade, count):
    return dataclasses.replace(cascade, layer_ends=cascade.layer_ends[:count], thresholds=cascade.thresholds[:count])


def measured(cascade, faces, pictures):
    """After each layer: its number, the features so far, recall, false windows, and features run for a window."""
    integrals = [Integral.of(picture) for picture in pictures]
    grids = [grid(integral, cascade.window, 2).ravel() for integral in integrals]
    work, reaching, windows = 0.0, 1.0, sum(map(len, grids))
    for layer, size in enumerate(np.diff(cascade.layer_ends, prepend=0), 1):
        part, work = first_layers(cascade, layer), work + size * reaching
        grids = [part.classify(integral, origins)[0] for integral, origins in zip(integrals, grids, strict=True)]
        reaching, recall = sum(map(len, grids)) / windows, len(part.classify_patches(faces)[0]) / len(faces)
        yield layer, int(cascade.layer_ends[layer - 1]), 100 * recall, 1e5 * reaching, work


def main(
    mediapipe_python: Annotated[Path, typer.Option()], data: Path = DEFAULT_DATA, work: Path = DEFAULT_CACHE / "train"
) -> None:
    """`work` is that of `mien train`, which holds the labels."""
    cv2.setNumThreads(1)
    space, rng = Workspace(data / "train", data / "peers", mediapipe_python, work, work), np.random.default_rng(0)
    training_faces = face_detector.training_faces(model_labelled(space))
    # The shipped root was not trained on every tenth face either.
    faces = np.concatenate(face_detector.positives(training_faces[::10][:TEST_FACES], rng))
    others = [face for index, face in enumerate(training_faces) if index % 10]
    positives = face_detector.positives([others[index] for index in rng.permutation(len(others))[:FACES]], rng)
    scenes, unseen = (
        [datasets.read(path) for path in datasets.scenes(space.folder("scenes"), held_out=held)]
        for held in (False, True)
    )
    pictures = [picture for picture, _ in itertools.islice(face_detector.backgrounds(unseen, rng), PICTURES)]
    rows = []
    for stumps, plain in itertools.product((False, True), repeat=2):
        targets = dataclasses.replace(TARGETS, learner=nesting.Learner(stumps, plain))
        with tempfile.TemporaryDirectory() as scratch:
            checkpoint = Path(scratch) / "cascade.npz"
            cascade = nesting.train(
                positives, lambda rng: face_detector.backgrounds(scenes, rng), targets, checkpoint, [0]
            )
        row = min(measured(cascade, faces, pictures), key=lambda row: abs(row[2] - 100 * RECALL))
        rows.append([f"{'plain' if plain else 'nested'} {'AdaBoost' if stumps else 'GentleBoost'}", *row])
    root = list(measured(load_cascade(model_files.SHIPPED).cascade, faces, pictures))
    rows += [["the shipped root", *row] for row in (root[5], root[-1])]
    show(["learner", "layers", "features", "recall, %", "false in 100,000", "features a window"], rows)


if __name__ == "__main__":
    typer.run(main)
