"""What `mien analyze` says on standard error: notes, errors and the progress bar."""

import collections
import contextlib
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from mien.errors import MienError
from mien.export.record import Input, printable, size_and_time
from mien.recordings.batch.job import Outcome
from mien.recordings.source import Source

Advance = Callable[[Source, float], None]

_BYTES_PER_FILE = 50_000  # The work on a file goes roughly with its size, plus this.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")  # A terminal would obey these in a file's name.


def plain(text: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], printable(text))


class Messages:
    def __init__(self) -> None:
        self.failures = 0
        self._files: collections.Counter[str] = collections.Counter()
        self._failed: dict[str, Input] = {}

    def notify(self, message: str | MienError) -> None:
        if isinstance(message, MienError):
            message, self.failures = f"{message} ({message.code})", self.failures + 1
        with contextlib.suppress(OSError):  # The terminal may have been closed, and the results must still be written.
            print(f"mien: {plain(message)}", file=sys.stderr)

    def on_outcome(self, outcome: Outcome) -> None:
        one = outcome.input
        if outcome.error:
            self.notify(outcome.error)
            self._failed[one.source] = one
        for note in outcome.notes:
            self.notify(f"{one.source}: {note}")
        if len(joined := one.tracks_joined) > 1:
            times = ", ".join(f"{start:.1f}-{end:.1f} s" for start, end in joined[:5]) + ", ..." * (len(joined) > 5)
            self.notify(f"{one.source}: joined {len(joined):,} tracks as one person: {times}")
        if one.tracks_left_out:
            others = f"{one.tracks_left_out:,} other track{'s' * (one.tracks_left_out > 1)}"
            self.notify(f"{one.source}: kept the main face and left out {others}")
        self._files["without a face" if one.status == "done" and not one.frames_with_face else one.status] += 1

    def entry_of(self, source: Source) -> Input:
        """What is known of an input that has no record."""
        return self._failed.get(str(source)) or Input(source=str(source))

    def name_outputs(self, written: list[Path], folder: Path | None, others: list[Path]) -> None:
        names = list(map(str, written))
        if folder and len(names) > 1:
            names = [f"{len(names):,} files in {folder}"]
        if names := [*names, *map(str, others)]:
            self.notify(f"wrote {', '.join(names)}")

    def summarise(self, sources: set[Source]) -> None:
        """After a long run, the messages about single files have scrolled away."""
        if len(sources) <= 1:
            if self._files["without a face"]:
                self.notify(f"no face was found in {next(iter(sources))}")
            return
        done = self._files["done"] + self._files["without a face"]
        notes = [f"; {self._files[name]:,} {name}" for name in ("without a face", "failed") if self._files[name]]
        self.notify(f"finished {done:,} of {len(sources):,} files{''.join(notes)}")


@contextlib.contextmanager
def on_terminal(start: Callable[[], None], stop: Callable[[], None]) -> Iterator[None]:
    """Shows a display. If the terminal has been closed by the end, the command still has files to finish."""
    start()
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            stop()


@contextlib.contextmanager
def bar(sources: set[Source], *, shown: bool) -> Iterator[Advance]:
    if not shown:
        yield lambda *_: None
        return
    # Imported here because it is slow to load, and a run without a terminal has no use for it.
    from rich import progress
    from rich.console import Console

    sizes = {source: size_and_time(source.files)[0] + _BYTES_PER_FILE for source in sources}
    shares, done = dict.fromkeys(sources, 0.0), 0
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeRemainingColumn()
    console = Console(stderr=True, soft_wrap=True)
    display = progress.Progress(
        "{task.description}", *columns, console=console, redirect_stdout=False, transient=True, refresh_per_second=4
    )
    with on_terminal(display.start, display.stop):
        task = display.add_task(f"0 of {len(sources):,} files", total=sum(sizes.values()))

        def advance(source: Source, share: float) -> None:
            nonlocal done
            done, gained, shares[source] = done + (share == 1), share - shares[source], share
            display.update(task, advance=gained * sizes[source], description=f"{done:,} of {len(sources):,} files")

        yield advance
