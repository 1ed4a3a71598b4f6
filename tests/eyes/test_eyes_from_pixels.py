"""Eyes from pixels: on heads that no model was trained on, and in real videos."""

import math

import numpy as np
import pytest

import mien
from mien.evaluation.gaze import degrees_apart
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.training.rendering.gaze import looking, true_gaze
from mien.training.rendering.head import LANDMARK_VERTICES, Head, Shot, project
from support.acting import present
from support.stage import events, play

BACKGROUND = np.full((280, 280, 3), 120, np.uint8)


@pytest.fixture(scope="module", params=["X_AIAN_M_1", "X_MENA_F_1"])
def head(request, heads):
    return Head(heads / "valid" / f"{request.param}.npz")


def after_rest(head, shots):
    pictures = {id(shot): head.draw(shot, BACKGROUND) for shot in shots}
    frames = [head.draw(Shot(), BACKGROUND)] * 12 + [pictures[id(shot)] for shot in shots]
    return play(mien.Session(), frames, step=0.1)[12:]


def ever_present(results):
    return set().union(*(present(result.faces[0].aus) for result in results))


@pytest.mark.parametrize("gaze", [Pose(20, 0, 0), Pose(-20, 0, 0), Pose(0, 12, 0), Pose(0, -18, 0)])
def test_gaze_has_the_signs_of_the_pose_and_the_pupils_follow_it(head, gaze):
    shot = looking(Shot(Pose(0, 0, 15)), gaze)
    (face,) = mien.analyze(head.draw(shot, BACKGROUND)).faces
    assert face.gaze.yaw * gaze.yaw + face.gaze.pitch * gaze.pitch > 0
    assert degrees_apart(face.gaze, true_gaze(head, shot)) < 7
    truth = project(head.placed(head.shaped(shot)[LANDMARK_VERTICES], shot), shot, BACKGROUND.shape)
    misses = abs(lm.as_points(np.array(face.landmarks)) - truth)[lm.PUPILS]
    assert misses.max() < 0.025 * lm.eye_distance(truth)


def test_a_wink_shuts_the_persons_own_eye_in_a_mirror_too(head):
    picture = head.draw(Shot(morphs={"LeyeClose": 1}), BACKGROUND)
    for shown, mirrored in ((picture, False), (picture[:, ::-1], True)):
        (face,) = mien.analyze(shown, mirrored=mirrored).faces
        assert face.eyes.left < 0.2 < 0.7 < face.eyes.right
        assert face.cues == ["wink"]


def test_a_look_down_is_not_shut_eyes(head):
    results = after_rest(head, [looking(Shot(), Pose(0, -30, 0))] * 12)
    assert results[-1].faces[0].cues == ["looking_away"]
    assert not ever_present(results) & {"AU04", "AU43"}
    assert not events(results, "blink")


def test_a_glance_aside_is_no_unit(head):
    assert not ever_present(after_rest(head, [Shot(gaze=Pose(30, 0, 0))] * 5 + [Shot(gaze=Pose(-30, 0, 0))] * 5))


def test_a_lamp_that_circles_the_head_is_no_frown(head):
    lamps = [(math.sin(angle), -0.4 - 0.5 * math.cos(angle), -0.6) for angle in np.linspace(0, math.tau, 20)]
    assert "AU04" not in ever_present(after_rest(head, [Shot(light=lamp) for lamp in lamps]))


def test_a_real_face_that_looks_ahead_has_open_eyes(portrait):
    (face,) = mien.analyze(portrait).faces
    assert min(face.eyes.left, face.eyes.right) > 0.6
    assert math.hypot(face.gaze.yaw, face.gaze.pitch) < 10


def test_real_blinks_are_found_behind_glasses(data):
    starts = [
        event.start
        for result in mien.analyze_video(data / "posed" / "glasses.mp4")
        for event in result.events
        if event.type == "blink" and result.t < 9
    ]
    assert starts == pytest.approx([0.35, 1.25, 4.7, 6.45], abs=0.15)
