import math
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.affect.cues import NAMES
from mien.affect.rules import LIVINGSTON, NEUTRAL, tree_of
from mien.affect.states import Decision
from mien.core import snapshots
from support import ROOT
from support.acting import FROWN, OPEN, OPEN_EYES, PUCKER, RAISE, SHUT_EYES, SMILE, Actor, present, swings

NOD, SHAKE = {"pitch": swings(8)}, {"yaw": swings(8)}
TILT, TURN = {"roll": 16}, {"yaw": 25}
TEETH, PRESS, SQUINT = {"teeth": 2.5}, {"AU24": 3}, {"AU07": 3}
CUE_DISPLAYS = {
    "nod": NOD,
    "shake": SHAKE,
    "tilt": TILT,
    "turn": TURN,
    "lip_pull": SMILE,
    "lip_pucker": PUCKER,
    "mouth_open": OPEN,
    "brow_raise": RAISE,
    "brow_drop": FROWN,
    "teeth": TEETH,
    "tighten": PRESS,
    "eyes_closed": SHUT_EYES,
    "wink": {"left_lid": 1},
    "looking_away": {"gaze_yaw": 25},
    "speaking": {"AU25": swings(3, 4)},
}
STATE_DISPLAYS = {
    "agreeing": [NOD, NOD | FROWN | PRESS, NOD | SMILE],
    "disagreeing": [SHAKE, SHAKE | FROWN | PRESS],
    "angry": [FROWN | PRESS, FROWN | SQUINT],
    "interested": [RAISE, OPEN, RAISE | TILT],
    "thinking": [TILT | TURN],
    "concentrating": [TILT, TILT | TEETH, FROWN, FROWN | SQUINT | SMILE],
    "unsure": [TURN],
    "neutral": [{}, SMILE, SMILE | TEETH | SQUINT, PUCKER, PRESS, TURN | TEETH],
}


@pytest.mark.parametrize("cue", NAMES)
def test_every_cue_has_a_display_that_starts_and_ends_it_alone(cue):
    actor = Actor(OPEN_EYES).play(2).play(1, **CUE_DISPLAYS[cue])
    assert list(actor.cues) == [cue]
    events = actor.play(1).sent("cue_start", "cue_end")
    assert [(event.type, event.cue) for event in events] == [("cue_start", cue), ("cue_end", cue)]


@pytest.mark.parametrize("label", [rule.label for rule in (*LIVINGSTON, NEUTRAL)])
def test_every_state_has_displays_that_reach_it(label):
    for display in STATE_DISPLAYS[label]:
        actor = Actor().play(2).play(1.5, **display)
        assert actor.state.label == label
        assert set(actor.state.because) <= set(actor.cues)
        assert bool(actor.state.because) == (label != "neutral")
        changes = [(event.previous, event.label) for event in actor.play(1.5).sent("state")]
        assert changes == ([] if label == "neutral" else [("neutral", label), (label, "neutral")])


@pytest.mark.parametrize("display", [RAISE, PUCKER, SMILE, FROWN, TURN])
def test_a_display_as_brief_as_a_blink_or_a_syllable_is_no_cue(display):
    actor = Actor().play(2).play(0.16, **display).play(1)
    assert actor.ever_present
    assert not actor.sent("cue_start", "state")


def test_a_wide_shake_is_not_a_turn():
    assert [event.cue for event in Actor().play(2).play(3, yaw=swings(35, 1.5)).sent("cue_start")] == ["shake"]


@pytest.mark.parametrize(("angle", "unit", "cue"), [("yaw", "AU51", "turn"), ("roll", "AU55", "tilt")])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_side_is_the_persons_own_in_mirrored_frames_too(angle, unit, cue, mirrored):
    actor = Actor(options={"mirrored": mirrored}).play(2).play(1, **{angle: -25 if mirrored else 25})
    assert present(actor.aus) == {unit}
    assert [(event.cue, event.side) for event in actor.sent("cue_start")] == [(cue, "left")]


@pytest.mark.parametrize(("sensitivity", "degrees"), [(0, 20), (0.5, 10), (1, 5)])
def test_sensitivity_sets_the_smallest_tilt(sensitivity, degrees):
    def cues(roll):
        return list(Actor(options={"sensitivity": sensitivity}).play(2).play(1, roll=roll).cues)

    assert (cues(0.9 * degrees), cues(1.1 * degrees)) == ([], ["tilt"])


