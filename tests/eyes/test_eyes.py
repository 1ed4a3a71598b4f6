"""Openness, blinks, winks and gaze, from scripted readings."""

import math
import random

import pytest

from mien.results import Eyes, Gaze
from support.acting import OPEN_EYES, SHUT_EYES, Actor, present, swings

NARROW = OPEN_EYES | {"left_lid": 0.35, "right_lid": 0.35}


def lids(lowered):
    return {"left_lid": lowered, "right_lid": lowered}


def started(actor):
    return [(event.cue, event.side) for event in actor.sent("cue_start")]


def test_one_is_this_persons_usual_opening():
    actor = Actor(NARROW).play(2)
    assert actor.seen.eyes == Eyes(1, 1)
    assert actor.play(0.5, **lids(-0.2)).seen.eyes.left > 1.2


@pytest.mark.parametrize("rate", [15, 30, 60])
@pytest.mark.parametrize("depth", [0.35, 0.6, 0.85])
def test_a_quick_partial_blink_is_one_event_even_in_narrow_eyes(rate, depth):
    actor = Actor(NARROW, steps=(1 / rate,)).play(2).play(0.07, **lids(0.65 * depth)).play(1)
    (blink,) = actor.sent("blink")
    assert blink.start == pytest.approx(2, abs=1.01 / rate)
    assert (actor.ever_present, started(actor)) == ({"AU45"}, [])


def test_noisy_lids_do_not_blink_but_a_real_blink_shows_through():
    noise = random.Random(0)
    shaky = {name: lambda _: noise.gauss(0, 0.09) for name in lids(0)}
    actor = Actor(OPEN_EYES).play(3, **shaky)
    actor.events.clear()
    assert not actor.play(30, **shaky).sent("blink")
    assert len(actor.play(0.1, **SHUT_EYES).play(1, **shaky).sent("blink")) == 1


@pytest.mark.parametrize(("frames_open", "blinks"), [(1, 1), (4, 2)])
def test_one_noisy_frame_does_not_split_a_blink_but_a_double_blink_is_two(frames_open, blinks):
    actor = Actor(OPEN_EYES).play(2).play(0.1, **lids(0.6)).play(frames_open / 30).play(0.1, **lids(0.6))
    assert len(actor.play(1).sent("blink")) == blinks


def test_wide_eyes_that_relax_for_a_moment_do_not_blink():
    assert not Actor(OPEN_EYES).play(5).play(1, **lids(-0.4)).play(0.1).play(1, **lids(-0.4)).sent("blink")


def test_a_look_down_is_neither_a_blink_nor_shut_eyes_and_is_not_learnt():
    actor = Actor(OPEN_EYES).play(3).play(20, gaze_pitch=-30, **lids(0.6))
    assert (actor.cues, present(actor.aus), actor.seen.eyes) == (["looking_away"], set(), Eyes(0.4, 0.4))
    assert not actor.play(1).sent("blink")


@pytest.mark.parametrize(("mirrored", "side"), [(False, "right"), (True, "left")])
def test_a_wink_has_the_persons_own_side_and_is_no_blink_though_the_other_eye_narrows(mirrored, side):
    actor = Actor(OPEN_EYES, options={"mirrored": mirrored}).play(2).play(0.25, left_lid=1, right_lid=0.35)
    assert getattr(actor.seen.eyes, side) == 0
    assert (started(actor.play(1)), actor.sent("blink")) == ([("wink", side)], [])


@pytest.mark.parametrize(("lid", "other"), [(0.58, 0.05), (0.95, 0.55)], ids=["squeezed", "the other narrows by half"])
def test_a_wink_need_not_be_a_shut_eye_beside_an_open_one(lid, other):
    actor = Actor(OPEN_EYES).play(10).play(0.3, left_lid=lid, right_lid=other).play(1)
    assert started(actor) == [("wink", "right")]


def test_eyes_that_are_often_read_differently_need_a_plainer_wink():
    actor = Actor(OPEN_EYES).play(20, left_lid=swings(0.4, 3))
    assert not started(actor.play(0.3, left_lid=0.6).play(0.5))
    assert started(actor.play(0.3, left_lid=1)) == [("wink", "right")]


def test_a_wink_switch_does_not_grow_stiffer_with_use():
    actor = Actor(OPEN_EYES).play(10)
    for _ in range(30):
        actor.play(0.5, left_lid=0.6).play(0.3)
    assert len(started(actor)) == 30


