import math

import numpy as np
import pytest

import mien
from mien import datasets
from mien.evaluation.motion import signers_gestures
from mien.evaluation.systems import OURS
from support.acting import OPEN_EYES, Actor, swings

RATES = {f"{rate} fps": (1 / rate,) for rate in (10, 15, 30, 60)} | {"uneven": (0.02, 0.09, 0.033, 0.12, 0.016, 0.05)}
AXES = {"nod": "pitch", "shake": "yaw"}
every_rate = pytest.mark.parametrize("steps", RATES.values(), ids=RATES)
both_gestures = pytest.mark.parametrize("gesture", AXES)


def path(*corners):
    """Straight lines through (seconds, degrees)."""
    return lambda t: float(np.interp(t, *zip(*corners, strict=True)))


@every_rate
@both_gestures
@pytest.mark.parametrize("size", [10, -10])
@pytest.mark.parametrize("hertz", [1, 2, 3])
def test_one_gesture_is_one_event_with_its_start_and_amplitude(steps, gesture, size, hertz):
    actor = Actor(steps=steps).play(2)
    start = actor.t
    actor.play(4 / hertz, **{AXES[gesture]: swings(size, hertz)}).play(1)
    assert actor.gestures == [gesture]
    (event,) = actor.sent(gesture)
    assert event.start == pytest.approx(start, abs=0.1)
    # The frames may miss each peak by half a step.
    assert 10 * math.cos(math.pi * hertz * max(steps)) - 0.1 <= event.amplitude <= 10


def test_the_amplitude_is_from_peak_to_peak_when_the_head_swings_about_its_rest():
    (event,) = Actor().play(2).play(1, pitch=lambda t: 6 * math.sin(math.tau * 1.5 * t)).sent("nod")
    assert event.amplitude == pytest.approx(12, abs=0.2)


@pytest.mark.parametrize("seed", range(5))
def test_noise_before_a_nod_does_not_move_its_start(seed):
    noise = np.random.default_rng(seed)
    (event,) = Actor().play(2, pitch=lambda _: noise.normal(0, 0.1)).play(1, pitch=swings(8)).sent("nod")
    assert event.start == pytest.approx(2, abs=0.07)


def test_a_gesture_is_sent_in_its_third_stroke_and_its_cue_lasts_while_it_goes_on():
    actor = Actor().play(2).play(0.5, pitch=swings(10))
    assert not actor.gestures
    actor.play(0.13, pitch=swings(10))
    assert actor.gestures == ["nod"]
    actor.play(3.87, pitch=lambda t: swings(10)(t + 4 / 30))
    assert list(actor.cues) == ["nod"]
    actor.play(0.8)
    assert [event.type for event in actor.sent("nod", "cue_start", "cue_end")] == ["nod", "cue_start", "cue_end"]


def test_nods_with_a_pause_between_them_are_two():
    assert Actor().play(2).play(1, pitch=swings(8)).play(1).play(1, pitch=swings(8)).gestures == ["nod", "nod"]


def test_one_crooked_stroke_does_not_split_a_nod():
    actor = Actor().play(2).play(4, pitch=swings(8), yaw=path((1.5, 0), (1.65, 8)))
    assert actor.gestures == ["nod"]


@both_gestures
@pytest.mark.parametrize("roll", [40, -40])
def test_a_tilted_head_gestures_about_its_own_axes(gesture, roll):
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    right, up = (sin, cos) if gesture == "nod" else (cos, -sin)
    actor = Actor({"roll": roll}).play(2).play(1, yaw=swings(8 * right), pitch=swings(8 * up))
    assert actor.gestures == [gesture]
    assert actor.sent(gesture)[0].amplitude == pytest.approx(8, abs=0.3)


def circle(radius, hertz):
    return {"yaw": swings(2 * radius, hertz), "pitch": lambda t: radius * math.sin(math.tau * hertz * t)}


NOT_GESTURES = {
    "a look aside and back": {"yaw": path((0, 0), (0.4, 30), (1.5, 30), (1.9, 0))},
    "a slow look left and right": {"yaw": path((0, 0), (1, -25), (3, 25), (4, 0))},
    "a glance at the keyboard": {"pitch": path((0, 0), (0.3, -20), (0.5, -20), (0.8, 0))},
    "leaning in and back": {"pitch": swings(-12, 0.4), "roll": swings(8, 0.4)},
    "rocking from shoulder to shoulder": {"roll": swings(20)},
    "the bobbing of speech": {"pitch": swings(2.8, 3), "AU25": swings(3, 4)},
    "a glance that comes back too far": {"pitch": path((0, 0), (0.3, -20), (0.6, 2), (0.8, 0))},
    "a brisk look left and right": {"yaw": path((0, 0), (0.4, -25), (0.6, -25), (1.2, 25), (1.6, 0))},
    "a tremor": {"yaw": swings(1.5, 4)},
    "a sway with the head rolling": {"yaw": swings(5, 1), "roll": swings(8, 1)},
    "a diagonal": {"yaw": swings(10), "pitch": swings(10)},
    "a circle": circle(8, 1.5),
    "a small circle": circle(2.2, 1.5),
    "a quick circle": circle(6, 3),
}


