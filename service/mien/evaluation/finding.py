"""Which faces are found, with what pose, and how many are made up."""

from pathlib import Path

import numpy as np

from mien import datasets
from mien.evaluation.systems import Figures, System, nearest, percent
from mien.geometry import landmarks as lm

_EASY_YAW = 45
_BORDER, _BORDER_GREY = 48, 128  # FairFace's crops end at the face, as no camera frame does.


def aflw_pose(root: Path, systems: dict[str, System]) -> Figures:
    rows = datasets.labels(root, "yaw", "pitch", "roll", *"xywh")
    truth = np.array([[float(row[angle]) for angle in ("yaw", "pitch", "roll")] for row in rows])
    poses = {name: np.full(truth.shape, np.nan) for name in systems}
    for index, row in enumerate(rows):
        picture = datasets.read(root / row["file"], colour=True)
        x, y, width, height = (float(row[key]) for key in "xywh")
        for name, find in systems.items():
            if face := nearest(find(picture), complex(x + width / 2, y + height / 2), max(width, height) / 2):
                poses[name][index] = face.pose
    found = {name: ~np.isnan(pose[:, 0]) for name, pose in poses.items()}
    easy = abs(truth[:, 0]) <= _EASY_YAW
    compared = easy & np.all(list(found.values()), axis=0)
    return {
        "found, %": {name: percent(flags) for name, flags in found.items()},
        f"found within {_EASY_YAW} degrees of yaw, %": {name: percent(flags[easy]) for name, flags in found.items()},
        "pose error there, degrees": {name: abs(pose - truth)[compared].mean() for name, pose in poses.items()},
    }


def fairface_groups(root: Path, systems: dict[str, System]) -> Figures:
    rows = datasets.labels(root, "race")
    found: dict[str, list[bool]] = {name: [] for name in systems}
    for row in rows:
        picture = datasets.read(root / row["file"], colour=True)
        bordered = np.pad(picture, ((_BORDER,) * 2, (_BORDER,) * 2, (0, 0)), constant_values=_BORDER_GREY)
        for name, find in systems.items():
            found[name].append(nearest(find(bordered), len(bordered) * (0.5 + 0.5j), len(picture) / 3) is not None)
    groups = np.array([row["race"] for row in rows])
    return {
        f"found, {group}, %": {name: percent(np.array(flags)[groups == group]) for name, flags in found.items()}
        for group in sorted(set(groups))
    }


def cmu_mit_eyes(root: Path) -> dict[Path, list[tuple[complex, complex]]]:
    eyes: dict[Path, list[tuple[complex, complex]]] = {path: [] for path in datasets.pictures(root)}
    for row in datasets.labels(root, "eye1_x", "eye1_y", "eye2_x", "eye2_y"):
        first, second = (complex(float(row[f"{eye}_x"]), float(row[f"{eye}_y"])) for eye in ("eye1", "eye2"))
        eyes[root / row["file"]].append((first, second))
    return eyes


def cmu_mit_scenes(root: Path, systems: dict[str, System]) -> Figures:
    """A labelled face is found when a reported one has its eyes' midpoint within half an eye distance of it."""
    eyes = cmu_mit_eyes(root)
    figures: Figures = {"found, %": {}, "reported faces without a label": {}}
    for name, find in systems.items():
        hits, reported = [], 0
        for path, pairs in eyes.items():
            middles = [face.points[lm.EYES].mean() for face in find(datasets.read(path, colour=True))]
            hits += [any(abs(middle - (a + b) / 2) < abs(a - b) / 2 for middle in middles) for a, b in pairs]
            reported += len(middles)
        figures["found, %"][name] = percent(hits)
        figures["reported faces without a label"][name] = reported - sum(hits)
    return figures


def false_faces(root: Path, systems: dict[str, System]) -> Figures:
    scenes = [datasets.read(path, colour=True) for path in datasets.scenes(root, held_out=True)]
    return {
        "scenes with a face, %": {
            name: percent([bool(find(scene)) for scene in scenes]) for name, find in systems.items()
        }
    }
