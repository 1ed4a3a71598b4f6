"""The tables of interfaces.py for videos and folders, in CPU seconds of whole processes, start-up included."""

import collections
import itertools
import os
import sys
import time
from pathlib import Path

import psutil

from analyze import usage
from groups import Group
from interface_frames import SIZES, TRACKERS

ANALYZE = [sys.executable, "-m", "mien", "analyze", "--overwrite"]
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(video=0): pass"
LIBRARY = "import mien, sys\nfor result in mien.analyze_video(sys.argv[1], tracker=sys.argv[2]): pass"


def _seconds(bench, *command):
    return usage(command, bench.scratch)[0]


def _uploaded(bench, video, tracker):
    """Through the Python client: the CPU of the client, the server and its video process."""

    def spent():
        return time.process_time() + sum(psutil.Process(bench.server.process.pid).cpu_times()[:4])

    before = spent()
    with bench.client() as client:
        (last,) = collections.deque(client.analyze_video(video, tracker=tracker), maxlen=1)
    assert last.faces
    time.sleep(0.5)  # A process's time counts for its parent once it has been reaped.
    return spent() - before


def videos(bench):
    yield (
        "Video",
        "Tracker",
        "Decoding",
        "MediaPipe",
        "Library",
        "JSON Lines",
        "CSV",
        "`--faces` given",
        "With report",
        "With overlay",
        "REST",
    )
    loop = bench.mediapipe_python, Path(__file__).with_name("mediapipe_loop.py"), bench.peers / "face_landmarker.task"
    cases = [(SIZES[0], 20), (SIZES[1], 3), (SIZES[1], 20), (SIZES[2], 10), (SIZES[3], 3), (Group(1920, 1080, 32), 3)]
    out = bench.scratch / "out"
    for number, (group, seconds) in enumerate(cases):
        video = bench.studio.video(group, seconds, bench.scratch / "in.mp4")
        if not number:  # Compiles the byte code, and reads the libraries from the disk.
            _seconds(bench, *loop, video)
            _seconds(bench, *ANALYZE, video, "-o", f"{out}.csv", "--report", f"{out}.html", "--overlay", f"{out}.mp4")
            _seconds(bench, *ANALYZE, video, "--tracker", "particles")
        peer = _seconds(bench, *loop, video) if group.faces == 1 else None  # It finds none of so many.
        first = [f"{group}, {seconds} s", TRACKERS[0], _seconds(bench, sys.executable, "-c", DECODE, video), peer]
        for tracker in TRACKERS if (group, seconds) == (SIZES[1], 20) else TRACKERS[:1]:
            table = [*ANALYZE, video, "--tracker", tracker, "-o", f"{out}.csv"]
            commands = [
                [sys.executable, "-c", LIBRARY, video, tracker],
                table[:-2],
                table,
                [*table, f"--faces={group.faces}"],
            ]
            commands += [[*table, "--report", f"{out}.html"], [*table, "--overlay", f"{out}.mp4"]]
            yield (
                *(first if tracker == TRACKERS[0] else [None, tracker, None, None]),
                *(_seconds(bench, *command) for command in commands),
                _uploaded(bench, video, tracker),
            )


def growth(bench):
    """`mien analyze` into a CSV, with a report for a video. Memory is that of the largest process."""
    yield "Input, 640x480", "CPU, s", "ms for each frame or picture", "Peak memory, MiB", "REST: CPU, s"
    out = bench.scratch / "out"
    _seconds(bench, *ANALYZE, bench.studio.video(SIZES[1], 1, bench.scratch / "in.mp4"), "--report", f"{out}.html")
    for name, seconds in {"3 s": 3, "1 minute": 60, "1 hour": 3600}.items():
        video = bench.studio.video(SIZES[1], seconds, bench.scratch / "in.mp4")
        spent, peak, _ = usage([*ANALYZE, video, "-o", f"{out}.csv", "--report", f"{out}.html"], bench.scratch)
        yield f"Video, {name}", spent, 1000 * spent / (30 * seconds), round(peak), _uploaded(bench, video, TRACKERS[0])
    originals = [bench.scratch / f"{number}.jpg" for number in range(100)]
    for path, picture in zip(originals, bench.studio.stills(SIZES[1], len(originals)), strict=True):
        path.write_bytes(picture)
    for count in (1, 100, 10_000):
        (folder := bench.scratch / f"{count} pictures").mkdir()
        for number, original in zip(range(count), itertools.cycle(originals)):
            os.link(original, folder / f"{number}.jpg")
        spent, peak, _ = usage([*ANALYZE, folder, "-o", f"{out}.csv"], bench.scratch)
        yield f"Pictures: {count:,}", spent, 1000 * spent / count, round(peak), None
