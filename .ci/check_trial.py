"""Fails unless each model of the small run in `.ci/slow` was trained there, and has begun to learn.

They are too poor to find and follow a face together, so each is asked on its own, with the shipped models as the truth.
"""

import copy
import itertools
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import typer
from bars import Bar, judge

import mien
from mien import datasets
from mien.actions import units
from mien.core import model_files
from mien.core.inference import Network
from mien.datasets import action_codes, held_out
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.detection import proposals
from mien.detection.cascade_detector import FACE_WINDOW
from mien.detection.models import load_cascade
from mien.evaluation.systems import area_under_curve, percent
from mien.frames.video import read_video
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.eye_patches import EyePatches
from mien.geometry.mouth_patches import MouthPatches
from mien.geometry.pose import Pose
from mien.session import load_models
from mien.training.network.chips import random_crop
from mien.training.network.review import found

DEMO = Path(__file__).parents[1] / "examples" / "demo.mp4"
DEMO_FRAMES = 60
SMILE_UNITS = ("AU12", "AU25", "teeth")  # the only ones that a few hundred faces show often enough


class Trial:
    def __init__(self, folder: Path, data: Path, cache: Path) -> None:
        self.folder, self.models = folder, load_models(folder)
        root, rng = datasets.folder(data / "eval", "fairface-val", cache), np.random.default_rng(0)
        rows = [row for row in held_out.labelled(held_out.UNITS) if row["set"] == "fairface-val"]
        pictures = [datasets.read(root / row["file"]) for row in rows]
        truths = [found(load_models().landmarks, picture) for picture in pictures]
        self.grades = np.array([action_codes.grades(row["codes"]) for row in itertools.compress(rows, truths)])
        self.faces = [
            (picture, Crop.around(truth.points)) for picture, truth in zip(pictures, truths, strict=True) if truth
        ]
        scenes = map(datasets.read, datasets.scenes(datasets.folder(data / "train", "scenes", cache), held_out=True))
        self.elsewhere = [(scene, random_crop(scene, rng)) for scene in scenes]
        # Each reading overwrites the maps of the last.
        self.readings = [copy.deepcopy(self.models.landmarks.read(*face)) for face in self.faces]

    def face_area(self, score) -> float:
        """How well a `score` of a picture and a crop tells faces from scenes."""
        return area_under_curve(
            *(np.array([score(*view) for view in views], float) for views in (self.faces, self.elsewhere))
        )

    def undone(self, locate) -> float:
        """How much of a crop's shift `locate` sees through. Untrained, its answer goes wherever the crop goes: 0."""
        followed = []
        for index, (picture, crop) in enumerate(self.faces):
            shift = 0.1 * crop.side * 1j**index
            moved = locate(picture, crop._replace(centre=crop.centre + shift)) - locate(picture, crop)
            followed.append((moved / shift).real)
        return 1 - np.mean(followed)

    def smile_area(self, levels) -> float:
        columns = [(np.array(levels)[:, unit], self.grades[:, unit]) for unit in map(units.INDEX.get, SMILE_UNITS)]
        return np.mean([area_under_curve(ours[true >= action_codes.CLEAR], ours[true == 0]) for ours, true in columns])


def landmarks(trial: Trial) -> Iterator[Bar]:
    read = trial.models.landmarks.read
    yield Bar("landmarks: share of a shift undone", trial.undone(lambda *view: read(*view).points.mean()), 0.5)
    yield Bar("landmarks: AUC of faces against scenes", trial.face_area(lambda *view: read(*view).face), 0.9)


def detectors(trial: Trial) -> Iterator[Bar]:
    network = Network(model_files.read(trial.folder, model_files.PROPOSALS))
    gate = Network(model_files.read(trial.folder, model_files.GATE))
    cascade = load_cascade(trial.folder).cascade

    def centre(picture, crop):
        (maps,) = network(pixels=crop.cut(picture, proposals.WINDOW))
        return crop.to_picture(complex(*maps[proposals.CENTRE, 0, 0]))

    def gate_logit(picture, crop):
        return gate(pixels=crop.cut(picture, proposals.WINDOW))[0].item()

    def passes(picture, crop):
        window = Crop(crop.to_picture(FACE_WINDOW.centre), crop.side * FACE_WINDOW.side)
        return len(cascade.classify_patches(window.cut(picture, cascade.window.width)[None])[0])

    # Its face score takes far longer to learn than its centre.
    yield Bar("proposals: share of a shift undone", trial.undone(centre), 0.15)
    yield Bar("gate: AUC of faces against scenes", trial.face_area(gate_logit), 0.65)
    yield Bar("cascade: AUC of faces against scenes", trial.face_area(passes), 0.8)