def test_one_lid_that_lags_in_a_blink_is_no_wink():
    actor = Actor(OPEN_EYES).play(2).play(0.1, **SHUT_EYES).play(0.066, left_lid=0.9).play(1)
    assert (started(actor), len(actor.sent("blink"))) == ([], 1)


def test_gaze_is_null_while_the_eyes_are_shut_and_both_are_null_while_they_are_hidden():
    actor = Actor(OPEN_EYES).play(2).play(0.1, gaze_yaw=5, gaze_pitch=-3)
    assert actor.seen.gaze == Gaze(5, -3)
    assert (actor.play(1, **SHUT_EYES).seen.gaze, actor.seen.eyes) == (None, Eyes(0, 0))
    assert (actor.play(0.1, hidden=["eyes"]).seen.gaze, actor.seen.eyes) == (None, None)


def test_looking_away_is_from_the_usual_gaze_and_lasts_through_a_blink():
    actor = Actor(OPEN_EYES | {"gaze_yaw": 20}).play(10)
    assert not actor.cues
    actor.play(1, gaze_yaw=-25).play(0.2, gaze_yaw=-25, **SHUT_EYES).play(1, gaze_yaw=-25)
    assert [event.type for event in actor.sent("cue_start", "cue_end")] == ["cue_start"]


def test_a_stream_that_starts_in_a_look_down_recovers():
    actor = Actor(OPEN_EYES).play(2, gaze_pitch=-30, **lids(0.6)).play(3)
    assert (actor.cues, actor.seen.eyes) == ([], Eyes(1, 1))


def test_a_head_that_turns_its_eyes_out_of_sight_is_looking_away():
    assert "looking_away" in Actor(OPEN_EYES).play(2).play(1, yaw=70).cues


def test_a_kept_baseline_brings_the_usual_opening():
    first = Actor(NARROW)
    first.session.calibrate()
    second = Actor(NARROW)
    second.session.set_baseline(first.play(2).session.baseline().model_dump(mode="json"))
    assert math.isclose(second.play(5, **lids(0.325)).seen.eyes.left, 0.5, abs_tol=0.01)


def test_a_tracker_that_cannot_read_eyes_gives_null():
    face = Actor().play(1).seen
    assert (face.eyes, face.gaze) == (None, None)


def test_lids_that_drag_the_gaze_down_in_a_long_blink_are_no_look_away():
    actor = Actor(OPEN_EYES).play(2).play(0.03, gaze_pitch=-25, **lids(0.6)).play(0.45, **SHUT_EYES).play(1)
    assert (started(actor), len(actor.sent("blink"))) == ([], 1)


def test_eyes_that_stay_shut_are_not_looking_away():
    assert Actor(OPEN_EYES).play(2).play(1, gaze_yaw=30).play(2, **SHUT_EYES).cues == ["eyes_closed"]


def test_a_new_usual_gaze_is_learnt_in_spite_of_glances_elsewhere():
    actor = Actor(OPEN_EYES, steps=(0.25,)).play(3)
    for _ in range(6):
        actor.play(0.5, gaze_pitch=-30).play(20, gaze_yaw=25)
    assert not actor.cues


def test_the_usual_gaze_is_learnt_from_one_eye():
    assert "looking_away" not in Actor(OPEN_EYES | {"left_lid": 1, "gaze_yaw": 20}).play(3).cues


def test_one_frame_with_a_lagging_lid_costs_a_slow_camera_no_blink():
    actor = Actor(OPEN_EYES, steps=(0.125,)).play(2).play(0.1, **SHUT_EYES).play(0.1, left_lid=0.9).play(1)
    assert (started(actor), len(actor.sent("blink"))) == ([], 1)


def test_a_calibrated_opening_is_still_kept_after_the_usual_gaze_has_changed():
    first, second = Actor(NARROW), Actor(NARROW)
    first.session.calibrate()
    second.session.set_baseline(first.play(2).session.baseline())
    kept = second.play(1, gaze_yaw=30).play(3).session.baseline()
    assert kept.levels["opening_left"] == pytest.approx(0.65)


def test_a_tracker_without_openness_bears_eyes_that_shut_ever_tighter():
    actor = Actor().play(2).play(1.5, AU43=lambda t: 5 + 30 * t)
    assert (actor.cues, actor.sent("blink")) == (["eyes_closed"], [])


def test_calibrating_with_shut_eyes_does_not_make_them_neutral():
    actor = Actor(OPEN_EYES)
    actor.session.calibrate()
    assert actor.play(1.5, **SHUT_EYES).play(2).play(1, **SHUT_EYES).cues == ["eyes_closed"]
