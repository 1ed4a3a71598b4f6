"""The steps of `mien train`. Each does the earlier ones that it needs, and goes on from what the work folder holds.

A step that trains a network imports its recipe itself, so that the others need no torch.
"""

import dataclasses
from pathlib import Path

import numpy as np

from mien import datasets
from mien.core import model_files
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.detection.cascade import Cascade
from mien.errors import MienError
from mien.geometry import landmarks as lm
from mien.tracking.neural.network import LandmarkNetwork
from mien.training import face_detector, neutral_face, particles
from mien.training.aam import recipe as aam_recipe
from mien.training.publish import as_npz, current, publish
from mien.training.storage import kept
from mien.training.tree import recipe as tree_recipe
from mien.training.workspace import Workspace


def labels(workspace: Workspace) -> None:
    for name in ("pointing04", "fairface"):
        workspace.labels(name)


def cascade(workspace: Workspace) -> Cascade:
    trained = face_detector.cascade(workspace)
    compact = as_npz({**trained.to_arrays(), "tables": trained.tables.astype(np.float16)})
    publish(workspace, model_files.CASCADE, compact, layers=len(trained.thresholds), features=len(trained.features))
    return trained


def landmarks(workspace: Workspace) -> None:
    from mien.training.network.recipe import Recipe

    model = Recipe(workspace, cascade(workspace)).landmarks().read_bytes()
    arrays = kept(
        workspace.work / model_files.NEUTRAL_FACE,
        lambda: dataclasses.asdict(neutral_face.train(workspace, LandmarkNetwork(model))),
    )
    # The resting face and the action units fit this network alone, so none is published before all are trained.
    _actions_for(workspace, model)
    publish(workspace, model_files.NEUTRAL_FACE, as_npz(arrays))
    publish(workspace, model_files.LANDMARKS, model, samples=workspace.samples)


def actions(workspace: Workspace) -> None:
    """For the landmark network that the models folder holds."""
    _actions_for(workspace, model_files.read(current(workspace.models), model_files.LANDMARKS))


def _actions_for(workspace: Workspace, landmarks: bytes) -> None:
    from mien.training.actions import recipe

    head, stumps = recipe.train(workspace, landmarks)
    licensed = ", ".join(workspace.licensed) or "none"
    publish(workspace, model_files.ACTIONS, head.read_bytes(), licensed=licensed)
    publish(workspace, model_files.STUMPS, as_npz(np.load(stumps)), licensed=licensed)


def eyes(workspace: Workspace) -> None:
    from mien.training.eyes import recipe

    trained = recipe.train(workspace, model_files.read(current(workspace.models), model_files.LANDMARKS))
    publish(workspace, model_files.EYES, trained.read_bytes())


def mouth(workspace: Workspace) -> None:
    from mien.training.mouth import recipe

    trained = recipe.train(workspace, model_files.read(current(workspace.models), model_files.LANDMARKS))
    publish(workspace, model_files.MOUTH, trained.read_bytes())


def proposals(workspace: Workspace) -> None:
    from mien.training.network import gate
    from mien.training.network.recipe import Recipe

    model = Recipe(workspace, cascade(workspace)).proposals().read_bytes()
    publish(workspace, model_files.PROPOSALS, model)
    publish(workspace, model_files.GATE, gate.train(workspace, model).read_bytes())


def everything(workspace: Workspace) -> None:
    landmarks(workspace)
    eyes(workspace)
    mouth(workspace)
    proposals(workspace)
    tree_recipe.build(workspace)
    aam_recipe.general(workspace)
    particles.build(workspace)


def refit_mesh_table(pictures: Path, mediapipe_python: Path, peers: Path) -> None:
    """From pictures with iBUG .pts files, and their mirror images, which cancel the labels' lean to one side."""
    if (peers / mesh_table.FILE_NAME).exists():
        raise MienError("bad_output", f"{peers / mesh_table.FILE_NAME} exists; move it away to fit a new one")
    meshes, truths = [], []
    with MediaPipe(mediapipe_python, peers, "crowd") as mediapipe:
        for path, truth in datasets.labelled_pictures(pictures):
            picture = datasets.read(path, colour=True)
            for view, points in ((picture, truth), (picture[:, ::-1], lm.flipped(truth, picture.shape[1]))):
                for mesh in mediapipe.ask(view).meshes:
                    if abs(mesh[mesh_table.NOSE_TIP] - points[lm.NOSE_TIP]) < 0.2 * lm.eye_distance(points):
                        meshes.append(mesh)
                        truths.append(points)
    if not meshes:
        raise MienError("missing_input", f"the teacher finds none of the labelled faces in {pictures}")
    mesh_table.save(mesh_table.fit(meshes, truths), peers / mesh_table.FILE_NAME)
