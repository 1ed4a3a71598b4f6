import csv
import math
from importlib import resources

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mien
from mien.actions import units
from mien.actions.stumps import SplineFeatures, control_points
from mien.datasets import action_codes, held_out
from mien.evaluation import real_faces
from mien.evaluation.systems import area_under_curve
from mien.geometry import landmarks as lm
from mien.geometry import splines
from mien.geometry.crop import Crop
from mien.session import load_models
from mien.training.actions.adaboost import boost
from mien.training.actions.warping import WarpableFace
from mien.training.network import review
from mien.training.rendering import displays
from mien.training.rendering.ict import ict_face
from support.stage import points


@pytest.fixture(scope="module")
def face(portrait):
    return points(mien.analyze(portrait).faces[0])


def test_codes_give_grades_and_hidden_halves():
    grades = dict(zip(units.LABELLED, action_codes.grades("12! 25 T? U"), strict=True))
    assert (grades["AU12"], grades["AU25"], grades["teeth"], grades["AU15"]) == (4, 2.5, 1, 0)
    assert math.isnan(grades["AU04"])


def test_the_real_test_set_is_large_enough_and_kept_out_of_training():
    rows = held_out.labelled(held_out.UNITS)
    grades = np.array([action_codes.grades(row["codes"]) for row in rows])
    for unit in real_faces.MEAN_OF:
        column = grades[:, units.INDEX[unit]]
        assert (column >= action_codes.CLEAR).sum() >= 40, unit
        assert (column == 0).sum() >= 100, unit
    with (resources.files("mien.training.actions") / "fairface.csv").open() as file:
        trained_on = {row["picture"] for row in csv.DictReader(file)}
    tested = {row["file"].partition(".")[0] for row in rows if row["set"] == "fairface"}
    assert tested
    assert not tested & trained_on


def test_ties_count_as_half_in_the_area_under_the_curve():
    assert area_under_curve(np.array([1, 2]), np.array([0, 1])) == 0.875


def test_every_facial_unit_has_a_display():
    assert {name for part in displays.PARTS for display in part for name in display.grades} == set(units.LABELLED)


def test_a_displays_grades_grow_with_its_strength_and_leave_its_lookalikes_open():
    shown = [(displays.Display({}, {"AU09": 5}, ("AU04",)), 0.5)]
    grades = dict(zip(units.LABELLED, displays.grades_of(shown), strict=True))
    assert (grades["AU09"], grades["AU01"], math.isnan(grades["AU04"])) == (2.5, 0, True)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_spline_passes_through_its_targets(dimensions):
    knots, targets = np.random.default_rng(0).normal(size=(2, 12, dimensions))
    np.testing.assert_allclose(splines.mapped(knots, knots, targets), targets, atol=1e-4)


@given(st.tuples(*[st.floats(-0.3, 0.3)] * 4), st.floats(0.2, 5))
def test_spline_features_see_a_raised_brow_through_any_affine_map(face, skew, zoom):
    controls = control_points(face)
    features, raised = SplineFeatures(controls), controls - [0, 4] * (np.arange(23) == 2)[:, None]
    matrix = zoom * (np.eye(2) + np.reshape(skew, (2, 2)))
    assert abs(features(controls @ matrix + 50)).max() < 1e-6
    assert abs(features(raised)).max() > 0.01
    np.testing.assert_allclose(features(raised @ matrix + 50), features(raised), atol=1e-6)


def test_adaboost_learns_what_no_one_stump_can_and_ignores_unlabelled_samples():
    features = np.random.default_rng(0).normal(size=(1200, 5))
    truth = np.sign(np.column_stack([features[:, :3].sum(axis=1) - 1, -features[:, 4]]))
    labels = truth * (np.arange(1200) < 800)[:, None]

    def accuracy(rounds):
        return (np.sign(boost(features, labels, rounds).margins(features[800:])) == truth[800:]).mean(axis=0)

    assert accuracy(1)[0] < 0.8 < 0.9 < accuracy(80).min()


def test_a_warp_moves_the_real_faces_pixels_with_its_points(portrait, face, heads):
    grey, network = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY), load_models().landmarks
    warpable = WarpableFace(ict_face(heads), grey, face, review.found(network, grey, Crop.around(face)).rotation)
    rises = []
    for morphs in ({}, {"browInnerUp": 1.2, "browOuterUp": 1}):
        picture, moved = warpable.draw(morphs, np.random.default_rng(0))
        seen = review.found(network, picture, Crop.around(face)).points
        rises.append([(points[lm.EYES].mean() - points[lm.BROWS].mean()).imag for points in (moved, seen)])
    drawn, tracked = np.diff(rises, axis=0)[0]
    assert drawn > 0.04 * lm.eye_distance(face)
    assert tracked == pytest.approx(drawn, rel=0.4)


def test_the_head_learns_a_unit_from_its_maps_and_is_exported_as_it_is(tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from mien.core.inference import Network
    from mien.training.actions.learning import TrainingSet, learn
    from mien.training.actions.views import view
    from mien.training.network.export import BLANK_CROP, export

    torch.manual_seed(0)
    network, rng = load_models().landmarks, np.random.default_rng(0)
    grades = np.zeros((2, len(units.LABELLED)), np.float32)
    grades[1, units.INDEX["AU04"]] = 3
    pixels = rng.integers(256, size=(2, 8, 8), dtype=np.uint8).repeat(20, 1).repeat(20, 2)
    views = view({"pixels": pixels, "grades": grades, "person": np.zeros(2, int)}, 40, network, rng)
    model = learn([TrainingSet(views, 16, 1, 1, 1)], 100)
    with torch.no_grad():
        levels = model(views.rows, views.read.float()).numpy()
    assert np.median(levels[40:], axis=0) - np.median(levels[:40], axis=0) == pytest.approx(grades[1], abs=0.6)

    outputs = network.read(BLANK_CROP.numpy(), Crop(0j, 1)).outputs
    example = [torch.from_numpy(outputs[name]) for name in model.inputs]
    export(model, tmp_path / "head.onnx", example=example)
    served = Network((tmp_path / "head.onnx").read_bytes())(**outputs)
    for output, expected in zip(served, model.served(*example), strict=True):
        np.testing.assert_allclose(output, expected.detach(), atol=1e-3, rtol=1e-3)