@given(
    st.lists(
        st.tuples(
            st.sampled_from([{}, {"roll": -16}, {"yaw": -25}, FROWN | PRESS, *CUE_DISPLAYS.values()]),
            st.sampled_from([0.1, 0.4, 1]),
            st.sampled_from([(), (), ("mouth",), ("brows",)]),
            st.sampled_from([None, None, Actor.jump, Actor.vanish]),
        ),
        max_size=10,
    )
)
def test_cue_events_pair_up_and_state_events_chain_whatever_happens(script):
    actor = Actor(steps=(0.05,)).play(1.5)
    for display, seconds, hidden, interruption in script:
        actor.play(seconds, hidden, **display)
        if interruption:
            interruption(actor)
    on, label = {}, "neutral"
    for event in actor.vanish().events:
        if event.type == "cue_start":
            assert event.cue not in on
            on[event.cue] = event.side
        elif event.type == "cue_end":
            assert on.pop(event.cue) == event.side
        elif event.type == "state":
            assert event.previous == label != event.label
            label = event.label
    assert (on, label) == ({}, "neutral")


def test_a_face_that_returns_is_not_still_agreeing():
    actor = Actor().play(2).play(1, **NOD)
    assert actor.state.label == "agreeing"
    assert actor.vanish().play(0.03).state.label == "neutral"


def labels(*frames):
    """The states that follow from these cues, a tenth of a second apart."""
    decision = Decision()
    return [
        decision.update(tree_of(LIVINGSTON), dict.fromkeys(cues, 2), i / 10, 1, patient=True).label
        for i, cues in enumerate(frames)
    ]


def test_a_brief_cue_or_a_brief_gap_does_not_change_the_state():
    assert set(labels([], ["tilt"], ["tilt"], [], [])) == {"neutral"}
    assert set(labels(*[["tilt"]] * 5, [], [], ["tilt"])[4:]) == {"concentrating"}


def test_two_cues_for_one_state_share_its_dwell_time():
    assert labels(*[["brow_raise"], ["mouth_open"]] * 3)[-1] == "interested"


def test_agreement_ends_even_if_no_other_state_lasts():
    assert labels(["nod"], *[["mouth_open"], []] * 6)[-1] == "neutral"


def test_a_clearer_display_has_more_confidence():
    faint, clear = (Actor().play(2).play(1, roll=roll).state.confidence for roll in (10.1, 30))
    assert faint == pytest.approx(0.5, abs=0.02)
    assert 0.8 < clear < 1


def test_a_snapshot_after_every_frame_changes_nothing(portrait):
    rules = ["agreeing", {"label": "puzzled", "all": ["brow_drop"]}]
    plain, restored = Actor(options={"rules": rules}), Actor()
    restored.session.set_rules(rules)
    for actor in (plain, restored):
        actor.session.track(portrait, 0)  # A snapshot keeps only the people who have a track.
    for seconds, display in [(1.2, SMILE), (1.7, {}), (1.5, NOD), (1.5, FROWN | TILT)]:
        for frame in range(round(30 * seconds)):
            now = {name: change(frame / 30) if callable(change) else change for name, change in display.items()}
            assert restored.play(1 / 30, **now).seen == plain.play(1 / 30, **now).seen
            stored = snapshots.to_bytes(restored.session.snapshot())
            restored.session = mien.Session.from_snapshot(snapshots.from_bytes(stored))
    assert restored.events == plain.events
    assert restored.session.summary() == plain.session.summary()
    assert (plain.gestures, plain.state.label) == (["nod"], "puzzled")


@pytest.mark.parametrize("rate", [10, 30])
def test_a_brow_is_a_switch_that_closes_once_for_each_raise(rate):
    actor = Actor(steps=(1 / rate,)).play(2)
    for _ in range(10):
        # Brows that move also bend the measured pitch.
        assert actor.play(0.4, pitch=2.5, **RAISE).cues == ["brow_raise"]
        assert actor.play(0.3).cues == []
    assert [event.type for event in actor.sent("cue_start", "cue_end", "nod")] == ["cue_start", "cue_end"] * 10


