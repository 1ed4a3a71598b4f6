import inspect
import json

import numpy as np
import pytest

import mien
from mien.cli.analyze import analyze
from mien.client import replies
from mien.options import MAX_FACES, Options, parse_options


def test_text_from_a_query_string_means_the_same_as_python_values():
    text = {"faces": "all", "region": "1,2,30.5,40", "landmarks": "26", "mirrored": "true", "sensitivity": "0.25"}
    values = {"faces": MAX_FACES, "region": (1, 2, 30.5, 40), "landmarks": 26, "mirrored": True, "sensitivity": 0.25}
    assert parse_options(text) == parse_options(values) != Options()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("face", 1),
        ("mode", "live"),
        ("faces", 0),
        ("faces", 33),
        ("faces", 1.5),
        ("region", "1,2,3"),
        ("region", "0,0,0,10"),
        ("region", "nan,0,10,10"),
        ("tracker", "magic"),
        ("landmarks", 68),
        ("mirrored", "perhaps"),
        ("sensitivity", 1.1),
        ("sensitivity", "nan"),
        ("include", "sides,teeth"),
        ("include", 3),
        ("fov", 0),
        ("fov", 180),
    ],
)
def test_an_unknown_option_or_value_is_refused_by_name(name, value):
    with pytest.raises(mien.MienError, match=f"^{name}: ") as caught:
        mien.Session(**{name: value})
    assert caught.value.code == "bad_option"


def test_every_option_is_described():
    assert [name for name, field in Options.model_fields.items() if not field.description] == []


def test_include_is_a_list_or_names_with_commas_in_any_order():
    forms = ["sides, blendshapes,", ["blendshapes", "sides", "sides"], {"sides", "blendshapes"}]
    assert {parse_options({"include": form}).include for form in forms} == {("blendshapes", "sides")}
    assert parse_options({"include": ""}) == parse_options({"include": None}) == Options()


@pytest.mark.parametrize("include", [[], ["sides"], ["landmarks_3d"], ["blendshapes", "landmarks_3d", "sides"]])
def test_json_has_only_what_was_asked_for_and_the_client_reads_it_back(portrait, include):
    result = mien.analyze(portrait, include=include)
    sent = json.loads(result.to_json())
    (face,) = sent["faces"]
    assert "include" not in sent
    assert result.to_dict() == sent
    assert face.keys() & {"blendshapes", "landmarks_3d"} == set(include) - {"sides"}
    assert face["aus"]["AU12"].keys() & {"left", "right"} == ({"left", "right"} if "sides" in include else set())
    received = replies.result(mien.FrameResult, sent)
    assert (received, received.to_json()) == (result, result.to_json())


def test_the_command_has_a_flag_for_every_option():
    assert Options.model_fields.keys() <= inspect.signature(analyze).parameters.keys()


@pytest.mark.parametrize("count", [70, 26, 23])
def test_landmarks_sets_the_number_of_points(portrait, count):
    assert len(mien.analyze(portrait, landmarks=count).faces[0].landmarks) == count


def test_landmarks_and_states_can_be_left_out(portrait):
    face = mien.analyze(portrait, landmarks="none", states=False).faces[0]
    assert (face.landmarks, face.state) == (None, None)


def test_a_still_has_every_face_and_a_session_one(portrait):
    pair = np.hstack([portrait, portrait])
    assert {face.box[0] < 640 for face in mien.analyze(pair).faces} == {True, False}
    assert len(mien.Session().update(pair, 0).faces) == 1


@pytest.mark.parametrize("left", [0, 640])
def test_only_the_region_is_searched_and_points_stay_in_the_whole_picture(portrait, left):
    faces = mien.analyze(np.hstack([portrait, portrait]), region=(left, 0, 640, 480)).faces
    assert {face.box[0] // 640 * 640 for face in faces} == {left}


def test_a_region_outside_the_picture_has_no_face(portrait):
    assert mien.analyze(portrait, region=(2000, 2000, 100, 100)).faces == []


@pytest.mark.parametrize("region", ["1,2,3", "1,2,3,4,5", (1, 2)])
def test_a_region_of_the_wrong_length_is_told_the_form(region):
    with pytest.raises(mien.MienError, match=r"^region: [^;]*x,y,width,height$"):
        parse_options({"region": region})
