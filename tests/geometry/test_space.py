"""`position` and `landmarks_3d`."""

import dataclasses

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.evaluation import rendered_position
from mien.geometry import landmarks as lm
from mien.geometry import rulers, schemes
from mien.geometry.camera import camera_of, turn_towards
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.session import load_models
from mien.tracking import partial
from mien.tracking.position import Locator
from mien.tracking.tracker import Fit
from mien.training import space as recipe
from mien.training.rendering.head import head_files
from mien.training.rendering.ict import expressive_head
from support.acting import Actor

CAMERA = camera_of(1280, 720, 80)


def seen(place, pose, count=70, shape=rulers.SHAPE.points):
    """The typical head's fit, and its points in space."""
    truth = shape @ (turn_towards(*place) @ pose.rotation()).T + place
    points = CAMERA.pixels(truth)
    if count < lm.COUNT:
        return partial.fit_of(schemes.reduced(points, count), 1.0), truth
    return Fit(points, Crop.around(points), pose, 1.0, {}, {}), truth


def place_of(face):
    return np.array(dataclasses.astuple(face.position))


@pytest.mark.parametrize("count", [70, 26, 23])
@given(st.floats(-0.6, 0.6), st.floats(-0.3, 0.3), st.floats(350, 2000), st.floats(-30, 30), st.floats(-180, 180))
def test_the_typical_head_is_placed_anywhere_in_the_picture_at_any_roll(count, across, down, z, yaw, roll):
    place, error = np.array([across, down, 1]) * z, 0.04 if count == lm.COUNT else 0.06
    fit, _ = seen(place, Pose(yaw, 10, roll), count)
    assert dataclasses.astuple(Locator().update(fit, CAMERA, 0)) == pytest.approx(place, abs=error * z)


def test_the_points_in_space_are_the_heads_and_lie_behind_those_in_the_picture():
    (fit, truth), locator = seen(np.array([250, -80, 500]), Pose(30, -15, 20)), Locator()
    locator.update(fit, CAMERA, 0)
    points = np.array(locator.points(fit, CAMERA))
    assert CAMERA.pixels(points) == pytest.approx(fit.points, abs=0.2)
    assert points - points.mean(axis=0) == pytest.approx(truth - truth.mean(axis=0), abs=3)


def test_lids_and_pupils_do_not_change_the_position():
    fit, _ = seen(np.array([0, 0, 500]), Pose(0, 0, 0))
    moved = fit.points.copy()
    moved[[*lm.PUPILS, *lm.LEFT_UPPER_LID, *lm.RIGHT_LOWER_LID]] += [5, -5, 4j, 4j, -2j, -2j]
    assert Locator().update(fit._replace(points=moved), CAMERA, 0) == Locator().update(fit, CAMERA, 0)


def test_points_that_are_no_face_have_no_place():
    face = Actor(options={"include": "landmarks_3d"}).play(0.1).seen
    assert (face.position, face.landmarks_3d) == (None, None)


def test_a_real_faces_pupils_are_63_mm_apart_around_its_position_with_the_nose_in_front(portrait):
    (face,) = mien.analyze(portrait, include="landmarks_3d").faces
    points = np.array(face.landmarks_3d)
    assert np.linalg.norm(points[lm.LEFT_PUPIL] - points[lm.RIGHT_PUPIL]) == pytest.approx(63, abs=3)
    assert points[lm.PUPILS].mean(axis=0) == pytest.approx(place_of(face), abs=3)
    assert points[lm.NOSE_TIP, 2] + 15 < face.position.z < points[0, 2] - 30


def test_position_follows_the_field_of_view_and_the_picture_but_not_its_resolution(portrait):
    (usual,), (narrow,) = (mien.analyze(portrait, fov=fov).faces for fov in (65, 35))
    (small,), (shifted,) = (
        mien.analyze(picture).faces for picture in (cv2.pyrDown(portrait), np.roll(portrait, 150, axis=1))
    )
    assert narrow.position.z / usual.position.z == pytest.approx(2.02, rel=0.03)
    assert place_of(small) == pytest.approx(place_of(usual), abs=0.02 * usual.position.z)
    assert shifted.position.x - usual.position.x == pytest.approx(150 / 502 * usual.position.z, rel=0.1)


@pytest.mark.parametrize("tracker", ["tree", "aam"])
def test_a_classic_tracker_gives_a_position_but_no_points(portrait, tracker):
    (neural,), (classic,) = (
        mien.analyze(portrait, tracker=name, include="landmarks_3d", faces=1).faces for name in ("neural", tracker)
    )
    assert place_of(classic) == pytest.approx(place_of(neural), abs=0.08 * neural.position.z)
    assert classic.landmarks_3d is None


def test_a_rendered_head_keeps_its_distance_in_turns_and_grimaces(heads):
    errors = rendered_position.errors_of(expressive_head(head_files(heads, held_out=True)[0]), load_models())
    for name, values in errors.items():
        assert np.percentile(values, 90) < (3 if name.startswith("change") else 5), name


def test_the_recipe_writes_rulers_that_measure_its_own_faces():
    rng, camera, samples = np.random.default_rng(0), camera_of(160, 160, 30), []
    for person in range(10):
        shape = rulers.SHAPE.points * [1, *rng.normal(1, 0.04, 2)]
        for _ in range(10):
            pose = Pose(*rng.normal(0, 15, 3))
            _, truth = seen(np.array([0, 0, rng.uniform(300, 1500)]), pose, shape=shape)
            samples.append(recipe.Sample(person, camera, truth, camera.pixels(truth), pose))
    written = {}
    exec(recipe.module_of(samples), written)
    ruler = written["BY_POINTS"][70]
    for sample in samples:
        view = recipe.View.of(sample.points, sample.pose, camera)
        assert ruler.place(view, ruler.sizes(view)[0])[2] == pytest.approx(sample.place[2], rel=0.03)
    assert written["SHAPE"].points == pytest.approx(rulers.SHAPE.points, abs=4)
