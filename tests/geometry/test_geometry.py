import cmath

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.geometry import landmarks as lm
from mien.geometry import pose
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from support.shapes import FACE

poses = st.builds(Pose, st.floats(-170, 170), st.floats(-85, 85), st.floats(-170, 170))
sides = st.builds(cmath.rect, st.floats(20, 400), st.floats(-3, 3))
crops = st.builds(Crop, st.complex_numbers(max_magnitude=500), sides)
NOSE, CROWN = np.array([0, 0, -1]), np.array([0, -1, 0])


@given(poses)
def test_a_pose_survives_its_rotation_matrix(angles):
    rotation = angles.rotation()
    assert rotation @ rotation.T == pytest.approx(np.eye(3))
    assert Pose.of(rotation) == pytest.approx(angles, abs=1e-6)


def test_positive_angles_move_the_nose_right_and_up_and_the_crown_clockwise():
    assert (Pose(30, 0, 0).rotation() @ NOSE)[:2] == pytest.approx([0.5, 0])
    assert (Pose(0, 30, 0).rotation() @ NOSE)[:2] == pytest.approx([0, -0.5])
    assert (Pose(0, 0, 30).rotation() @ CROWN)[0] == pytest.approx(0.5)


@given(poses)
def test_a_mirror_reverses_yaw_and_roll_only(angles):
    seen = Pose.of(pose.mirrored(angles.rotation()))
    assert seen == pytest.approx((-angles.yaw, angles.pitch, -angles.roll), abs=1e-6)


@given(crops, st.complex_numbers(max_magnitude=2))
def test_a_point_survives_the_way_into_a_picture_and_back(crop, point):
    assert crop.from_picture(crop.to_picture(point)) == pytest.approx(point, abs=1e-9)


@given(sides, st.sampled_from([24, 96]), st.sampled_from([1, 2]))
def test_each_cut_pixel_comes_from_where_the_crop_says(side, pixels, reduction):
    """In a picture whose pixels hold their own place in the frame, at every scale that needs halving."""
    places = reduction * (np.indices((640 // reduction,) * 2, np.float32) + 0.5) - 0.5
    crop = Crop(321.3 + 317.8j, side)
    y, x = (crop.reduced(reduction).cut(plane, pixels) for plane in places)
    line = (np.arange(pixels) + 0.5) / pixels - 0.5
    assert abs(x + 1j * y - crop.to_picture(line + 1j * line[:, None])).max() < 0.05 * max(abs(side) / pixels, 2)


def test_beyond_the_picture_a_cut_is_the_fill_or_the_edge():
    picture, outside = np.full((20, 20), 200, np.uint8), Crop(-50 + 10j, 16)
    assert (outside.cut(picture, 8) == 200).all()
    assert (outside.cut(picture, 8, fill=7) == 7).all()


@given(crops)
def test_the_crop_around_a_face_moves_turns_and_grows_with_it(moved):
    level, crop = Crop.around(FACE), Crop.around(moved.to_picture(FACE))
    assert cmath.phase(level.side) == pytest.approx(0, abs=1e-9)
    assert crop == pytest.approx((moved.to_picture(level.centre), moved.side * level.side), abs=1e-6)
    assert abs(lm.as_pairs(level.from_picture(FACE))).max() == pytest.approx(0.5 / 1.2)


@pytest.mark.parametrize("count", [68, 70])
def test_flipping_twice_changes_nothing(count):
    points = lm.as_points(np.random.default_rng(0).uniform(0, 100, (count, 2)))
    assert lm.flipped(lm.flipped(points, 100), 100) == pytest.approx(points)


def test_every_flipped_landmark_lands_on_its_twin():
    nearest = abs(FACE[:, None] - lm.flipped(FACE, width=1)).argmin(axis=0)
    assert nearest.tolist() == list(range(lm.COUNT))
