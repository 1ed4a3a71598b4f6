"""A study's folder: shards, runs that meet in it, sequences, and what covers the whole of it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pandas as pd
import pytest

from mien.recordings.batch import study
from mien.recordings.batch.job import Job
from support import ROOT, analysing
from support.analysing import record_in_folder
from support.media import encoded, noise, write_video

analyze, still = analysing.analyze, analysing.still


def videos(*names):
    """Each of another length, from two frames up."""
    for count, name in enumerate(names, 2):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        write_video(name, noise(count))


def tables_in(folder):
    return {path.relative_to(folder).as_posix(): len(pd.read_csv(path)) for path in Path(folder).rglob("*.csv")}


def test_shards_take_each_file_once_and_the_last_to_end_sums_up_them_all(analyze):
    videos("study/p1/talk.mp4", "study/p2/talk.mp4", "study/p3/talk.mp4")
    command = "study", "--out-dir", "out", "--summary", "summary.csv", "--jobs=1"
    assert analyze(*command, "--shard", "2/2")[0]
    assert tables_in("out") == {"p2/talk.csv": 3}
    assert list(pd.read_csv("summary.csv").status) == ["missing", "done", "missing"]
    assert "has nothing to do" in analyze(*command, "--shard", "4/4")[2]
    assert analyze(*command, "--shard", "1/2")[0]
    assert tables_in("out") == {"p1/talk.csv": 2, "p2/talk.csv": 3, "p3/talk.csv": 4}
    assert list(pd.read_csv("summary.csv").status) == ["done"] * 3
    assert analysing.record_of("summary.csv")["complete"]


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "a/b", "1/0"])
def test_a_wrong_shard_is_refused(analyze, still, shard):
    assert "K from 1 to N" in analyze(still, "--shard", shard)[2]


def test_a_shard_that_ends_while_another_writes_the_summary_is_in_it(analyze, monkeypatch):
    videos("study/a.mp4", "study/b.mp4")
    assert analyze("study", "--out-dir", "out", "--shard", "2/2")[0]
    theirs = Path("out/.mien/b.csv.json").rename("late.json")

    def write(*arguments, real=study._write):
        if theirs.exists():
            theirs.rename("out/.mien/b.csv.json")
        real(*arguments)

    monkeypatch.setattr(study, "_write", write)
    assert analyze("study", "--out-dir", "out", "--shard", "1/2", "--summary", "out/summary.csv")[0]
    assert list(pd.read_csv("out/summary.csv").status) == ["done", "done"]


def test_the_summary_and_overview_cover_earlier_runs_and_failures_without_a_second_analysis(analyze, portrait):
    Path("study").mkdir()
    write_video("study/<a> #1.mp4", [portrait] * 3)
    assert analyze("study", "--out-dir", "out", "--report", ".html", "--episodes", ".csv")[0]
    Path("junk.mp4").write_text("not a video")
    assert not analyze("junk.mp4", "--out-dir", "out", "--summary", "out/all.csv")[0]
    rows = pd.read_csv("out/all.csv")
    assert (list(rows.source), list(rows.status)) == (["study/<a> #1.mp4", "junk.mp4"], ["done", "failed"])
    assert rows.frames[0] == 3 and Path("out/<a> #1.episodes.csv").exists()
    page = Path("out/index.html").read_text("utf-8")
    assert '<a href="%3Ca%3E%20%231.html">study/&lt;a&gt; #1.mp4</a>' in page and "(bad_video)" in page


def test_a_users_own_file_is_not_replaced_by_the_studys(analyze, still):
    Path("mine.csv").write_text("a week's work")
    assert "mine.csv exists" in analyze(still, "--out-dir", "out", "--summary", "mine.csv")[2]
    assert "one file for the whole study" in analyze(still, "--out-dir", "out", "--summary", ".csv")[2]


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_a_users_own_index_page_is_kept_in_place_of_the_overview(analyze, flags):
    videos("a.mp4")
    Path("out").mkdir()
    Path("out/index.html").write_text("a week's work")
    succeeded, _, said = analyze("a.mp4", "--out-dir", "out", "--report", ".html", *flags)
    assert succeeded and "no overview" in said and Path("out/a.html").exists()
    assert Path("out/index.html").read_text() == "a week's work"


def test_the_report_of_an_input_named_index_is_kept_in_place_of_the_overview(analyze):
    videos("index.mp4", "b.mp4")
    assert analyze("index.mp4", "--out-dir", "out", "--report", ".html")[0]
    report = Path("out/index.html").read_bytes()
    assert analyze("b.mp4", "--out-dir", "out", "--report", ".html", "--overwrite")[0]
    assert Path("out/index.html").read_bytes() == report


def test_a_summary_of_files_with_different_settings_says_so(analyze):
    videos("a.mp4", "b.mp4")
    assert analyze("a.mp4", "--out-dir", "out", "--mirrored")[0]
    assert "same settings (mirrored)" in analyze("b.mp4", "--out-dir", "out", "--summary", "all.csv")[2]


def test_every_file_that_is_not_hidden_in_the_folder_is_a_frame_table(analyze):
    """OpenFaceR's read_face_csvs reads all that R's list.files gives."""
    videos("study/a.mp4", "study/b.mp4")
    assert analyze("study", "--out-dir", "out", "--jobs=1")[0]
    assert sorted(path.name for path in Path("out").iterdir() if path.name[0] != ".") == ["a.csv", "b.csv"]


def test_a_record_of_version_1_beside_its_table_resumes_under_the_same_models(analyze):
    shutil.copy(ROOT / "examples" / "demo.mp4", ".")
    videos("other.mp4")
    assert analyze("other.mp4", "--out-dir", "out")[0]
    old = json.loads((ROOT / "tests" / "stored" / "v1" / "demo.csv.json").read_bytes())
    now = record_in_folder("out/other.csv")["made_with"]
    old["made_with"] |= {"version": now["version"], "models": now["models"]}
    Path("out/demo.csv.json").write_text(json.dumps(old))
    Path("out/demo.csv").write_text("frame\n1\n")
    assert "skipped 1 of 1" in analyze("demo.mp4", "--out-dir", "out", "--faces=1")[2]
    videos("demo.mp4")
    assert analyze("demo.mp4", "--out-dir", "out", "--overwrite")[0]
    assert record_in_folder("out/demo.csv")["complete"] and not Path("out/demo.csv.json").exists()


@pytest.mark.parametrize("parts", [("study/p1", "study"), ("study", "study/p1")])
def test_a_file_is_in_the_results_once_whichever_part_of_the_study_is_run_first(analyze, parts):
    videos("study/p1/talk.mp4", "study/p2/talk.mp4")
    Path("study/p3").mkdir()
    shutil.copy2("study/p1/talk.mp4", "study/p3")  # a copy is a file of its own
    assert analyze(parts[0], "--out-dir", "out", "--jobs=1")[0]
    succeeded, _, messages = analyze(parts[1], "--out-dir", "out", "--jobs=1")
    assert succeeded and "study/p1/talk.mp4 keeps the place" in messages
    assert sorted(tables_in("out").values()) == [2, 2, 3]


@pytest.mark.parametrize("output", [["--out-dir", "."], ["-o", "talk.csv"], ["-o", "talk.csv", "--overwrite"]])
def test_of_two_runs_at_once_for_one_name_the_later_is_refused(analyze, monkeypatch, output):
    videos("p1/talk.mp4", "p2/talk.mp4")

    def run(job, pace, real=Job.run):
        if job.source.path == Path("p1/talk.mp4"):
            assert analyze("p2", *output)[0]
        return real(job, pace)

    monkeypatch.setattr(Job, "run", run)
    succeeded, _, messages = analyze("p1", *output)
    assert not succeeded and "another run has written talk.csv" in messages
    assert set(pd.read_csv("talk.csv").source) == {"p2/talk.mp4"}


@pytest.mark.parametrize("during", [True, False], ids=["during the run", "after it"])
def test_a_file_that_grows_is_made_again(analyze, monkeypatch, during):
    half = write_video(Path("talk.ts"), noise(20)).read_bytes()

    def finish(*arguments, real=Job._collector):
        Path("talk.ts").write_bytes(2 * half)
        return real(*arguments)

    with monkeypatch.context() as patch:
        if during:
            patch.setattr(Job, "_collector", finish)
        succeeded, _, messages = analyze("talk.ts", "--out-dir", "out")
    assert succeeded != during == ("changed while it was read" in messages)
    Path("talk.ts").write_bytes(2 * half)
    assert analyze("talk.ts", "--out-dir", "out")[0] and tables_in("out") == {"talk.csv": 40}


def images(*names):
    """Each wider than the one before, so that a row tells which it is of."""
    for index, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(encoded(cv2.resize(noise(1)[0], (20 + index, 20)), "PNG"))


def test_numbered_images_are_one_video_in_natural_order(analyze):
    images(*(f"take.1/f{number}.png" for number in range(8, 12)), "take.1/board.png")
    succeeded, rows, _ = analyze("take.1", "--sequence", 10, "--jobs=1")
    assert succeeded
    assert [(row["source"], row["t"], row["width"]) for row in rows] == [
        ("take.1/board.png", 0, 24),
        *(("take.1", index / 10, 20 + index) for index in range(4)),
    ]


def test_cameras_that_are_named_after_the_frames_number_are_not_merged(analyze):
    images(*(f"s/frame_{number:03}_cam{camera}.png" for camera in (1, 2) for number in (1, 2, 3)))
    assert analyze("s", "--sequence", 10, "--out-dir", "out", "--jobs=1")[0]
    assert tables_in("out") == {"frame_#_cam1.csv": 3, "frame_#_cam2.csv": 3}


def test_each_cameras_images_are_a_sequence_of_their_own_and_gaps_are_named(analyze):
    images(*(f"s/cam{camera}_{number:03}.png" for camera in (1, 2) for number in (1, 2, 2 + camera)))
    succeeded, _, messages = analyze("s", "--sequence", 10, "--out-dir", "out", "--jobs=1")
    assert succeeded and tables_in("out") == {"cam1_#.csv": 3, "cam2_#.csv": 3}
    assert messages.count("numbers have no image") == 1 and "cam2_#.png: 1 of its numbers" in messages


@pytest.mark.parametrize(
    ("numbers", "times"),
    [((7, 8, 10, 11), [0, 0.1, 0.3, 0.4]), ((0, 5, 15), [0, 0.1, 0.3]), ((0, 33, 67), [0, 0.1, 0.2])],
)
def test_the_frames_after_a_lost_one_keep_their_times(analyze, numbers, times):
    images(*(f"take/{number}.png" for number in numbers))
    assert [row["t"] for row in analyze("take", "--sequence", 10)[1]] == times


def test_a_sequence_has_an_overlay_and_resumes_like_a_video(analyze):
    images("take.1/1.png", "take.1/2.png")
    command = "take.1", "--sequence", 25, "--out-dir", "out", "--overlay", ".mp4"
    assert analyze(*command)[0] and Path("out/take.1.mp4").exists()
    assert "skipped 1 of 1" in analyze(*command)[2]
    Path("take.1/3.png").write_text("half a picture")
    shutil.copy("take.1/1.png", "take.1/4.png")
    assert "take.1/3.png" in analyze(*command)[2]
    assert list(pd.read_csv("out/take.1.csv").timestamp) == [0, 0.04, 0.12]
    os.chdir("take.1")
    assert "other settings (sequence)" in analyze(".", "--sequence", 30, "--out-dir", "../out")[2]


@pytest.mark.parametrize(("rate", "cause"), [("0", "frames a second"), ("nan", "frames a second"), ("25", "numbers")])
def test_a_sequence_needs_a_rate_and_numbered_images(analyze, still, rate, cause):
    assert cause in analyze(".", "--sequence", rate)[2]


def test_the_slurm_and_kubernetes_examples_run_at_once_into_one_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    videos("videos/p1/talk.mp4", "videos/p2/talk.mp4")
    job = (ROOT / "examples" / "study-job.yaml").read_text()
    commands = (
        ["sh", "-c", " ".join(re.search(r">-\n(.*\n.*)", job)[1].split())],
        ["bash", ROOT / "examples" / "study.slurm", "videos", "results"],
    )
    places = {"JOB_COMPLETION_INDEX": "0", "SLURM_ARRAY_TASK_ID": "2", "SLURM_ARRAY_TASK_COUNT": "8"}
    variables = os.environ | places | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    shards = [subprocess.Popen(command, env=variables) for command in commands]
    assert [shard.wait() for shard in shards] == [0, 0]
    assert list(pd.read_csv("results/summary.csv").status) == ["done", "done"]
