"""The appearance head: action units from the landmark network's points and inner maps.

The maps are read at places that are tied to the landmarks, so a furrow is the same input in any face and any pose. The
upper face and the lower face are read apart, or else every smile would be taken for a squint.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from mien.actions import units
from mien.geometry import landmarks as lm
from mien.tracking.neural import network as layout
from mien.training.network.landmark_model import CHANNELS

Place = dict[int, float]  # a weighted sum of landmarks

_SHARED, _PER_PLACE, _HIDDEN = 48, 10, 160


def _both_sides(places: Sequence[Place]) -> list[Place]:
    return [*places, *({int(lm.MIRRORED[point]): weight for point, weight in place.items()} for place in places)]


_UPPER_PLACES: list[Place] = [
    *_both_sides([{point: 1} for point in (17, 19, 21, 36, 37, 38, 39, 40, 41, 68)]),
    # Forehead, glabella, crow's feet, the cheek under the eye, the side of the nose, the lid's fold.
    *_both_sides([{20: 1.4, 38: -0.4}, {21: 0.7, 22: 0.3}, {36: 1.4, 39: -0.4}, {41: 0.75, 48: 0.25}]),
    *_both_sides([{39: 0.5, 28: 0.5}, {39: 0.4, 31: 0.6}, {19: 0.5, 37: 0.5}]),
    {27: 1},
    {21: 0.7, 22: 0.7, 27: -0.4},
]
_LOWER_PLACES: list[Place] = [
    *_both_sides([{point: 1} for point in (31, 48, 49, 50, 58, 59)]),
    # Beside and below the corner of the mouth, the nasolabial fold, the chin.
    *_both_sides([{48: 1.2, 54: -0.2}, {48: 0.7, 6: 0.3}, {31: 0.5, 48: 0.4, 2: 0.1}, {58: 0.5, 7: 0.5}]),
    {51: 1},
    {62: 1},
    {62: 0.5, 66: 0.5},
    {66: 1},
    {57: 1},
    {57: 0.7, 8: 0.3},
]


_UPPER_POINTS, _LOWER_POINTS = [*lm.BROWS, *lm.NOSE, *lm.EYES], [*lm.NOSE, *lm.MOUTH, 6, lm.CHIN, 10]


def _matrix(places: Sequence[Place]) -> Tensor:
    return torch.tensor([[float(place.get(point, 0)) for point in range(lm.COUNT)] for place in places])


def _centred(points: Sequence[int]) -> Tensor:
    chosen = torch.eye(lm.COUNT)[list(points)]
    return chosen - chosen.mean(0)


class _RegionHead(nn.Module):
    def __init__(self, places: int, points: int, outputs: int) -> None:
        super().__init__()
        self.summaries = nn.Parameter(torch.randn(places, _SHARED, _PER_PLACE) / _SHARED**0.5)
        self.shared = nn.Linear(sum(CHANNELS[:2]), _SHARED)
        width = places * _PER_PLACE + 2 * points + 9
        self.norm = nn.BatchNorm1d(width)
        self.top = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(width, _HIDDEN), nn.SiLU(), nn.Linear(_HIDDEN, _HIDDEN), nn.SiLU()
        )
        self.output = nn.Linear(_HIDDEN, outputs)
        self.seen = nn.Sequential(nn.Linear(width, 16), nn.SiLU(), nn.Linear(16, 1))  # the log odds of being in view

    def forward(self, read: Tensor, shape: Tensor, rotation: Tensor) -> Tensor:
        local = (F.relu(self.shared(read.transpose(0, 1))) @ self.summaries).transpose(0, 1)
        return self.norm.forward(torch.cat([local.flatten(1), shape, rotation], dim=1))


class ActionModel(nn.Module):
    inputs, outputs = layout.OUTPUT_NAMES, ("levels", "seen")
    places: Tensor
    shapes: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("places", 2 * _matrix([*_UPPER_PLACES, *_LOWER_PLACES]))
        self.register_buffer("shapes", torch.cat([_centred(_UPPER_POINTS), _centred(_LOWER_POINTS)]))
        self.upper = _RegionHead(len(_UPPER_PLACES), len(_UPPER_POINTS), len(units.LABELLED[units.UPPER]))
        self.lower = _RegionHead(len(_LOWER_PLACES), len(_LOWER_POINTS), len(units.LABELLED[units.LOWER]))

    def gather(self, rows: Tensor, *maps: Tensor) -> Tensor:
        """The maps at each place. This has no weights, so training does it once."""
        places = (self.places @ rows[:, layout.POINTS].reshape(-1, lm.COUNT, 2))[:, None]
        read = torch.cat([F.grid_sample(level, places, align_corners=False) for level in maps], dim=1)
        return read.flatten(2).transpose(1, 2)

    def features(self, rows: Tensor, read: Tensor) -> list[Tensor]:
        shapes = (self.shapes @ rows[:, layout.POINTS].reshape(-1, lm.COUNT, 2)).flatten(1)
        halves = zip(
            (self.upper, self.lower),
            torch.split(read, [len(_UPPER_PLACES), len(_LOWER_PLACES)], dim=1),
            torch.split(shapes, [2 * len(_UPPER_POINTS), 2 * len(_LOWER_POINTS)], dim=1),
            strict=True,
        )
        return [half(maps, shape, rows[:, layout.ROTATION]) for half, maps, shape in halves]

    def _levels(self, upper: Tensor, lower: Tensor) -> Tensor:
        return torch.cat([self.upper.output(self.upper.top(upper)), self.lower.output(self.lower.top(lower))], dim=1)

    def forward(self, rows: Tensor, read: Tensor) -> Tensor:
        """Levels, in grades above the typical resting face."""
        return self._levels(*self.features(rows, read))

    def served(self, row: Tensor, *maps: Tensor) -> tuple[Tensor, Tensor]:
        upper, lower = self.features(row[None], self.gather(row[None], *maps))
        seen = torch.cat([self.upper.seen(upper), self.lower.seen(lower)], dim=1).sigmoid()
        return self._levels(upper, lower)[0], seen[0]
