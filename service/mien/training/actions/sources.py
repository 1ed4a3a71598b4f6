"""Makes each source of pictures once, and keeps it in the work folder."""

import csv
import itertools
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib import resources
from pathlib import Path

import numpy as np

from mien import datasets
from mien.datasets import action_codes
from mien.geometry.crop import Crop
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions import pictures
from mien.training.actions.pictures import Person
from mien.training.rendering.head import head_files
from mien.training.rendering.ict import expressive_head, ict_face
from mien.training.rendering.shots import both
from mien.training.storage import Arrays, kept
from mien.training.workspace import Item, Workspace

log = logging.getLogger(__name__)

_PEOPLE_PER_HEAD = 170
_CROSSES, _PEOPLE_PER_CROSS = 1200, 3
_WARPED_FACES = 4000
_STEEPEST_PAN, _STEEPEST_PITCH = 60, 30


def labelled_faces(workspace: Workspace) -> dict[Path, str]:
    """FairFace's pictures with their codes. The faces of the real test set are not listed."""
    with (resources.files(__package__) / "fairface.csv").open(encoding="utf-8") as file:
        codes = {row["picture"]: row["codes"] for row in csv.DictReader(file)}
    return {path: codes[path.stem] for path in workspace.pictures("fairface") if path.stem in codes}


def pointing_views(workspace: Workspace) -> list[tuple[Path, Crop]]:
    """Pointing'04's pictures in which the face can be read, each with the place of that face."""
    root = workspace.folder("pointing04")
    return [
        (root / row["file"], Crop(complex(float(row["face_x"]), float(row["face_y"])), 1.1 * float(row["face_h"])))
        for row in datasets.labels(root, "pitch", "pan", "face_x", "face_y", "face_h")
        if abs(int(row["pan"])) <= _STEEPEST_PAN and abs(int(row["pitch"])) <= _STEEPEST_PITCH
    ]


class Sources:
    """Each gives `pixels` and `grades` for every picture, and its `person`, in order."""

    def __init__(self, workspace: Workspace, network: LandmarkNetwork) -> None:
        self._workspace, self._network = workspace, network

    def real(self) -> Arrays:
        faces = list(labelled_faces(self._workspace).items())
        return self._kept(
            "real", faces, lambda face: pictures.real(self._network, face[0], action_codes.grades(face[1]))
        )

    def warped(self) -> Arrays:
        resting = [path for path, codes in labelled_faces(self._workspace).items() if not codes][:_WARPED_FACES]
        face = ict_face(self._workspace.folder("heads"))
        return self._kept("warped", resting, lambda path: pictures.warped(self._network, face, path, self._rng(path)))

    def turning(self) -> Arrays:
        sittings = defaultdict(list)
        for path, crop in pointing_views(self._workspace):
            sittings[path.name[: len("person011")]].append((path, crop))
        face, people = ict_face(self._workspace.folder("heads")), self._workspace.share_of(list(sittings.values()))
        return self._kept(
            "turning", people, lambda views: pictures.turning(self._network, face, views, self._rng(views[0][0]))
        )

    def rendered(self) -> Arrays:
        space = self._workspace
        scenes, heads = datasets.scenes(space.folder("scenes")), space.share_of(head_files(space.folder("heads")))
        return self._kept(
            "rendered",
            heads,
            lambda path: pictures.rendered(expressive_head(path), scenes, _PEOPLE_PER_HEAD, self._rng(path)),
        )

    def crossed(self) -> Arrays:
        space = self._workspace
        scenes, paths = datasets.scenes(space.folder("scenes")), head_files(space.folder("heads"))
        heads = [head for head in map(expressive_head, paths) if head.working_morphs().issuperset(both("eyeOpen"))]

        def people(index: int) -> list[Person]:
            rng = np.random.default_rng(space.entropy(f"crossed head {index}"))
            first, second = rng.choice(len(heads), 2, replace=False)
            return pictures.rendered(pictures.crossed(heads[first], heads[second], rng), scenes, _PEOPLE_PER_CROSS, rng)

        return self._kept("crossed", space.share_of(list(range(_CROSSES))), people)

    def licensed(self, name: str, root: Path, people: Callable[[LandmarkNetwork, Path], Iterable[Person]]) -> Arrays:
        return self._kept(f"{name}-{zlib.crc32(bytes(root)):08x}", [root], lambda _: list(people(self._network, root)))

    def _rng(self, path: Path) -> np.random.Generator:
        return np.random.default_rng(self._workspace.entropy(f"actions of {path.stem}"))

    def _kept(self, name: str, items: Sequence[Item], make: Callable[[Item], list[Person]]) -> Arrays:
        def gather() -> Arrays:
            people = list(itertools.chain.from_iterable(map(make, items)))
            pixels, grades = zip(*itertools.chain.from_iterable(people), strict=True)
            person = np.repeat(np.arange(len(people)), [len(shown) for shown in people])
            return {"pixels": np.array(pixels), "grades": np.array(grades, np.float32), "person": person}

        arrays = kept(self._workspace.work / "actions" / f"{name}.npz", gather)
        log.info("%s: %d pictures", name, len(arrays["person"]))
        return arrays
