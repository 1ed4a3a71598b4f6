"""Shares the legs of one video among cores. This process takes the first ones, and a helper each later stretch.

A helper only saves time. If it fails, meets damage or is given other frames, this process tracks on by itself.
"""

import contextlib
import functools
import sys
from collections.abc import Collection, Generator, Iterator, Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from mien.errors import MienError
from mien.recordings.reader import Reader, Video
from mien.recordings.relay import Handover, Leg, borders_of
from mien.recordings.spool import Spool, in_runs
from mien.recordings.worker import LOOK_SECONDS, Worker
from mien.session import Tracked

_FORKS = sys.platform == "linux"  # A new interpreter would take half a second to start. Elsewhere a fork is unsafe.


class _Stretch(NamedTuple):
    """What a helper says once it has tracked its legs."""

    checksum: int  # of its first frames
    handover: Handover | None  # to another helper. None at the end of the video.


def shared(reader: Reader, cores: int, scratch: Path) -> Generator[Tracked | Handover, None, None]:
    """The same as `reader.legs` gives."""
    legs, on_progress = reader.legs(Leg(reader.video.session())), reader.on_progress
    borders = [] if reader.video.source.is_pipe else borders_of(reader.stated)
    count = min(cores, len(borders) + 1)
    starts = [borders[round(index * (len(borders) + 1) / count) - 1] for index in range(1, count)]
    reader.on_progress = lambda share: on_progress(min(share * count, 1))
    helpers: dict[float, Worker] = {}
    with contextlib.ExitStack() as stack:
        for start in starts:
            with contextlib.suppress(OSError):  # The system has no room for another process.
                helpers[start] = Worker.start(
                    functools.partial(_help, reader.video, start, starts, scratch), fork=_FORKS
                )
                stack.callback(helpers[start].end)
        for item in legs:
            yield item
            if isinstance(item, Handover) and item.border in helpers and not (reader.damaged or reader.stopped):
                if chain := _chain(item, helpers, reader):
                    for helper, after in chain:
                        yield from _taken(helper, after)
                    return
                stack.close()
                helpers.clear()


def _chain(handover: Handover | None, helpers: Mapping[float, Worker], reader: Reader) -> list[tuple[Worker, float]]:
    """Waits for the helpers that lead to the video's end. Gives each with the time after which it counts, or none."""
    chain = []
    while handover:
        if not (helper := helpers.get(handover.border)):
            return []
        try:
            while not helper.pipe.poll(LOOK_SECONDS):
                if not reader.on_progress(1):
                    return []
            stretch: _Stretch = helper.pipe.recv()
        except (EOFError, OSError):
            return []
        if stretch.checksum != handover.checksum:
            return []
        chain.append((helper, handover.t))
        handover = stretch.handover
    return chain


def _taken(helper: Worker, after: float) -> Iterator[Tracked | Handover]:
    try:
        while run := helper.pipe.recv():
            yield from (item for item in run if item.t > after)
    except (EOFError, OSError):
        raise MienError("worker_died", "a process that tracked a part of it has ended") from None


def _help(video: Video, start: float, starts: Collection[float], scratch: Path, pipe: Connection) -> None:
    reader, first, handover = Reader(video), Leg(video.session(), start), None

    def own_legs() -> Iterator[Tracked | Handover]:
        nonlocal handover
        for item in reader.legs(first):
            yield item
            if isinstance(item, Handover) and item.border in starts:
                handover = item
                return

    # Whatever the fault, the first process will meet it too, and name it.
    with contextlib.suppress(MienError, OSError), contextlib.closing(Spool[Tracked | Handover](scratch)) as spool:
        for run in in_runs(own_legs()):
            spool.add(run)
        if not reader.damaged:
            pipe.send(_Stretch(first.checksum, handover))
            for run in spool:
                pipe.send(run)
            pipe.send([])
