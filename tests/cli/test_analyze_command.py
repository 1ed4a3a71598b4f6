import dataclasses
import errno
import hashlib
import json
import os
import shlex
import signal
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import mien
from mien.core import model_files
from mien.core.version import VERSION
from mien.export.drawing import draw
from mien.export.movie import Movie
from mien.frames.video import read_video
from mien.geometry import landmarks as lm
from mien.results import ActionUnit
from support import ROOT, analysing
from support.analysing import record_of, rows_of
from support.media import cut_in_half, encoded, noise, write_video
from support.motion import turned

DEMO = ROOT / "examples" / "demo.mp4"
analyze, still = analysing.analyze, analysing.still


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
    for name in ("notes [draft].txt", "._A.JPG", ".DS_Store"):
        (folder / name).write_text("not a picture")
    succeeded, rows, messages = analyze(folder)
    assert succeeded
    assert [row["source"] for row in rows] == [str(folder / "A.JPG")] + [str(folder / "day 2" / "面接.MOV")] * 2
    assert all(row["faces"] for row in rows)
    assert "notes [draft].txt" in messages and messages.count("skipped") == 1  # Nobody put the others there.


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


def signal_at(monkeypatch, owner, method, t, number):
    """Sends the signal when `method` has been called with that time."""

    real = getattr(owner, method)

    def patched(self, picture, when):
        if when == t:
            os.kill(os.getpid(), number)
        return real(self, picture, when)

    monkeypatch.setattr(owner, method, patched)


def test_ctrl_c_keeps_the_rows_of_all_that_was_tracked_and_says_so(analyze, tmp_path, monkeypatch):
    write_video(tmp_path / "in.mp4", noise(100))
    signal_at(monkeypatch, mien.Session, "track", 0.2, signal.SIGINT)
    _, _, messages = analyze("in.mp4", "-o", "out.jsonl")
    rows, record = rows_of((tmp_path / "out.jsonl").read_text()), record_of("out.jsonl")
    assert "interrupted" in messages and messages.endswith("130")
    assert 5 < len(rows) < 100 and [row["id"] for row in rows] == list(range(len(rows)))
    (entry,) = record["inputs"]
    assert (record["complete"], entry["status"], entry["frames"]) == (False, "interrupted", len(rows))


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_only_a_run_that_can_be_resumed_says_so(analyze, monkeypatch, flags):
    write_video("in.mp4", noise(100))
    signal_at(monkeypatch, mien.Session, "track", 0.2, signal.SIGINT)
    messages = analyze("in.mp4", "--out-dir", "out", *flags)[2]
    assert "interrupted" in messages and ("the same command goes on" in messages) == (not flags)


def test_a_files_name_cannot_steer_the_terminal(analyze, still):
    Path("\x1b[2J\n.mp4").touch()
    messages = analyze(".")[2]
    assert r"\x1b[2J\n.mp4 is not a video" in messages and "\x1b" not in messages


def test_an_overlay_that_cannot_be_written_is_named_and_costs_no_row(analyze):
    write_video("lapse.mkv", noise(4), [hours * 3_600_000 for hours in (0, 8, 16, 24)])  # MP4 holds no such pause.
    succeeded, rows, messages = analyze("lapse.mkv", "--overlay", "drawn.mp4")
    assert not succeeded and "lapse.mkv: the overlay cannot be written" in messages
    assert len(rows) == 4 and not Path("drawn.mp4").exists()


def test_sigterm_while_drawing_leaves_the_overlay_so_far_readable_and_every_row(analyze, tmp_path, monkeypatch):
    write_video(tmp_path / "in.mp4", noise(40))
    signal_at(monkeypatch, Movie, "add", 0.2, signal.SIGTERM)
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)  # So that a failure does not end pytest.
    try:
        assert not analyze("in.mp4", "-o", "out.jsonl", "--overlay", "out.mp4")[0]
    finally:
        signal.signal(signal.SIGTERM, before)
    assert 5 < len(list(read_video(tmp_path / "out.mp4"))) < len(rows_of((tmp_path / "out.jsonl").read_text())) == 40
    assert not record_of("out.mp4")["complete"]


def test_the_record_names_the_version_the_models_the_options_and_the_input(analyze, still):
    assert analyze(still.name, "-o", "out.csv", "--sensitivity=0.7", "--overlay", "out.png")[0]
    record = record_of("out.csv")
    made_with, (entry,) = record["made_with"], record["inputs"]
    assert record["complete"] and record == record_of("out.png")
    assert (made_with["version"], made_with["options"]["sensitivity"]) == (VERSION, 0.7)
    for name, checksum in [
        (model_files.SHIPPED / model_files.LANDMARKS, made_with["models"][model_files.LANDMARKS]),
        (still, entry["file"]["sha256"]),
    ]:
        assert hashlib.sha256(name.read_bytes()).hexdigest() == checksum


