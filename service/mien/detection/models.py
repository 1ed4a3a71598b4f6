"""Loads the detectors. Those made of cascades import numba, which is optional and slow to start, only when asked."""

import functools
from typing import TYPE_CHECKING

from mien.core import model_files
from mien.core.inference import Network
from mien.core.model_files import Folder
from mien.detection.detector import Detector
from mien.detection.proposals import ProposalDetector

if TYPE_CHECKING:
    from mien.detection.tree import Tree


def load_detector(folder: Folder, tracker: str) -> Detector:
    """The detector whose candidates the tracker of this name starts from."""
    if tracker in ("tree", "particles"):
        from mien.detection.cascade_detector import CascadeDetector

        return CascadeDetector(load_tree(folder).nodes[0].cascade)
    if tracker == "neural" and model_files.PROPOSALS in model_files.read_manifest(folder)["files"]:
        return ProposalDetector(
            model_files.opened(folder, model_files.PROPOSALS, Network),
            model_files.opened(model_files.holder_of(folder, model_files.GATE), model_files.GATE, Network),
        )
    return load_cascade(folder)


def load_cascade(folder: Folder, *, masked: bool = True) -> Detector:
    model_files.need_numba("the face cascade")
    from mien.detection.cascade import Cascade
    from mien.detection.cascade_detector import CascadeDetector

    return CascadeDetector(model_files.from_arrays(folder, model_files.CASCADE, Cascade.from_arrays), masked)


@functools.cache
def load_tree(folder: Folder) -> "Tree":
    from mien.detection import tree_file

    return model_files.from_arrays(folder, model_files.TREE, tree_file.from_arrays)
