import json

import pytest

import mien
from support.acting import SMILE, Actor, fit_of, present, swings
from support.stage import backdrop, events, play, with_head

STRIKING = {"AU04": 8, "AU12": 3.4, "AU25": 3.0, "roll": 14}  # further from the typical face than is ever learnt


def calibrated(face=STRIKING):
    actor = Actor(face).play(2)
    actor.session.calibrate()
    return actor.play(1.1)


def test_after_calibrate_no_face_shows_a_unit_and_a_change_is_exact():
    assert present(Actor(STRIKING).play(2).aus) >= {"AU04", "AU12", "AU25"}
    actor = calibrated()
    assert (actor.seen.baseline, len(actor.sent("calibrated"))) == ("calibrated", 1)
    assert {unit.intensity for unit in actor.aus.values()} == {0}
    assert actor.play(60, AU04=0.3).play(0.2, AU04=2).aus["AU04"].intensity == pytest.approx(2, abs=0.011)


def test_a_blink_does_not_spoil_a_calibration():
    actor = Actor().play(2)
    actor.session.calibrate()
    actor.play(0.4).play(0.17, AU43=5).play(0.6)
    assert actor.session.baseline().levels["AU43"] == 0
    assert actor.sent("calibrated")


@pytest.mark.parametrize(
    ("act", "reason"),
    [
        (lambda actor: actor.play(1.2, yaw=swings(30)), "head_moved"),
        (lambda actor: actor.play(0.5).play(0.7, **SMILE), "face_moved"),
        (lambda actor: actor.play(0.2).vanish(1), "no_face"),
    ],
)
def test_a_calibration_that_fails_says_why_and_keeps_the_baseline(act, reason):
    actor = Actor().play(2)
    actor.session.calibrate()
    act(actor).play(2)
    assert [(event.type, event.reason) for event in actor.sent("calibrated", "calibration_failed")] == [
        ("calibration_failed", reason)
    ]
    assert (actor.seen.baseline, present(actor.aus)) == ("learnt", set())


def test_a_gap_in_the_frames_does_not_count_towards_a_calibration():
    actor = Actor().play(2)
    actor.session.calibrate()
    actor.play(1 / 30, AU04=1.2)
    actor.t += 5
    assert not actor.play(0.3).sent("calibrated", "calibration_failed")
    assert actor.play(0.6).session.baseline().levels["AU04"] == 0
    assert actor.sent("calibrated")


def test_a_slow_stream_calibrates_on_five_frames():
    actor = Actor(steps=(1.0,)).play(2)
    actor.session.calibrate()
    assert not actor.play(4).sent("calibrated")
    assert actor.play(1).sent("calibrated")


def test_calibrate_before_the_first_frame_is_for_the_first_face():
    actor = Actor(STRIKING)
    actor.session.calibrate()
    assert actor.play(1.2).seen.baseline == "calibrated"


def test_calibrate_with_nobody_there_fails_and_does_not_wait_for_a_stranger():
    session = mien.Session()
    session.calibrate()
    results = play(session, [backdrop()] * 8 + [with_head(backdrop(), 300 + 200j)] * 15, step=0.1)
    assert [(event.face, event.reason) for event in events(results, "calibration_failed")] == [(None, "no_face")]
    assert results[-1].faces[0].baseline == "learnt"


def test_with_several_faces_the_caller_says_whose():
    session, picture = mien.Session(faces=2), with_head(with_head(backdrop(), 160 + 200j), 470 + 240j)
    play(session, [picture] * 3, step=0.1)
    for face, code in ((None, "ambiguous_face"), (7, "no_such_face")):
        with pytest.raises(mien.MienError) as refusal:
            session.calibrate(face)
        assert refusal.value.code == code
    session.calibrate(1)
    assert [face.baseline for face in play(session, [picture] * 13, 1, 0.1)[-1].faces] == ["learnt", "calibrated"]


def test_a_calibration_goes_on_across_snapshots():
    picture, session = with_head(backdrop(), 300 + 200j), mien.Session(landmarks="23")
    session.calibrate()
    for frame in range(12):
        session = mien.Session.from_snapshot(session.snapshot())
        result = session.update(picture, frame / 10)
    assert (result.faces[0].baseline, len(result.faces[0].landmarks)) == ("calibrated", 23)


