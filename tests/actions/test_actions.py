import itertools
import math

import pytest

from mien.actions import estimator, rules, units
from mien.actions.measures import Measures
from mien.tracking.neural.action_network import LEVEL_NAMES
from support.acting import FROWN, RAISE, SMILE, Actor, fit_of, present, swings

LASTING = {name: {name: 2.5} for name in units.MEASURED if name != "teeth"} | {
    "AU51": {"yaw": 25},
    "AU52": {"yaw": -25},
    "AU53": {"pitch": 15},
    "AU54": {"pitch": -15},
    "AU55": {"roll": 15},
    "AU56": {"roll": -15},
}
FACES = {
    "typical": {},
    "low brows, narrow eyes": {"AU04": 1.4, "AU07": 1.2, "AU01": -0.5},
    "high brows, upturned mouth": {"AU01": 1.3, "AU02": 1.4, "AU12": 1.1},
    "camera below and aside": {"yaw": -20, "pitch": 18},
}


def still(**values):
    fit = fit_of(values)
    actions = estimator.of_still(estimator.in_view(fit.levels, fit), fit.pose, mirrored=False)
    return actions.units | {"teeth": actions.teeth}


def shut(seconds):
    """The closure of lids that fall within a frame, and stay down for `seconds`."""
    return lambda t: 5 * (t <= seconds + 1e-6)


@pytest.mark.parametrize("unit", sorted(set(units.NAMES) - {"AU43", "AU45"}))
def test_every_unit_has_a_display_that_turns_on_it_alone(unit):
    actor = Actor().play(2).play(0.5, **LASTING[unit])
    assert actor.ever_present == {unit}
    assert not present(actor.play(0.1).aus)


def test_teeth_are_reported_beside_the_units():
    actor = Actor().play(2)
    assert not actor.seen.teeth.present
    assert actor.play(0.2, teeth=3).seen.teeth.present
    assert tuple(actor.aus) == units.NAMES


@pytest.mark.parametrize("face", FACES)
def test_a_resting_face_shows_no_unit_while_and_after_its_baseline_is_learnt(face):
    actor = Actor(FACES[face]).play(0.5)
    assert actor.seen.baseline == "prior"
    assert actor.play(1).seen.baseline == "learnt"
    assert not actor.ever_present


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize(("unit", "display"), [("AU12", SMILE), ("AU04", {"AU04": 1.2}), ("AU55", {"roll": 15})])
def test_a_smile_a_slight_frown_or_a_tilt_held_for_a_minute_stays_on(face, unit, display):
    actor = Actor(FACES[face], steps=(0.1,)).play(1.5).play(60, **display)
    assert present(actor.aus) == {unit}
    assert not present(actor.play(0.2).aus)


def test_a_held_look_at_a_camera_beside_the_screen_does_not_become_the_usual_pose():
    actor = Actor({"yaw": -20}).play(2).play(10, yaw=20)
    assert present(actor.aus) == {"AU51"}
    assert not present(actor.play(0.2).aus)


@pytest.mark.parametrize(
    ("start", "again"),
    [
        (SMILE, {"AU12"}),
        ({"AU12": 1.3}, {"AU12"}),
        (RAISE, {"AU01", "AU02"}),
        ({"AU04": 1.4, "AU01": -0.8}, {"AU04"}),
        ({"yaw": 30}, {"AU51"}),
        ({"roll": 20}, {"AU55"}),
    ],
)
def test_a_stream_that_starts_in_an_expression_recovers_when_the_face_relaxes(start, again):
    actor = Actor().play(10, **start).play(6)
    assert not present(actor.aus)
    assert present(actor.play(5, **start).aus) == again


def test_a_plain_smile_is_on_from_the_first_frame_and_stays_on():
    actor = Actor().play(1 / 30, AU12=3.5, AU25=3)
    assert present(actor.aus) == present(actor.play(30, AU12=3.5, AU25=3).aus) == {"AU12", "AU25"}


def test_a_stream_that_starts_in_a_strong_frown_shows_it():
    assert present(Actor().play(30, AU04=5.7).aus) == {"AU04"}


def test_raised_brows_do_not_unlearn_a_resting_frown():
    actor = Actor({"AU04": 1.4}).play(2).play(10, AU04=-1.4, **RAISE).play(1)
    assert actor.ever_present == {"AU01", "AU02"}


def test_the_baseline_follows_a_slow_drift():
    assert not Actor(steps=(0.1,)).play(120, AU04=lambda t: 0.012 * t).ever_present


