import dataclasses
import json
import shutil

import cv2
import numpy as np
import pytest
import typer
from typer.testing import CliRunner

import mien
from mien.cli import train as command
from mien.core import model_files
from mien.detection.cascade import Cascade
from mien.detection.haar import Window
from mien.detection.models import load_tree
from mien.detection.tiling import Pyramid
from mien.detection.tree import Place, WindowGeometry
from mien.geometry import head, schemes
from mien.geometry.crop import resample
from mien.training.tree import growing, links
from support.stage import backdrop, points


def write_pts(path, labels):
    rows = "".join(f"{point.real + 1} {point.imag + 1}\n" for point in labels)
    path.write_text(f"version: 1\nn_points: {len(labels)}\n{{\n{rows}}}\n")


def train(folder, *more):
    flags = [f"--{name}={folder / name}" for name in ("labelled", "data", "work", "models")]
    app = typer.Typer()
    app.command()(command.train)
    CliRunner().invoke(app, ["tree", *flags, *more], catch_exceptions=False)


def test_a_tree_is_trained_from_a_users_own_points_in_each_scheme(portrait, tmp_path, monkeypatch):
    grey, rng = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY), np.random.default_rng(0)
    truth = points(mien.analyze(grey).faces[0])
    for name in ("labelled", "data/scenes"):
        (tmp_path / name).mkdir(parents=True)
    for index in range(50):
        step = 1.8 * np.exp(rng.normal(0, 0.1) + 1j * rng.normal(0, 0.1))
        corner = truth.mean() - step * (90 + 90j)
        cv2.imwrite(str(tmp_path / f"labelled/{index}.png"), resample(grey, corner, step, (180, 180)))
        labels = (truth - corner) / step
        labels = [labels, labels[:68], np.append(np.nan, schemes.reduced(labels, 26)[1:])][index % 3]
        write_pts(tmp_path / f"labelled/{index}.pts", labels)
    for name in ("rocket", "coffee", "chelsea"):
        cv2.imwrite(str(tmp_path / f"data/scenes/{name}.png"), backdrop(name, 200, 150))
    shutil.copytree(model_files.SHIPPED, tmp_path / "models")
    # As small a training as learns one face.
    small = dataclasses.replace(growing._POINT, features=6, negatives=300, features_tried=40)
    for name, value in {"_POSITIVES": 300, "_HELD_OUT": 60, "_REGIONS": 20, "_LINK_EXAMPLES": 30}.items():
        monkeypatch.setattr(growing, name, value)
    for name in ("_POINT", "_REGION", "_UPPER_LEVEL"):
        monkeypatch.setattr(growing, name, small)
    monkeypatch.setattr("mien.training.face_detector.TARGETS", small)

    train(tmp_path, "--adaboost", "--plain")

    tree, expected = load_tree(tmp_path / "models"), schemes.reduced(truth, 26)
    face = Place.of_face(head.fitted(expected).crop)
    found = tree.descend(Pyramid(grey), face._replace(centre=face.centre + 0.08 * face.unit)).found
    errors = [abs(at - expected[point]) for i, (at, _) in found.items() if (point := tree.nodes[i].point) >= 0]
    assert len(errors) >= 13
    assert np.mean(errors) < 0.05 * abs(face.unit)
    assert all(node.cascade.plain for node in tree.nodes)
    facts = json.loads((tmp_path / "models" / model_files.MANIFEST).read_text())["files"][model_files.TREE]
    assert (facts["learner"], facts["faces"]) == ("plain AdaBoost", "50 pictures with their owner's labels")


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (None, "no picture in .* has a .pts file"),
        (np.arange(5) * 1j, r"0\.pts has 5 points"),
        (np.zeros(26, complex), r"0\.pts has fewer than 6 distinct points"),
        ("version: 1\n{\n1 two\n}\n", r"0\.pts is not"),
    ],
)
def test_unusable_labels_are_refused_by_name(tmp_path, labels, cause):
    (tmp_path / "labelled").mkdir()
    cv2.imwrite(str(tmp_path / "labelled/0.png"), backdrop())
    if isinstance(labels, str):
        (tmp_path / "labelled/0.pts").write_text(labels)
    elif labels is not None:
        write_pts(tmp_path / "labelled/0.pts", labels)
    with pytest.raises(mien.MienError, match=cause):
        train(tmp_path)


def cascade_of(features):
    arrays = {name: np.zeros(0) for name in ("binning", "tables", "layer_ends", "thresholds")}
    return Cascade.from_arrays(arrays | {"window": np.array([24, 24]), "features": np.array(features)})


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_child_is_activated_by_the_parents_features_that_lie_over_its_own(mirrored):
    left, right = [[0, 2, 2, 2, 3]] * links.ACTIVATORS, [[0, 18, 2, 2, 3]] * links.ACTIVATORS
    parent = cascade_of(left + right), WindowGeometry(Window(24, 24), 1 / 24, mirrored)
    child = cascade_of([[0, 8, 8, 4, 6]]), WindowGeometry(Window(24, 24), 1 / 48, False)
    chosen = links.activators(parent, child, np.array([0.33 - 0.3j, 0.35 - 0.35j]))
    assert all((weak >= links.ACTIVATORS) != mirrored for weak in chosen)


def test_the_activation_threshold_is_the_weakest_examples_sum():
    assert links.activation(np.array([[1.0, 9, 2], [0.5, -9, 1]]), [0, 2]) == 1.5


def test_a_search_region_covers_the_examples_but_not_a_wrong_label():
    x, y = np.meshgrid(np.linspace(0.2, 0.6, 40), np.linspace(-0.1, 0.1, 40))
    assert links.search_region(np.append(x + 1j * y, 9 + 9j), 0.01) == pytest.approx((0.4, 0.2 + 0.1j))
