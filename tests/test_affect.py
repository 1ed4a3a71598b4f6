import pytest
from hypothesis import given
from hypothesis import strategies as st

from acting import FROWN, OPEN, PUCKER, RAISE, SMILE, Actor, present, swings
from mien import snapshots
from mien.affect.cues import CUES
from mien.affect.states import RULES, Decision
from mien.options import Options

NOD, SHAKE = {"pitch": swings(8)}, {"yaw": swings(8)}
TILT, TURN = {"roll": 16}, {"yaw": 25}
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
}
STATE_DISPLAYS = {
    "agreeing": [NOD, NOD | FROWN | PUCKER, NOD | SMILE],
    "disagreeing": [SHAKE, SHAKE | FROWN | PUCKER],
    "angry": [FROWN | PUCKER],
    "interested": [RAISE, OPEN, RAISE | TILT],
    "thinking": [TILT | TURN],
    "concentrating": [TILT, FROWN],
    "unsure": [TURN],
    "neutral": [{}, SMILE, SMILE | FROWN, PUCKER],
}


@pytest.mark.parametrize("cue", sorted({cue.name for cue in CUES}))
def test_every_cue_has_a_display_that_starts_and_ends_it_alone(cue):
    actor = Actor().play(2).play(1, **CUE_DISPLAYS[cue])
    assert list(actor.cues) == [cue]
    events = actor.play(1).sent("cue_start", "cue_end")
    assert [(event.type, event.cue) for event in events] == [("cue_start", cue), ("cue_end", cue)]


@pytest.mark.parametrize("label", sorted({rule.label for rule in RULES}))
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
    assert not actor.events


def test_a_wide_shake_is_not_a_turn():
    assert [event.cue for event in Actor().play(2).play(3, yaw=swings(35, 1.5)).sent("cue_start")] == ["shake"]


@pytest.mark.parametrize(("angle", "unit", "cue"), [("yaw", "AU51", "turn"), ("roll", "AU55", "tilt")])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_side_is_the_persons_own_in_mirrored_frames_too(angle, unit, cue, mirrored):
    actor = Actor(options=Options(mirrored=mirrored)).play(2).play(1, **{angle: -25 if mirrored else 25})
    assert present(actor.aus) == {unit}
    assert [(event.cue, event.side) for event in actor.sent("cue_start")] == [(cue, "left")]


@pytest.mark.parametrize(("sensitivity", "degrees"), [(0, 20), (0.5, 10), (1, 5)])
def test_sensitivity_sets_the_smallest_tilt(sensitivity, degrees):
    def cues(roll):
        return list(Actor(options=Options(sensitivity=sensitivity)).play(2).play(1, roll=roll).cues)

    assert (cues(0.9 * degrees), cues(1.1 * degrees)) == ([], ["tilt"])


@given(
    st.lists(
        st.tuples(
            st.sampled_from([{}, {"roll": -16}, {"yaw": -25}, FROWN | PUCKER, *CUE_DISPLAYS.values()]),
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
    return [decision.update(dict.fromkeys(cues, 2), i / 10, 1, patient=True).label for i, cues in enumerate(frames)]


def test_a_brief_cue_or_a_brief_gap_does_not_change_the_state():
    assert set(labels([], ["tilt"], ["tilt"], [], [])) == {"neutral"}
    assert set(labels(*[["tilt"]] * 5, [], [], ["tilt"])[4:]) == {"concentrating"}


def test_two_rules_for_one_state_share_its_dwell_time():
    assert labels(*[["brow_raise"], ["mouth_open"]] * 3)[-1] == "interested"


def test_agreement_ends_even_if_no_other_state_lasts():
    assert labels(["nod"], *[["mouth_open"], []] * 6)[-1] == "neutral"


def test_a_clearer_display_has_more_confidence():
    faint, clear = (Actor().play(2).play(1, roll=roll).state.confidence for roll in (10.1, 30))
    assert faint == pytest.approx(0.5, abs=0.02)
    assert 0.8 < clear < 1


def test_a_snapshot_after_every_frame_changes_nothing():
    plain, restored, blank = Actor(), Actor(), Actor()
    for seconds, display in [(1.2, SMILE), (1.7, {}), (1.5, NOD), (1, FROWN | TILT)]:
        for frame in range(round(30 * seconds)):
            now = {name: change(frame / 30) if callable(change) else change for name, change in display.items()}
            assert restored.play(1 / 30, **now).aus == plain.play(1 / 30, **now).aus
            restored.coder = snapshots.unpack(blank.coder, "", snapshots.pack(restored.coder, ""))
            restored.reader = snapshots.unpack(blank.reader, "", snapshots.pack(restored.reader, ""))
    assert restored.events == plain.events
    assert plain.gestures == ["nod"]
