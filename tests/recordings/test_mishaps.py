"""Runs that meet a closed terminal, a full disk, a small temporary folder or a camera the wrong way up."""

import os
import pty
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest

import mien
from mien.export.movie import Movie
from mien.frames.video import read_video
from mien.recordings import scratch
from mien.recordings.orientation import Orientation
from support import analysing
from support.analysing import record_of, rows_of
from support.media import noise, write_video

analyze, still = analysing.analyze, analysing.still
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.mark.parametrize("nohup", [False, True])
def test_a_closed_terminal_keeps_the_rows_as_sigterm_does_unless_under_nohup(analyze, monkeypatch, nohup):
    write_video("in.mp4", noise(60))
    ours, theirs = pty.openpty()
    os.close(ours)

    def track(session, picture, t, real=mien.Session.track):
        if t in (0.2, 0.24):  # from the shell, and from the kernel
            os.kill(os.getpid(), signal.SIGHUP)
        return real(session, picture, t)

    monkeypatch.setattr(mien.Session, "track", track)
    # So that a failure does not end pytest.
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if nohup else lambda *_: None)
    terminal = os.fdopen(theirs, "w", buffering=1)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stderr", terminal)
            status = analyze("in.mp4", "-o", "out.jsonl")[2]
    finally:
        signal.signal(signal.SIGHUP, before)
        with pytest.raises(OSError, match="Input/output error"):
            terminal.close()
    rows = rows_of(Path("out.jsonl").read_text())
    assert (status, len(rows) == 60) == (("", True) if nohup else ("130", False))
    assert len(rows) == record_of("out.jsonl")["inputs"][0]["frames"] > 5


def test_no_file_with_a_name_holds_work_so_a_kill_leaves_nothing(analyze, tmp_path, monkeypatch):
    write_video("in.mp4", noise(30))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    seen = set()

    def add(movie, picture, t, real=Movie.add):
        real(movie, picture, t)
        seen.update(path.name for path in tmp_path.rglob("*"))

    monkeypatch.setattr(Movie, "add", add)
    assert analyze("in.mp4", "--out-dir", "out", "--overlay", ".mp4", "--episodes", ".eaf")[0]
    assert seen == {"in.mp4"} and len(list(read_video("out/in.mp4"))) == 30


@needs_full_device
@pytest.mark.parametrize(
    ("flag", "name"),
    [("-o", "a.csv"), ("--overlay", "a.png"), ("--report", "a.html"), ("--episodes", "a.eaf"), ("--summary", "a.csv")],
)
def test_a_full_disk_names_the_output_whose_record_is_not_complete(analyze, still, flag, name):
    Path(name).symlink_to("/dev/full")
    succeeded, _, messages = analyze(still, flag, name, "--overwrite")
    assert not succeeded and f"cannot write {name}: No space left on device (bad_output)" in messages
    assert not record_of(name)["complete"]


@needs_full_device
def test_a_full_temporary_folder_is_named(analyze, monkeypatch):
    write_video("in.mp4", noise(3))
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Path("/dev/full").open("r+b"))  # noqa: SIM115
    messages = analyze("in.mp4", "-o", "out.csv", "--overlay", "out.mp4")[2]
    assert "in.mp4: cannot write a temporary file in /" in messages and "(bad_output)" in messages
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(("free", "expected"), [(64e6, "results"), (3e9, "shm")])
def test_work_waits_elsewhere_if_the_temporary_folder_is_as_small_as_a_containers(
    tmp_path, monkeypatch, free, expected
):
    room, usage = {"shm": free, "results": 9e9}, shutil.disk_usage(tmp_path)
    for name in room:
        (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "shm"))
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage._replace(free=room.get(folder.name, 1e9)))
    assert scratch.scratch_folder(tmp_path / "results") == tmp_path / expected


@pytest.mark.parametrize("quarters", [1, 3])
def test_a_picture_on_its_side_is_turned_the_right_way(portrait, tmp_path, quarters):
    orientation = Orientation()
    orientation.see(next(read_video(write_video(tmp_path / "in.mp4", [np.rot90(portrait, quarters)]))))
    assert orientation.rotation("neural", None) == 90 * quarters


