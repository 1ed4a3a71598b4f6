import itertools

import cv2
import numpy as np
import pytest

import mien
from mien.frames.video import read_video
from support import ROOT
from support.stage import STEP, backdrop, events, ids, middle, play, with_head

LEFT, RIGHT = 170 + 240j, 470 + 250j


@pytest.fixture(scope="module")
def alone():
    return with_head(backdrop(), LEFT, 120)


@pytest.fixture(scope="module")
def resting():
    """A rendered face. The portrait's open smile would never be learnt as a baseline."""
    return next(read_video(ROOT / "examples" / "demo.mp4")).grey()


@pytest.fixture(scope="module")
def together(alone):
    return with_head(alone, RIGHT, 180)


def test_a_session_starts_on_the_largest_face(together):
    (face,) = mien.Session().update(together, 0).faces
    assert abs(middle(face) - RIGHT) < 30


def test_a_one_face_session_stays_on_its_person_when_a_larger_face_enters(alone, together):
    results = play(mien.Session(), [alone] * 5 + [together] * 30)
    assert ids(results) == [[0]] * 35
    assert abs(middle(results[-1].faces[0]) - LEFT) < 30


@pytest.mark.parametrize("speed", [0, 2])
def test_a_bystander_does_not_take_over_while_the_person_is_hidden(alone, speed):
    scenes = [alone] * 5 + [backdrop()] * 30 + [alone] * 5
    frames = [with_head(scene, RIGHT - speed * 1j * index, 180) for index, scene in enumerate(scenes)]
    results = play(mien.Session(), [alone] * 5 + frames)
    assert ids(results) == [[0]] * 10 + [[]] * 30 + [[0]] * 5


def test_ids_are_never_renumbered_or_reused(alone, together):
    other = with_head(backdrop(), RIGHT, 180)
    results = play(mien.Session(faces=2), [alone] * 3 + [together] * 5 + [other] * 25 + [together] * 5, step=0.1)
    assert [group for group, _ in itertools.groupby(ids(results))] == [[0], [0, 1], [1], [1, 2]]
    comings_and_goings = [(event.type, event.face) for event in events(results, "face_found", "face_lost")]
    assert comings_and_goings == [("face_found", 0), ("face_found", 1), ("face_lost", 0), ("face_found", 2)]


@pytest.mark.parametrize("covered", [np.s_[60:300, 140:340], np.s_[:]], ids=["face", "lens"])
def test_a_face_that_is_covered_for_under_two_seconds_keeps_its_id_and_baseline(resting, covered):
    hidden = resting.copy()
    hidden[covered] = 30
    results = play(mien.Session(), [resting] * 45 + [hidden] * 55 + [np.roll(resting, 25, axis=1)] * 3)
    assert ids(results) == [[0]] * 45 + [[]] * 55 + [[0]] * 3
    assert results[100].faces[0].baseline == "learnt"
    assert not events(results, "face_lost")


