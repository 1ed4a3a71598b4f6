"""Action units in stills, where the only baseline is the typical face."""

from pathlib import Path

import numpy as np

from mien import datasets
from mien.evaluation.systems import OURS, Figures, Found, System, area_under_curve, percent
from mien.geometry.crop import Crop


def _main_face(find: System, path: Path) -> Found | None:
    return max(find(datasets.read(path, colour=True)), key=lambda face: Crop.around(face.points).size, default=None)


def genki_smiles(root: Path, systems: dict[str, System]) -> Figures:
    """A face that is missed scores zero."""
    rows = datasets.labels(root, "smile")
    smiling = np.array([row["smile"] == "1" for row in rows])
    areas = {}
    for name, find in systems.items():
        faces = [_main_face(find, root / row["file"]) for row in rows]
        scores = np.array([face.intensities.get("AU12", 0) if face else 0 for face in faces])
        areas[name] = area_under_curve(scores[smiling], scores[~smiling])
    return {"smile AUC": areas}


def london_faces(root: Path, systems: dict[str, System]) -> Figures:
    neutral, smiling = (
        [_main_face(systems[OURS], path) for path in datasets.pictures(root / name)]
        for name in ("neutral_front", "smiling_front")
    )
    turned = [path for side in ("left", "right") for path in datasets.pictures(root / f"neutral_{side}_3quarter")]
    return {
        "neutral faces with no facial AU, %": {OURS: percent([bool(face and not face.units) for face in neutral])},
        "smiles with AU12, %": {
            OURS: percent([bool(face and face.units and "AU12" in face.units) for face in smiling])
        },
        "turned faces found, %": {
            name: percent([bool(_main_face(find, path)) for path in turned]) for name, find in systems.items()
        },
    }
