import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest

import mien
from mien.frames.video import Stated
from mien.recordings import cores, relay
from support import analysing
from support.media import cut_in_half, noise, write_video

analyze = analysing.analyze
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only a forked helper has the test's short legs")
FRAMES = 100  # in four legs


@pytest.fixture(autouse=True)
def short_legs(monkeypatch):
    monkeypatch.setattr(relay, "RELAY", relay.RELAY._replace(frames_per_leg=6, warm_up=8, patience=20))


@pytest.fixture
def here(monkeypatch):
    """The times that this process tracks."""
    times = []

    def track(session, image, t, real=mien.Session.track):
        times.append(t)
        return real(session, image, t)

    monkeypatch.setattr(mien.Session, "track", track)
    return times


@pytest.fixture
def swaying(portrait):
    small = cv2.resize(portrait, (256, 192), interpolation=cv2.INTER_AREA)
    return [np.roll(small, round(12 * np.sin(index / 9)), 1) for index in range(FRAMES)]


def with_key_frames(path, pictures, codec="libx264", **options):
    def prepare(stream):
        stream.codec_context.options = {"g": "15", "preset": "veryfast", **options}

    return write_video(path, pictures, codec=codec, prepare=prepare)


def ids(rows):
    return [[face["id"] for face in row["faces"]] for row in rows]


@pytest.mark.parametrize(("seconds", "legs"), [(0, 1), (39, 1), (40, 2), (200, 4), (36_000, 8)])
def test_the_legs_follow_from_the_length(monkeypatch, seconds, legs):
    monkeypatch.undo()
    assert relay.borders_of(Stated(5, 5 + seconds + 0.02, 25)) == [5 + seconds * k / legs for k in range(1, legs)]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("in.mp4", "libx264", {"x264-params": "open-gop=1"}),
        ("in.mkv", "libx264", {}),
        ("in.ts", "libx264", {}),
        ("in.avi", "mpeg4", {"b": "2M"}),
    ],
)
def test_any_number_of_cores_gives_the_same_rows(analyze, swaying, here, name, codec, options):
    with_key_frames(name, swaying, codec, **options)
    alone = analyze(name, "--jobs=1")
    assert ids(alone[1]) == [[0]] * FRAMES and [row["id"] for row in alone[1]] == list(range(FRAMES))
    here.clear()
    assert analyze(name, "--jobs=3") == alone
    assert max(here) < 2 + alone[1][0]["t"]
    assert not multiprocessing.active_children()


def test_a_sequence_is_shared_too(analyze, swaying, here):
    for index, picture in enumerate(swaying):
        cv2.imwrite(f"{index}.jpg", picture)
    shared = analyze(".", "--sequence=25", "--jobs=2")
    assert max(here) < 3 and shared == analyze(".", "--sequence=25", "--jobs=1")


@pytest.mark.parametrize("away", [range(45, 85), range(10, 70)], ids=["within the grace", "for longer"])
def test_ids_and_points_are_those_of_one_session_when_a_face_is_away_at_a_border(analyze, swaying, away):
    with_key_frames("in.mp4", [0 * one if index in away else one for index, one in enumerate(swaying)])
    rows, once = analyze("in.mp4", "--jobs=4")[1], list(mien.analyze_video("in.mp4"))
    assert rows == analyze("in.mp4", "--jobs=1")[1]
    pairs = [
        pair for row, result in zip(rows, once, strict=True) for pair in zip(row["faces"], result.faces, strict=False)
    ]
    assert len(pairs) > FRAMES - len(away) - 4  # The search for a face that returns may be at another stage.
    assert all(ours["id"] == theirs.id for ours, theirs in pairs)
    assert np.abs([np.subtract(ours["landmarks"], theirs.landmarks) for ours, theirs in pairs]).max() < 1


