import cmath
import itertools
import math
from pathlib import Path

import numpy as np
import pytest

from mien.datasets.teachers import mesh_table
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose, in_plane
from mien.training import faces
from mien.training.teacher import Teacher, as_rows
from support.shapes import FACE

ROLL = 15
TRUTH = Crop(104 + 93j, cmath.rect(90, math.radians(ROLL))).to_picture(FACE)
PICTURE = np.zeros((200, 200), np.uint8)
for marked in TRUTH[lm.PUPILS]:
    distances = abs(np.arange(200) + 1j * np.arange(200)[:, None] - marked)
    PICTURE += (250 * np.exp(-(distances**2) / 32)).astype(np.uint8)


def see(view, lean=0.0):
    """Places the drawn face by the two spots that mark its pupils, `lean` of its size too far to the right."""
    rows, columns = np.nonzero(view > 140)  # above the teacher's grey border
    places, weights = columns + 1j * rows, view[rows, columns] - 140.0
    left, right = (np.average(places, weights=weights * half) for half in (columns < 160, columns >= 160))
    side = (right - left) / (FACE[lm.RIGHT_PUPIL] - FACE[lm.LEFT_PUPIL])
    return left + side * (FACE - FACE[lm.LEFT_PUPIL] + lean), in_plane(side)


def label(seeing):
    return Teacher(seeing).label(PICTURE, np.random.default_rng(0))


def test_the_views_come_back_to_the_pictures_own_points_and_pose():
    found = label(see)
    assert abs(found.points - TRUTH).max() < 0.15
    assert Pose.of(found.rotation) == pytest.approx((0, 0, ROLL), abs=0.2)
    assert found.disagreement < 0.001


def test_flipped_views_cancel_a_teachers_lean_and_measure_it():
    found = label(lambda view: see(view, lean=0.03))
    assert abs(found.points - TRUTH).max() < 0.15
    assert found.disagreement == pytest.approx(0.03 / Crop.around(FACE).size, rel=0.05)


@pytest.mark.parametrize("blind_view", range(5))
def test_a_face_missed_in_any_view_has_no_label(blind_view):
    views = itertools.count()
    assert label(lambda view: None if next(views) == blind_view else see(view)) is None


def test_only_faces_on_which_the_teacher_agrees_with_itself_are_trusted():
    rows = as_rows([label(lambda view: see(view, lean=0.03)), None, label(see)])
    (face,) = faces.trusted([Path("unsteady"), Path("missed"), Path("steady")], rows)
    assert face.path.name == "steady"
    assert abs(face.points - TRUTH).max() < 0.15


def test_the_mesh_table_finds_points_between_vertices_and_survives_its_file(tmp_path):
    rng = np.random.default_rng(0)
    rest = np.resize(FACE, mesh_table.VERTICES) + lm.as_points(rng.normal(0, 0.01, (mesh_table.VERTICES, 2)))
    meshes = [
        Crop(complex(*rng.uniform(0, 500, 2)), cmath.rect(rng.uniform(50, 300), rng.normal(0, 0.3))).to_picture(
            rest + lm.as_points(rng.normal(0, 0.01, (mesh_table.VERTICES, 2)))
        )
        for _ in range(220)
    ]
    labels = [0.7 * mesh[:68] + 0.3 * mesh[70:138] for mesh in meshes]

    mesh_table.save(mesh_table.fit(meshes[:200], labels[:200]), tmp_path / mesh_table.FILE_NAME)
    table = mesh_table.load(tmp_path)

    for mesh, truth in zip(meshes[200:], labels[200:], strict=True):
        assert abs((table @ mesh)[:68] - truth).mean() < 0.003 * lm.eye_distance(truth)  # one vertex alone: 0.015
        assert (table @ mesh)[lm.PUPILS] == pytest.approx(mesh[[468, 473]])
    assert table.sum(axis=1) == pytest.approx(1, abs=1e-5)
