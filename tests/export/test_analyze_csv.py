import csv
import dataclasses
import io
import math
import re
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mien.export import table
from mien.export.columns import openface_angles
from mien.geometry.pose import Pose
from mien.options import Options
from mien.results import BlinkEvent, CueEvent, FaceEvent, FrameResult, GestureEvent, HeadPose
from support import ROOT, analysing
from support.acting import Actor
from support.media import cut_in_half, encoded, noise, write_video
from support.motion import turned

analyze, still = analysing.analyze, analysing.still


def frame_of(faces, events=()):
    result = FrameResult(id=0, t=0.5, width=640, height=480, faces=faces, events=list(events))
    text = table.header(Options(), []) + table.Table(Path("in.mp4"), Options()).rows(result)
    return list(csv.DictReader(io.StringIO(text)))


def test_the_columns_start_with_openfaces_in_its_order():
    units = [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45]
    theirs = "frame face_id timestamp confidence success pose_Rx pose_Ry pose_Rz"
    expected = theirs.split() + [f"{axis}_{index}" for axis in "xy" for index in range(68)]
    expected += [f"AU{unit:02}_{kind}" for kind in "rc" for unit in units] + ["source", "cues", "state"]
    columns = table.columns(Options())
    assert columns[: len(expected)] == expected and len(set(columns)) == len(columns)


def test_the_manual_names_every_column():
    manual = (ROOT / "docs" / "api" / "command.md").read_text("utf-8")
    kinds = {re.sub(r"^AU\d\d", "AU01", re.sub(r"_\d+$", "_0", name)) for name in table.columns(Options())}
    assert {kind for kind in kinds if f"`{kind}`" not in manual} == set()


@pytest.mark.parametrize("flags", ["--landmarks=70", "--landmarks=23", "--landmarks=none --no-states"])
def test_a_row_holds_what_the_json_does(analyze, still, flags):
    ((face,),) = [row["faces"] for row in analyze(still.name, "--faces=1", *flags.split())[1]]
    analyze(still.name, "--faces=1", *flags.split(), "-o", "out.CSV")
    (row,) = pd.read_csv("out.CSV", index_col=False).to_dict("records")
    expected = {"frame": 1, "face_id": 0, "success": 1, "source": still.name, "confidence": face["confidence"]}
    expected |= face["pose"] | dict(zip(["box_x", "box_y", "box_width", "box_height"], face["box"], strict=True))
    expected |= {f"visibility_{region}": seen for region, seen in face["visibility"].items()}
    for name, unit in (face["aus"] | {"teeth": face["teeth"]}).items():
        expected |= {f"{name}_r": unit["intensity"], f"{name}_c": int(unit["present"])} if unit else {}
    points = face["landmarks"] or []
    for index, (x, y) in enumerate(points):
        prefix, pupil = "p23_" * (len(points) == 23), {68: "pupil_left", 69: "pupil_right"}.get(index)
        expected |= {f"{pupil}_x": x, f"{pupil}_y": y} if pupil else {f"{prefix}x_{index}": x, f"{prefix}y_{index}": y}
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row.get("state") == (face["state"] and face["state"]["label"])
    assert ("x_0" in row) == (len(points) == 70)
    assert len({len(cells) for cells in csv.reader(Path("out.CSV").read_text().splitlines())}) == 1


@given(st.floats(-85, 85), st.floats(-85, 85), st.floats(-179, 179))
def test_the_angles_give_the_same_rotation_in_openfaces_order(yaw, pitch, roll):
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag(openface_angles(HeadPose(yaw, pitch, roll))))
    assert x @ y @ z == pytest.approx(Pose(yaw, pitch, roll).rotation(), abs=1e-3)


@pytest.mark.parametrize("degrees", [20, -20])
def test_down_the_persons_right_and_clockwise_are_positive_radians_as_in_openface(analyze, portrait, degrees):
    tilted = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((320, 220), -degrees, 1), (640, 480))
    pictures = [portrait, turned(portrait, 0, -degrees), turned(portrait, -degrees, 0), tilted]
    for index, picture in enumerate(pictures):
        cv2.imwrite(f"{index}.png", picture)
    analyze(".", "--faces=1", "-o", "out.csv")
    rest, *moved = pd.read_csv("out.csv")[["pose_Rx", "pose_Ry", "pose_Rz"]].to_numpy()
    shares = (np.array(moved) - rest) / math.radians(degrees)
    # A warped photograph turns less than a head would.
    assert abs(shares).argmax(axis=1).tolist() == [0, 1, 2] and (np.diag(shares) > 0.3).all()
    assert shares[2, 2] == pytest.approx(1, abs=0.15)