def test_a_users_own_file_in_the_records_place_is_not_replaced(analyze, still):
    Path("out.csv.json").write_text('{"mine": 1}')
    assert "out.csv.json exists" in analyze(still, "-o", "out.csv")[2]
    assert Path("out.csv.json").read_text() == '{"mine": 1}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_come_from_a_file_as_editors_save_it(analyze, still, encoding):
    Path("rules.json").write_text('[{"label": "réservé", "none": ["nod"]}]', encoding)
    _, (row,), _ = analyze(still, "--faces=1", "--rules", "rules.json")
    assert row["faces"][0]["state"]["label"] == "réservé"


def test_bad_inputs_are_named_and_all_other_rows_are_kept(analyze, still, tmp_path):
    cut_in_half(write_video(tmp_path / "cut.mp4", noise(100)))
    (tmp_path / "bad.png").write_text("not a picture")
    succeeded, printed, messages = analyze("cut.mp4", "bad.png", still.name, "-o", "out.jsonl")
    sources = [row["source"] for row in rows_of((tmp_path / "out.jsonl").read_text())]
    assert (succeeded, printed) == (False, [])
    assert sources.count("cut.mp4") > 10
    assert sources[-1] == still.name
    assert all(word in messages for word in ("cut.mp4", "broken_video", "bad.png", "bad_image"))


def test_a_lone_file_in_which_no_face_is_found_says_so(analyze, still):
    assert "no face" not in analyze(still)[2]
    succeeded, _, messages = analyze(still, "--region=5000,0,640,360")
    assert succeeded and f"no face was found in {still}" in messages


def test_a_record_that_is_given_as_a_baseline_is_named(analyze, still):
    analyze(still, "-o", "first.csv")
    assert "first.csv.json is not a baseline" in analyze(still, "--neutral=first.csv.json")[2]


def test_a_run_over_several_files_ends_with_their_count(analyze, still):
    write_video("wall.mp4", noise(2))
    Path("empty.mp4").touch()
    assert "finished 2 of 3 files; 1 without a face; 1 failed\n" in analyze(".", "--jobs=1")[2]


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
        ("-o out.txt", "bad_output"),
        ("--report out.pdf", "bad_output"),
        ("--out-dir still.jpg", "bad_output"),
        ("--out-dir results -o folder/out.csv", "bad_output"),
        ("--rules still.jpg", "bad_rules"),
        ("--rules nowhere.json", "bad_rules"),
        ("--neutral 0-2", "bad_option"),
        ("--neutral soon", "bad_option"),
        ("--neutral nowhere.png", "bad_image"),
        ("--neutral nowhere.mp4", "bad_video"),
        ("-o nowhere/out.jsonl", "bad_output"),
        ("--overlay out.mp4", "bad_output"),
        ("--overlay still.jpg --overwrite", "bad_output"),
        (f"{shlex.quote(str(DEMO))} --overlay out.png", "bad_output"),
        ("--faces 0 -o out.jsonl", "bad_option"),
    ],
)
def test_a_wrong_request_is_refused_before_anything_is_written(analyze, still, tmp_path, arguments, code):
    before = still.read_bytes()
    succeeded, rows, messages = analyze(still, *shlex.split(arguments))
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


def test_an_overlay_keeps_its_colours_and_says_how_to_read_them(tmp_path):
    picture = np.full((720, 1280, 3), (40, 90, 200), np.uint8)
    with Movie(tmp_path / "out.mp4") as movie:
        movie.add(picture, 0)
    assert cv2.absdiff(next(read_video(tmp_path / "out.mp4")).colour(), picture).max() <= 3
    with av.open(tmp_path / "out.mp4") as container:
        assert next(container.decode()).colorspace == 6  # BT.601. A player would take this size for BT.709.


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


def test_the_overlay_lists_every_present_unit_inside_the_picture_and_clear_of_the_face(portrait):
    result = mien.analyze(portrait, faces=1)
    (face,) = result.faces

    def drawn(present):
        aus = dict.fromkeys(face.aus) | dict.fromkeys(present, ActionUnit(3.0, True, None))
        return draw(portrait, dataclasses.replace(result, faces=[dataclasses.replace(face, aus=aus)]))

    x, y, width, height = map(round, face.box)
    changes = [(drawn([name]) != drawn([])).any(axis=2) for name in face.aus]
    assert all(change.any() and not change[y : y + height, x : x + width].any() for change in changes)
    assert len({drawn([name]).tobytes() for name in face.aus}) == len(face.aus)