def test_a_kept_baseline_works_from_the_first_frame_of_a_later_session_with_another_camera():
    kept = json.loads(calibrated().session.baseline().model_dump_json())
    later = Actor(STRIKING | {"roll": 0, "pitch": 12})
    later.session.set_baseline(kept)
    assert later.play(1 / 30).seen.baseline == "calibrated"
    assert not {unit for unit in later.play(2).ever_present if unit < "AU51"}
    assert not present(later.aus)


def test_a_baseline_from_other_models_opens_and_is_learnt_again():
    kept = calibrated().session.baseline().model_copy(update={"model": "others"})
    later = Actor()
    later.session.set_baseline(kept)
    assert later.play(0.5).seen.baseline == "prior"
    assert present(later.play(1).play(0.2, **SMILE).aus) == {"AU12"}


def test_a_baseline_of_format_1_opens():
    document = {"format_version": 1, "model": "x", "kind": "learnt", "levels": {"AU04": 0.5}, "pose": [0, 0, 20]}
    actor = Actor({"roll": 20})
    actor.session.set_baseline(document | {"same_camera": True})
    assert not actor.play(0.1).ever_present


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format_version": 2}, "format_version"), ({"levels": {"AU04": float("nan")}}, "levels.AU04"), ({"x": 1}, "x")],
)
def test_a_faulty_baseline_is_refused_with_the_cause(change, cause):
    actor = calibrated()
    before = actor.session.baseline()
    with pytest.raises(mien.MienError, match=cause) as refusal:
        actor.session.set_baseline(before.model_dump() | change)
    assert (refusal.value.code, actor.session.baseline()) == ("bad_baseline", before)


def test_there_is_no_baseline_to_keep_until_one_is_learnt():
    actor = Actor().play(0.3)
    with pytest.raises(mien.MienError, match="no baseline"):
        actor.session.baseline()
    levels = actor.play(1, hidden=["mouth"]).session.baseline().levels
    assert (levels["AU04"], levels["AU12"]) == (0, None)


def test_a_whole_tracks_baseline_is_its_rest_even_if_it_mostly_smiles():
    fits = [fit_of({"AU04": 0.9, "AU12": 3 * (frame < 60), "yaw": 10}) for frame in range(100)]
    baseline = mien.Session().baseline_from(fits, posed=False)
    assert (baseline.levels["AU04"], baseline.levels["AU12"], baseline.pose) == (0.9, 0, (10, 0, 0))


def test_a_strong_frown_through_a_whole_track_is_not_its_rest():
    baseline = mien.Session().baseline_from([fit_of({"AU04": 5.7})] * 10, posed=False)
    actor = Actor()
    actor.session.set_baseline(baseline)
    assert present(actor.play(5, AU04=5.7).aus) == {"AU04"}


def test_a_calibration_that_saw_no_region_of_the_face_fails():
    actor = Actor().play(2).play(0.1, yaw=70)
    actor.session.calibrate()
    actor.play(1.2, yaw=70).play(1)
    assert [event.reason for event in actor.sent("calibration_failed")] == ["no_face"]
    assert (actor.sent("calibrated"), present(actor.aus)) == ([], set())


def test_a_baseline_from_another_camera_frees_a_calibrated_pose():
    actor = calibrated({"yaw": 30})
    actor.session.set_baseline(actor.session.baseline())
    assert not present(actor.play(3, yaw=-30).aus)


def test_a_baseline_from_other_models_does_not_dull_a_calibrated_face():
    actor = calibrated({})
    actor.session.set_baseline(actor.session.baseline().model_copy(update={"model": "others", "pose": (0, 30, 0)}))
    assert present(actor.play(0.3, AU04=1.2).aus) == {"AU04"}


def test_asking_for_a_baseline_too_early_changes_nothing():
    session = mien.Session()
    with pytest.raises(mien.MienError, match="no baseline"):
        session.baseline()
    assert session.snapshot()["checksum"] == mien.Session().snapshot()["checksum"]
