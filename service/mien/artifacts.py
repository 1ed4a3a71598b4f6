"""Loads the trained models, once per process, and checks them against their manifest."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mien.actions.evidence import Evidence
from mien.actions.neutral import NeutralFace
from mien.actions.stumps import SplineClassifiers
from mien.core.inference import Network
from mien.core.model_files import (
    AAM,
    ACTIONS,
    CASCADE,
    LANDMARKS,
    NEUTRAL_FACE,
    PROPOSALS,
    STUMPS,
    TREE,
    checksum,
    folder_of,
    from_arrays,
    need_numba,
    opened,
    read_manifest,
)
from mien.detection.detector import Detector
from mien.detection.proposals import ProposalDetector
from mien.tracking.network import LandmarkNetwork

if TYPE_CHECKING:
    from mien.detection.tree import Tree
    from mien.tracking.aam.model import Model


@dataclass(frozen=True, slots=True)
class Models:
    """Immutable, and shared by every session."""

    detector: Detector
    landmarks: LandmarkNetwork
    actions: Network
    evidence: Evidence
    folder: Path  # for the other trackers' models


def load(folder: Path | str | None = None) -> Models:
    return _load(folder_of(folder))


@functools.cache
def _load(folder: Path) -> Models:
    has_proposals = PROPOSALS in read_manifest(folder)["files"]
    return Models(
        detector=opened(folder, PROPOSALS, ProposalDetector) if has_proposals else cascade_detector(folder),
        landmarks=opened(folder, LANDMARKS, LandmarkNetwork),
        actions=opened(folder, ACTIONS, Network),
        evidence=evidence(folder, checksum(folder, LANDMARKS, ACTIONS, STUMPS)),
        folder=folder,
    )


def evidence(folder: Path, checksum: str) -> Evidence:
    return Evidence(
        from_arrays(folder, NEUTRAL_FACE, lambda arrays: NeutralFace(**arrays)),
        from_arrays(folder, STUMPS, lambda arrays: SplineClassifiers(**arrays)),
        checksum,
    )


def cascade_detector(folder: Path, *, masked: bool = True) -> Detector:
    need_numba("the face cascade")
    from mien.detection.cascade import Cascade
    from mien.detection.cascade_detector import CascadeDetector

    return CascadeDetector(from_arrays(folder, CASCADE, Cascade.from_arrays), masked)


@functools.cache
def tree(folder: Path) -> "Tree":
    from mien.detection import tree_file

    return from_arrays(folder, TREE, tree_file.from_arrays)


def aam(folder: Path) -> "Model":
    from mien.tracking.aam import file

    return from_arrays(folder, AAM, file.from_arrays)
