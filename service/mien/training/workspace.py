"""Where a training run reads and writes, and the labels that every recipe starts from."""

import math
import zlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TypeVar

import numpy as np
from rich.console import Console
from rich.progress import track

from mien import datasets
from mien.errors import MienError
from mien.training.storage import Arrays, kept
from mien.training.teacher import as_rows, open_teacher

# Pictures labelled between two saves: about half a minute of work.
_SHARD = 500

Item = TypeVar("Item")


@dataclass(frozen=True, slots=True)
class Workspace:
    data: Path  # the training sets
    peers: Path  # the teacher's task file and mesh table
    mediapipe_python: Path
    work: Path  # labels and checkpoints; a rerun goes on from them
    models: Path
    seed: int = 0
    share: float = 1.0  # of the pictures
    samples: int = 0  # that the landmark network is shown
    workers: int = 2
    licensed: Mapping[str, Path] = field(default_factory=dict)  # the folders of CK+ and DISFA, by name

    def claim(self) -> None:
        """Refuses a work folder that holds another run, whose labels and checkpoints would be taken for ours."""
        run = {"seed": self.seed, "share": self.share, "samples": self.samples}
        record = self.work / "run.npz"
        if not self._holds_results():  # A run that failed at once has left nothing to protect.
            record.unlink(missing_ok=True)
        earlier = kept(record, lambda: {name: np.array(value) for name, value in run.items()})
        for name, value in run.items():
            if earlier[name] != value:
                raise MienError(
                    "bad_option", f"{self.work} holds a run with --{name} {earlier[name]}; give another --work"
                )

    def _holds_results(self) -> bool:
        return any(path.name not in ("run.npz", "data") for path in self.work.glob("*"))

    def share_of(self, items: list[Item]) -> list[Item]:
        """Evenly spread, and rounded up."""
        share = Fraction(str(self.share))  # Exact, since 100 * 0.07 is over 7 in floating point.
        return [items[int(index / share)] for index in range(math.ceil(len(items) * share))]

    def folder(self, name: str) -> Path:
        return datasets.folder(self.data, name, self.work / "data")

    def pictures(self, name: str) -> list[Path]:
        return self.share_of(datasets.pictures(self.folder(name)))

    def entropy(self, purpose: str) -> list[int]:
        """A seed of its own for each piece of work, so that a resumed run draws what a whole one would."""
        return [self.seed, zlib.crc32(purpose.encode())]

    def labels(self, name: str) -> Arrays:
        paths = self.pictures(name)

        def label(start: int) -> Arrays:
            rng = np.random.default_rng(self.entropy(f"{name}-{start:06}"))
            with open_teacher(self.mediapipe_python, self.peers) as teacher:
                pictures = (datasets.read(path, colour=True) for path in paths[start : start + _SHARD])
                return as_rows([teacher.label(picture, rng) for picture in pictures])

        def shard(start: int) -> Arrays:
            return kept(self.work / "labels" / f"{name}-{start:06}.npz", lambda: label(start))

        starts = range(0, len(paths), _SHARD)
        with ThreadPoolExecutor(self.workers) as pool:
            shards = list(
                track(pool.map(shard, starts), f"Labelling {name}", len(starts), console=Console(stderr=True))
            )
        return {key: np.concatenate([part[key] for part in shards]) for key in shards[0]}