def test_every_frame_has_a_row_at_its_own_time_and_the_unknown_is_empty(analyze, portrait):
    stamps = [0, 30, 100, 110, 600]
    write_video("in.mkv", [portrait] * 3 + [np.zeros_like(portrait)] * 2, stamps)
    analyze("in.mkv", "--faces=1", "-o", "out.csv")
    rows = pd.read_csv("out.csv")
    assert (rows.frame.tolist(), rows.success.tolist()) == ([1, 2, 3, 4, 5], [1, 1, 1, 0, 0])
    assert (rows.timestamp * 1000).tolist() == pytest.approx(stamps)
    assert rows.iloc[-1].dropna().index.tolist() == ["frame", "timestamp", "success", "source"]
    assert not rows.iloc[0].drop(["cues", "gesture_start", "gesture_amplitude", "blink_duration"]).hasnans
    assert set(rows.filter(regex="_[rc]$|^[xy]_|^pose").dtypes) == {np.dtype(float)}


def test_a_covered_mouths_units_are_empty_and_not_zero():
    (row,) = frame_of([Actor().play(0.1, hidden=["mouth"]).seen])
    assert [row[name] for name in ("AU12_r", "AU12_c", "AU12_phase", "AU04_r", "AU04_c")] == ["", "", "", "0.0", "0"]


def test_each_face_has_a_row_with_its_own_events_and_none_is_lost():
    face = Actor().play(0.1).seen
    events = [FaceEvent("face_lost", 1), GestureEvent("nod", 2, 0.1, 7.5), CueEvent("cue_start", 2, "tilt", "left")]
    first, second = frame_of([face, dataclasses.replace(face, id=2)], [*events, BlinkEvent(0, 0.3, 0.2)])
    names = "face_id", "events", "gesture_start", "gesture_amplitude", "blink_duration"
    assert [first[name] for name in names] == ["0", "blink|face_lost@1", "", "", "0.2"]
    assert [second[name] for name in names] == ["2", "nod|cue_start:tilt:left", "0.1", "7.5", ""]
    assert frame_of([], events[:1])[0]["events"] == "face_lost@1"


def test_odd_names_stay_text_and_still_name_their_files(analyze, portrait):
    names = [
        "=1+1.JPG",
        "+1.jpg",
        "-1.jpg",
        "@a.jpg",
        " =1.jpg",
        'a "b", c.jpg',
        "two\nlines.jpg",
        "null.jpg",
        "é 面.jpg",
    ]
    for name in names:
        Path(name).write_bytes(encoded(portrait[::2, ::2]))
    assert analyze(".", "--faces=1", "-o", "out.csv")[0]
    rows = pd.read_csv("out.csv")
    assert [Path(source) for source in rows.source] == sorted(map(Path, names))
    assert not rows.source.str.match(r"[=+\-@\s]").any()
    assert Path("out.csv").read_bytes().startswith("\ufeffframe,".encode())  # for Excel


def test_a_name_that_is_not_utf_8_is_escaped_everywhere(analyze, still):
    still.rename("caf\udce9.jpg")
    assert analyze(".", "--faces=1", "-o", "out.csv", "--report", "out.html")[0]
    assert pd.read_csv("out.csv").source.tolist() == [analysing.record_of("out.csv")["inputs"][0]["source"]]


def test_a_file_of_plain_names_has_no_byte_order_mark(analyze, still):
    analyze(still.name, "-o", "out.csv")
    assert Path("out.csv").read_bytes().startswith(b"frame,")


def test_a_video_that_breaks_off_keeps_its_rows_and_fails_the_run(analyze, tmp_path):
    cut_in_half(write_video(tmp_path / "cut.mp4", noise(100)))
    succeeded, _, messages = analyze("cut.mp4", "-o", "out.csv", "--overlay", "out.mp4")
    frames = pd.read_csv("out.csv").frame.tolist()
    assert not succeeded and "broken_video" in messages
    assert len(frames) > 10 and frames == list(range(1, len(frames) + 1))
    assert analysing.record_of("out.csv")["inputs"][0]["status"] == "failed"


def test_a_turned_photograph_gives_the_upright_rows(analyze, still, portrait):
    exif = Image.Exif()
    exif[0x0112] = 6
    Path("turned.jpg").write_bytes(encoded(np.rot90(portrait), exif=exif))
    analyze(".", "--faces=1", "-o", "out.csv")
    upright, other = pd.read_csv("out.csv").filter(regex="^[xy]_").to_numpy()
    assert other == pytest.approx(upright, abs=2)
