"""The classifier tree: the faces that each depth finds, the error of its corners, and the windows that it searches."""

import dataclasses
import math
from pathlib import Path

import cv2
import numpy as np
import typer

import mien
from following import CORNERS, NULL_ERROR, errors, folder, held_out_scenes, points_of, show
from mien import datasets
from mien.cli.shared import DEFAULT_DATA
from mien.core import model_files
from mien.detection import search
from mien.detection.cascade_detector import CascadeDetector
from mien.detection.models import load_tree
from mien.detection.tiling import Pyramid
from mien.detection.tree import LEVELS, Place, Tree
from mien.evaluation import finding
from mien.evaluation.systems import percent
from mien.geometry import head
from mien.geometry import landmarks as lm
from mien.geometry.crop import Box
from mien.geometry.schemes import SCHEMES

OTHER_FACE = 25  # an error, in % of the eye-corner distance
FALSE_FACES = 50
EYES_IN_CROP = -0.25j


def all_tiles(detector, picture):
    return search.all_tiles(detector, Box(0, 0, *picture.shape[::-1]))


def labelled_faces(data):
    """LFPW's pictures and their 70 points. It has no pupils."""
    for path, truth in datasets.labelled_pictures(folder(data, "300w") / "lfpw"):
        yield datasets.read(path), np.append(truth, [math.nan] * len(lm.PUPILS))


def corners(data):
    """The error of the eye and mouth corners on LFPW, from the whole picture."""
    rows = []
    for picture, truth in labelled_faces(data):
        ours = np.array([points_of(face) for face in mien.analyze(picture, tracker="tree").faces]).reshape(-1, 26)
        each = np.nan_to_num(errors(ours, np.nan_to_num(truth)[None])[:, CORNERS], nan=NULL_ERROR)
        rows.append(min(each[each.mean(axis=1) < OTHER_FACE], key=np.mean, default=np.full(len(CORNERS), NULL_ERROR)))
    misses = np.array(rows, float)
    show(["faces", "error of the corners, %", "null, %"], [[len(misses), misses.mean(), percent(misses == NULL_ERROR)]])


def ranked(tree, picture):
    """Faces and their scores: by the root alone, and then by each depth."""
    root, pyramid = tree.nodes[0], Pyramid(picture)
    detector = CascadeDetector(root.cascade)
    crops = detector.candidates(pyramid, all_tiles(detector, picture))
    yield [(crop, tree.root_margin(pyramid, Place.of_face(crop))) for crop in crops]
    for depth in range(1, LEVELS + 1):
        yield list(filter(None, (tree.verify(pyramid, crop, depth) for crop in crops)))


def judged(faces, eyes):
    """Each face's score and whether it is a labelled one, which counts once. A face hides weaker ones that overlap."""
    kept, left = [], list(eyes)
    for crop, score in sorted(faces, key=lambda face: -face[1]):
        if not any(map(crop.overlaps, kept)):
            kept.append(crop)
            middle = crop.centre + crop.side * EYES_IN_CROP
            match = next(((a, b) for a, b in left if abs(middle - (a + b) / 2) < abs(a - b) / 2), None)
            left = [pair for pair in left if pair != match]
            yield score, match is not None


def depths(data):
    """Faces found in cmu-mit at a given number of false ones, by cascades alone."""
    tree, eyes = load_tree(model_files.SHIPPED), finding.cmu_mit_eyes(folder(data, "cmu-mit"))
    outcomes = [[] for _ in range(LEVELS + 1)]
    for path, pairs in eyes.items():
        for depth, faces in enumerate(ranked(tree, datasets.read(path))):
            outcomes[depth] += judged(faces, pairs)
    rows = []
    for depth, scored in enumerate(outcomes):
        hits = np.array([hit for _, hit in sorted(scored, key=lambda outcome: -outcome[0])])
        found = (hits & ((~hits).cumsum() <= FALSE_FACES)).sum()
        rows.append([depth, 100 * found / sum(map(len, eyes.values()))])
    show(["depth", f"found at {FALSE_FACES} false faces, %"], rows)


def windows(data):
    """Windows searched below the root, for a face of LFPW and for a false alarm of the root in a scene."""
    tree = load_tree(model_files.SHIPPED)
    faces, alarms, detector = [], [], CascadeDetector(tree.nodes[0].cascade)
    for picture, truth in labelled_faces(data):
        crop = head.fitted(np.array([truth[group].mean() for group in SCHEMES[26].groups])).crop
        faces.append((Pyramid(picture), Place.of_face(crop)))
    for scene in map(datasets.read, held_out_scenes(data)):
        pyramid = Pyramid(scene)
        alarms += [(pyramid, Place.of_face(crop)) for crop in detector.candidates(pyramid, all_tiles(detector, scene))]

    def whole_parent(node):
        sight = tree.nodes[node.parent].sight
        return dataclasses.replace(node, offset=0j, reach=complex(*sight.window) * sight.pixel / 2)

    def always_active(node):
        return dataclasses.replace(node, activation=-math.inf)

    variants = {
        "neither": [always_active(whole_parent(node)) for node in tree.nodes],
        "activation": list(map(whole_parent, tree.nodes)),
        "search regions": list(map(always_active, tree.nodes)),
        "both": tree.nodes,
    }
    # The face is its crop, two eye distances a side.
    flat = sum(
        math.prod(round(2 / node.sight.pixel) - side + 1 for side in node.sight.window)
        for node in tree.nodes
        if node.point >= 0
    )
    rows = [["each point over the whole face", flat, flat]]
    for name, nodes in variants.items():
        variant = Tree(nodes)
        rows.append([name, *(np.mean([variant.descend(*at).windows for at in places]) for places in (faces, alarms))])
    again = [tree.descend(*at, regions=tree.regions(tree.descend(*at), at[1])).windows for at in faces]
    show(["search", "a face", "a false alarm"], [*rows, ["both, from the last position", np.mean(again), ""]])


def main(data: Path = DEFAULT_DATA) -> None:
    cv2.setNumThreads(1)
    for measure in (depths, corners, windows):
        measure(data)


if __name__ == "__main__":
    typer.run(main)
