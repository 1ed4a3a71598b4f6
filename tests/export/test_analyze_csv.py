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

from mien.export import openface, table
from mien.geometry.pose import Pose
from mien.options import Options
from mien.results import (
    BLENDSHAPES,
    ActionUnit,
    BlinkEvent,
    CueEvent,
    Eyes,
    FaceEvent,
    FrameResult,
    Gaze,
    GestureEvent,
    HeadPose,
    Position,
)
from support import ROOT, analysing
from support.acting import Actor
from support.media import cut_in_half, encoded, noise, write_video
from support.motion import turned

analyze, still = analysing.analyze, analysing.still


EVERYTHING = Options(include="blendshapes,landmarks_3d,sides")
AHEAD = Position(0, 0, 600)


def frame_of(faces, events=(), options=Options()):  # noqa: B008 (it is frozen)
    result = FrameResult(id=0, t=0.5, width=640, height=480, faces=faces, events=list(events))
    text = table.header(options, []) + table.Table(Path("in.mp4"), options).rows(result)
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize(("options", "axes"), [(Options(), "xy"), (EVERYTHING, "xyXYZ")])
def test_the_columns_start_with_openfaces_in_its_order(options, axes):
    numbers = [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 23, 25, 26, 45]
    theirs = "frame face_id timestamp confidence success gaze_0_x gaze_0_y gaze_0_z gaze_1_x gaze_1_y gaze_1_z"
    theirs += " gaze_angle_x gaze_angle_y pose_Tx pose_Ty pose_Tz pose_Rx pose_Ry pose_Rz"
    expected = theirs.split() + [f"{axis}_{index}" for axis in axes for index in range(68)]
    expected += [f"AU{unit:02}_r" for unit in numbers] + [f"AU{unit:02}_c" for unit in sorted([*numbers, 28])]
    expected += ["source", "cues", "state"]
    columns = table.columns(options)
    assert columns[: len(expected)] == expected and len(set(columns)) == len(columns)


def test_the_manual_names_every_column():
    manual = (ROOT / "docs" / "api" / "command.md").read_text("utf-8")
    kinds = {re.sub(r"^AU\d\d", "AU01", re.sub(r"_\d+$", "_0", name)) for name in table.columns(EVERYTHING)}
    kinds -= {f"blendshapes_{name}" for name in BLENDSHAPES[1:]}
    assert {kind for kind in kinds if f"`{kind}`" not in manual} == set()


@pytest.mark.parametrize("flags", ["--landmarks=70", "--landmarks=23", "--landmarks=none --no-states"])
def test_a_row_holds_what_the_json_does(analyze, still, flags):
    ((face,),) = [row["faces"] for row in analyze(still.name, "--faces=1", *flags.split())[1]]
    analyze(still.name, "--faces=1", *flags.split(), "-o", "out.CSV")
    (row,) = pd.read_csv("out.CSV", index_col=False).to_dict("records")
    expected = {"frame": 1, "face_id": 0, "success": 1, "source": still.name, "confidence": face["confidence"]}
    expected |= face["pose"] | dict(zip(["box_x", "box_y", "box_width", "box_height"], face["box"], strict=True))
    expected |= {f"pose_T{axis}": value for axis, value in face["position"].items()}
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
    x, y, z = (cv2.Rodrigues(turn)[0] for turn in np.diag(openface.head(HeadPose(yaw, pitch, roll), AHEAD)[3:]))
    assert x @ y @ z == pytest.approx(Pose(yaw, pitch, roll).rotation(), abs=1e-3)


@given(st.floats(-900, 900), st.floats(-900, 900))
def test_a_head_and_eyes_that_face_the_camera_point_back_along_the_line_to_it(x, y):
    place = Position(x, y, 600)
    back = -np.array([x, y, 600]) / math.hypot(x, y, 600)
    about_x, about_y, _ = (cv2.Rodrigues(turn)[0] for turn in np.diag(openface.head(HeadPose(0, 0, 0), place)[3:]))
    assert about_x @ about_y @ [0, 0, -1] == pytest.approx(back, abs=1e-3)
    angles = [math.atan(-x / 600), math.atan(-y / 600)]
    assert openface.gaze(Gaze(0, 0), place) == pytest.approx([*back, *back, *angles], abs=1e-3)


def test_gaze_angles_are_positive_to_the_images_right_and_down():
    assert openface.gaze(Gaze(yaw=20, pitch=0), AHEAD)[6:] == pytest.approx([math.radians(20), 0], abs=1e-3)
    assert openface.gaze(Gaze(yaw=0, pitch=-10), AHEAD)[6:] == pytest.approx([0, math.radians(10)], abs=1e-3)


def test_eyes_and_what_include_asks_for_have_their_columns_and_unknown_is_empty():
    seen = Actor().play(0.1).seen
    unknown = dataclasses.replace(seen, position=None, eyes=None, gaze=None, aus=dict.fromkeys(seen.aus))
    known = dataclasses.replace(
        unknown,
        position=AHEAD,
        eyes=Eyes(0.9, None),
        gaze=Gaze(0, 0),
        aus=unknown.aus | {"AU12": ActionUnit(2.0, True, "apex", left=3.0, right=1.0)},
        landmarks_3d=[[index, -index, 600 + index] for index in range(70)],
        blendshapes=dict.fromkeys(BLENDSHAPES) | {"jawOpen": 0.4},
    )
    full, empty = frame_of([known, unknown], options=EVERYTHING)
    expected = {"pose_Tz": "600", "gaze_1_z": "-1.0", "eyes_left": "0.9", "eyes_right": "", "AU12_left": "3.0"}
    expected |= {"AU12_right": "1.0", "X_5": "5", "Y_5": "-5", "Z_67": "667", "blendshapes_jawOpen": "0.4"}
    assert {name: full[name] for name in expected} == expected
    assert {empty[name] for name in expected} == {""} and None not in [*empty, *empty.values()]


def test_the_columns_that_py_feat_selects_are_there_and_hold_numbers(analyze, still):
    """Those of `.aus`, `.poses`, `.gazes` and `.landmarks`, after its `read_openface`."""
    analyze(still.name, "-o", "out.csv")
    rows = pd.read_csv("out.csv")
    numbers = "01|02|04|05|06|07|09|10|12|14|15|17|20|23|25|26|45"
    groups = {f"^AU({numbers})_r$": 17, f"^AU({numbers}|28)_c$": 18, "^pose_": 6, "^gaze_[01]_": 6, "^[xy]_": 136}
    assert {group: rows.filter(regex=group).select_dtypes("number").shape[1] for group in groups} == groups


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
    known = rows.iloc[0]
    assert not known.drop(["cues", "gesture_start", "gesture_amplitude", "blink_duration"]).hasnans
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
