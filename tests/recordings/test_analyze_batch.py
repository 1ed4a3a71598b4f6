import contextlib
import multiprocessing
import os
import pty
import shutil
import signal
import subprocess
import sys
import threading
import time
import weakref
from pathlib import Path

import pandas as pd
import psutil
import pytest

from mien.export.record import Provenance
from mien.recordings.batch import pool
from mien.recordings.batch.job import Job
from mien.recordings.batch.outputs import Output
from mien.recordings.batch.targets import Target
from mien.recordings.recording import Method
from mien.recordings.source import Source
from support import ROOT, analysing
from support.analysing import record_in_folder, record_of
from support.media import cut_in_half, encoded, noise, write_video

analyze, still = analysing.analyze, analysing.still
EXAMPLES = ROOT / "examples"
COMMAND = [sys.executable, "-m", "mien", "analyze"]


def files_in(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in files}


def job_of(path, **wanted):
    return Job(Source(path), Method.of({}, None, False, None), None, wanted, path.parent)


def output_of(kind, path, jobs):
    method = jobs[0].method
    target = Target.at(kind, path, [job.source for job in jobs])
    return Output(target, method.options, Provenance.of(method.settings(), None), path.parent)


def test_files_share_the_cores_and_give_the_rows_of_one_at_a_time_in_order(analyze, portrait):
    write_video("a.mp4", [portrait] * 40)
    write_video("b.mp4", [portrait] * 2)
    Path("c.mp4").write_text("not a video")
    succeeded, rows, messages = analyze("a.mp4", "c.mp4", "b.mp4", "--jobs=2")
    assert not succeeded and "c.mp4 is not a video" in messages
    assert rows == analyze("a.mp4")[1] + analyze("b.mp4")[1]


def test_a_worker_that_dies_fails_only_its_own_file(tmp_path):
    before = set(psutil.Process().children())
    jobs = [job_of(write_video(tmp_path / name, noise(count))) for name, count in (("a.mp4", 600), ("b.mp4", 2))]

    def advance(*_):
        for child in set(psutil.Process().children()) - before:
            if child.status() != psutil.STATUS_ZOMBIE and "spawn_main" in " ".join(child.cmdline()):
                child.kill()

    (_, first), (_, second) = pool.in_workers(jobs, 1, advance, threading.Event())
    assert (first.error.code, second.input.status, second.input.frames) == ("worker_died", "done", 2)


def test_a_worker_ignores_ctrl_c_even_if_it_inherits_nothing_as_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr("mien.recordings.worker.handling", lambda _: contextlib.nullcontext())  # only in this process
    job = job_of(write_video(tmp_path / "a.mp4", noise(200)))

    def advance(*_):
        for child in multiprocessing.active_children():
            os.kill(child.pid, signal.SIGINT)

    ((_, outcome),) = pool.in_workers([job], 1, advance, threading.Event())
    assert (outcome.input.status, outcome.input.frames) == ("done", 200)


def test_a_finished_report_lets_go_of_its_digest(tmp_path):
    job = job_of(write_video(tmp_path / "a.mp4", noise(2)), report=".html")
    output, outcome = output_of("report", tmp_path / "a.html", [job]), job.run(lambda _: True)
    output.add(job.source, outcome)
    digest = weakref.ref(outcome.digest)
    del outcome
    assert digest() is None and f"<h1>{tmp_path.name}/a.mp4</h1>" in (tmp_path / "a.html").read_text()


