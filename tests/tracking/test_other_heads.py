"""An id stays off another person, even where the scene gives no sign of them."""

import itertools

import cv2
import numpy as np
import pytest

import mien
from support.stage import filmed, ids, middle, play, with_head

STEP = 1 / 25


@pytest.fixture(scope="module")
def studio(data):
    """Seven speakers before one plain background."""
    return [filmed(data / "video" / f"speaker-0{number}.mp4", 4, stride=1) for number in range(2, 9)]


def test_a_cut_between_people_in_one_studio_gives_a_new_id_though_the_faces_match_in_place_and_size(studio):
    frames = []
    for shot in studio:
        (face,) = mien.analyze(shot[0]).faces
        zoom = 110 / face.box[3]
        shift = 160 + 130j - zoom * middle(face)
        matrix = np.array([[zoom, 0, shift.real], [0, zoom, shift.imag]])
        frames += [cv2.warpAffine(frame, matrix, (320, 240), borderMode=cv2.BORDER_REPLICATE) for frame in shot]
    assert ids(play(mien.Session(), frames, step=STEP)) == [[index // 4] for index in range(len(frames))]


def test_after_a_gap_many_other_people_in_the_seat_are_new_and_the_same_person_never_is(studio):
    def is_new(before, after):
        session = mien.Session()
        play(session, before[:2], step=STEP)
        return ids(play(session, after[2:], 60, STEP))[-1] == [1]

    assert not any(is_new(shot, shot) for shot in studio)
    swaps = [is_new(*pair) for pair in itertools.permutations(studio, 2)]
    assert sum(swaps) > len(swaps) / 3


@pytest.fixture(scope="module")
def room(studio):
    return np.pad(studio[0][0], ((0, 0), (160, 160)), mode="edge")


def crossing(room, places):
    return [room] * 3 + [with_head(room, x + 135j, 115) for x in places]


def test_the_id_does_not_follow_someone_who_walks_in_front(room):
    results = play(mien.Session(), crossing(room, range(150, 500, 10)), step=STEP)
    assert [] in ids(results)
    assert {key for keys in ids(results) for key in keys} == {0} == {*ids(results)[-1]}
    seat = middle(results[0].faces[0])
    assert max(abs(middle(face) - seat) for result in results for face in result.faces) < 25


def test_nor_does_a_face_in_the_background_take_the_place_meanwhile(room):
    frames = crossing(room, range(150, 500, 10))
    frames[19:] = [with_head(frame, 70 + 80j, 70) for frame in frames[19:]]
    results = play(mien.Session(), frames, step=STEP)
    assert ids(results)[18] == []
    assert ids(results)[-1] == [0]


def test_someone_who_stays_in_front_gets_a_new_id(room):
    session, frames = mien.Session(), crossing(room, range(150, 330, 10))
    assert ids(play(session, frames, step=STEP))[-1] == []
    assert ids(play(session, frames[-1:] * 12, start=1, step=0.2))[-1] == [1]


def test_a_session_restored_while_the_face_is_covered_goes_on_alike(room):
    frames, whole = crossing(room, range(200, 450, 10)), mien.Session()
    assert ids(play(whole, frames[:15], step=STEP))[-1] == []
    restored = mien.Session.from_snapshot(whole.snapshot())
    assert play(restored, frames[15:], 15 * STEP, STEP) == play(whole, frames[15:], 15 * STEP, STEP)