def test_the_one_face_that_is_followed_does_not_yield_to_a_larger_one_at_a_border(analyze, swaying):
    larger = cv2.resize(swaying[0], None, fx=1.5, fy=1.5)[48:240, 64:320]
    with_key_frames("in.mp4", [np.hstack([one, larger * (index > 5)]) for index, one in enumerate(swaying[:60])])
    rows = analyze("in.mp4", "--faces=1", "--jobs=2")[1]
    assert ids(rows) == [[0]] * 60 and all(row["faces"][0]["box"][0] < 256 for row in rows)


def holed(path, share):
    content = bytearray(path.read_bytes())
    start = round(share * len(content))
    content[start : start + 3000] = bytes(3000)
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [cut_in_half, lambda path: holed(path, 0.2), lambda path: holed(path, 0.8)])
def test_damage_in_any_leg_is_named_as_on_one_core(analyze, harm):
    harm(with_key_frames(Path("in.mp4"), noise(FRAMES)))
    shared = analyze("in.mp4", "--jobs=2")
    assert "broken_video" in shared[2] and shared == analyze("in.mp4", "--jobs=1")


def test_a_recording_that_is_joined_to_itself_loses_no_frame(analyze):
    once = with_key_frames(Path("in.ts"), noise(FRAMES)).read_bytes()
    Path("in.ts").write_bytes(3 * once)
    shared = analyze("in.ts", "--jobs=4")
    assert len(shared[1]) == 3 * FRAMES and shared == analyze("in.ts", "--jobs=1")


@pytest.mark.parametrize("fault", ["dies", "seeks too far"])
def test_a_helper_that_fails_costs_only_time(analyze, swaying, here, monkeypatch, fault):
    with_key_frames("in.mp4", swaying)
    if fault == "dies":
        monkeypatch.setattr(cores, "_help", lambda *_: os._exit(1))
    else:
        monkeypatch.setattr("mien.frames.video._LEAD", -0.7)
    shared = analyze("in.mp4", "--jobs=2")
    assert max(here) > 3.9 and shared == analyze("in.mp4", "--jobs=1")


def test_ctrl_c_while_waiting_for_a_helper_keeps_the_rows_before_its_legs(analyze, monkeypatch):
    with_key_frames("in.mp4", noise(2 * FRAMES))

    def chain(*arguments, real=cores._chain):
        os.kill(os.getpid(), signal.SIGINT)
        return real(*arguments)

    monkeypatch.setattr(cores, "_help", lambda *_: time.sleep(60))
    monkeypatch.setattr(cores, "_chain", chain)
    _, rows, messages = analyze("in.mp4", "--jobs=2")
    assert messages.endswith("130") and FRAMES < len(rows) < 2 * FRAMES and not multiprocessing.active_children()
    assert [round(row["t"] * 25) for row in rows] == list(range(len(rows)))


def test_a_long_video_is_turned_by_a_face_that_only_a_helper_saw(analyze, swaying):
    with_key_frames("in.mp4", [np.rot90(one, 2) * (index > 30) for index, one in enumerate(swaying)])
    _, rows, messages = analyze("in.mp4", "--jobs=4")
    assert "upside down" in messages and sum(map(len, ids(rows))) > 60


@pytest.mark.parametrize("forks", [True, False])
def test_a_command_that_is_killed_leaves_no_helper(tmp_path, forks):
    video = write_video(tmp_path / "in.mp4", noise(25) * 160, prepare=lambda it: it.options.update(preset="ultrafast"))
    script = f"from mien import cli; from mien.recordings import cores; cores._FORKS = {forks}; cli.main()"
    with subprocess.Popen([sys.executable, "-c", script, "analyze", video, "--jobs=3"]) as command:
        while len(helpers := psutil.Process(command.pid).children()) < 2:
            assert command.poll() is None
            time.sleep(0.02)
        command.kill()
    for tries in itertools.count():
        if not any(map(is_alive, helpers)):
            break
        assert tries < 400
        time.sleep(0.05)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
