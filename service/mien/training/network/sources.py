"""What the network learns from: real faces, rendered heads, and crops without a face."""

import itertools
import logging
import multiprocessing
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from mien import datasets
from mien.core.arrays import Pixels, Points
from mien.detection.cascade import Cascade
from mien.detection.cascade_detector import CascadeDetector
from mien.detection.detector import Detector
from mien.detection.search import all_tiles
from mien.detection.tiling import Pyramid
from mien.geometry.crop import Box, Crop
from mien.training.faces import Face
from mien.training.network import chips
from mien.training.network.chips import Chip
from mien.training.rendering.anchors import Anchors, find_anchors
from mien.training.rendering.head import Head, head_files
from mien.training.rendering.shots import random_shot
from mien.training.storage import Arrays, kept
from mien.training.teacher import open_teacher
from mien.training.workspace import Item, Workspace

log = logging.getLogger(__name__)

_RENDERS_PER_HEAD = 600
_RANDOM_CROPS = 18  # per picture
_FALSE_ALARMS = 16  # per picture, at most
_HALF_TRUST_DISAGREEMENT = 0.006


def gather(workspace: Workspace, items: Sequence[Item], make: Callable[[Item], list[Chip]]) -> Arrays:
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workspace.workers, context, cv2.setNumThreads, (1,)) as pool:
        batches = pool.map(make, items, chunksize=len(items) // (8 * workspace.workers) + 1)
        return chips.as_arrays(itertools.chain.from_iterable(batches))


def real_face(cascade: Cascade, face: Face) -> list[Chip]:
    trust = 1 / (1 + (face.disagreement / _HALF_TRUST_DISAGREEMENT) ** 2)
    return [chips.face_chip(datasets.read(face.path), face.points, face.rotation, trust, cascade)]


def head_anchors(workspace: Workspace) -> dict[Path, Anchors]:
    def compute(path: Path) -> Arrays:
        with open_teacher(workspace.mediapipe_python, workspace.peers) as teacher:
            return find_anchors(Head(path), teacher, np.random.default_rng(workspace.entropy(path.stem)))._asdict()

    if not datasets.exists(workspace.data, "heads"):
        log.warning("%s has no heads: going on without rendered ones, so expect worse profiles", workspace.data)
        return {}
    paths = workspace.share_of(head_files(workspace.folder("heads")))
    return {path: Anchors(**kept(workspace.work / "labels" / path.name, partial(compute, path))) for path in paths}


def renders(workspace: Workspace, cascade: Cascade, anchored: tuple[Path, Anchors]) -> list[Chip]:
    path, anchors = anchored
    head, scenes = Head(path), datasets.scenes(workspace.folder("scenes"))
    rng = np.random.default_rng(workspace.entropy(f"renders of {path.stem}"))
    made = []
    for _ in range(_RENDERS_PER_HEAD):
        scene, shot = datasets.read(scenes[rng.integers(len(scenes))], colour=True), random_shot(rng)
        colours = head.draw(shot, chips.random_crop(scene[..., 0], rng).cut(scene, chips.PIXELS))
        # Red alone looks like infrared: pale skin and lips.
        grey = (colours @ rng.dirichlet([0.5, 2, 1.5])).astype(np.uint8)
        made.append(chips.face_chip(grey, *anchors.label(head, shot, grey.shape), 0.8, cascade))
    return made


def random_backgrounds(workspace: Workspace, path: Path) -> list[Chip]:
    """Also for pictures of people: bodies and hands are what we want, and a random crop all but never fits a face."""
    picture, rng = datasets.read(path), np.random.default_rng(workspace.entropy(path.name))
    return [chips.background_chip(picture, chips.random_crop(picture, rng), rng) for _ in range(_RANDOM_CROPS)]


def candidates(detector: Detector, picture: Pixels) -> list[Crop]:
    return detector.candidates(Pyramid(picture), all_tiles(detector, Box(0, 0, *picture.shape[::-1])))


def false_alarms(workspace: Workspace, cascade: Cascade, scene: Path) -> list[Chip]:
    return chosen_backgrounds(
        workspace, (scene, np.array(candidates(CascadeDetector(cascade), datasets.read(scene))[:_FALSE_ALARMS]))
    )


def chosen_backgrounds(workspace: Workspace, crops_in_scene: tuple[Path, Points]) -> list[Chip]:
    scene, crops = crops_in_scene
    picture, rng = datasets.read(scene), np.random.default_rng(workspace.entropy(scene.name))
    return [chips.background_chip(picture, Crop(*crop), rng) for crop in crops.tolist()]
