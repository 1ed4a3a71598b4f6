"""The steps that the recipes of the patch networks share."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from mien import datasets
from mien.actions import units
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions import pictures
from mien.training.actions.scaling import gains_and_offsets
from mien.training.actions.sources import pointing_views
from mien.training.network.quantise import EXAMPLES
from mien.training.patches.labels import labels
from mien.training.patches.pairs import Pairs, Tile, as_arrays
from mien.training.patches.rooms import Room
from mien.training.rendering.head import Head, head_files
from mien.training.rendering.shots import both
from mien.training.storage import Arrays, kept
from mien.training.workspace import Workspace

log = logging.getLogger(__name__)

_MOST_GAIN = 1.6  # A network has learnt grades. A unit that hardly varies at rest is not magnified further.


class Materials:
    """What the tiles of one network are made from. `name` is its folder, and seeds its draws."""

    def __init__(self, workspace: Workspace, network: LandmarkNetwork, name: str) -> None:
        self.workspace, self.network, self._name = workspace, network, name

    def kept(self, source: str, make: Callable[["Materials"], Iterable[Tile]]) -> Arrays:
        return kept(self.workspace.work / self._name / f"{source}.npz", lambda: as_arrays(make(self)))

    def rng(self, source: str, person: object) -> np.random.Generator:
        return np.random.default_rng(self.workspace.entropy(f"{source} {self._name} {person}"))

    def portraits(self) -> tuple[Arrays, list[Path]]:
        """The teachers' labels for FairFace, and its pictures."""
        paths = self.workspace.pictures("fairface")
        return labels(self.workspace, self.network, "fairface", [(path, None) for path in paths]), paths

    def sittings(self) -> tuple[Arrays, list[Path]]:
        """The same for Pointing'04."""
        faces = self.workspace.share_of(pointing_views(self.workspace))
        return labels(self.workspace, self.network, "pointing04", faces), [path for path, _ in faces]

    def has_heads(self) -> bool:
        if not (found := datasets.exists(self.workspace.data, "heads")):
            log.warning("%s has no heads: going on without warps and renders", self.workspace.data)
        return found

    def people(self, count: int, load: Callable[[Path], Head]) -> Iterator[tuple[Head, Room, int, np.random.Generator]]:
        """Heads to render, each with a room and a number. Two in three are crossed with another."""
        scenes, heads = datasets.scenes(self.workspace.folder("scenes")), head_files(self.workspace.folder("heads"))
        able = [head for head in map(load, heads) if head.working_morphs().issuperset(both("eyeOpen", "eyeClose"))]
        for person in self.workspace.share_of(list(range(count))):
            rng = self.rng("rendered", person)
            first, second = (able[index] for index in rng.choice(len(able), 2, replace=False))
            yield pictures.crossed(first, second, rng) if person % 3 else first, Room(scenes, rng), person, rng


def sitting_of(path: Path) -> int:
    """Of a picture from Pointing'04."""
    return int(path.name.removeprefix("person")[:3])


def varied_patches(pairs: Pairs[Any]) -> list[Tensor]:
    """Two at a time, as they are served."""
    generator = torch.Generator().manual_seed(0)
    drawn = [pairs.draw(pairs.size, generator).pixels for _ in range(EXAMPLES // pairs.size)]
    return list(torch.split(torch.cat(drawn)[:, 0].round().byte(), 2))


@torch.no_grad()
def scaling(
    levels_of: Callable[[dict[str, Tensor]], Tensor], tiles: Arrays, resting: NDArray[np.bool_], names: Sequence[str]
) -> tuple[Tensor, Tensor]:
    """Gains and offsets, found as the other sources' are: by faces at rest. A face's level is its two sides' mean."""
    rows = np.flatnonzero(resting)
    whole = np.flatnonzero(np.diff(tiles["person"][rows] // 2) == 0)
    left, right = (
        torch.cat([levels_of({name: torch.from_numpy(tiles[name][part]) for name in tiles}) for part in parts])
        for parts in (np.array_split(rows[whole + side], len(whole) // 512 + 1) for side in (0, 1))
    )
    limits = [units.THRESHOLDS[name].neutral_limit for name in names]
    gains, offsets = gains_and_offsets(((left + right) / 2).numpy(), limits, least_spread=np.array(limits) / _MOST_GAIN)
    return torch.from_numpy(gains), torch.from_numpy(offsets)
