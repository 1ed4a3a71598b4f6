"""What bends the measured pose without a nod or a shake, from real pixels and real series."""

import itertools
import math

import cv2
import numpy as np
import pytest

import mien
from mien import datasets
from mien.affect.head_motion import HEAD, Head
from mien.affect.strokes import WEIGHTS
from mien.datasets.head_series import Moment, gestures_in
from mien.evaluation.motion import head_motion
from mien.evaluation.systems import OURS
from mien.frames.video import read_video
from mien.geometry.pose import Pose
from mien.training.gestures import fitting
from mien.training.gestures.examples import Example, Wanted
from mien.training.gestures.frozen import Camera
from support.motion import turned


def gestures(results):
    results = list(results)
    assert np.mean([bool(result.faces) for result in results]) > 0.9
    return [event.type for result in results for event in result.events if event.type in ("nod", "shake")]


def watched(frames):
    session = mien.Session()
    return [session.update(picture, t) for t, picture in frames]


def nodding(degrees, neck):
    """Two cycles. `neck` is the nose's travel, as a share of the usual."""
    pitches = [degrees / 2 * math.sin(math.tau * frame / 15) for frame in range(31)]
    noses = [-1j * neck * HEAD.nose_per_degree * pitch for pitch in pitches]
    return [Moment(frame / 30, Head(Pose(0, pitches[frame], 0), noses[frame], 1)) for frame in range(31)]


@pytest.fixture
def seated(data):
    return next(read_video(data / "video" / "webcam.mp4")).grey()


@pytest.mark.parametrize(("degrees", "neck", "count"), [(6, 1, 1), (6, 0, 0), (6, -1, 0), (15, 0, 1)])
def test_a_small_nod_must_move_the_nose_and_a_large_one_need_not(degrees, neck, count):
    assert len(list(gestures_in(nodding(degrees, neck)))) == count


def test_a_large_nod_survives_a_missing_nose():
    series = [each._replace(head=each.head._replace(nose=complex(math.nan))) for each in nodding(15, 1)]
    assert [kind for _, kind in gestures_in(series)] == ["nod"]


@pytest.mark.parametrize(
    "camera", [Camera(brightness=0.3, grain=4), Camera(scale=0.35, grain=6), Camera(bands=0.2), Camera(bands=0.4)]
)
def test_a_frozen_face_makes_no_gesture_however_dim_small_or_banded(seated, camera):
    assert not gestures(watched(camera.film(seated, 4, np.random.default_rng(0))))


def test_rolling_bands_over_a_listener_make_no_nod(data):
    def banded(frame):
        light = 1 + 0.2 * np.sin(math.tau * (np.linspace(0, 2.5, 288)[:, None] + 2 * frame.t))
        return frame.t, (frame.grey() * light).clip(0, 255).astype(np.uint8)

    assert not gestures(watched(map(banded, itertools.islice(read_video(data / "video" / "conversation.mp4"), 241))))


def test_a_mouth_that_opens_is_neither_a_nod_nor_speech(data):
    results = list(mien.analyze_video(data / "posed" / "still-head.mp4"))
    assert not gestures(results)
    assert np.mean(["speaking" in face.cues for result in results for face in result.faces]) < 0.05


def test_one_lift_of_the_chin_with_a_small_rebound_is_no_nod(data):
    frames = itertools.takewhile(lambda frame: frame.t < 144, read_video(data / "video" / "conversation.mp4"))
    assert not gestures(watched((frame.t, frame.grey()) for frame in frames if frame.t > 138))


def test_a_nod_in_a_video_squeezed_to_half_its_width_is_a_nod(seated):
    pictures = [turned(seated, 0, 6 * math.sin(math.tau * max(frame - 10, 0) / 10)) for frame in range(41)]
    squeezed = [cv2.resize(picture, None, fx=0.5, fy=1, interpolation=cv2.INTER_AREA) for picture in pictures]
    assert gestures(watched((frame / 15, picture) for frame, picture in enumerate(squeezed))) == ["nod"]


def test_people_outside_the_fit_get_their_gestures_and_no_others(data, tmp_path):
    figures = head_motion(datasets.folder(data / "eval", "head-motion", tmp_path), None)
    assert figures["prompted gestures found, %"][OURS] >= 98
    assert figures["other acts with a gesture, %"][OURS] <= 2


def test_the_fit_learns_what_parts_its_examples():
    moved = [Example(nodding(size, 1), (Wanted("prompted", "nod"),)) for size in (5, 8, 20)]
    unmoved = [Example(nodding(size, 0), (), (("nod", "bent poses"),)) for size in (5, 8, 20)]
    cases = [case for example in moved + unmoved for case in fitting.cases_of(example)]
    assert fitting.passes(cases, WEIGHTS)["bent poses"][0] > 0
    weights = fitting.fit(cases)
    assert fitting.passes(cases, weights) == {"prompted": (3, 3), "bent poses": (0, 3)}
    assert weights.unmoved > 0


def test_the_confidence_falls_in_a_poor_picture(seated):
    good, dim, small = (
        watched(camera.film(seated, 1.5, np.random.default_rng(0)))[-1].faces[0].confidence
        for camera in (Camera(), Camera(brightness=0.2, grain=5), Camera(scale=0.35, grain=8))
    )
    assert good > 0.95 and max(dim, small) < 0.8