def action_units(trial: Trial) -> Iterator[Bar]:
    source = trial.models.level_source
    shapes = [(reading.points, Pose.of(reading.rotation)) for reading in trial.readings]
    appearances = [[*trial.models.tracker.actions.read(reading).levels.values()] for reading in trial.readings]
    yield Bar("actions: AUC of smiles", trial.smile_area(appearances), 0.8)
    yield Bar("stumps: AUC of smiles", trial.smile_area([source.splines.levels(*shape) for shape in shapes]), 0.7)
    resting = itertools.compress(shapes, (trial.grades == 0).all(axis=1))
    bias = abs(np.median([source.typical_face.measure(*shape) for shape in resting], axis=0)).max()
    yield Bar("neutral face: worst bias of a measure on resting faces", bias, most=0.12)


def eyes(trial: Trial) -> Bar:
    def gaze(network, picture, reading):
        return network.read(picture, EyePatches.around(reading.points, reading.rotation), reading.points).eyes.gaze.real

    seen = [(picture, found(load_models().landmarks, picture)) for picture, _ in trial.faces]
    yaws = [[gaze(models.tracker.eyes, *face) for face in seen] for models in (trial.models, load_models())]
    return Bar("eyes: correlation of the gaze's yaw with the shipped model's", np.corrcoef(yaws)[0, 1], 0.7)


def mouth(trial: Trial) -> Bar:
    def smile(network, picture, reading):
        patches = MouthPatches.around(reading.points, EyePatches.around(reading.points, reading.rotation))
        return network.read(picture, patches, reading.points).shapes["mouthSmileLeft"]

    seen = [(picture, found(load_models().landmarks, picture)) for picture, _ in trial.faces]
    smiles = [[smile(models.tracker.mouth, *face) for face in seen] for models in (trial.models, load_models())]
    return Bar("mouth: correlation of the smile with the shipped model's", np.corrcoef(smiles)[0, 1], 0.7)


def follows_the_demo(title: str, tracker: str, models: Path) -> Bar:
    tried = mien.Session(tracker=tracker, models=models)
    count = int(tried.options.landmarks)
    neural, errors = mien.Session(landmarks=count), []
    for frame in itertools.islice(read_video(DEMO), DEMO_FRAMES):
        faces, (truth,) = (session.update(frame.grey(), frame.t).faces for session in (tried, neural))
        pairs = zip(faces[0].landmarks if faces else [None] * count, truth.landmarks, strict=True)
        errors += [math.dist(ours, true) / truth.box[2] if ours else math.inf for ours, true in pairs]
    return Bar(f"{title}: points within 5% of the face's width, %", percent(np.array(errors) < 0.05), 70)


def refitted_table(refitted: Path, peers: Path, mediapipe_python: Path) -> Bar:
    with MediaPipe(mediapipe_python, peers, "still") as mediapipe:
        (mesh,) = mediapipe.ask(next(read_video(DEMO)).colour()).meshes
    ours, usual = (mesh_table.load(folder) @ mesh for folder in (refitted, peers))
    distance = 100 * abs(ours - usual).mean() / lm.eye_distance(usual)
    return Bar("mesh table: its points' distance from the usual table's, %", distance, most=1.5)


def bars(scratch: Path, data: Path, mediapipe_python: Path) -> Iterator[Bar]:
    trial = Trial(scratch / "models", data, scratch / "sets")
    listed = model_files.read_manifest(trial.folder)["files"]
    for name, shipped in model_files.read_manifest(model_files.SHIPPED)["files"].items():
        # A new folder starts with copies of the shipped models, which would pass every other check.
        yield Bar(f"{name}: trained afresh", listed[name]["sha256"] != shipped["sha256"], least=True)
    yield from itertools.chain(landmarks(trial), detectors(trial), action_units(trial), [eyes(trial), mouth(trial)])
    yield follows_the_demo("tree", "tree", trial.folder)
    yield follows_the_demo("particles, with the shipped tree", "particles", scratch / "particles")
    yield follows_the_demo("aam", "aam", trial.folder)
    yield follows_the_demo("a person's own aam", "aam", scratch / "own")
    yield refitted_table(scratch / "peers", data / "peers", mediapipe_python)


def main(scratch: Path, data: Path, mediapipe_python: Path) -> None:
    """`scratch` holds the folders that `.ci/slow` has trained: models, particles, own and peers."""
    cv2.setNumThreads(1)
    judge(bars(scratch, data, mediapipe_python))


if __name__ == "__main__":
    typer.run(main)
