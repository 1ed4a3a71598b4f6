"""The recipes for the general appearance model and for a person's own."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core import model_files
from mien.core.arrays import Points
from mien.detection.models import load_cascade
from mien.errors import MienError
from mien.geometry import landmarks as lm
from mien.geometry import schemes
from mien.geometry.pose import Pose
from mien.tracking.aam import file
from mien.tracking.aam.model import POINTS, Level, Model
from mien.tracking.models import load_aam
from mien.training.aam import judging, learning, sittings
from mien.training.aam.examples import example, searched, shaken
from mien.training.aam.learning import Example, Plan
from mien.training.faces import CREDITS, Face, model_labelled
from mien.training.publish import as_npz, current, publish, refuse_shipped
from mien.training.storage import Arrays, kept
from mien.training.workspace import Item, Workspace

# A person's own model keeps the general one's coarse levels and its judge, for which one face gives too little.
_COARSE = (Plan(28, 0.2), Plan(40, 0.16))
_FINE = (Plan(60, 0.13), Plan(80, 0.1))
_STEEPEST_YAW = 45
_SHAKE, _OWN_SHAKE = 0.5, 1.0
_LENT_SPREAD = 0.005  # crop sides
_LEAST_EXAMPLES, _LEAST_PICTURES = 5000, 10


def general(workspace: Workspace) -> None:
    faces = [face for face in model_labelled(workspace) if abs(Pose.of(face.rotation).yaw) < _STEEPEST_YAW]
    _require_enough(len(faces), workspace.data)
    arrays = kept(workspace.work / model_files.AAM, lambda: _general(workspace, faces))
    publish(workspace, model_files.AAM, as_npz(arrays), faces=f"{len(faces):,} pictures of {CREDITS}")


def _general(workspace: Workspace, faces: Sequence[Face]) -> Arrays:
    rng = np.random.default_rng(workspace.entropy("aam"))
    scenes = workspace.share_of(datasets.scenes(workspace.folder("scenes")))
    mean = learning.procrustes_mean([_reduced(face.points) for face in faces])
    examples = [example(*_either_way(face, rng), mean, rng) for face in _repeated(faces)]
    levels, examples = _levels(examples, _COARSE + _FINE, _SHAKE, rng)
    detector = load_cascade(current(workspace.models))
    judge = judging.learn(levels, examples, map(datasets.read, scenes), detector, workspace.entropy("aam judge"))
    return file.to_arrays(Model(levels, judge))


def _reduced(points: Points) -> Points:
    return schemes.reduced(points.astype(complex), POINTS)


def _either_way(face: Face, rng: np.random.Generator) -> sittings.Sitting:
    picture = datasets.read(face.path)
    if rng.random() < 0.5:
        return picture, _reduced(face.points)
    return picture[:, ::-1].copy(), _reduced(lm.flipped(face.points, picture.shape[1]))


def personal(workspace: Workspace, source: Path, *, is_video: bool) -> None:
    """`source` is a video of the person, or a folder of pictures with .pts files."""
    refuse_shipped(workspace.models)
    origin = current(workspace.models)
    base = load_aam(origin)
    pictures = workspace.share_of(
        [*(sittings.from_video(source, origin) if is_video else sittings.from_labels(source))]
    )
    _require_enough(len(pictures), source)
    rng = np.random.default_rng(workspace.entropy("own aam"))
    examples = [example(*sitting, base.mean_shape, rng) for sitting in _repeated(pictures)]
    coarse = base.levels[: len(_COARSE)]
    for level in coarse:
        examples = searched(examples, level)
    # Without the general model's modes, a face that kept still would give a rigid model.
    lent = _LENT_SPREAD * learning.principal_modes(coarse[-1].model.shape_modes.view(np.float64), 0.9999, 2 * POINTS)
    plans = [plan._replace(lent=lent) for plan in _FINE]
    fine, _ = _levels(shaken(examples, base.mean_shape, _OWN_SHAKE, rng), plans, _OWN_SHAKE, rng)
    labels = "model-labelled by Mien's default tracker" if is_video else "with their owner's labels"
    publish(
        workspace,
        model_files.AAM,
        as_npz(file.to_arrays(Model(coarse + fine, base.judge))),
        faces=f"{len(pictures):,} pictures of one person, {labels}, over the general model's coarse levels",
    )


def _levels(
    examples: list[Example], plans: Sequence[Plan], shake: float, rng: np.random.Generator
) -> tuple[tuple[Level, ...], list[Example]]:
    """Each learns to mend what those before it leave. Also the examples, as the last one leaves them."""
    levels: list[Level] = []
    for plan in plans:
        if levels:
            examples = shaken(examples, levels[0].model.mean_shape, shake, rng)
        levels.append(learning.learn(examples, plan))
        examples = searched(examples, levels[-1])
    return tuple(levels), examples


def _repeated(pictures: Sequence[Item]) -> list[Item]:
    """An update matrix needs several times more examples than a texture has values."""
    count = max(len(pictures), _LEAST_EXAMPLES)
    return [pictures[index * len(pictures) // count] for index in range(count)]


def _require_enough(count: int, source: Path) -> None:
    if count < _LEAST_PICTURES:
        raise MienError("missing_input", f"{source} gives {count} pictures of a face; the aam needs {_LEAST_PICTURES}")
