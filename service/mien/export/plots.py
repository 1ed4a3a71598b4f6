"""A digest's series as SVG. Each plot stretches to its box, so all text lies outside it, in HTML."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from typing import TypeVar

from mien.export.digest import Digest, Slice, Track
from mien.export.markup import clock

_Value = TypeVar("_Value")
_HEIGHT = 100
_TICK_STEPS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MOST_TICKS = 8


class Plots:
    def __init__(self, digest: Digest) -> None:
        self._digest, start, end = digest, digest.start, digest.end
        least = (end - start) / _MOST_TICKS
        self._step = next((step for step in _TICK_STEPS if step >= least), math.ceil(least / 3600) * 3600)
        self._ticks = [n * self._step for n in range(math.ceil(start / self._step), math.floor(end / self._step) + 1)]
        # A slice without a frame, as at an uneven frame rate, is covered by the one before it.
        filled = [index for index, frames in enumerate(digest.frames) if frames]
        self._ends = dict(zip(filled, [*filled[1:], digest.count], strict=True))

    def _x(self, t: float) -> float:
        return self._digest.position(t) + 0.5

    def _when(self, index: int) -> str:
        start, end = self._digest.start, self._digest.end
        return clock(start + (end - start) * index / max(self._digest.count - 1, 1), fine=True)

    def _runs(self, value: Callable[[int], _Value | None]) -> Iterator[tuple[int, int, _Value]]:
        """Start, end and value of each stretch over which the value is the same and known."""
        for same, group in itertools.groupby(self._ends, value):
            if same is not None:
                indices = list(group)
                yield indices[0], self._ends[indices[-1]], same

    def _svg(self, description: str, shapes: str) -> str:
        grid = "".join(f"M{self._x(t):.1f} 0V{_HEIGHT}" for t in self._ticks)
        return (
            f'<svg viewBox="0 0 {self._digest.count} {_HEIGHT}" preserveAspectRatio="none" role="img" '
            f'aria-label="{escape(description)}">{shapes}<path class="grid" d="{grid}"/></svg>'
        )

    def _ground(self, track: Track, known: Callable[[Slice], bool] = lambda _: True) -> str:
        """Covers the hatching of the unknown wherever there is a value."""
        runs = self._runs(lambda index: (index in track.slices and known(track.slices[index])) or None)
        return f'<path class="known" d="{"".join(f"M{a} 0H{b}V{_HEIGHT}H{a}z" for a, b, _ in runs)}"/>'

    def _steps(self, height: Callable[[int], int | None], style: str) -> str:
        outline, reached = "", 0
        for start, end, top in self._runs(lambda index: height(index) or None):
            outline += f"{f'V{_HEIGHT}H{start}' * (start > reached)}V{_HEIGHT - top}H{end}"
            reached = end
        return f'<path class="{style}" d="M0 {_HEIGHT}{outline}V{_HEIGHT}z"/>'

    def axis(self) -> str:
        return "".join(
            f'<span style="left:{100 * self._x(t) / self._digest.count:.2f}%">{clock(t, fine=self._step < 1)}</span>'
            for t in self._ticks
        )

    def tracked(self) -> str:
        frames, with_face = self._digest.frames, self._digest.with_face
        shares = self._steps(lambda index: round(_HEIGHT * with_face[index] / frames[index]), "tracked")
        return self._svg("Frames with a face, over time", shares)

    def states(self, track: Track, colours: Mapping[str, str]) -> str:
        def commonest(index: int) -> str | None:
            part = track.slices.get(index)
            return part.states.most_common(1)[0][0] if part else None

        blocks = (
            f'<rect x="{start}" width="{end - start}" height="{_HEIGHT}" style="fill:{colours[label]}">'
            f"<title>{escape(label)}, {self._when(start)} to {self._when(end - 1)}</title></rect>"
            for start, end, label in self._runs(commonest)
        )
        return self._svg("States over time", "".join(blocks))

    def episodes(self, track: Track, kind: str, label: str, needs: Sequence[str]) -> str:
        """A bar as long as each. They can be seen only while one of the units that they need is known."""
        covered = track.covered.get((kind, label), ())
        bars = "".join(f"M{a} 20H{b}V80H{a}z" for a, b, _ in self._runs(lambda index: index in covered or None))
        ground = self._ground(track, lambda part: not needs or not part.peaks.keys().isdisjoint(needs))
        return self._svg(f"Each {label}", f'{ground}<path class="bars {kind} {label}" d="{bars}"/>')

    def signal(self, track: Track, name: str, bottom: float, top: float) -> str:
        """A band from the least to the greatest value of each slice."""

        def height(value: float) -> str:
            return f"{_HEIGHT * (top - value) / (top - bottom):.1f}"

        ranges = {index: part.ranges[name] for index, part in track.slices.items() if name in part.ranges}
        bands = ""
        for start, end, _ in self._runs(lambda index: index in ranges or None):
            indices = [index for index in range(start, end) if index in ranges]
            upper = [f"{index + 0.5} {height(ranges[index][1])}" for index in indices]
            lower = [f"{index + 0.5} {height(ranges[index][0])}" for index in reversed(indices)]
            bands += f"M{' '.join(upper + lower)}z"
        ground = self._ground(track, lambda part: name in part.ranges)
        zero = f'<path class="rule" d="M0 {height(0)}H{self._digest.count}"/>'
        return self._svg(f"{name} over time", f'{ground}{zero}<path class="band {name}" d="{bands}"/>')

    def unit(self, track: Track, name: str) -> str:
        def height(index: int) -> int:
            part = track.slices.get(index)
            return round(part.peaks.get(name, 0) * _HEIGHT / 5) if part else 0

        faint = self._steps(lambda index: top if (top := height(index)) < _HEIGHT / 5 else None, "faint")
        plain = self._steps(lambda index: top if (top := height(index)) >= _HEIGHT / 5 else None, "unit")
        return self._svg(f"{name} over time", self._ground(track, lambda part: name in part.peaks) + faint + plain)
