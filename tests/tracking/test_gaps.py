"""A gap is a time with no frame at all: a hidden tab, a pause, an alert."""

import itertools

import numpy as np
import pytest

import mien
from mien.frames.video import read_video
from support import ROOT
from support.stage import STEP, backdrop, events, ids, play, with_head

SEAT = 170 + 240j


@pytest.fixture(scope="module")
def demo():
    return [frame.grey() for frame in itertools.islice(read_video(ROOT / "examples" / "demo.mp4"), 170)]


@pytest.mark.parametrize("gap", [1.9, 3, 600])
@pytest.mark.parametrize("dark_frames", [0, 10])
def test_a_face_keeps_its_id_and_baseline_over_a_gap(demo, gap, dark_frames):
    session = mien.Session()
    session.calibrate()
    play(session, [demo[0]] * 40)
    frames = [np.zeros_like(demo[0])] * dark_frames + [np.roll(demo[0], 25, axis=1)] * 3
    results = play(session, frames, start=39 * STEP + gap)
    assert ids(results) == [[]] * dark_frames + [[0]] * 3
    assert results[-1].faces[0].baseline == "calibrated"
    assert not events(results, "face_lost", "face_found")


def test_gaps_join_no_strokes_into_a_gesture_or_a_blink(demo):
    assert events(play(mien.Session(), demo), "nod", "shake")
    results = play(mien.Session(), demo[::2], step=3)
    assert ids(results) == [[0]] * len(results)
    assert not events(results, "nod", "shake", "blink")


@pytest.mark.parametrize(("scene", "place"), [("coffee", SEAT), ("rocket", SEAT + 300)], ids=["scene", "place"])
def test_a_face_in_another_scene_or_place_after_a_gap_is_new(scene, place):
    frames = [with_head(backdrop(), SEAT), with_head(backdrop(scene), place)]
    assert ids(play(mien.Session(), frames, step=60)) == [[0], [1]]


def test_a_track_ends_in_a_time_lapse_too():
    seated = with_head(backdrop(), SEAT)
    results = play(mien.Session(), [seated, seated, backdrop(), seated], step=5)
    assert ids(results) == [[0], [0], [], [1]]
