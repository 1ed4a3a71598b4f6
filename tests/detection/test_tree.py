import dataclasses
import math

import cv2
import numpy as np
import pytest
import skimage.data

import mien
from mien.core import inference, model_files
from mien.detection import node_kernel, tree_file
from mien.detection.cascade import grid
from mien.detection.integral import Integral
from mien.detection.models import load_tree
from mien.detection.tiling import Pyramid
from mien.detection.tree import Place, Tree
from mien.geometry import head
from mien.geometry import landmarks as lm
from mien.geometry.crop import resample
from mien.geometry.schemes import SCHEMES
from mien.training.tree.parts import POINTS
from support.motion import turned
from support.stage import STEP, backdrop, events, ids, noisy, play, points, with_head

MOUTH = SCHEMES[26].within(lm.MOUTH)


@pytest.fixture(scope="module")
def tree():
    return load_tree(model_files.SHIPPED)


@pytest.fixture(scope="module")
def grey(portrait):
    return cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)


@pytest.fixture(scope="module")
def truth(grey):
    return points(mien.analyze(grey, landmarks=26).faces[0])


@pytest.fixture(scope="module")
def face(truth):
    return Place.of_face(head.fitted(truth).crop)


def test_the_tree_has_livingstons_levels_and_twins_share_a_cascade(tree):
    assert [tree.nodes[child].name for child in tree.children[0]] == [
        *("left upper region", "right upper region", "nose region", "lower region")
    ]
    assert {node.name: node.point for node in tree.nodes if node.point >= 0} == dict(
        zip(POINTS, range(26), strict=True)
    )
    assert tree["left pupil"].cascade is tree["right pupil"].cascade
    assert (model_files.SHIPPED / model_files.TREE).stat().st_size < 300_000


def test_the_points_are_near_the_default_trackers_and_no_network_runs(grey, truth, face, monkeypatch):
    monkeypatch.delattr(inference.Network, "__call__")
    errors = abs(points(mien.analyze(grey, tracker="tree").faces[0]) - truth) / abs(face.unit)
    assert errors.mean() < 0.04
    assert errors.max() < 0.12


def test_a_region_is_cut_as_opencv_cuts_it(grey):
    ours, step = np.empty((40, 50), np.uint8), 1.3 + 0.4j
    node_kernel.cut(grey, (600.2 - 10.7j, step, step * 1j), ours)  # partly beyond the picture
    assert abs(ours.astype(int) - resample(grey, 600.2 - 10.7j, step, (50, 40))).max() <= 2


@pytest.mark.parametrize("name", ["left eye region", "right mouth corner"])
def test_a_nodes_detections_are_those_of_its_cascade_on_the_cut_region(tree, grey, face, name):
    node, pyramid, reach = tree[name], Pyramid(grey), 1.2 + 0.9j
    integral = Integral.of(node.sight.cut(pyramid, face, *node.sight.windows(reach)))
    _, scores = node.cascade.classify(integral, grid(integral, node.cascade.window, 1).ravel())
    centres, margins = node.detections(pyramid, face, reach)
    assert margins == pytest.approx(scores - node.cascade.thresholds[-1], abs=1e-4)
    assert abs(centres - face.centre - face.unit * node.usual).min() < 0.15 * abs(face.unit)


def test_a_node_that_is_not_activated_is_not_searched_nor_anything_below_it(tree, grey, face):
    nodes = [dataclasses.replace(n, activation=math.inf) if n.name == "lower region" else n for n in tree.nodes]
    whole, pruned = (one.descend(Pyramid(grey), face) for one in (tree, Tree(nodes)))
    lost = {tree.nodes[index].point for index in whole.found.keys() - pruned.found.keys()}
    assert lost == {-1, *MOUTH, POINTS.index("chin"), POINTS.index("jaw line")}
    assert pruned.windows < whole.windows


def test_the_last_position_shortens_the_search_and_a_wrong_one_does_no_harm(tree, grey, face):
    first = tree.descend(Pyramid(grey), face)
    assert tree.descend(Pyramid(grey), face, regions=tree.regions(first, face)).windows < 0.8 * first.windows
    assert tree.descend(Pyramid(np.pad(grey, (0, 900))), face, regions=[7 + 7j] * 4).found == first.found


def test_the_file_gives_back_the_same_tree(tree, grey, face):
    again = tree_file.from_arrays(tree_file.to_arrays(tree))
    ours, theirs = (np.array(list(one.descend(Pyramid(grey), face).found.values())) for one in (again, tree))
    assert ours == pytest.approx(theirs, abs=0.5)


def test_a_covered_mouth_has_null_points_and_units_and_the_rest_goes_on(grey, truth, face):
    middle, unit = truth[MOUTH].mean(), abs(face.unit)
    axes = round(0.7 * unit), round(0.4 * unit)
    covered = cv2.ellipse(grey.copy(), (round(middle.real), round(middle.imag + 0.1 * unit)), axes, 0, 0, 360, 170, -1)
    results = play(mien.Session(tracker="tree"), [grey, *[noisy(covered, np.random.default_rng(0))] * 3, grey])
    hidden, back = results[-2].faces[0], results[-1].faces[0]
    assert ids(results) == [[0]] * 5
    assert [hidden.landmarks[point] for point in MOUTH] == [None] * 4
    assert (hidden.aus["AU12"], hidden.visibility) == (None, {"brows": 1, "eyes": 1, "mouth": 0})
    assert None not in back.landmarks


@pytest.mark.parametrize("other", ["brick", "chelsea", "coffee"])
def test_a_face_that_is_replaced_by_something_else_is_gone_at_once(grey, other):
    picture = cv2.resize(getattr(skimage.data, other)(), grey.shape[::-1])
    assert ids(play(mien.Session(tracker="tree"), [grey, grey, picture])) == [[0], [0], []]


def test_a_still_face_in_noise_holds_still_and_makes_no_gesture(grey, face):
    rng = np.random.default_rng(0)
    results = play(mien.Session(tracker="tree"), [noisy(grey, rng) for _ in range(90)])
    steps = np.diff([points(result.faces[0]) for result in results[30:]], axis=0)
    assert abs(steps).mean() < 0.001 * abs(face.unit)
    assert not events(results, "nod", "shake", "blink")


@pytest.mark.parametrize(("gesture", "axis"), [("shake", (1, 0)), ("nod", (0, 1))])
def test_gestures_are_read_from_the_trees_points(portrait, gesture, axis):
    angles = [10 * math.sin(math.tau * 2 * STEP * max(index - 10, 0)) for index in range(45)]
    results = play(mien.Session(tracker="tree"), [turned(portrait, *np.multiply(axis, angle)) for angle in angles])
    assert [event.type for event in events(results, "nod", "shake")] == [gesture]


def test_a_tilted_and_fast_face_is_followed():
    frames = [with_head(backdrop(), 150 + 22 * step + 240j, 150, tilt=3 * step) for step in range(16)]
    results = play(mien.Session(tracker="tree"), frames)
    assert ids(results) == [[0]] * 16
    assert results[-1].faces[0].pose.roll - results[0].faces[0].pose.roll == pytest.approx(45, abs=5)
