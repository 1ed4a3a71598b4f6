"""`mien train`."""

import enum
import functools
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from mien.cli.shared import DEFAULT_CACHE, DEFAULT_DATA, PEERS_HELP
from mien.errors import MienError


class Step(enum.StrEnum):
    ALL = "all"
    LABELS = "labels"
    CASCADE = "cascade"
    LANDMARKS = "landmarks"
    ACTIONS = "actions"
    EYES = "eyes"
    MOUTH = "mouth"
    PROPOSALS = "proposals"
    TREE = "tree"
    AAM = "aam"
    PARTICLES = "particles"
    MESH_TABLE = "mesh-table"


_NEED_TORCH = (Step.ALL, Step.LANDMARKS, Step.ACTIONS, Step.EYES, Step.MOUTH, Step.PROPOSALS)
_FACES = ("fairface", "pointing04")
# The sets that each step cannot go without.
_SETS = {
    **dict.fromkeys((Step.LABELS, Step.PARTICLES), _FACES),
    **dict.fromkeys((Step.CASCADE, Step.ACTIONS, Step.EYES, Step.MOUTH, Step.TREE, Step.AAM), (*_FACES, "scenes")),
    **dict.fromkeys((Step.ALL, Step.LANDMARKS, Step.PROPOSALS), (*_FACES, "scenes", "people")),
}


def train(  # noqa: PLR0913 (one for each flag)
    what: Step,
    mediapipe_python: Annotated[
        Path | None, typer.Option(help="The Python of an environment with MediaPipe, the teacher.")
    ] = None,
    data: Annotated[Path, typer.Option(help="The training sets; for mesh-table, 300-W.")] = DEFAULT_DATA / "train",
    peers: Annotated[Path, typer.Option(help=PEERS_HELP)] = DEFAULT_DATA / "peers",
    work: Annotated[Path, typer.Option(help="Labels and checkpoints. A rerun goes on from them.")] = DEFAULT_CACHE
    / "train",
    models: Annotated[
        Path | None, typer.Option(help="Where the models go. A new folder gets the shipped ones first.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of every random draw.")] = 0,
    share: Annotated[float, typer.Option(min=0.01, max=1, help="Use this share of the pictures, for a trial.")] = 1.0,
    samples: Annotated[int, typer.Option(min=1000, help="Crops that the landmark network is shown.")] = 80_000_000,
    workers: Annotated[int, typer.Option(min=1, help="Processes that label and render.")] = 2,
    ck_plus: Annotated[Path | None, typer.Option(help="Learn action units from your copy of CK+ too.")] = None,
    disfa: Annotated[Path | None, typer.Option(help="Likewise, from DISFA.")] = None,
    labelled: Annotated[Path | None, typer.Option(help="For tree and aam: your own pictures, with .pts files.")] = None,
    video: Annotated[Path | None, typer.Option(help="For aam: a short video of one person.")] = None,
    adaboost: Annotated[bool, typer.Option("--adaboost", help="For tree: stumps, not GentleBoost.")] = False,
    plain: Annotated[bool, typer.Option("--plain", help="For tree: plain cascades, not nested ones.")] = False,
) -> None:
    """Train the models from public pictures. docs/training.md has the details."""
    for flags, given, takers in (
        ("--adaboost and --plain are", adaboost or plain, [Step.TREE]),
        ("--labelled is", labelled, [Step.TREE, Step.AAM]),
        ("--video is", video, [Step.AAM]),
        ("--ck-plus and --disfa are", ck_plus or disfa, [Step.ACTIONS, Step.LANDMARKS, Step.ALL]),
    ):
        if given and what not in takers:
            raise MienError("bad_option", f"{flags} for `mien train {'` or `'.join(takers)}`")
    if video and labelled:
        raise MienError("bad_option", "--video is given in place of --labelled, not with it")
    if what in _NEED_TORCH and not all(map(importlib.util.find_spec, ("torch", "onnx", "onnxscript"))):
        raise MienError("missing_input", f"`mien train {what}` needs the train extra; docs/training.md installs it")
    if not (models or what in (Step.LABELS, Step.MESH_TABLE)):
        raise MienError("bad_option", "give --models, the folder for the trained models, such as --models my-models")
    own = video or labelled
    if not (mediapipe_python or own or what is Step.ACTIONS):
        raise MienError("bad_option", "the teacher is needed to label the pictures: give --mediapipe-python")

    # Here, because they need numba and `mien --help` imports this module.
    from mien.training import particles, steps
    from mien.training.aam import recipe as aam
    from mien.training.nesting import Learner
    from mien.training.tree import recipe as tree
    from mien.training.workspace import Workspace

    # A step that may go without either of these never uses it.
    teacher, folder = mediapipe_python or Path(), models or work
    if what is Step.MESH_TABLE:
        steps.refit_mesh_table(data, teacher, peers)
        return
    workspace = Workspace(data, peers, teacher, work, folder, seed, share, samples, workers, _licensed(ck_plus, disfa))
    if own and what is Step.AAM:
        aam.personal(workspace, own, is_video=bool(video))
        return
    for name in () if own else _SETS[what]:
        workspace.folder(name)  # A missing set is named now, not after hours.
    workspace.claim()
    builders: dict[Step, Callable[[Workspace], object]] = {
        Step.ALL: steps.everything,
        Step.LABELS: steps.labels,
        Step.CASCADE: steps.cascade,
        Step.LANDMARKS: steps.landmarks,
        Step.ACTIONS: steps.actions,
        Step.EYES: steps.eyes,
        Step.MOUTH: steps.mouth,
        Step.PROPOSALS: steps.proposals,
        Step.TREE: functools.partial(tree.build, labelled=labelled, learner=Learner(adaboost, plain)),
        Step.AAM: aam.general,
        Step.PARTICLES: particles.build,
    }
    builders[what](workspace)


def _licensed(ck_plus: Path | None, disfa: Path | None) -> dict[str, Path]:
    """The folders by name. Each is read once, so that a wrong one is refused at the start."""
    from mien.datasets.licensed.ck import sequences
    from mien.datasets.licensed.disfa import recordings

    folders = {}
    for name, root, read in (("ck+", ck_plus, sequences), ("disfa", disfa, recordings)):
        if root:
            read(root)
            folders[name] = root.resolve()
    return folders
