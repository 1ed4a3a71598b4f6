"""A face that passes behind another keeps its id."""

import numpy as np
import pytest

import mien
from support.stage import backdrop, ids, middle, play, with_head

STEP = 1 / 15


def scene(*people):
    """Each is (x, size), the furthest first."""
    picture = backdrop(width=640, height=240)
    for x, size in people:
        picture = with_head(picture, x + 120j, size)
    return picture


@pytest.mark.parametrize(
    ("behind", "in_front"),
    [
        (np.linspace(100, 540, 40), np.full(40, 320)),
        (np.linspace(100, 540, 40), np.linspace(540, 100, 40)),
        (np.r_[np.linspace(140, 320, 15), np.full(50, 320), np.linspace(320, 140, 15)], np.full(80, 320)),
        (np.full(80, 320), np.r_[np.linspace(140, 320, 15), np.full(50, 320), np.linspace(320, 500, 15)]),
    ],
    ids=["walks behind", "both walk", "waits behind and turns back", "is hidden for three seconds"],
)
def test_both_keep_their_ids(behind, in_front):
    frames = [scene((far, 75), (near, 100)) for far, near in zip(behind, in_front, strict=True)]
    results = play(mien.Session(faces="all"), frames, step=STEP)
    assert [0] in ids(results)
    assert {key for keys in ids(results) for key in keys} == {0, 1}
    assert [middle(face).real for face in results[-1].faces] == pytest.approx([in_front[-1], behind[-1]], abs=20)


def test_a_face_that_never_comes_out_again_is_given_up():
    frames = [scene((x, 75), (320, 100)) for x in np.linspace(140, 320, 15)]
    session = mien.Session(faces="all")
    play(session, frames, step=STEP)
    results = play(session, [frames[-1]] * 16 + [frames[0]], start=1.5, step=0.5)
    assert ids(results)[-1] == [0, 2]
