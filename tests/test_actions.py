import itertools

import pytest

from acting import FROWN, IN_VIEW, OPEN, PEOPLE, PUCKER, RAISE, SMILE, TYPICAL, Actor, present
from mien.actions.coder import Coder

DISPLAYS = {
    "AU01": {"inner_brows": 0.15},
    "AU02": {"outer_brows": 0.12},
    "AU04": FROWN,
    "AU12": SMILE,
    "AU18": PUCKER,
    "AU27": OPEN,
    "AU51": {"yaw": 25},
    "AU52": {"yaw": -25},
    "AU53": {"pitch": 15},
    "AU54": {"pitch": -15},
    "AU55": {"roll": 15},
    "AU56": {"roll": -15},
}
FACES = {
    "typical": TYPICAL,
    "high brows, wide mouth": TYPICAL._replace(inner_brows=0.16, outer_brows=0.1, mouth_width=0.12),
    "low brows, narrow mouth": TYPICAL._replace(inner_brows=-0.16, outer_brows=-0.1, mouth_width=-0.16),
    "parted lips": TYPICAL._replace(lip_gap=0.1),
    "camera below and aside": TYPICAL._replace(yaw=-20, pitch=18),
}


def still(**measures):
    return Coder().update(TYPICAL._replace(**measures), IN_VIEW, PEOPLE, None, mirrored=False)


@pytest.mark.parametrize("unit", still())
def test_every_unit_has_a_display_that_turns_on_it_alone(unit):
    actor = Actor().play(2).play(0.5, **DISPLAYS[unit])
    assert actor.ever_present == {unit}
    assert not present(actor.play(0.1).aus)


@pytest.mark.parametrize("face", FACES)
def test_a_resting_face_shows_no_unit_while_and_after_its_baseline_is_learnt(face):
    actor = Actor(FACES[face]).play(0.5)
    assert actor.coder.baseline == "prior"
    assert actor.play(1).coder.baseline == "learnt"
    assert not {unit for unit in actor.ever_present if unit < "AU51"}
    assert not present(actor.aus)


@pytest.mark.parametrize("face", FACES)
@pytest.mark.parametrize("unit", ["AU12", "AU04", "AU55"])
def test_a_smile_frown_or_tilt_held_for_a_minute_stays_on(face, unit):
    actor = Actor(FACES[face], steps=(0.1,)).play(1.5).play(60, **DISPLAYS[unit])
    assert present(actor.aus) == {unit}
    assert not present(actor.play(0.2).aus)


def test_a_held_look_at_a_camera_beside_the_screen_does_not_become_the_usual_pose():
    actor = Actor(TYPICAL._replace(yaw=-20)).play(2).play(10, yaw=20)
    assert present(actor.aus) == {"AU51"}
    assert not present(actor.play(0.2).aus)


@pytest.mark.parametrize(
    ("start", "again"),
    [
        (SMILE, {"AU12"}),
        ({"mouth_width": 0.1}, {"AU12"}),
        ({"inner_brows": 0.25, "outer_brows": 0.16}, {"AU01", "AU02"}),
        ({"inner_brows": -0.2, "outer_brows": -0.12}, {"AU04"}),
        ({"yaw": 30}, {"AU51"}),
        ({"roll": 20}, {"AU55"}),
    ],
)
def test_a_stream_that_starts_in_an_expression_recovers_when_the_face_relaxes(start, again):
    actor = Actor().play(10, **start).play(2)
    assert not present(actor.aus)
    assert present(actor.play(5, **start).aus) == again


def test_a_first_expression_that_fades_in_stages_is_followed_all_the_way():
    actor = Actor().play(2, inner_brows=0.26).play(2, inner_brows=0.12).play(2)
    assert not present(actor.aus)


def test_the_end_of_a_first_faint_smile_is_not_a_pucker():
    assert "AU18" not in Actor().play(2, mouth_width=0.12).play(3).ever_present


def test_an_open_smile_counts_even_if_a_faint_one_became_the_baseline():
    actor = Actor().play(2, mouth_width=0.11)
    assert not present(actor.play(0.5, mouth_width=0.17).aus)
    assert present(actor.play(0.5, mouth_width=0.17, lip_gap=0.18).aus) == {"AU12"}


def test_an_open_smile_is_never_taken_for_the_resting_face():
    actor = Actor().play(5, mouth_width=0.2, lip_gap=0.15)
    assert (present(actor.aus), actor.coder.baseline) == ({"AU12"}, "prior")
    assert (present(actor.play(1.2).aus), actor.coder.baseline) == (set(), "learnt")


def test_the_baseline_follows_a_slow_drift():
    assert not Actor(steps=(0.1,)).play(120, inner_brows=lambda t: -0.001 * t).ever_present


def test_what_a_bowed_head_does_to_the_brows_is_neither_a_frown_nor_learnt():
    actor = Actor(TYPICAL._replace(inner_brows=0.22)).play(2).play(5, pitch=-20, inner_brows=-0.15).play(1)
    assert actor.ever_present == {"AU54"}


def test_a_dropped_jaw_is_no_pucker_and_a_broad_smile_no_stretch():
    assert Actor().play(2).play(1, lip_gap=0.4, mouth_width=-0.13).ever_present == {"AU27"}
    assert Actor().play(2).play(1, lip_gap=0.26, mouth_width=0.28).ever_present == {"AU12"}


@pytest.mark.parametrize(
    ("region", "unknown"), [("mouth", {"AU12", "AU18", "AU27"}), ("brows", {"AU01", "AU02", "AU04"})]
)
def test_a_hidden_region_has_null_units_and_the_rest_still_work(region, unknown):
    actor = Actor().play(2).play(0.5, hidden=[region], **SMILE, **RAISE)
    assert {name for name, unit in actor.aus.items() if unit is None} == unknown
    assert present(actor.aus) == {"AU01", "AU02", "AU12"} - unknown


def test_a_hidden_region_teaches_the_baseline_nothing():
    actor = Actor().play(3, hidden=["mouth"], mouth_width=-0.15).play(2)
    assert not actor.ever_present


def test_a_profile_has_null_facial_units():
    assert all((unit is None) == (name < "AU51") for name, unit in still(yaw=60).items())


def test_a_unit_goes_through_its_phases():
    actor, phases = Actor().play(2), []
    for width in [0] + [0.03 * i for i in range(10)] + [0.3] * 30 + [0.03 * i for i in range(9, -1, -1)]:
        phases.append(actor.play(1 / 30, mouth_width=width).aus["AU12"].phase)
    assert [phase for phase, _ in itertools.groupby(phases)] == ["neutral", "onset", "apex", "offset", "neutral"]


def test_a_unit_at_its_threshold_does_not_flicker():
    assert not present(Actor().play(2).play(0.2, roll=8).aus)
    assert present(Actor().play(2).play(0.2, roll=11).play(0.2, roll=8).aus) == {"AU55"}


def test_intensity_runs_from_0_to_5():
    aus = still(roll=80)
    assert (aus["AU55"].intensity, aus["AU56"].intensity) == (5, 0)


def test_phase_is_null_in_a_still():
    assert {unit.phase for unit in still(mouth_width=0.3).values()} == {None}


def test_in_a_still_a_wide_mouth_is_a_smile_sooner_when_the_lips_are_parted():
    assert not present(still(mouth_width=0.13))
    assert present(still(mouth_width=0.13, lip_gap=0.1)) == present(still(mouth_width=0.2)) == {"AU12"}
