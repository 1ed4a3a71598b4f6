import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.affect.conditions import Condition
from mien.affect.cues import NAMES
from mien.affect.rules import LIVINGSTON, Rule, parse_rules
from support.acting import RAISE, SMILE, Actor, swings

OWN = [{"label": "pleased", "all": ["lip_pull"], "none": ["brow_drop"]}, "agreeing"]
NOD = {"pitch": swings(8)}
FAR = {"signal": "position.z", "above": 900}


def when(signal, **limits):
    return [{"label": "met", "all": [{"signal": signal, **limits}]}]


def state(rules, **display):
    return Actor(options={"rules": rules}).play(2).play(1, **display).state


def test_an_app_has_its_own_states_and_the_cues_behind_them():
    answer = state(OWN, **SMILE, **NOD)
    assert (answer.label, answer.because) == ("pleased", ["lip_pull"])
    assert state(OWN, **NOD).label == "agreeing"
    assert state(OWN, **RAISE).label == "neutral"


def test_names_give_an_order_of_priority():
    assert state(None, **RAISE, **NOD).label == "agreeing"
    assert state(["interested", "agreeing"], **RAISE, **NOD).label == "interested"
    assert parse_rules([rule.label for rule in LIVINGSTON[::-1]]) == LIVINGSTON[::-1]


def test_a_rule_without_cues_is_the_answer_when_no_other_holds():
    assert state(["agreeing", {"label": "idle"}]).label == "idle"


@pytest.mark.parametrize(("dwell", "label"), [(0, "up"), (2, "neutral")])
def test_a_rule_has_its_own_dwell_time(dwell, label):
    assert state([{"label": "up", "any": ["brow_raise"], "dwell": dwell}], **RAISE).label == label


@pytest.mark.parametrize("signal", ["AU12", "AU12.intensity", "aus.AU12.intensity"])
def test_a_condition_holds_between_its_limits(signal):
    rules = when(signal, above=1.5, below=3)
    assert [state(rules, AU12=level).label for level in (1, 2.5, 4.5)] == ["neutral", "met", "neutral"]
    assert state(rules, **SMILE).because == [f"{signal} above 1.5 and below 3"]


def test_a_condition_fails_on_null():
    relaxed = {"signal": "AU12", "below": 1}
    rules = [{"label": "relaxed", "all": [relaxed]}, {"label": "unknown", "none": [relaxed]}]
    assert state(rules).label == "relaxed"
    assert state(rules, hidden=["mouth"]).label == "unknown"


def test_conditions_mix_with_cues_and_survive_a_snapshot():
    turned = [{"signal": "pose.yaw", "above": 8}, {"signal": "pose.yaw", "below": -8}]
    actor = Actor().play(2)
    actor.session.set_rules(
        [{"label": "coy", "all": ["lip_pull"], "any": turned}, {"label": "glad", "all": ["lip_pull"]}]
    )
    assert actor.play(1, **SMILE).state.label == "glad"
    assert actor.play(1, **SMILE, yaw=-10).state.because == ["lip_pull", "pose.yaw below -8"]
    actor.session = mien.Session.from_snapshot(actor.session.snapshot())
    assert actor.play(2, **SMILE, yaw=-10).state.label == "coy"


def numbers(value, path=""):
    if type(value) in (int, float):
        yield path[1:], value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers(item, f"{path}.{key}")


def test_every_number_in_a_face_is_a_signal(portrait):
    result = mien.analyze(portrait, states=False, include="blendshapes,landmarks_3d,sides")
    found = dict(numbers(json.loads(result.to_json())["faces"][0]))
    assert {"position.z", "landmarks_3d.69.2"} < found.keys()
    for signal, value in found.items():
        assert Condition(signal=signal, above=value - 1e-6, below=value + 1e-6).is_met(result.faces[0]), signal


