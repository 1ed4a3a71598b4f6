"""The tables of interfaces.py for videos and folders, in CPU seconds of whole processes, start-up included."""

import collections
import itertools
import json
import os
import socket
import sys
import time
from pathlib import Path

import numpy as np
import psutil

import live as live_loop
from analyze import usage
from groups import FPS, Group
from interface_frames import CONDITIONS, SIZES, SMALL_AND_LARGE

ANALYZE = [sys.executable, "-m", "mien", "analyze", "--overwrite"]
DECODE = "import av, sys\nfor frame in av.open(sys.argv[1]).decode(video=0): pass"
LIBRARY = "import json, mien, sys\nfor result in mien.analyze_video(sys.argv[1], **json.loads(sys.argv[2])): pass"
_FEATURE_SECONDS = 3  # of video


def _seconds(bench, *command):
    return usage(command, bench.scratch)[0]


def _command(bench, source, *flags):
    return _seconds(bench, *ANALYZE, source, f"--tracker={bench.tracker}", *flags)


def _library(bench, video, **chosen):
    return _seconds(bench, sys.executable, "-c", LIBRARY, video, json.dumps(chosen | {"tracker": bench.tracker}))


def _uploaded(bench, video, **chosen):
    """Through the Python client: the CPU of the client, the server and its video process."""

    def spent():
        return time.process_time() + sum(psutil.Process(bench.server.process.pid).cpu_times()[:4])

    before = spent()
    with bench.client() as client:
        (last,) = collections.deque(client.analyze_video(video, tracker=bench.tracker, **chosen), maxlen=1)
    assert last.faces
    time.sleep(0.3)  # A process's time counts for its parent once it has been reaped.
    return spent() - before


def _warm_up(bench):
    """Compiles the byte code, and reads the libraries from the disk."""
    video, out = bench.studio.video(SIZES[0], 1, bench.scratch / "in.mp4"), bench.scratch / "out"
    _command(bench, video, f"--episodes={out}.eaf", f"--report={out}.html", f"--overlay={out}.mp4")
    return video


def videos(bench):
    yield "Video", "Decoding", "MediaPipe", "Library", "Command", "REST"
    loop = bench.mediapipe_python, Path(__file__).with_name("mediapipe_loop.py"), bench.peers / "face_landmarker.task"
    _seconds(bench, *loop, _warm_up(bench))
    for group, seconds in [(SIZES[1], 3), (SIZES[1], 20), (SIZES[2], 5), (SIZES[3], 1), (Group(1920, 1080, 32), 1)]:
        video = bench.studio.video(group, seconds, bench.scratch / "in.mp4")
        yield (
            f"{group}, {seconds} s",
            _seconds(bench, sys.executable, "-c", DECODE, video),
            _seconds(bench, *loop, video) if group.faces == 1 else None,  # It finds none of so many.
            _library(bench, video),
            _command(bench, video, "-o", bench.scratch / "out.csv"),
            _uploaded(bench, video),
        )


def outputs(bench):
    """What each option and output costs a short video. The command writes a CSV unless the row says otherwise."""
    yield "Video", "Options", "Command", "Library", "REST"
    _warm_up(bench)
    out = bench.scratch / "out"
    table, rules = f"--output={out}.csv", bench.scratch / "rules.json"
    rules.write_text(json.dumps({"format_version": 1, "rules": CONDITIONS}))
    written = {
        "JSON Lines": [f"--output={out}.jsonl"],
        "`--episodes`": [table, f"--episodes={out}.eaf"],
        "`--summary`": [table, f"--summary={out}-summary.csv"],
        "`--report`": [table, f"--report={out}.html"],
        "`--overlay`": [table, f"--overlay={out}.mp4"],
    }
    # `options` has each part of `include` on its own.
    features = {title: chosen for title, chosen in bench.features().items() if not title.startswith("`include")}
    for group in SMALL_AND_LARGE:
        video = bench.studio.video(group, _FEATURE_SECONDS, bench.scratch / "in.mp4")
        for title, chosen in features.items():
            flags = [f"--{name}={rules if name == 'rules' else value}" for name, value in chosen.items()]
            yield (
                None if chosen else f"{group}, {_FEATURE_SECONDS} s",
                title,
                _command(bench, video, table, *flags),
                _library(bench, video, **chosen),
                _uploaded(bench, video, **chosen),
            )
        for title, flags in written.items():
            yield None, title, _command(bench, video, *flags), None, None
        frames = _folder_of(bench, bench.studio.stream(group), FPS * _FEATURE_SECONDS, f"{group} frames")
        yield None, "`--sequence` of JPEGs", _command(bench, frames, table, f"--sequence={FPS}"), None, None


def live(bench):
    """`mien live` on a file that plays in real time: milliseconds from a frame's arrival to its last OSC message."""
    yield "Frames", "Outputs", "Frames sent, %", "Median", "95th percentile"
    out = bench.scratch / "out"
    files = [f"--output={out}.csv", f"--overlay={out}.mp4", "--overwrite"]
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        for group in SMALL_AND_LARGE:
            video = bench.studio.video(group, _FEATURE_SECONDS, bench.scratch / "in.mp4")
            common = [str(video), f"--faces={group.faces}", f"--osc=127.0.0.1:{receiver.getsockname()[1]}"]
            for title, flags in (("OSC", []), ("OSC, CSV and overlay", files)):
                delays = live_loop.measure([*common, *flags])[:, 0]
                sent = round(100 * len(delays) / (FPS * _FEATURE_SECONDS))
                yield None if flags else group, title, sent, *np.percentile(delays, [50, 95]).tolist()


def _folder_of(bench, pictures, count, name):
    """`count` numbered files, which are the JPEG `pictures` over and over."""
    (folder := bench.scratch / name).mkdir()
    for number, picture in zip(range(count), itertools.cycle(pictures)):
        if number < len(pictures):
            (folder / f"{number}.jpg").write_bytes(picture)
        else:
            os.link(folder / f"{number % len(pictures)}.jpg", folder / f"{number}.jpg")
    return folder


def growth(bench):
    """`mien analyze` into a CSV, with a report for a video. Memory is that of the largest process."""
    yield "Input, 640x480", "CPU, s", "ms for each frame or picture", "Peak memory, MiB", "REST: CPU, s"
    out = bench.scratch / "out"
    command = [*ANALYZE, f"--tracker={bench.tracker}", f"--output={out}.csv"]
    _warm_up(bench)
    for name, seconds in {"3 s": 3, "1 minute": 60, "1 hour": 3600}.items():
        video = bench.studio.video(SIZES[1], seconds, bench.scratch / "in.mp4")
        spent, peak, _ = usage([*command, video, f"--report={out}.html"], bench.scratch)
        yield f"Video, {name}", spent, 1000 * spent / (FPS * seconds), round(peak), _uploaded(bench, video)
    for count in (1, 100, 10_000):
        folder = _folder_of(bench, bench.studio.stills(SIZES[1], 100), count, f"{count} pictures")
        spent, peak, _ = usage([*command, folder], bench.scratch)
        yield f"Pictures: {count:,}", spent, 1000 * spent / count, round(peak), None
