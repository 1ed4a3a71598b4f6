"""Loads the tracker that the `tracker` option names. Three of them import numba, which is optional, only when asked."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from mien.core import model_files
from mien.core.model_files import Folder
from mien.detection.models import load_tree
from mien.tracking.neural.action_network import ActionNetwork
from mien.tracking.neural.eye_network import LEVEL_NAMES, EyeNetwork
from mien.tracking.neural.mouth_network import MouthNetwork
from mien.tracking.neural.network import LandmarkNetwork
from mien.tracking.neural.tracker import NeuralTracker
from mien.tracking.tracker import Tracker

if TYPE_CHECKING:
    from mien.tracking.aam.model import Model
    from mien.tracking.tree.tracker import TreeTracker


def load_aam(folder: Folder) -> "Model":
    from mien.tracking.aam import file

    return model_files.from_arrays(folder, model_files.AAM, file.from_arrays)


def _shares_of_actions(folder: Folder) -> dict[str, float]:
    if model_files.read_manifest(folder)["files"][model_files.ACTIONS].get("licensed", "none") != "none":
        return dict.fromkeys(LEVEL_NAMES, 1.0)  # It has learnt from people's FACS codes, which the eye network has not.
    # It sees the whole face, so a turn moves it less. But it takes a glance or a shadow for AU4 and AU7.
    return {"AU01": 0.5, "AU02": 0.4, "AU04": 0.2, "AU05": 0.4, "AU06": 0.5, "AU07": 0.2, "AU09": 0.5}


def _neural(folder: Folder) -> NeuralTracker:
    return NeuralTracker(
        model_files.opened(folder, model_files.LANDMARKS, LandmarkNetwork),
        model_files.opened(folder, model_files.ACTIONS, ActionNetwork),
        model_files.opened(model_files.holder_of(folder, model_files.EYES), model_files.EYES, EyeNetwork),
        model_files.opened(model_files.holder_of(folder, model_files.MOUTH), model_files.MOUTH, MouthNetwork),
        _shares_of_actions(folder),
    )


def _tree(folder: Folder) -> "TreeTracker":
    from mien.tracking.tree.tracker import TreeTracker

    return TreeTracker(load_tree(folder))


def _particles(folder: Folder) -> Tracker[Any]:
    from mien.tracking.particles.model import Model
    from mien.tracking.particles.tracker import ParticleTracker

    model = model_files.from_arrays(folder, model_files.PARTICLES, lambda arrays: Model(**arrays))
    return ParticleTracker(_tree(folder), model)


def _aam(folder: Folder) -> Tracker[Any]:
    from mien.tracking.aam.tracker import AamTracker

    return AamTracker(load_aam(folder))


class TrackerKind(NamedTuple):
    load: Callable[[Folder], Tracker[Any]]
    files: tuple[str, ...]  # those that decide its fits, and so the levels of the action units
    # A gesture must be this many times larger. Speech moves a pose that comes from points by degrees.
    pose_noise: float


TRACKERS = {
    "neural": TrackerKind(_neural, (model_files.LANDMARKS, model_files.ACTIONS), pose_noise=1.0),
    "tree": TrackerKind(_tree, (model_files.TREE,), pose_noise=1.6),
    "particles": TrackerKind(_particles, (model_files.TREE,), pose_noise=1.6),
    "aam": TrackerKind(_aam, (model_files.AAM,), pose_noise=1.6),
}