def test_what_a_bowed_head_does_to_the_brows_is_neither_a_frown_nor_learnt():
    actor = Actor({"AU01": 1.3}).play(2).play(5, pitch=-25, AU04=1.1, AU01=-1.3).play(1)
    assert actor.ever_present == {"AU54"}


def test_a_frown_stays_on_while_the_head_turns_away():
    assert present(Actor().play(2).play(0.5, AU04=1.3).play(2, AU04=0.9, yaw=40).aus) == {"AU04", "AU51"}


@pytest.mark.parametrize("region", units.BY_REGION)
def test_a_hidden_region_has_null_units_and_the_rest_still_work(region):
    actor = Actor().play(2).play(0.5, hidden=[region], AU05=2, **SMILE, **RAISE)
    unknown = {name for name in units.NAMES if units.REGION.get(name.replace("45", "43")) == region}
    assert {name for name, unit in actor.aus.items() if unit is None} == unknown
    assert present(actor.aus) == {"AU01", "AU02", "AU05", "AU12"} - unknown
    assert (actor.seen.teeth is None) == (region == "mouth")


def test_a_hidden_region_teaches_the_baseline_nothing():
    actor = Actor().play(3, hidden=["mouth"], AU12=1.2).play(2).play(0.3, AU12=1.2)
    assert actor.ever_present == {"AU12"}


def test_a_profile_has_null_facial_units():
    assert all((unit is None) == (name < "AU51" or name == "teeth") for name, unit in still(yaw=70).items())


def test_a_unit_goes_through_its_phases():
    actor, phases = Actor().play(2), []
    for level in [0] + [0.3 * i for i in range(10)] + [3] * 30 + [0.3 * i for i in range(9, -1, -1)]:
        phases.append(actor.play(1 / 30, AU12=level).aus["AU12"].phase)
    assert [phase for phase, _ in itertools.groupby(phases)] == ["neutral", "onset", "apex", "offset", "neutral"]


def test_a_unit_at_its_threshold_does_not_flicker():
    assert not present(Actor().play(2).play(0.2, roll=8).aus)
    assert present(Actor().play(2).play(0.2, roll=11).play(0.2, roll=8).aus) == {"AU55"}


def test_intensity_runs_from_0_to_5():
    aus = still(roll=80)
    assert (aus["AU55"].intensity, aus["AU56"].intensity) == (5, 0)


def test_a_still_has_no_phases_and_cannot_tell_a_blink():
    aus = still(AU43=4)
    assert {unit.phase for unit in aus.values() if unit} == {None}
    assert (present(aus), aus["AU45"]) == ({"AU43"}, None)


def test_stills_are_ranked_even_below_the_typical_face():
    intensities = [still(AU12=level)["AU12"].intensity for level in (-0.3, 0, 0.3, 0.6, 2)]
    assert intensities == sorted(set(intensities))


@pytest.mark.parametrize("rate", [10, 15, 30, 60])
def test_a_blink_is_one_event_and_au45_alone(rate):
    actor = Actor(steps=(1 / rate,)).play(2).play(1, AU43=shut(0.2), AU07=shut(0.2), AU04=shut(0.2))
    (blink,) = actor.sent("blink")
    assert actor.ever_present == {"AU45"}
    assert (blink.start, blink.duration) == pytest.approx((2, 0.2), abs=1.01 / rate)


def test_a_frown_lasts_through_a_blink():
    actor = Actor().play(2).play(1, **FROWN).play(0.1, AU43=5)
    assert present(actor.aus) == {"AU04", "AU45"}


def test_eyes_that_stay_shut_are_au43_and_no_blink():
    actor = Actor().play(2).play(0.7, AU43=5)
    assert present(actor.aus) == {"AU43"}
    assert not present(actor.play(30, AU43=5).play(0.2).aus)
    assert not actor.sent("blink")


def test_lids_that_are_lowered_slowly_are_never_a_blink():
    actor = Actor().play(2).play(1.2, AU43=lambda t: 2.5 * math.sin(math.pi * t / 1.2)).play(1)
    assert (actor.ever_present, actor.sent("blink")) == ({"AU43"}, [])


