"""From pixels to action units and events, on heads that no model was trained on."""

import math

import numpy as np
import pytest

import mien
from acting import present
from mien.geometry.pose import Pose
from mien.training.rendering.head import Head, Shot

RATE = 15
BACKGROUND = np.full((240, 240, 3), 120, np.uint8)
RAISE = ("RbrowUp", "LbrowUp", "RRbrowUp", "LLbrowUp")
SMILE = ("RsmileOpen", "LsmileOpen")
# Each display's morphs, and their weight.
DISPLAYS = {
    "AU01": (RAISE, 1),
    "AU02": (RAISE, 1.4),
    "AU04": (("RbrowDown", "LbrowDown", "RRbrowDown", "LLbrowDown"), 1),
    "AU12": (("RsmileClose", "LsmileClose"), 1),
    "AU18": (("Kiss",), 1),
    "AU27": (("Shout",), 0.7),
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


@pytest.mark.parametrize("unit", DISPLAYS)
def test_each_facial_unit_comes_on_for_its_morph(head, unit):
    morphs, weight = DISPLAYS[unit]
    pictures = film(head, [Shot(morphs=dict.fromkeys(morphs, weight))])
    results = watch(pictures + pictures[-1:] * 5)
    assert not facial_units(results[:23])
    assert unit in facial_units(results[-1:])


def test_a_still_shows_a_smile_without_a_phase_and_nothing_at_rest(head):
    resting, smiling = (
        mien.analyze(head.draw(Shot(morphs=dict.fromkeys(SMILE, weight)), BACKGROUND)) for weight in (0, 1)
    )
    assert (facial_units([resting]), facial_units([smiling])) == (set(), {"AU12"})
    assert (smiling.faces[0].aus["AU12"].phase, smiling.faces[0].baseline) == (None, "prior")
    assert smiling.faces[0].cues == ["lip_pull"]


def test_a_yaw_sweep_turns_on_no_facial_unit_and_is_no_gesture(head):
    results = watch(film(head, [Shot(Pose(45 * math.sin(math.tau * i / 60), 0, 0)) for i in range(61)]))
    assert not facial_units(results)
    assert not events(results, "nod", "shake")
    assert [(cue.cue, cue.side) for cue in events(results, "cue_start")] == [("turn", "left"), ("turn", "right")]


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
        assert {(cue.cue, cue.side) for cue in events(results, "cue_start")} == {("turn", "left"), ("tilt", "left")}
