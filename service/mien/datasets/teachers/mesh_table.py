"""Where our 70 points lie on MediaPipe's 478-point mesh, as weighted sums of its vertices."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core.arrays import Floats, Points
from mien.geometry import landmarks as lm

FILE_NAME = "mesh-to-70.csv"
VERTICES = 478
NOSE_TIP = 4
_IRIS_CENTRES = [468, 473]
_NEIGHBOURS = 12
_RIDGE = 1e-4


def load(peers: Path) -> Floats:
    """A matrix: `table @ mesh` gives the 70 points."""
    point, vertex, weight = np.loadtxt(datasets.required(peers / FILE_NAME), delimiter=",", skiprows=1, unpack=True)
    table = np.zeros((lm.COUNT, VERTICES))
    table[point.astype(int), vertex.astype(int)] = weight
    return table


def save(table: Floats, path: Path) -> None:
    rows = [f"{point},{vertex},{table[point, vertex]:.6f}\n" for point, vertex in np.argwhere(table)]
    path.write_text("point,vertex,weight\n" + "".join(rows))


def fit(meshes: Sequence[Points], labels: Sequence[Points]) -> Floats:
    """A ridge fit of each labelled point over its nearest vertices. Weights sum to one, so shifts do not matter."""
    unit = np.array([lm.eye_distance(label) for label in labels])[:, None]
    mesh, label = np.array(meshes) / unit, np.array(labels) / unit
    table = np.zeros((lm.COUNT, VERTICES))
    for point in range(label.shape[1]):
        offsets = mesh - label[:, [point]]
        nearest = np.argsort(abs(offsets).mean(axis=0))[:_NEIGHBOURS]
        scatter = (offsets[:, nearest].conj().T @ offsets[:, nearest]).real / len(label)
        weights = np.linalg.solve(scatter + _RIDGE * np.eye(_NEIGHBOURS), np.ones(_NEIGHBOURS))
        table[point, nearest] = weights / weights.sum()
    table[lm.PUPILS, _IRIS_CENTRES] = 1
    return table
