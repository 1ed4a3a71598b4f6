"""Runs the head for action units on the landmark network's inner maps, and names its outputs."""

from typing import NamedTuple

from mien.core.inference import FixedNetwork
from mien.tracking.neural.network import Reading

# The model file's row of levels.
LEVEL_NAMES = (
    *("AU01", "AU02", "AU04", "AU05", "AU06", "AU07", "AU09", "AU43"),
    *("AU10", "AU12", "AU14", "AU15", "AU17", "AU18", "AU20", "AU23", "AU24", "AU25", "AU26", "AU27", "teeth"),
)


class ActionReading(NamedTuple):
    levels: dict[str, float]
    visibility: dict[str, float]  # by region. Both networks must see a region.


class ActionNetwork:
    def __init__(self, model: bytes) -> None:
        self._network = FixedNetwork(model)

    def read(self, reading: Reading) -> ActionReading:
        levels, uncovered = self._network(**reading.outputs)
        (upper, lower), seen = uncovered.tolist(), reading.visibility
        return ActionReading(
            dict(zip(LEVEL_NAMES, levels.tolist(), strict=True)),
            {"brows": seen["brows"] * upper, "eyes": seen["eyes"] * upper, "mouth": seen["mouth"] * lower},
        )
