"""The pose conventions and the range of tracking, on rendered heads that were kept out of training."""

import cv2
import numpy as np
import pytest

import mien
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.training.rendering.head import Head, Shot, head_files
from stage import events, ids, play, points

WALL = np.full((240, 320, 3), 150, np.uint8)


@pytest.fixture(scope="module", params=[0, 2, 6])
def head(heads, request):
    return Head(head_files(heads, held_out=True)[request.param])


def render(head, *angles):
    return head.draw(Shot(Pose(*angles), field_of_view=34), WALL)


def angles(face):
    return np.array([face.pose.yaw, face.pose.pitch, face.pose.roll])


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("axis", range(3), ids=Pose._fields)
def test_a_known_turn_has_the_documented_axis_sign_and_unit(head, axis, sign):
    turn = 20 * sign * np.eye(3)[axis]
    rest, turned = (mien.analyze(render(head, *pose)).faces[0] for pose in (np.zeros(3), turn))
    assert angles(turned) - angles(rest) == pytest.approx(turn, abs=4)
    before, after = points(rest), points(turned)
    nose = (after[lm.NOSE_TIP] - after[lm.JAW].mean()) - (before[lm.NOSE_TIP] - before[lm.JAW].mean())
    rightward, upward, clockwise = nose.real, -nose.imag, (after[lm.RIGHT_EYE_OUTER] - after[lm.LEFT_EYE_OUTER]).imag
    assert sign * (rightward, upward, clockwise)[axis] > 3


def test_a_yaw_sweep_moves_nothing_else(head):
    yaws = np.concatenate([np.zeros(15), 45 * np.sin(np.linspace(0, 2 * np.pi, 60))])
    results = play(mien.Session(), (render(head, yaw, 0, 0) for yaw in yaws), step=0.1)
    poses = np.array([angles(result.faces[0]) for result in results])
    assert abs(poses[:, 1:] - poses[0, 1:]).max() < 5
    assert not events(results, "nod", "shake")
    on = {name for result in results for name, unit in result.faces[0].aus.items() if unit and unit.present}
    assert on == {"AU51", "AU52"}


@pytest.mark.parametrize(("axis", "limit"), [(0, 70), (1, 55), (2, 55)], ids=Pose._fields)
def test_a_face_stays_tracked_at_large_angles(head, axis, limit):
    sweep = limit * np.sin(np.linspace(0, 2 * np.pi, 41))
    results = play(mien.Session(), (render(head, *angle * np.eye(3)[axis]) for angle in sweep), step=0.1)
    assert ids(results) == [[0]] * len(sweep)
    measured = np.array([angles(result.faces[0])[axis] for result in results])
    assert measured - measured[0] == pytest.approx(sweep, abs=10)


def test_flipping_changes_the_sign_of_yaw_and_roll_and_mirrored_keeps_the_sides(head):
    picture = render(head, 30, 10, 20)
    (direct,), (flipped,) = mien.analyze(picture).faces, mien.analyze(cv2.flip(picture, 1), mirrored=True).faces
    assert angles(flipped) == pytest.approx(angles(direct) * [-1, 1, -1], abs=3)
    for face in (direct, flipped):
        assert [name for name in ("AU51", "AU52", "AU55", "AU56") if face.aus[name].present] == ["AU51", "AU55"]