def test_an_upside_down_camera_gives_the_upright_results_and_a_message(analyze, portrait):
    write_video("in.mp4", [np.rot90(portrait, 2)] * 3)
    _, rows, messages = analyze("in.mp4", "--overlay", "out.mp4")
    assert [face["box"] for row in rows for face in row["faces"]] == [
        pytest.approx(mien.analyze(portrait).faces[0].box, abs=6)
    ] * 3
    assert "upside down" in messages
    assert record_of("out.mp4")["inputs"][0]["rotation"] == 180
    assert np.median(cv2.absdiff(next(read_video("out.mp4")).colour(), portrait)) < 8


def test_a_video_on_its_side_is_turned_even_if_the_tracker_can_follow_it_as_it_is(analyze, portrait):
    square = portrait[:, 80:560]
    turns = [cv2.getRotationMatrix2D((240, 240), min(30 + 15 * index, 90), 1) for index in range(24)]
    pictures = [cv2.warpAffine(square, turn, (480, 480), borderMode=cv2.BORDER_REPLICATE) for turn in turns]
    write_video("in.mp4", pictures)
    as_it_is = analyze("in.mp4", "--region=0,0,480,480")[1]
    assert all(row["faces"] for row in as_it_is) and as_it_is[-1]["faces"][0]["pose"]["roll"] < -70
    _, rows, messages = analyze("in.mp4")
    assert "on its side" in messages and abs(rows[-1]["faces"][0]["pose"]["roll"]) < 20


def test_a_raw_stream_is_found_in_a_folder_and_its_rate_is_named(analyze):
    write_video("pi.h264", noise(3))
    succeeded, rows, messages = analyze(".")
    assert (succeeded, len(rows)) == (True, 3) and "taken to be 25 a second" in messages


@pytest.mark.parametrize("tracker", ["tree", "particles", "aam"])
def test_a_neutral_picture_is_measured_by_the_tracker_that_uses_it(analyze, portrait, tracker):
    write_video("in.mkv", [portrait] * 4, codec="ffv1")
    cv2.imwrite("rest.png", portrait)
    command = "in.mkv", "--tracker", tracker, "--overwrite", "-o", "out.jsonl", "--neutral"

    def baseline(neutral):
        assert analyze(*command, neutral)[0]
        return record_of("out.jsonl")["inputs"][0]["baselines"]["0"]

    pictured, filmed = baseline("rest.png"), baseline("0-1")
    assert (pictured["model"], pictured["kind"]) == (filmed["model"], "calibrated")


def test_a_kept_baseline_of_other_models_does_not_pass_for_a_calibration(analyze, portrait):
    write_video("in.mp4", [portrait] * 2)
    kept = Path(__file__).parents[1] / "stored" / "v1" / "baseline.json"
    Path("kept.json").write_text(
        mien.Baseline.model_validate_json(kept.read_bytes()).model_copy(update={"model": "other"}).model_dump_json()
    )
    _, rows, messages = analyze("in.mp4", "--neutral", "kept.json")
    assert "another tracker or other models" in messages and rows[0]["faces"][0]["baseline"] == "prior"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--report", "a.html"], "wrote a.html\n"),
        (["--out-dir", "out", "--report", ".html"], "wrote 2 files in out, out/index.html\n"),
    ],
)
def test_a_terminal_is_told_what_was_written_and_gets_no_json(analyze, still, monkeypatch, flags, said):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert analyze(still, *flags) == (True, [], f"mien: {said}")
    assert len(analyze(still)[1]) == 1


@pytest.mark.parametrize("name", ["in.mp4", "in.h264"])
@pytest.mark.parametrize("read", [mien.analyze_video, mien.analyze_recording])
def test_the_library_turns_an_upside_down_video_and_says_so(portrait, tmp_path, caplog, read, name):
    results = list(read(write_video(tmp_path / name, [0 * portrait] + [np.rot90(portrait, 2)] * 5)))
    assert [face.box for result in results[3:] for face in result.faces] == [
        pytest.approx(mien.analyze(portrait).faces[0].box, abs=6)
    ] * 3
    assert "upside down" in caplog.text


def test_an_upside_down_neutral_video_is_turned(analyze, portrait):
    write_video("rest.mp4", [np.rot90(portrait, 2)] * 3)
    write_video("in.mp4", [portrait] * 3)
    assert {face["baseline"] for row in analyze("in.mp4", "--neutral=rest.mp4")[1] for face in row["faces"]} == {
        "calibrated"
    }
