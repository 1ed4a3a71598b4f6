import pytest

from support.acting import OPEN, RAISE, Actor, swings

TALK = {"AU25": swings(3, 4)}
LOUD = {"AU25": swings(2, 4), "AU26": 2.5}  # The jaw never shuts.


def talker(**options):
    return Actor(options=options).play(2).play(1, **TALK)


@pytest.mark.parametrize("rate", [10, 15, 30, 60])
def test_speech_starts_within_two_syllables_and_outlasts_a_short_pause(rate):
    actor = Actor(steps=(1 / rate,)).play(2).play(0.5, **TALK)
    assert actor.cues == ["speaking"]
    actor.play(1, **TALK).play(0.4).play(1, **TALK).play(1)
    assert [event.type for event in actor.sent("cue_start", "cue_end")] == ["cue_start", "cue_end"]


def test_a_mouth_used_as_a_switch_is_not_speech():
    actor = Actor().play(2)
    for _ in range(3):
        actor.play(0.6, **OPEN).play(0.5)
    assert [event.cue for event in actor.sent("cue_start")] == ["mouth_open"] * 3


def test_a_covered_mouth_does_not_speak():
    assert not talker().play(1, hidden=("mouth",), **TALK).cues


def test_the_open_jaw_of_speech_is_not_interested():
    assert Actor().play(2).play(3, AU26=LOUD["AU26"]).state.label == "interested"
    actor = talker().play(3, **LOUD)
    assert (actor.cues, actor.sent("state")) == (["speaking"], [])


def test_a_talkers_brows_must_stay_up_longer_to_change_the_state():
    assert not talker().play(1.2, **TALK, **RAISE).play(1, **TALK).sent("state")
    assert talker().play(2.5, **TALK, **RAISE).state.label == "interested"
    assert talker().play(4).play(0.8, **RAISE).state.label == "interested"


def test_an_apps_own_rule_keeps_its_dwell_during_speech():
    actor = talker(rules=[{"label": "interested", "any": ["brow_raise"]}])
    assert actor.play(0.8, **TALK, **RAISE).state.label == "interested"
