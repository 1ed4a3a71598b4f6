"""Blendshapes and sides from scripted levels."""

import pytest

import mien
from mien.results import BLENDSHAPES
from support.acting import DETAILED, SHUT_EYES, Actor, fit_of

INCLUDE = {"include": "blendshapes,sides"}
LOPSIDED = DETAILED | {"mouthPucker": 2.4, "mouthSmileLeft": 0.9, "AU12_asymmetry": 0.7, "AU04": 2, "gaze_pitch": -7}


def actor(face=DETAILED, **options):
    return Actor(face, options=INCLUDE | options).play(2)


def moving(actor):
    return {name: weight for name, weight in actor.seen.blendshapes.items() if weight}


def sides(actor, unit):
    return actor.aus[unit].left, actor.aus[unit].right


@pytest.mark.parametrize("face", [DETAILED, LOPSIDED])
def test_every_shape_and_side_is_zero_in_a_resting_face(face):
    resting = actor(face)
    assert resting.seen.blendshapes == dict.fromkeys(BLENDSHAPES, 0) | {"tongueOut": None}
    assert sides(resting, "AU12") == (0, 0)
    assert sides(resting, "AU25") == (None, None)


def test_a_shape_reaches_one_from_any_rest():
    assert moving(actor(LOPSIDED).play(0.5, mouthPucker=2.6, AU18=4)) == {"mouthPucker": 1}


@pytest.mark.parametrize(("mirrored", "side", "other"), [(False, "Left", "Right"), (True, "Right", "Left")])
def test_sides_are_the_persons_own(mirrored, side, other):
    """Everything here happens on the image's right, or towards it."""
    acting = actor(mirrored=mirrored).play(
        1, AU12=2, AU12_asymmetry=1.5, mouthSmileLeft=4, jawLeft=3, AU02=2, AU02_asymmetry=2, right_lid=1, gaze_yaw=20
    )
    shapes = ("mouthSmile", "jaw", "browOuterUp", "eyeBlink", "eyeLookOut")
    assert moving(acting).keys() == {f"eyeLookIn{other}", *(name + side for name in shapes)}
    order = -1 if mirrored else 1
    assert sides(acting, "AU12")[::order] == pytest.approx((3.5, 0.5), abs=0.02)
    assert sides(acting, "AU43")[::order] == (5, 0)


def test_the_eyes_turn_against_a_head_that_turns_while_they_stay_on_the_camera():
    assert moving(actor().play(0.5, yaw=20)).keys() == {"eyeLookInLeft", "eyeLookOutRight"}
    assert moving(actor().play(0.5, pitch=20)).keys() == {"eyeLookDownLeft", "eyeLookDownRight"}
    assert not moving(actor().play(0.5, yaw=20, gaze_yaw=20))


def test_a_blink_moves_the_lids_alone():
    acting = actor().play(0.5, gaze_yaw=20)
    before = moving(acting)
    acting.play(0.1, AU04=2, AU07=3, gaze_pitch=-30, **SHUT_EYES)
    assert moving(acting) == before | {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}


def test_a_held_shape_stays_on():
    assert moving(actor().play(60, mouthSmileLeft=3, AU12=2.5))["mouthSmileLeft"] == pytest.approx(0.6, abs=0.02)
    assert moving(actor().play(20, cheekPuff=4))["cheekPuff"] > 0.75  # No unit shows this one.


def test_a_stream_that_starts_in_a_slight_smile_finds_the_rest_when_it_ends():
    acting = Actor(DETAILED, options=INCLUDE).play(2, mouthSmileLeft=1.5).play(4).play(0.5, mouthSmileLeft=1.5, AU12=2)
    assert moving(acting)["mouthSmileLeft"] > 0.2


def test_the_shapes_of_a_hidden_region_are_unknown():
    shapes = actor().play(0.5, hidden=["mouth"]).seen.blendshapes
    assert (shapes["jawOpen"], shapes["mouthSmileLeft"], shapes["browDownLeft"]) == (None, None, 0)
    shapes = actor().play(0.5, hidden=["eyes", "brows"]).seen.blendshapes
    assert [name for name in BLENDSHAPES if name.startswith(("eye", "brow")) and shapes[name] is not None] == []
    assert shapes["jawOpen"] == 0


def test_a_kept_baseline_brings_the_rest_of_the_shapes():
    first = actor(LOPSIDED)
    first.session.calibrate()
    sampled = first.session.baseline_from([fit_of(LOPSIDED)], posed=False)
    for baseline in (first.play(1.5).session.baseline(), sampled):
        later = Actor(LOPSIDED, options=INCLUDE)
        later.session.set_baseline(baseline.model_dump())
        assert moving(later.play(0.1, mouthSmileLeft=0.55)) == {"mouthSmileLeft": pytest.approx(0.12, abs=0.01)}


def test_a_snapshot_keeps_the_rest_of_the_shapes():
    first, second = actor(LOPSIDED), actor()
    second.session, second.face = mien.Session.from_snapshot(first.session.snapshot()), LOPSIDED
    assert second.play(0.2, jawOpen=2).seen == first.play(0.2, jawOpen=2).seen