@pytest.mark.parametrize(
    ("measures", "expected"),
    [
        (Measures(0.15, 0, 0, 0), {"AU01"}),
        (Measures(0, 0.12, 0, 0), {"AU02"}),
        (Measures(-0.1, -0.04, 0, 0), {"AU04"}),
        (Measures(0, 0, 0.28, 0.26), {"AU12"}),
        (Measures(0, 0, -0.2, 0), {"AU18"}),
        (Measures(0, 0, -0.13, 0.4), {"AU27"}),
    ],
)
def test_table_vii_gives_each_of_its_units_for_its_own_distance(measures, expected):
    assert {name for name, level in rules.levels(measures).items() if level >= 1} == expected


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_the_frame_in_which_the_lids_start_to_fall_is_not_held_as_a_frown(rate):
    actor = Actor(steps=(1 / rate,)).play(2).play(1 / rate, AU43=1, AU04=1.3, AU07=2.2).play(0.25, AU43=5).play(1)
    assert (actor.ever_present, len(actor.sent("blink"))) == ({"AU45"}, 1)
    assert not actor.sent("cue_start", "state")


def test_shut_eyes_before_a_gap_in_the_frames_are_no_blink():
    actor = Actor(steps=(0.1,) * 21 + (1.5,)).play(2).play(0.1, AU43=5).play(2)
    assert not actor.sent("blink")


def test_brows_that_are_covered_during_a_blink_are_null():
    assert Actor().play(2).play(0.1, AU43=5).play(0.1, hidden=["brows"], AU43=5).aus["AU04"] is None


def test_a_unit_that_comes_back_into_view_waits_again():
    actor = Actor().play(2).play(0.5, **FROWN).play(0.5, hidden=["brows"])
    assert not present(actor.play(1 / 30, **FROWN).aus)


def test_a_face_too_far_turned_to_learn_from_is_judged_as_a_stranger():
    actor = Actor({"AU04": 1.6, "AU07": 2.1}).play(5, yaw=50)
    assert (actor.seen.baseline, actor.ever_present) == ("prior", {"AU51"})
    assert present(actor.play(0.5, yaw=50, AU04=4).aus) == {"AU04", "AU51"}


@pytest.mark.parametrize(
    "yaw",
    [lambda t: 35 * (t < 0.65), lambda t: 35 * (0.35 < t < 1.4), lambda t: max(70 - 45 * t, 0)],
    ids=["looks round", "glances away", "comes from a profile"],
)
def test_a_turn_in_the_first_second_does_not_stay_as_the_usual_pose(yaw):
    actor = Actor().play(2, yaw=yaw).play(3)
    assert (present(actor.aus), actor.state.label) == (set(), "neutral")
    assert present(actor.play(1, yaw=20).aus) == {"AU51"}


@pytest.mark.parametrize(
    "start", [{"AU12": 3, "AU15": -1.5, "AU18": -1.5, "AU05": -1.2}, {"AU04": 2.5, "AU01": -1.3, "AU02": -1.3}]
)
def test_the_units_that_an_opening_expression_pressed_down_recover_with_it(start):
    actor = Actor().play(3, **start).play(2)
    assert (present(actor.aus), actor.cues, actor.state.label) == (set(), [], "neutral")
    assert present(actor.play(4).play(1, **start).aus) == {max(start, key=start.get)}


def test_a_level_that_flutters_needs_more_to_come_on_but_a_clear_action_still_does():
    def flutter(t):
        return 1.4 * abs(math.sin(9 * t))

    actor = Actor(steps=(0.1,)).play(6, AU05=flutter)
    actor.ever_present.clear()
    assert not actor.play(10, AU05=lambda t: 0.4 + flutter(t)).play(0.3, AU05=2).ever_present
    assert present(actor.play(0.3, AU05=6).aus) == {"AU05"}


def test_a_faint_rise_during_a_fast_nod_is_no_action():
    assert not Actor().play(2).play(1, pitch=swings(9, hertz=3), AU24=lambda t: 1.3 * (0.2 < t < 0.8)).ever_present
    assert Actor().play(2).play(1, AU24=lambda t: 1.3 * (0.2 < t < 0.8)).ever_present == {"AU24"}


def test_training_fills_the_networks_outputs_in_the_order_in_which_they_are_named():
    assert units.LABELLED == LEVEL_NAMES


def test_a_faint_frown_of_high_brows_stays_on_and_leaves_no_raise_behind():
    actor = Actor({"AU01": 2, "AU02": 2, "AU04": -1.5}).play(10).play(4, AU01=-1.5, AU02=-1.5, AU04=1.8)
    assert present(actor.aus) == {"AU04"}
    assert not present(actor.play(1).aus)