@every_rate
@pytest.mark.parametrize("motion", NOT_GESTURES)
def test_other_motion_is_no_gesture(steps, motion):
    assert not Actor(steps=steps).play(2).play(5, **NOT_GESTURES[motion]).gestures


@pytest.mark.parametrize("interruption", [Actor.jump, Actor.vanish])
def test_no_gesture_spans_a_discontinuity(interruption):
    def halves(between):
        return between(Actor().play(2).play(0.5, pitch=swings(8))).play(0.5, pitch=swings(8)).gestures

    assert halves(lambda actor: actor) == ["nod"]
    assert not halves(interruption)


def test_a_jump_is_not_a_stroke():
    assert not Actor().play(2).jump().play(0.5, pitch=lambda t: swings(8)(t) - 20).jump().play(0.5).gestures


@pytest.mark.parametrize(("sensitivity", "degrees"), [(0, 5.8), (0.5, 2.9), (1, 1)])
def test_sensitivity_sets_the_smallest_gesture(sensitivity, degrees):
    def gestures(size):
        return Actor(options={"sensitivity": sensitivity}).play(2).play(2, pitch=swings(size, 1.5)).gestures

    assert (gestures(0.85 * degrees), gestures(1.15 * degrees)) == ([], ["nod"])


@every_rate
@both_gestures
@pytest.mark.parametrize(("size", "sensitivity"), [(3, 0.75), (-3, 0.75), (6, 0.5), (25, 0.5), (-25, 0.5)])
@pytest.mark.parametrize("hertz", [1, 2.5, 4])
def test_two_cycles_about_the_rest_are_enough_at_any_size_and_pace(steps, gesture, size, sensitivity, hertz):
    motion = {AXES[gesture]: lambda t: size / 2 * math.sin(math.tau * min(hertz * t, 2))}
    assert Actor(steps=steps, options={"sensitivity": sensitivity}).play(2).play(3, **motion).gestures == [gesture]


@pytest.mark.parametrize("hertz", [1, 2, 4])
def test_a_clear_gesture_is_sent_within_a_fifth_of_a_second_of_its_second_turn(hertz):
    assert Actor().play(2).play(1 / hertz + 0.2, pitch=swings(10, hertz)).gestures == ["nod"]


def test_a_clear_nod_is_found_while_talking():
    assert Actor().play(2).play(1, pitch=swings(6), AU25=swings(3, 4)).gestures == ["nod"]


def test_a_shake_straight_after_a_nod_ends_it():
    actor = Actor().play(2).play(1, pitch=swings(8)).play(0.35, yaw=swings(8, 4))
    assert (actor.gestures, actor.cues, actor.state.label) == (["nod", "shake"], ["shake"], "disagreeing")


def test_the_signers_sentences_get_their_gestures(data, tmp_path):
    figures = signers_gestures(datasets.folder(data / "eval", "signers", tmp_path), {})
    for signer in "ab":
        assert figures[f"signer {signer}: sentences with the right gesture at sensitivity 0.75, %"][OURS] >= 70
        assert figures[f"signer {signer}: with the wrong one at sensitivity 0.75, %"][OURS] <= 2


def test_people_who_speak_make_no_gesture_and_are_not_angry(data):
    paths = sorted((data / "video").glob("speaker-*"))
    events = [event for path in paths for result in mien.analyze_video(path, faces=1) for event in result.events]
    assert sum(event.type == "face_found" for event in events) == 8
    assert not [event for event in events if event.type in ("nod", "shake") or getattr(event, "label", "") == "angry"]


@pytest.mark.parametrize(("angle", "kind"), [("yaw", "shake"), ("pitch", "nod")])
def test_a_head_that_only_follows_darting_eyes_makes_no_gesture(angle, kind):
    def gestures(gaze):
        return Actor(OPEN_EYES).play(2).play(1.5, **{angle: swings(7), f"gaze_{angle}": swings(gaze)}).gestures

    assert gestures(0) == gestures(7) == [kind]  # The eyes stay on their target, or go with the head.
    assert not gestures(35)