def test_a_list_a_document_and_their_text_mean_the_same():
    document = {"format_version": 1, "rules": OWN}
    for form in (document, json.dumps(OWN), "\ufeff" + json.dumps(document, indent=1).replace("\n", "\r\n")):
        assert parse_rules(form) == parse_rules(OWN)
    assert parse_rules("unsure, agreeing") == parse_rules(["unsure", "agreeing"])


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([], "1 to 64 rules"),
        (7, "1 to 64 rules"),
        (["agreeing"] * 65, "1 to 64 rules"),
        ("[{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ({"format_version": 2, "rules": OWN}, "rules.format_version"),
        (["agreeing", "bored"], "rules.1: no state is called 'bored'"),
        ([3], "rules.0: "),
        ([{"all": ["nod"]}], "rules.0.label"),
        ([{"label": "=1+1"}], "rules.0.label: a label is made of"),
        ([{"label": "a", "all": ["sneeze"]}], "rules.0.all.0: .*'tighten'.*, not 'sneeze'"),
        (when("position.w", below=1), r"rules.0.all.0.signal: a face has no number 'position.w'; try position\."),
        (when("eyes", below=1), "try eyes.left or eyes.right"),
        (when("au12", above=1), "no number 'au12'; try "),
        (when("AU25.left", above=1), "no number"),
        (when("__class__", above=1), "no number"),
        (when("AU12"), "rules.0.all.0: a condition needs `above`, `below` or both"),
        (when("AU12", above=2, below=1), "no number is between"),
        (when("AU12", above=float("nan")), "rules.0.all.0.above"),
        (when("AU12", over=1), "rules.0.all.0.over: no such field; there are signal, above, below"),
        (when("blendshapes.jawOpen", above=0.5), "needs include=blendshapes"),
        (when("AU12.left", above=1), "needs include=sides"),
        (when("AU12", above=1) * 2, "rules.1: 'met' is never reached"),
        ([{"label": "a", "all": [FAR], "none": [FAR]}], "'a' can never hold"),
        (["agreeing", {"label": "a", "all": ["nod", FAR]}], "rules.1: 'a' is never reached"),
        ([{"label": "a", "needs": ["nod"]}], "rules.0.needs: no such field"),
        ([{"label": "a", "dwell": -1}], "rules.0.dwell"),
        ([{"label": "a", "all": ["nod"], "none": ["nod"]}], "'a' can never hold"),
        (["agreeing", {"label": "a", "all": ["nod", "teeth"]}], "rules.1: 'a' is never reached"),
        (["agreeing", "agreeing"], "never reached"),
        (["neutral", "agreeing"], "never reached"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_tree_is_refused_with_the_cause_and_changes_nothing(rules, cause):
    session = mien.Session(rules=OWN)
    for refused in (lambda: mien.Session(rules=rules), lambda: session.set_rules(rules)):
        with pytest.raises(mien.MienError, match=cause) as caught:
            refused()
        assert caught.value.code == "bad_rules"
    assert session.options.rules == parse_rules(OWN)


SOME = st.lists(st.sampled_from(NAMES[:4]), max_size=2)


@given(st.lists(st.builds(Rule, label=st.just("a"), all=SOME, any=SOME, none=SOME), min_size=1, max_size=4))
def test_a_tree_is_accepted_exactly_when_each_rule_can_answer(rules):
    combinations = [set(cues) for count in range(5) for cues in itertools.combinations(NAMES[:4], count)]
    answering = {
        next((i for i, rule in enumerate(rules) if rule.question().holds(cues)), None) for cues in combinations
    }
    if answering >= set(range(len(rules))):
        assert parse_rules(rules) == tuple(rules)
    else:
        with pytest.raises(mien.MienError, match="never"):
            parse_rules(rules)


def test_new_rules_end_the_old_state_at_once_and_outlast_a_reset():
    actor = Actor().play(2).play(1, **RAISE, **SMILE)
    actor.session.set_rules(OWN)
    actor.play(1, **RAISE, **SMILE)
    assert [event.label for event in actor.sent("state")] == ["interested", "neutral", "pleased"]
    assert actor.session.summary().states.keys() == {"interested", "pleased", "agreeing", "neutral"}
    actor.session.reset()
    assert actor.session.summary().states.keys() == {"pleased", "agreeing", "neutral"}
    actor.session.set_rules(None)
    assert actor.session.options == mien.Session().options


def test_a_restored_session_takes_the_snapshots_rules():
    session = mien.Session()
    session.restore(mien.Session(rules=OWN).snapshot())
    assert session.options.rules == parse_rules(OWN)


def test_a_summary_does_not_grow_without_end():
    actor = Actor().play(0.1)
    with pytest.raises(mien.MienError, match="256 states"):
        for number in range(300):
            actor.session.set_rules([{"label": f"state {number}", "dwell": 0}])
            actor.play(0.03)
    assert len(actor.play(0.1).session.summary().states) == 256
