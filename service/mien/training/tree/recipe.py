"""The recipe for the classifier tree, from model-labelled faces or from a user's own labels."""

import functools
import zlib
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core import model_files
from mien.detection import tree_file
from mien.detection.cascade import Cascade
from mien.geometry import head, schemes
from mien.geometry.pose import Pose
from mien.training import face_detector
from mien.training.faces import CREDITS, model_labelled
from mien.training.nesting import Learner
from mien.training.own_labels import Labelled, own_labels
from mien.training.publish import as_npz, publish, refuse_shipped
from mien.training.storage import Arrays, kept
from mien.training.tree.examples import example
from mien.training.tree.growing import Grower
from mien.training.tree.parts import POINTS
from mien.training.workspace import Workspace

# A cascade cannot learn what the teacher can hardly see. The limit on its disagreement grows with the degrees of yaw.
_AGREED, _PER_DEGREE, _STEEPEST_YAW = 0.0035, 0.0001, 45


def build(workspace: Workspace, labelled: Path | None = None, learner: Learner = Learner()) -> None:  # noqa: B008
    """`labelled` is a folder of pictures with .pts files."""
    if labelled:
        refuse_shipped(workspace.models)
    own = workspace.share_of(own_labels(labelled, len(POINTS))) if labelled else None
    # Checkpoints of other labels or another learner are never taken for ours.
    key = zlib.crc32(repr((tuple(learner), [(path.name, points.tolist()) for path, points in own or []])).encode())
    folder = workspace.work / f"tree-{key:08x}"
    arrays = kept(folder / model_files.TREE, lambda: _grown(workspace, folder, own, learner))
    publish(
        workspace,
        model_files.TREE,
        as_npz(arrays),
        cascades=len(arrays["sizes"]),
        features=len(arrays["features"]),
        learner=f"{'plain' if learner.plain else 'nested'} {'AdaBoost' if learner.stumps else 'GentleBoost'}",
        faces=f"{len(own)} pictures with their owner's labels" if own else CREDITS,
    )


def _grown(workspace: Workspace, folder: Path, own: Labelled | None, learner: Learner) -> Arrays:
    faces = own or model_labels(workspace)
    if own or learner != Learner():
        heads = [(path, head.fitted(points)) for path, points in faces]
        training_faces = [face_detector.TrainingFace(path, one.crop, Pose.of(one.rotation).yaw) for path, one in heads]
        train = functools.partial(face_detector.train, workspace, training_faces, learner, folder / "face.layers.npz")
        root = Cascade.from_arrays(kept(folder / "face.npz", lambda: train().to_arrays()))
    else:
        root = face_detector.cascade(workspace)
    rng = np.random.default_rng(workspace.entropy("tree examples"))
    examples = [example(path, points, rng) for path, points in faces]
    training = [one for index, one in enumerate(examples) if index % 10]
    scenes = [datasets.read(path) for path in workspace.share_of(datasets.scenes(workspace.folder("scenes")))]
    return tree_file.to_arrays(Grower(workspace, folder, learner, training, examples[::10]).grow(root, scenes))


def model_labels(workspace: Workspace) -> Labelled:
    return [
        (face.path, schemes.reduced(face.points.astype(complex), len(POINTS)))
        for face in model_labelled(workspace)
        if (yaw := abs(Pose.of(face.rotation).yaw)) < _STEEPEST_YAW and face.disagreement < _AGREED + _PER_DEGREE * yaw
    ]
