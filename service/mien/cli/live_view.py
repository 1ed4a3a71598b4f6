"""What `mien live` shows on a terminal."""

import collections
import contextlib
import time
from collections.abc import Callable, Iterator

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.text import Text

from mien.actions import units
from mien.cli.progress import on_terminal, plain
from mien.export.markup import clock
from mien.results import Face, FrameResult

_REFRESH_SECONDS = 0.1
_BAR, _TITLE = 10, 26  # characters
_SHOWN_EVENTS = ("nod", "shake", "blink")
_UNITS = [name for name in units.NAMES if name not in units.HEAD]


class View:
    def __init__(self, source: str) -> None:
        self._source, self._dropped = plain(source), 0
        self._times: collections.deque[float] = collections.deque(maxlen=30)
        self._counts: collections.Counter[str] = collections.Counter()
        self._last_gesture = ""

    def add(self, result: FrameResult) -> None:
        self._times.append(result.t)
        self._dropped += result.dropped
        for event in result.events:
            self._counts[event.type] += 1
            if event.type in ("nod", "shake"):
                self._last_gesture = f"  last: {event.type} at {clock(result.t, fine=True)}"

    def of(self, result: FrameResult, width: int) -> RenderableType:
        seconds = self._times[-1] - self._times[0]
        rate = f"{(len(self._times) - 1) / seconds:.0f}" if seconds else "-"
        lines = [
            Text.assemble((self._source, "bold"), f"  {result.width}x{result.height}"),
            Text(f"{clock(result.t)}  {rate} frames a second, {self._dropped:,} dropped.  Ctrl-C ends it.", "dim"),
            Text("  ".join(f"{name}s {self._counts[name]:,}" for name in _SHOWN_EVENTS) + self._last_gesture),
            Text(),
        ]
        for face in result.faces:
            lines += _face(face)
        if len(result.faces) == 1:
            lines += _units(result.faces[0], max(width // (_TITLE + _BAR + 3), 1))
        return Group(*lines, *([] if result.faces else [Text("No face is in view.", "yellow")]))


def _face(face: Face) -> list[Text]:
    pose, signals = face.pose, []
    if face.position:
        signals.append(f"distance {face.position.z / 10:.0f} cm")
    if face.gaze:
        signals.append(f"gaze {face.gaze.yaw:+z3.0f}° {face.gaze.pitch:+z3.0f}°")
    if face.eyes and face.eyes.left is not None and face.eyes.right is not None:
        signals.append(f"eyes {face.eyes.left:.1f} {face.eyes.right:.1f}")
    state = f"{face.state.label}  " if face.state else ""
    return [
        Text.assemble((f"Face {face.id}  ", "bold"), (state, "bold cyan"), (" ".join(face.cues), "green")),
        Text("  ".join([f"yaw {pose.yaw:+z3.0f}°  pitch {pose.pitch:+z3.0f}°  roll {pose.roll:+z3.0f}°", *signals])),
    ]


def _units(face: Face, columns: int) -> list[Text]:
    lines = [Text() for _ in range(-(-len(_UNITS) // columns))]
    for place, name in enumerate(_UNITS):
        unit, line = face.aus[name], lines[place % len(lines)]
        line.append(f"{name} {units.TITLES[name]}".ljust(_TITLE)[:_TITLE], "" if unit and unit.present else "dim")
        filled = round(unit.intensity / 5 * _BAR) if unit else 0
        line.append("#" * filled, "green")
        line.append(("." * (_BAR - filled) if unit else "hidden".ljust(_BAR)) + "   ", "dim")
    return [Text(), *lines]


@contextlib.contextmanager
def showing(source: str) -> Iterator[Callable[[FrameResult], None]]:
    """It is drawn between frames. A thread of its own would hold up the analysis of one."""
    view, console, drawn = View(source), Console(stderr=True), 0.0
    display = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False)

    def show(result: FrameResult) -> None:
        nonlocal drawn
        view.add(result)
        if (now := time.monotonic()) - drawn >= _REFRESH_SECONDS:
            drawn = now
            with contextlib.suppress(OSError):  # The terminal has been closed.
                display.update(view.of(result, console.width), refresh=True)

    with on_terminal(display.start, display.stop):
        yield show
