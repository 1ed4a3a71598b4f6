"""What the `tracker` option picks. Each tracker's models are loaded when it is first used."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

from mien import artifacts
from mien.actions.evidence import Evidence
from mien.core import model_files
from mien.detection.detector import Detector
from mien.tracking.neural import NeuralTracker
from mien.tracking.tracker import Tracker

_COARSENESS_OF_POINTS = 3.0  # Speech moves a pose from points by degrees, which must not pass for a nod.


class Kit(NamedTuple):
    detector: Detector
    tracker: Tracker[Any]
    evidence: Evidence
    coarseness: float = 1.0  # of the tracker's pose: a gesture must be this many times larger


def kit(name: str, models: artifacts.Models | Path) -> Kit:
    if name != "neural":
        return _point_kit(name, models if isinstance(models, Path) else models.folder)
    loaded = artifacts.load(models) if isinstance(models, Path) else models
    return Kit(loaded.detector, NeuralTracker(loaded.landmarks, loaded.actions), loaded.evidence)


class _Loaded(NamedTuple):
    detector: Detector
    tracker: Tracker[Any]
    model: str  # the file on which its points depend


@functools.cache
def _point_kit(name: str, folder: Path) -> Kit:
    model_files.need_numba(f"tracker: {name}")
    detector, tracker, model = {"tree": _tree, "particles": _particles, "aam": _aam}[name](folder)
    evidence = artifacts.evidence(folder, f"{name}-{model_files.checksum(folder, model, model_files.STUMPS)}")
    return Kit(detector, tracker, evidence, _COARSENESS_OF_POINTS)


# Each imports its tracker itself, because numba is optional, and takes longer to start than all the rest.
def _tree(folder: Path) -> _Loaded:
    from mien.detection.cascade_detector import CascadeDetector
    from mien.tracking.tree import TreeTracker

    tree = artifacts.tree(folder)
    return _Loaded(CascadeDetector(tree.nodes[0].cascade), TreeTracker(tree), model_files.TREE)


def _aam(folder: Path) -> _Loaded:
    from mien.tracking.aam.tracker import AamTracker

    return _Loaded(artifacts.cascade_detector(folder), AamTracker(artifacts.aam(folder)), model_files.AAM)


def _particles(folder: Path) -> _Loaded:
    from mien.tracking.particles.model import Model
    from mien.tracking.particles.tracker import ParticleTracker
    from mien.tracking.tree import TreeTracker

    model = model_files.from_arrays(folder, model_files.PARTICLES, lambda arrays: Model(**arrays))
    tracker = ParticleTracker(TreeTracker(artifacts.tree(folder)), model)
    return _tree(folder)._replace(tracker=tracker)  # The tree's detections decide where its points lie.