def test_an_output_folder_mirrors_the_inputs_and_keeps_namesakes_apart(analyze, portrait):
    for name in ("study/p1/face.jpg", "study/p2/face.jpg", "study/p2/Face.png", "study/p2/v1.2.jpg"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(encoded(portrait[::2, ::2]))
    write_video("study/talk.mp4", noise(3))
    assert analyze("study", "--out-dir", "new/out", "-o", ".jsonl", "--overlay", "drawn.mp4", "--report", "html")[0]
    stems = ["p1/face", "p2/face.jpg", "p2/Face.png", "p2/v1.2"]
    expected = {f"{stem}.{ending}" for stem in stems for ending in ("jsonl", "drawn.png", "html")}
    expected |= {"talk.jsonl", "talk.drawn.mp4", "talk.html", "index.html"}
    records = {f"{Path(name).parent / '.mien' / Path(name).name}.json" for name in expected}
    assert files_in("new/out").keys() == expected | records


def test_a_second_run_does_only_what_is_missing_even_beside_the_inputs(analyze, still):
    command = ".", "--out-dir", ".", "--overlay", "drawn.png"
    assert analyze(*command)[0]
    before = files_in(".")
    assert analyze(*command) == (True, [], "mien: skipped 1 of 1 files, which are finished\n")
    assert files_in(".") == before
    shutil.copy(still, "new.jpg")
    Path("still.drawn.png").unlink()
    os.utime(still, (1, 1))  # as when a study is copied to another disk
    assert analyze(*command)[0]
    written = {name for name, when in files_in(".").items() if before.get(name) != when and not name.endswith("json")}
    assert written == {"still.jpg", "new.jpg", "new.csv", "new.drawn.png", "still.drawn.png"}


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (lambda: None, ["--mirrored"], "other settings (mirrored)"),
        (lambda: Path("still.jpg").write_bytes(encoded(noise(1)[0])), [], "not made from still.jpg as it is now"),
        (lambda: Path("out/.mien/still.csv.json").unlink(), [], "still.csv exists"),
    ],
    ids=["other options", "another input", "not ours"],
)
def test_an_output_from_other_work_is_neither_taken_as_finished_nor_replaced_unasked(
    analyze, still, change, flags, cause
):
    analyze("still.jpg", "--out-dir", "out")
    change()
    before = files_in("out")
    succeeded, _, messages = analyze("still.jpg", "--out-dir", "out", *flags)
    assert not succeeded and cause in messages and files_in("out") == before
    assert analyze("still.jpg", "--out-dir", "out", *flags, "--overwrite")[0]
    assert files_in("out")["still.csv"] > before["still.csv"]


def test_the_rows_of_a_broken_video_give_way_to_its_mended_self_and_to_no_other_file(analyze):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        write_video(Path(folder, "talk.mp4"), noise(40))
    cut_in_half(Path("a/talk.mp4"))
    assert "broken_video" in analyze("a", "--out-dir", "out")[2]
    before = files_in("out")
    assert "not made from b/talk.mp4" in analyze("b", "--out-dir", "out")[2] and files_in("out") == before
    shutil.copy("b/talk.mp4", "a")
    assert analyze("a", "--out-dir", "out")[0] and len(pd.read_csv("out/talk.csv")) == 40


def test_a_file_keeps_its_one_output_when_a_namesake_comes_or_goes(analyze):
    write_video("talk.mp4", noise(3))
    assert analyze("talk.mp4", "--out-dir", "out")[0]
    write_video("talk.mov", noise(2))
    assert "skipped 1 of 2" in analyze("talk.mp4", "talk.mov", "--out-dir", "out")[2]
    assert "skipped 1 of 1" in analyze("talk.mov", "--out-dir", "out")[2]
    assert {path.name: len(pd.read_csv(path)) for path in Path("out").glob("*.csv")} == {
        "talk.csv": 3,
        "talk.mov.csv": 2,
    }


