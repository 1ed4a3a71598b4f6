"""A cut in one part of the frame is a cut for the face that is there, and for no other."""

import cv2
import numpy as np
import pytest

import mien
from support.stage import as_pillarbox, as_thumbnail, backdrop, events, ids, middle, play, speakers, with_tile

SHOT = 6  # frames
STEP = 0.1


@pytest.fixture(scope="module")
def shots(data):
    return speakers(data, SHOT)


@pytest.mark.parametrize("framed", [as_thumbnail, as_pillarbox])
@pytest.mark.parametrize("faces", [1, "all"])
def test_speakers_who_take_turns_in_a_part_of_the_frame_each_get_an_id(shots, framed, faces):
    results = play(mien.Session(faces=faces), [framed(frame) for shot in shots for frame in shot], step=STEP)
    assert ids(results[SHOT - 1 :: SHOT]) == [[0], [1], [2], [3]]
    assert not events(results, "nod", "shake")


@pytest.mark.parametrize("order", ["0123", "0213", "0312", "1203", "1302", "2301"])
def test_two_tiles_of_a_gallery_that_swap_get_new_ids_and_the_others_keep_theirs(shots, order):
    tiles = list(zip(*(shots[int(place)] for place in order), strict=True))
    frames = [np.block([[a, b], [c, d]]) for a, b, c, d in tiles[:3]]
    frames += [np.block([[b, a], [c, d]]) for a, b, c, d in tiles[3:]]
    results = play(mien.Session(faces="all"), frames, step=STEP)
    before, after = (
        [face.id for face in sorted(result.faces, key=lambda face: (middle(face).imag > 240, middle(face).real))]
        for result in (results[2], results[-1])
    )
    assert sorted(after[:2]) == [4, 5]
    assert after[2:] == before[2:]


def test_a_tile_that_is_blank_for_a_second_keeps_its_id_only_for_the_same_speaker(shots):
    blank = [np.full_like(shots[0][0], 40)] * 10
    frames = shots[3][:3] + blank + shots[3][3:] + blank + shots[1]
    results = play(mien.Session(), map(as_thumbnail, frames), step=STEP)
    assert ids([results[2], results[15], results[-1]]) == [[0], [0], [1]]


def test_a_new_slide_is_no_cut_for_the_speaker_beside_it(shots):
    slides = [backdrop(name, 640, 360) for name in ("rocket", "coffee") for _ in range(SHOT // 2)]
    for shot in shots:
        frames = [with_tile(slide, frame, 448, 0, 0.6) for slide, frame in zip(slides, shot, strict=True)]
        assert ids(play(mien.Session(), frames, step=STEP)) == [[0]] * SHOT


def _lamp(frame):
    return (frame * np.linspace(0.5, 1.4, frame.shape[1])).clip(0, 255).astype(np.uint8)


def _overexposed(frame):
    return cv2.convertScaleAbs(frame, alpha=1.7)


def _hand(frame):
    return cv2.ellipse(frame.copy(), (170, 215), (45, 65), 0, 0, 360, 170, cv2.FILLED)


def _knock(frame):
    return np.roll(frame, (8, 15), (0, 1))


@pytest.mark.parametrize("upset", [_lamp, _overexposed, _hand, _knock])
def test_a_sudden_change_around_the_same_face_is_no_cut(shots, upset):
    for shot in shots:
        frames = [as_thumbnail(upset(frame) if index in (2, 3) else frame) for index, frame in enumerate(shot)]
        assert ids(play(mien.Session(), frames, step=0.04))[-1] == [0]
