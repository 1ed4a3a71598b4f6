"""Figures against their bars, for the checks of `.ci/slow`."""

import math
import sys
from collections.abc import Iterable
from typing import NamedTuple


class Bar(NamedTuple):
    title: str
    figure: float
    least: float = -math.inf
    most: float = math.inf
    reached: float = math.nan  # if the bar is known to be missed. The figure then fails only if it gets worse.

    @property
    def verdict(self) -> str:
        if self.least <= self.figure <= self.most:  # False for NaN too.
            return "ok"
        return (
            "SHORT" if self.reached <= self.figure < self.least or self.most < self.figure <= self.reached else "MISS"
        )


def judge(bars: Iterable[Bar]) -> None:
    """Prints each, and then exits with a failure if any was missed."""
    misses = 0
    for bar in bars:
        misses += bar.verdict == "MISS"
        print(f"{bar.verdict:5} {bar.title}: {bar.figure:.4g} (from {bar.least:.4g} to {bar.most:.4g})", flush=True)
    if misses:
        sys.exit(f"{misses} of the figures above missed their bars")
