import io
import json
import math

import numpy as np
import pytest

import mien
from support.stage import STEP, backdrop, ids, noisy, play, with_head


@pytest.fixture(scope="module")
def story():
    """A face moves and tilts, a second one comes, the first is hidden and returns, and the scene cuts."""
    rng, frames = np.random.default_rng(0), []
    for index in range(75):
        frame = backdrop("coffee" if index >= 70 else "rocket")
        shift = 150j * (index >= 70)
        if not 57 <= index < 60:
            frame = with_head(
                frame, 180 + 240j + shift + 30 * math.sin(index / 3), tilt=min(max(4 * (index - 22), 0), 30)
            )
        frames.append(noisy(with_head(frame, 480 + 200j, 110) if index > 20 else frame, rng))
    return frames


def through_a_file(snapshot):
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **snapshot)
    return dict(np.load(io.BytesIO(buffer.getvalue())))


@pytest.mark.parametrize("tracker", ["neural"])
def test_restoring_before_every_frame_changes_nothing(story, tracker):
    expected = play(mien.Session(faces=3, tracker=tracker), story)
    assert {"face_found", "face_lost", "cue_start", "state"} <= {
        event.type for result in expected for event in result.events
    }
    snapshot = mien.Session(faces=3, tracker=tracker).snapshot()
    for index, frame in enumerate(story):
        session = mien.Session(faces=3, tracker=tracker)
        session.restore(through_a_file(snapshot))
        assert session.update(frame, index * STEP) == expected[index]
        snapshot = session.snapshot()


def test_a_snapshot_is_not_changed_by_later_frames(story):
    session = mien.Session()
    play(session, story[:5])
    snapshot = session.snapshot()
    first = play(session, story[5:15], start=5 * STEP)
    session.restore(snapshot)
    assert play(session, story[5:15], start=5 * STEP) == first


def test_a_snapshot_is_small_and_does_not_grow(story):
    session, sizes = mien.Session(), []
    for lap in range(3):
        play(session, story[:20], start=lap * 20 * STEP)
        sizes.append(sum(array.nbytes for array in session.snapshot().values()))
    assert sizes == [sizes[0]] * 3
    assert sizes[0] < 10_000


@pytest.mark.parametrize(
    "damage",
    [
        {"track0.last.layout": np.zeros(0)},
        {"version": np.array(99)},
        {"ids": np.array([7])},
        {"track0.last.crop": np.zeros(5)},
    ],
)
def test_a_bad_snapshot_is_refused_and_the_session_lives(story, damage):
    session = mien.Session()
    expected = play(mien.Session(), story[:6])
    play(session, story[:5])
    with pytest.raises(mien.MienError) as refusal:
        session.restore(session.snapshot() | damage)
    assert refusal.value.code == "bad_snapshot"
    assert session.update(story[5], 5 * STEP) == expected[5]


def test_a_snapshot_of_a_session_with_other_options_is_refused():
    with pytest.raises(mien.MienError, match="other options"):
        mien.Session(faces=1).restore(mien.Session(faces=2).snapshot())


def test_interleaved_sessions_and_a_reset_one_each_equal_a_fresh_run(story):
    streams = story[:30], story[:44:-1]
    expected = [play(mien.Session(), frames) for frames in streams]
    sessions = mien.Session(), mien.Session()
    for index in range(30):
        for session, frames, results in zip(sessions, streams, expected, strict=True):
            assert session.update(frames[index], index * STEP) == results[index]
    sessions[0].reset()
    assert play(sessions[0], streams[1]) == expected[1]


@pytest.mark.parametrize(
    ("image", "t", "code"),
    [
        (None, 4 * STEP, "stale_time"),
        (None, 0, "stale_time"),
        (None, math.nan, "bad_time"),
        (None, math.inf, "bad_time"),
        (None, "1", "bad_time"),
        (b"not a picture", 1, "bad_image"),
    ],
)
def test_a_refused_frame_changes_nothing(story, image, t, code):
    session, expected = mien.Session(), play(mien.Session(), story[:8])
    play(session, story[:5])
    with pytest.raises(mien.MienError) as refusal:
        session.update(image or story[40], t)
    assert refusal.value.code == code
    assert [session.update(story[index], index * STEP) for index in range(5, 8)] == expected[5:]


def test_time_may_have_any_origin(story):
    for origin in (-50, 1.8e9):
        assert ids(play(mien.Session(), story[:15], start=origin)) == [[0]] * 15


def test_frames_a_hair_apart_give_finite_results(story):
    results = play(mien.Session(), story[:10], step=1e-300) + play(mien.Session(), story[:10], step=1e11)
    assert all(result.faces for result in results)
    assert not any(word in result.to_json() for result in results for word in ("NaN", "Infinity"))


def test_a_result_has_the_contracts_fields(portrait):
    result = json.loads(mien.Session().update(portrait, 1.5).to_json())
    (face,) = result.pop("faces")
    assert result == {
        "type": "frame",
        "id": 0,
        "t": 1.5,
        "width": 640,
        "height": 480,
        "dropped": 0,
        "events": [{"type": "face_found", "face": 0}],
    }
    assert face.keys() >= {"id", "confidence", "box", "landmarks", "pose", "baseline", "aus", "cues", "state"}
    assert np.shape(face["landmarks"]) == (70, 2)
    assert face["aus"]["AU12"].keys() == {"intensity", "present", "phase"}
    assert face["state"].keys() == {"label", "confidence", "because"}
