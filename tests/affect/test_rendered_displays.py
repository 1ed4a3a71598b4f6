"""From pixels to cues and events, on heads that no model was trained on."""

import json
import math

import numpy as np
import pytest

import mien
from mien.evaluation.rendered_affect import match_gestures
from mien.geometry.pose import Pose
from mien.training.rendering import acts, displays
from mien.training.rendering.films import Film
from mien.training.rendering.head import Head, Shot
from mien.training.rendering.shots import BROWS_DOWN, BROWS_UP, both
from support.acting import present

RATE = 15
BACKGROUND = np.full((240, 240, 3), 120, np.uint8)
CUE_MORPHS = {
    "brow_raise": BROWS_UP,
    "brow_drop": BROWS_DOWN,
    "lip_pull": both("smileClose"),
    "lip_pucker": ("Kiss",),
    "mouth_open": ("MouthOpen",),
    "teeth": both("smileOpen"),
    "tighten": ("MPB_Up", "MPB_Down"),
}


@pytest.fixture(scope="module", params=["X_AIAN_F_1", "X_AIAN_M_1", "X_NHPI_F_2"])
def head(request, heads):
    return Head(heads / "valid" / f"{request.param}.npz")


def film(head, shots):
    """A second and a half at rest, and then the shots."""
    return [head.draw(Shot(), BACKGROUND)] * 23 + [head.draw(shot, BACKGROUND) for shot in shots]


def watch(pictures, **options):
    session = mien.Session(**options)
    return [session.update(picture, i / RATE) for i, picture in enumerate(pictures)]


def facial_units(results):
    return {unit for result in results for unit in present(result.faces[0].aus) if unit < "AU51"}


def events(results, *types):
    return [event for result in results for event in result.events if event.type in types]


def nodding(size=6):
    return [Shot(Pose(0, size * math.sin(math.tau * 1.5 * i / RATE), 0)) for i in range(21)]


@pytest.mark.parametrize("cue", CUE_MORPHS)
def test_each_facial_cue_comes_on_for_its_morph(head, cue):
    pictures = film(head, [Shot(morphs=dict.fromkeys(CUE_MORPHS[cue], 1))])
    results = watch(pictures + pictures[-1:] * 9)
    assert not events(results[:23], "cue_start")
    assert cue in results[-1].faces[0].cues


def test_talking_leaning_glances_and_a_shaken_camera_are_no_gesture_and_not_angry(head):
    rng = np.random.default_rng(0)
    everyday = Film(head, rng)
    for act in (acts.talking(3, rng), acts.leaning(rng), acts.glance(rng), acts.look_both_ways(rng)):
        everyday.add(act, 0.5)
    everyday.add(acts.camera_shake(1.5, rng), 0.5)
    results = watch([picture for _, picture in everyday.frames()][::2])
    assert all(result.faces for result in results)
    assert not events(results, "nod", "shake")
    assert "angry" not in {event.label for event in events(results, "state")}


def test_a_saved_film_shows_what_its_labels_say(heads, tmp_path):
    rng = np.random.default_rng(0)
    short = Film(Head(heads / "valid" / "X_MENA_F_1.npz"), rng)
    short.add(acts.gesture("shake", 6, 2, rng), 0.5)
    short.save(tmp_path / "film.mp4")
    (label,) = json.loads((tmp_path / "film.json").read_text())["acts"]
    results = list(mien.analyze_video(tmp_path / "film.mp4"))
    (event,) = events(results, "nod", "shake")
    assert (event.type, event.start) == (label["label"], pytest.approx(label["start"], abs=0.2))
    assert match_gestures(short.scenes, results) == ([pytest.approx(0.1, abs=0.1)], 0, 0)
    assert match_gestures(short.scenes, results * 2).false == 1
    assert match_gestures(short.scenes, []).missed == 1


def test_a_yaw_sweep_turns_on_no_facial_unit_and_is_no_gesture(head):
    results = watch(film(head, [Shot(Pose(45 * math.sin(math.tau * i / 60), 0, 0)) for i in range(61)]))
    assert not facial_units(results)
    assert not events(results, "nod", "shake")
    cues = [(cue.cue, cue.side) for cue in events(results, "cue_start")]
    assert cues == [("looking_away", None), ("turn", "left"), ("looking_away", None), ("turn", "right")]


def test_a_neutral_nod_and_shake_are_one_event_each_and_no_facial_unit(head):
    shaking = [Shot(Pose(shot.pose.pitch, 0, 0)) for shot in nodding(10)]
    results = watch(film(head, nodding() + [Shot()] * 12 + shaking))
    assert not facial_units(results)
    assert [(event.type, event.amplitude) for event in events(results, "nod", "shake")] == [
        ("nod", pytest.approx(12, rel=0.25)),
        ("shake", pytest.approx(20, rel=0.25)),
    ]


def test_states_false_removes_the_states_and_nothing_else(head):
    pictures = film(head, nodding()) + [BACKGROUND] * 2
    usual, stateless = watch(pictures), watch(pictures, states=False)
    assert [event.label for event in events(usual, "state")] == ["agreeing", "neutral"]
    assert {face.state for result in stateless for face in result.faces} == {None}
    assert [event.type for result in stateless for event in result.events if event.type != "face_lost"] == [
        "face_found",
        "nod",
        "cue_start",
        "cue_end",
    ]


def test_mirrored_names_the_same_sides_in_a_flipped_clip(head):
    pictures = film(head, [Shot(Pose(25 * share, 0, 18 * share)) for share in np.linspace(0, 1, 6)])
    pictures += pictures[-1:] * 12
    direct, flipped = watch(pictures), watch([picture[:, ::-1].copy() for picture in pictures], mirrored=True)
    assert direct[-1].faces[0].pose.yaw > 0 > flipped[-1].faces[0].pose.yaw
    for results in (direct, flipped):
        assert {(cue.cue, cue.side) for cue in events(results, "cue_start")} == {
            ("turn", "left"),
            ("tilt", "left"),
            ("looking_away", None),
        }


def test_a_head_whose_lips_cannot_part_is_never_labelled_with_an_open_mouth(heads):
    sealed, usual = (Head(heads / "valid" / f"{name}.npz").working_morphs() for name in ("X_NHPI_F_1", "White_M_1"))
    assert not displays.possible(displays.MOUTH, sealed)
    assert any("AU26" in display.grades for display in displays.possible(displays.MOUTH, usual))
