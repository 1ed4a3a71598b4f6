"""Whom `same_person` keeps, in pictures that are really tracked."""

import numpy as np
import pytest

import mien
from mien.recordings.main_face import MainFace
from support import ROOT
from support.stage import as_thumbnail, backdrop, filmed, speakers, with_head, with_tile

STEP = 0.1


def chosen(frames):
    """The main face's place in each frame, or None; and the stretches that were joined."""
    session, main = mien.Session(faces="all"), MainFace()
    tracked = [session.track(frame, index * STEP) for index, frame in enumerate(frames)]
    main.watch(tracked)
    main.choose()
    sightings = [main.alone(one).sightings for one in tracked]
    return [seen[0].fit.crop.centre if seen else None for seen in sightings], main.spans()


@pytest.mark.parametrize("poster_size", [60, 130])
def test_a_person_wins_over_a_poster_that_is_always_in_view(poster_size):
    wall = with_head(backdrop(width=640, height=240), 110 + 120j, poster_size)
    person = filmed(ROOT / "examples" / "demo.mp4", 50)
    places, _ = chosen([wall] * 20 + [with_tile(wall, frame, 300, 0) for frame in person])
    assert places[:20] == [None] * 20
    assert all(place.real > 300 for place in places[23:])


@pytest.mark.parametrize("framed", [np.asarray, as_thumbnail], ids=["full frame", "thumbnail"])
def test_a_speakers_turns_are_joined_and_those_of_people_in_other_rooms_are_not(data, framed):
    first, second, third, _ = speakers(data, 24)
    turns = [first[:12], second[:6], first[12:], third[:6]]
    places, spans = chosen([framed(frame) for turn in turns for frame in turn])
    assert [places[end - 1] is not None for end in (12, 18, 30, 36)] == [True, False, True, False]
    assert np.array(spans) == pytest.approx(np.array([[0, 1.1], [1.8, 2.9]]), abs=0.21)


@pytest.mark.parametrize(("room", "joined"), [("rocket", True), ("coffee", False)])
def test_someone_who_comes_back_to_another_seat_is_joined_only_in_the_same_room(room, joined):
    before, after = with_head(backdrop(), 170 + 240j), with_head(backdrop(room), 470 + 260j, 120)
    places, _ = chosen([before] * 5 + [backdrop()] * 25 + [after] * 4)
    assert (places[-1] is not None) == joined