def test_a_break_before_the_neutral_range_is_named_as_the_cause(analyze):
    cut_in_half(write_video(Path("talk.mp4"), noise(40)))
    messages = analyze("talk.mp4", "--neutral", "1.2-1.5")[2]
    assert "breaks off" in messages and "neutral range" in messages and "(broken_video)" in messages


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_keeps_finished_files_and_the_same_command_completes_it(analyze, tmp_path, number):
    write_video("a.mp4", noise(3))
    write_video("b.mp4", noise(1200))
    (scratch := tmp_path / "scratch").mkdir()
    arguments = ["a.mp4", "b.mp4", "--out-dir", "out", "--jobs=1"]
    with subprocess.Popen(
        [*COMMAND, *arguments],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as run:
        while run.poll() is None and not (
            Path("out/.mien/a.csv.json").exists() and '"complete": true' in Path("out/.mien/a.csv.json").read_text()
        ):
            time.sleep(0.005)
        # A terminal signals the whole group. A kill hits only the command, whose workers must then end by themselves.
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        _, messages = run.communicate(timeout=60)
    assert "Traceback" not in messages
    assert (run.returncode, list(scratch.iterdir())) == (130 if number == signal.SIGINT else -number, [])
    first = files_in("out")["a.csv"]
    messages = "mien: skipped 1 of 2 files, which are finished\nmien: no face was found in b.mp4\n"
    assert analyze(*arguments) == (True, [], messages)
    assert files_in("out")["a.csv"] == first
    assert record_in_folder("out/b.csv")["complete"] and pd.read_csv("out/b.csv").frame.tolist() == list(range(1, 1201))


def test_a_run_that_ends_while_it_writes_a_record_can_be_resumed(analyze, still, monkeypatch):
    def fill_the_disk_at_the_end(path, text, encoding, **_):
        complete = '"complete": true' in text
        path.write_bytes(text.encode(encoding)[: 50 if complete else None])
        if complete:
            raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_text", fill_the_disk_at_the_end)
        assert not analyze(".", "--out-dir=out")[0]
    assert analyze(".", "--out-dir=out") == (True, [], "")
    assert record_in_folder("out/still.csv")["complete"]
    assert files_in("out").keys() == {"still.csv", ".mien/still.csv.json"}


def test_a_shared_output_that_is_cut_short_keeps_the_files_that_finished_out_of_turn(tmp_path):
    output = tmp_path / "out.csv"
    sources = [write_video(tmp_path / name, noise(2)) for name in ("a.mp4", "b.mp4", "c.mp4")]
    jobs = [job_of(source, rows=".csv") for source in sources]
    shared = output_of("rows", output, jobs)
    for job in (jobs[2], jobs[1]):
        shared.add(job.source, job.run(lambda _: True))
    shared.close()
    assert pd.read_csv(output).source.tolist() == [str(sources[index]) for index in (1, 1, 2, 2)]
    assert [entry["status"] for entry in record_of(output)["inputs"]] == ["interrupted", "done", "done"]


def test_a_terminal_gets_a_progress_bar(still, tmp_path):
    ours, theirs = pty.openpty()
    try:
        command = [*COMMAND, still, "-o", tmp_path / "out.csv"]
        subprocess.run(command, stderr=theirs, check=True, env=os.environ | {"TERM": "xterm"}, timeout=60)
        shown = os.read(ours, 65536).decode()
    finally:
        os.close(ours)
        os.close(theirs)
    assert "1 of 1 files" in shown and "100%" in shown


def test_the_study_example_counts_the_nod_and_the_shake_of_the_sample_clip(tmp_path):
    (folder := tmp_path / "videos" / "p01").mkdir(parents=True)
    shutil.copy(EXAMPLES / "demo.mp4", folder / "task.mp4")
    write_video(folder / "wall.mp4", noise(3))
    command = [sys.executable, EXAMPLES / "study.py", folder.parent, tmp_path / "results"]
    heads, cells = map(
        str.split, subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    )
    line = dict(zip(heads, cells, strict=True))
    counts = [line[name] for name in ("participant", "files", "broken", "seconds", "smiles", "nods", "shakes")]
    assert counts == ["p01", "2", "0", "14.0", "1", "1", "1"]
    assert 0.05 < float(line["smiling"]) < 0.25  # for 1.8 of its 14 seconds