def test_the_next_person_in_the_seat_starts_from_nothing(resting):
    empty = np.full_like(resting, resting[0, 0])
    newcomer = [with_head(empty, 240 + 180j + index, 150) for index in range(10)]
    results = play(mien.Session(), [resting] * 45 + [empty] * 90 + newcomer)
    assert results[44].faces[0].baseline == "learnt"
    fresh = play(mien.Session(), newcomer)
    assert ids(results[-10:]) == [[1]] * 10
    for late, first in zip(results[-10:], fresh, strict=True):
        assert late.faces[0].baseline == "prior"
        assert np.array(late.faces[0].landmarks) == pytest.approx(np.array(first.faces[0].landmarks), abs=1)


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize("size", [70, 100, 250])
def test_a_face_that_comes_back_elsewhere_is_found_within_200_ms(alone, rate, size):
    for waited in range(3):  # wherever the search has got to
        frames = [alone] * 5 + [backdrop()] * waited + [with_head(backdrop(), RIGHT + 60j, size)] * (rate // 5 + 1)
        results = play(mien.Session(), frames, step=1 / rate)
        assert ids(results)[-1] == [1]
        assert not events(results, "nod", "shake")


def test_a_cut_ends_the_track_even_if_a_face_is_in_the_same_place(alone):
    results = play(mien.Session(), [alone] * 5 + [with_head(backdrop("coffee"), LEFT + 10, 130)] * 5)
    assert ids(results) == [[0]] * 5 + [[1]] * 5
    assert [event.type for event in results[5].events] == ["face_lost", "face_found"]


def test_cuts_between_people_in_one_studio_give_no_gesture_and_a_face_of_another_size_a_new_id(data):
    clips = [
        [frame.grey() for frame in itertools.islice(read_video(path), 10)]
        for path in sorted(data.glob("video/speaker-*"))
    ]
    results = play(mien.Session(), itertools.chain.from_iterable(clips), step=1 / 25)
    cuts = [(before.faces[0], after.faces[0]) for before, after in zip(results[9:-1:10], results[10::10], strict=True)]
    resized = [(before, after) for before, after in cuts if abs(after.box[3] / before.box[3] - 1) > 0.07]
    assert resized
    assert all(after.id == before.id + 1 for before, after in resized)
    assert not events(results, "nod", "shake")


def test_a_change_of_light_is_not_a_cut():
    frames = [with_head(backdrop(), LEFT + 8 * index) // (1 + 2 * (index // 5 % 2)) for index in range(20)]
    assert ids(play(mien.Session(), frames)) == [[0]] * 20


def test_32_faces_keep_their_ids():
    places = [complex(100 + 150 * column, 110 + 165 * row) for column in range(8) for row in range(4)]
    crowd = backdrop(width=1280, height=720)
    for place in places:
        crowd = with_head(crowd, place, 75)
    results = play(mien.Session(faces="all"), (np.roll(crowd, 3 * index, axis=1) for index in range(8)))
    assert ids(results) == [list(range(32))] * 8
    for first, last in zip(results[0].faces, results[-1].faces, strict=True):
        assert abs(middle(last) - middle(first) - 21) < 3


def test_a_small_face_that_enters_is_found_within_a_few_seconds():
    far = cv2.GaussianBlur(with_head(backdrop(), 560 + 400j, 30), (0, 0), 0.6)
    results = play(mien.Session(), [backdrop()] * 3 + [far] * round(2 / STEP))
    assert ids(results)[-1] == [0]


def _passing(room, speed, walker_in_front):
    """The rendered face sits in the middle, and the portrait walks by from left to right."""
    sitter = abs(room.astype(int) - room[0, 0]) > 12
    for x in [80] * 15 + list(range(80, 720, speed)):
        frame = with_head(room, x + 185j, 150)
        yield frame if walker_in_front else np.where(sitter, room, frame)


@pytest.mark.parametrize("speed", [5, 20])
@pytest.mark.parametrize("walker_in_front", [False, True])
def test_a_sitter_keeps_their_id_when_someone_passes(resting, speed, walker_in_front):
    room = np.pad(resting, ((0, 0), (160, 160)), mode="edge")
    for faces in (1, "all"):
        results = play(mien.Session(faces=faces), [room, *_passing(room, speed, walker_in_front)])
        assert results[-1].faces[0].id == 0
        assert abs(middle(results[-1].faces[0]) - middle(results[0].faces[0])) < 10


def test_a_cutaway_ends_the_tracks_that_it_hides(together):
    cutaway = with_head(backdrop("coffee"), 320 + 100j, 90)
    results = play(mien.Session(faces="all"), [together] * 5 + [cutaway] * 12 + [together] * 12)
    assert ids([results[4], results[16], results[-1]]) == [[0, 1], [2], [3, 4]]


@pytest.mark.parametrize("size", [None, (640, 480)], ids=["own sizes", "one size"])
def test_cuts_between_real_videos_give_new_ids(data, size):
    names = ["webcam.mp4", "conversation.mp4", "face-then-none.mov", "acted-anger.flv", "expressions.mp4"]
    frames = [frame.grey() for name in names for frame in itertools.islice(read_video(data / "video" / name), 10)]
    results = play(mien.Session(), [cv2.resize(frame, size) if size else frame for frame in frames])
    assert ids(results[9::10]) == [[0], [1], [2], [3], [4]]
    assert not events(results, "nod", "shake")


def test_a_knock_to_the_camera_is_not_a_cut():
    scene = with_head(backdrop("coffee"), LEFT)
    assert ids(play(mien.Session(), [scene] * 5 + [np.roll(scene, (15, 30), (0, 1))] * 5)) == [[0]] * 10


def test_a_small_face_that_comes_back_elsewhere_in_an_hd_frame_is_found_within_200_ms():
    room = backdrop(width=1920, height=1080)
    for place in (1700 + 900j, 1000 + 200j, 200 + 900j):
        frames = [with_head(room, 300 + 300j, 70)] * 3 + [room] * 4 + [with_head(room, place, 70)] * 7
        assert ids(play(mien.Session(), frames))[-1] == [1]


def test_a_gesture_that_outlasts_a_change_of_resolution_is_sent_once():
    frames = [frame.grey() for frame in read_video(ROOT / "examples" / "demo.mp4")][:170]
    frames = [
        cv2.resize(frame, None, fx=1.5, fy=1.5) if index // 25 % 2 else frame for index, frame in enumerate(frames)
    ]
    assert [event.type for event in events(play(mien.Session(), frames), "nod", "shake")] == ["nod", "shake"]
