import errno
import json
import os
import signal
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import mien
from media import cut_in_half, encoded, noise, write_video
from mien.cli import main
from mien.export.drawing import draw
from mien.export.movie import Movie
from mien.geometry import landmarks as lm
from mien.video import read_video
from motion import turned


@pytest.fixture
def analyze(monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder. Gives whether it succeeded, its rows and its messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mien", "analyze", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return not ended.value.code, rows_of(out), f"{err}{ended.value.code or ''}"

    return run


@pytest.fixture
def still(portrait, tmp_path):
    (tmp_path / "still.jpg").write_bytes(encoded(portrait))
    return tmp_path / "still.jpg"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_a_row_is_the_librarys_result_with_its_source(analyze, still):
    expected = json.loads(mien.analyze(still.read_bytes(), faces=1, landmarks=23, states=False).to_json())
    assert analyze(still.name, "--faces=1", "--landmarks=23", "--no-states") == (
        True,
        [expected | {"source": still.name}],
        "",
    )


def test_a_folder_is_read_in_order_and_stray_files_are_named_and_skipped(analyze, portrait, tmp_path):
    folder = tmp_path / "étude 一"
    (folder / "day 2").mkdir(parents=True)
    (folder / "A.JPG").write_bytes(encoded(portrait))
    write_video(folder / "day 2" / "面接.MOV", [portrait] * 2)
    strays = ["notes [draft].txt", "._A.JPG"]
    for name in strays:
        (folder / name).write_text("not a picture")
    succeeded, rows, messages = analyze(folder)
    assert succeeded
    assert [row["source"] for row in rows] == [str(folder / "A.JPG")] + [str(folder / "day 2" / "面接.MOV")] * 2
    assert all(row["faces"] for row in rows)
    assert all(name in messages for name in strays)


def test_a_linked_folder_is_named_and_read_only_if_it_is_given(analyze, still, tmp_path):
    (tmp_path / "circle").symlink_to(tmp_path)
    for folder in (".", "circle"):
        succeeded, rows, messages = analyze(folder)
        assert (succeeded, len(rows)) == (True, 1)
        assert "circle, a link to a folder" in messages


def test_a_dangling_link_is_named_and_fails_the_run(analyze, still, tmp_path):
    (tmp_path / "gone.jpg").symlink_to("nowhere.jpg")
    succeeded, rows, messages = analyze(".")
    assert (succeeded, len(rows)) == (False, 1)
    assert "cannot read gone.jpg" in messages


def test_an_unreadable_subfolder_is_named_and_fails_the_run(analyze, still, tmp_path, monkeypatch):
    def iterdir(folder, real=Path.iterdir):  # Permissions would not stop root.
        if folder.name == "locked":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(folder)

    (tmp_path / "locked").mkdir()
    monkeypatch.setattr(Path, "iterdir", iterdir)
    succeeded, rows, messages = analyze(".")
    assert (succeeded, len(rows)) == (False, 1)
    assert "cannot read locked: Permission denied (missing_input)" in messages


def test_a_run_without_a_row_neither_makes_nor_empties_outputs(analyze, tmp_path):
    (tmp_path / "junk.mp4").write_text("not a video")
    outputs, command = (
        [tmp_path / "out.jsonl", tmp_path / "out.mp4"],
        ["junk.mp4", "-o", "out.jsonl", "--overlay", "out.mp4"],
    )
    assert "bad_video" in analyze(*command)[2]
    assert not any(map(Path.exists, outputs))
    for output in outputs:
        output.write_text("a week's work")
    assert "bad_video" in analyze(*command, "--overwrite")[2]
    assert [output.read_text() for output in outputs] == ["a week's work"] * 2


@pytest.mark.parametrize(("flag", "suffix"), [("-o", ".jsonl"), ("--overlay", ".png")])
@pytest.mark.parametrize("stem", ["folder", "x" * 300, "link"], ids=["a folder", "too long", "a link to nowhere"])
def test_an_output_that_cannot_be_written_is_named(analyze, still, flag, suffix, stem):
    Path(f"folder{suffix}").mkdir()
    Path(f"link{suffix}").symlink_to("nowhere/out")
    succeeded, rows, messages = analyze(still, flag, stem + suffix, "--overwrite")
    assert (succeeded, rows) == (False, [])
    assert stem + suffix in messages and "bad_output" in messages


def test_sigterm_leaves_the_outputs_so_far_readable(analyze, tmp_path, monkeypatch):
    def add(movie, picture, t, real=Movie.add):
        real(movie, picture, t)
        if t > 0.18:
            os.kill(os.getpid(), signal.SIGTERM)

    write_video(tmp_path / "in.mp4", noise(20))
    monkeypatch.setattr(Movie, "add", add)
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # So that a failure does not end pytest.
    try:
        assert not analyze("in.mp4", "-o", "out.jsonl", "--overlay", "out.mp4")[0]
    finally:
        signal.signal(signal.SIGTERM, before)
    assert len(list(read_video(tmp_path / "out.mp4"))) == len(rows_of((tmp_path / "out.jsonl").read_text())) == 6


def test_bad_inputs_are_named_and_all_other_rows_are_kept(analyze, still, tmp_path):
    cut_in_half(write_video(tmp_path / "cut.mp4", noise(100)))
    (tmp_path / "bad.png").write_text("not a picture")
    succeeded, printed, messages = analyze("cut.mp4", "bad.png", still.name, "-o", "out.jsonl")
    sources = [row["source"] for row in rows_of((tmp_path / "out.jsonl").read_text())]
    assert (succeeded, printed) == (False, [])
    assert sources.count("cut.mp4") > 10
    assert sources[-1] == still.name
    assert all(word in messages for word in ("cut.mp4", "broken_video", "bad.png", "bad_image"))


def test_an_output_is_replaced_only_when_asked(analyze, still, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("a week's work")
    assert not analyze(still, "-o", output)[0]
    assert output.read_text() == "a week's work"
    assert analyze(still, "-o", output, "--overwrite")[0]
    assert len(rows_of(output.read_text())) == 1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("-o out.csv", "bad_output"),
        ("-o nowhere/out.jsonl", "bad_output"),
        ("--overlay out.mp4", "bad_output"),
        ("--overlay still.jpg --overwrite", "bad_output"),
        ("still.jpg --overlay out.png", "bad_output"),
        ("--faces 0 -o out.jsonl", "bad_option"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(analyze, still, tmp_path, arguments, code):
    before = still.read_bytes()
    succeeded, rows, messages = analyze(still, *arguments.split())
    assert (succeeded, rows) == (False, [])
    assert code in messages
    assert list(tmp_path.iterdir()) == [still]
    assert still.read_bytes() == before


def test_a_folder_with_nothing_to_analyse_is_an_error(analyze):
    assert "missing_input" in analyze(".")[2]


def assert_drawn_on(overlay, picture, row):
    change = cv2.absdiff(overlay[: picture.shape[0], : picture.shape[1]], picture).max(axis=2)
    x, y = np.round(row["faces"][0]["landmarks"]).astype(int).T
    assert np.median(change[y, x]) > 30
    assert np.median(change) < 8


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(4)], ids=["8 bits", "10 bits in 16"])
def test_the_overlay_of_a_still_has_the_points_on_the_picture(analyze, portrait, tmp_path, scale):
    cv2.imwrite(tmp_path / "in.png", portrait * scale)
    _, (row,), _ = analyze("in.png", "--faces=1", "--overlay", "résultat.PNG")
    assert_drawn_on(cv2.imread(tmp_path / "résultat.PNG"), portrait, row)


def test_the_overlay_of_a_video_keeps_each_frame_and_its_time_at_an_odd_size(analyze, portrait, tmp_path):
    picture, stamps = portrait[:479, :639], [0, 30, 100, 110, 600]
    write_video(tmp_path / "in.mkv", [picture] * 5, stamps, codec="ffv1")
    _, rows, _ = analyze("in.mkv", "--faces=1", "--overlay", "out.mp4")
    frames = list(read_video(tmp_path / "out.mp4"))
    assert [frame.t * 1000 for frame in frames] == pytest.approx(stamps)
    for frame, row in zip(frames, rows, strict=True):
        assert_drawn_on(frame.colour(), picture, row)


@pytest.mark.parametrize(("yaw", "pitch"), [(20, 0), (-20, 0), (0, 20), (0, -20)])
def test_the_direction_line_points_right_for_positive_yaw_and_up_for_positive_pitch(portrait, yaw, pitch):
    result = mien.analyze(turned(portrait, yaw, pitch), faces=1)
    (face,) = result.faces
    y, x = np.nonzero((draw(np.zeros_like(portrait), result) == (0, 190, 255)).all(axis=2))
    nose_x, nose_y = face.landmarks[lm.NOSE_TIP]
    right, up = x.mean() - nose_x, nose_y - y.mean()
    angle, reach = (face.pose.yaw, right) if yaw else (face.pose.pitch, up)
    assert np.sign(angle) == np.sign(reach) == np.sign(yaw + pitch)
    assert abs(reach) > 3
