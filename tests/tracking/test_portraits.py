"""A face that never moves or blinks yields to one that does, but not to a passer-by."""

import numpy as np
import pytest

import mien
from mien.tracking.finder import Finder
from support import ROOT
from support.stage import backdrop, filmed, ids, middle, noisy, play, with_head, with_tile

STEP = 0.1
WALL = 110 + 120j


@pytest.fixture(scope="module")
def person():
    """Eight seconds of a rendered face that nods, shakes and smiles."""
    return filmed(ROOT / "examples" / "demo.mp4", 80)


def room(portrait_size):
    return with_head(backdrop(width=640, height=240), WALL, portrait_size)


def followed(results):
    return ["".join("portrait" if middle(face).real < 220 else "person" for face in one.faces) for one in results]


def test_a_portrait_gives_the_stream_back_to_a_user_who_was_away(person):
    rng, wall = np.random.default_rng(0), room(45)
    seated = [with_tile(wall, frame, 300, 0) for frame in person]
    results = play(mien.Session(), [noisy(frame, rng) for frame in seated[:5] + [wall] * 30 + seated], step=STEP)
    assert followed(results[:35:34]) == ["person", "portrait"]
    assert ids(results[70:]) == [[2]] * 45
    assert set(followed(results[70:])) == {"person"}


@pytest.mark.parametrize("shake", [0, 12], ids=["tripod", "hand-held"])
def test_a_larger_poster_yields_too(person, shake):
    frames = [with_tile(room(130), frame, 300, 0) for frame in person]
    frames = [np.roll(frame, round(shake * np.sin(index / 3)), axis=1) for index, frame in enumerate(frames)]
    assert followed(play(mien.Session(), frames, step=STEP))[::79] == ["portrait", "person"]


def test_a_session_restored_for_every_frame_yields_in_the_same_frame(person):
    frames = [with_tile(room(45), frame, 300, 0) if index else room(45) for index, frame in enumerate(person[:50])]
    session, results = mien.Session(), []
    for index, frame in enumerate(frames):
        session = mien.Session.from_snapshot(session.snapshot())
        results.append(session.update(frame, index * STEP))
    assert ids(results)[-1] == [1]
    assert results == play(mien.Session(), frames, step=STEP)


def test_a_face_that_does_not_move_at_all_is_not_dropped_for_a_passer_by(person):
    sitter = with_head(backdrop(width=640), 320 + 360j, 90)
    walk = [with_tile(sitter, frame, 8 * index, 0) for index, frame in enumerate(person[:40])]
    assert ids(play(mien.Session(), [sitter] * 40 + walk, step=STEP)) == [[0]] * 80


def test_nor_soon_for_someone_in_the_background(person):
    frames = [with_tile(room(130), frame, 400, 0, 0.5) for frame in person]
    assert ids(play(mien.Session(), frames, step=STEP)) == [[0]] * 80


def test_a_person_who_has_moved_may_then_keep_still(person):
    empty = backdrop(width=640, height=240)
    frames = [with_tile(empty, frame, 0, 0) for frame in person[:40]]
    frames += [with_tile(frames[-1], frame, 320, 0) for frame in person]
    assert ids(play(mien.Session(), frames, step=STEP)) == [[0]] * 120


def test_a_portrait_in_an_unchanging_room_costs_one_more_search(monkeypatch):
    searches, search = [], Finder.search
    monkeypatch.setattr(Finder, "search", lambda *arguments: searches.append(1) or search(*arguments))
    assert ids(play(mien.Session(), [room(90)] * 60, step=STEP)) == [[0]] * 60
    assert len(searches) == 2