def test_neither_a_wavering_brow_nor_one_bad_frame_lets_go_of_the_switch():
    actor = Actor().play(2).play(0.5, **RAISE).play(0.03).play(3, AU01=lambda t: 1.4 + 0.3 * math.sin(9 * t))
    assert [event.type for event in actor.sent("cue_start", "cue_end")] == ["cue_start"]


def test_a_covered_mouth_ends_its_cues_and_leaves_brows_and_gestures():
    actor = Actor().play(2).play(1, **SMILE).play(1, ("mouth",), **SMILE, **RAISE, **NOD)
    assert actor.cues == ["nod", "brow_raise"]


@pytest.mark.parametrize("camera", [{"yaw": 25}, {"yaw": -35}, {"pitch": 25}, {"yaw": 20, "pitch": -15, "roll": 6}])
def test_a_camera_beside_or_below_the_screen_is_no_turn_and_a_real_turn_still_is(camera):
    actor = Actor(camera).play(10)
    assert not actor.sent("cue_start")
    assert actor.play(1, yaw=-math.copysign(22, camera.get("yaw", 1))).cues == ["turn"]


def test_a_look_into_a_camera_beside_the_screen_does_not_become_the_usual_pose():
    actor = Actor({"yaw": 26}, steps=(0.1,)).play(20)
    assert actor.play(5, yaw=-26).cues == ["turn"]
    assert actor.play(1).cues == []


def test_a_held_tilt_never_becomes_the_usual_pose():
    actor = Actor(steps=(0.1,)).play(3)
    assert actor.play(120, roll=14).cues == ["tilt"]
    assert actor.play(1).cues == []
    assert len(actor.sent("cue_start")) == 1


def test_a_screen_that_was_moved_is_a_turn_for_only_a_while():
    actor = Actor(steps=(0.1,)).play(3)
    assert actor.play(60, **TURN).cues == ["turn"]
    assert actor.play(40, **TURN).cues == []


@pytest.mark.parametrize("start", [TILT, {"yaw": 30}])
def test_a_stream_that_starts_turned_or_tilted_recovers(start):
    assert Actor().play(3, **start).play(3).cues == []


def test_the_summary_has_the_time_in_each_state_and_the_counts():
    actor = Actor().play(2).play(1, **NOD).play(2).play(0.15, AU43=5).play(1).play(4, **TURN).play(2).vanish(1)
    summary = actor.session.summary()
    assert summary.events == {"nod": 1, "shake": 0, "blink": 1, "face_found": 1}
    assert summary.seconds == pytest.approx((summary.frames - 1) / 30, abs=0.001)
    assert summary.face_seconds == pytest.approx(summary.seconds - 1, abs=0.002)
    assert sum(summary.states.values()) == pytest.approx(summary.face_seconds, abs=0.01)
    assert (summary.states["unsure"], summary.states["angry"]) == (pytest.approx(3.6, abs=0.1), 0)
    actor.session.reset()
    assert actor.session.summary() == mien.Session().summary()


def test_states_false_removes_the_states_from_the_summary():
    summary = Actor(options={"states": False}).play(2).play(1, **NOD).session.summary()
    assert (summary.states, summary.events["nod"]) == (None, 1)


def test_the_docs_list_the_units_and_the_cues_and_states_that_have_displays():
    page = (ROOT / "docs" / "results.md").read_text("utf-8")

    def first_table(heading):
        return re.search(rf"^## {heading}$.*?^(\|.*?)\n\n", page, re.M | re.S)[1]

    assert sorted(re.findall(r"`(AU\d\d)`", first_table("Action units"))) == list(Actor().play(0.1).aus)
    assert re.findall(r"^\| `(\w+)`", first_table("Cues"), re.M) == list(CUE_DISPLAYS)
    rows = [re.findall(r"`(\w+)`", row) for row in first_table("States").splitlines()[2:]]
    assert rows == [[rule.label, *rule.all, *rule.any, *rule.none] for rule in (*LIVINGSTON, NEUTRAL)]


def test_at_a_low_rate_a_turn_to_one_side_ends_before_that_to_the_other_starts():
    actor = Actor(steps=(0.5,)).play(5).play(2, yaw=-25).play(2, yaw=25).play(2)
    assert [event.type for event in actor.sent("cue_start", "cue_end")] == ["cue_start", "cue_end"] * 2
