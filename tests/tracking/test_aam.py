"""The active appearance model: its parts, the tracker, and a person's own model."""

import dataclasses
import itertools
import shutil

import cv2
import numpy as np
import pytest

import mien
from mien.cli.train import Step, train
from mien.core import model_files
from mien.core.inference import Network
from mien.frames.video import read_video
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.tracking.aam import file
from mien.tracking.aam.model import Estimate, placement
from mien.tracking.aam.warp import Chip, Warp
from mien.tracking.models import load_aam
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.aam import learning, recipe
from support.media import write_video
from support.stage import backdrop, ids, noisy, play, points, with_head

DEMO = model_files.SHIPPED.parent / "examples" / "demo.mp4"


@pytest.fixture(scope="module")
def model():
    return load_aam(model_files.SHIPPED)


@pytest.fixture(scope="module")
def sitter(model, portrait):
    """A chip, and the default tracker's points in it."""
    truth = points(mien.analyze(portrait, landmarks=23).faces[0])
    return Chip.cut(cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY), placement(model.mean_shape, truth)), truth


def error(found, truth):
    """In eye-corner distances."""
    return abs(found - truth).mean() / abs(truth[6] - truth[11])


def test_the_mesh_covers_the_patch_and_maps_an_affine_shape_affinely(model):
    warp, mean = Warp.onto(model.mean_shape, 60, 0.13), model.mean_shape
    assert warp.shares.min() > -1e-5
    before, after = (
        ((warp.vertices @ shape)[warp.corners] * warp.shares).sum(-1) for shape in (mean, mean + mean.imag)
    )
    assert np.diff(before, axis=1) == pytest.approx(1 / 60, abs=1e-5)
    assert after == pytest.approx(before + before.imag, abs=1e-5)


def test_a_texture_ignores_the_light_and_a_shear_but_not_a_shift(model, portrait, sitter):
    (chip, truth), warp = sitter, model.levels[2].model.warp
    dim = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY) // 2 + 60
    sheared, moved = cv2.warpAffine(dim, np.array([[1, 0.2, 0], [0, 1, 0]]), (640, 480)), truth + 0.2 * truth.imag
    texture = warp.texture(chip, truth)
    assert texture @ warp.texture(Chip.cut(sheared, placement(model.mean_shape, moved)), moved) > 0.98
    assert texture @ warp.texture(chip, truth + 8j) < 0.85


def test_the_procrustes_mean_ignores_place_size_and_turn(model):
    shapes = [model.mean_shape * side + centre for side, centre in ((100, 0), (40j, 300), (-70 + 9j, 50j))]
    assert learning.procrustes_mean(shapes) == pytest.approx(model.mean_shape, abs=0.005)


def test_principal_modes_are_the_fewest_that_explain_enough():
    rows = np.random.default_rng(0).normal(0, [0.1, 10, 0.1, 5, 0.1], (500, 5))
    assert abs(learning.principal_modes(rows, 0.95, 5)) == pytest.approx(np.eye(5)[[1, 3]], abs=0.1)


def test_a_shape_of_the_model_is_read_back_from_its_points(model):
    appearance = model.levels[-1].model
    c = np.random.default_rng(0).normal(0, 0.02, len(appearance.shape_modes))
    shape = appearance.points(Estimate(Crop(300 + 200j, 150 + 40j), c))
    assert error(appearance.points(appearance.estimate(shape)), shape) < 0.01


@pytest.mark.parametrize("shift", [0.08, -0.08, 0.085j, -0.08j])
def test_the_search_comes_home_from_the_mean_shape_and_never_raises_the_residual(model, sitter, shift):
    chip, truth = sitter
    found = placement(model.mean_shape, truth).to_picture(1.1 * model.mean_shape + shift)
    assert error(found, truth) > 0.12
    for level in model.levels:
        found = level.search(chip, found)
    assert error(found, truth) < 0.035

    level = model.levels[-1]
    astray = dataclasses.replace(level, drift=level.drift + 1)  # Every step that it proposes leads away.
    start = level.model.points(level.model.estimate(found))
    assert astray.search(chip, found) == pytest.approx(start)


def test_the_tracker_runs_no_network(monkeypatch, portrait):
    monkeypatch.delattr(Network, "__call__")
    monkeypatch.delattr(LandmarkNetwork, "read")
    assert ids(play(mien.Session(tracker="aam"), [portrait] * 3)) == [[0]] * 3


@pytest.mark.parametrize("scene", ["rocket", "coffee", "chelsea"])
def test_it_lets_go_in_the_frame_in_which_the_face_is_gone(scene):
    frames = [with_head(backdrop(scene), 320 + 240j, 200)] * 3 + [backdrop(scene)] * 3
    assert ids(play(mien.Session(tracker="aam"), frames)) == [[0]] * 3 + [[]] * 3


def test_it_follows_a_face_that_tilts_grows_and_slides_out():
    rng, steps = np.random.default_rng(0), range(40)
    frames = [noisy(with_head(backdrop(), 300 + 12 * step + 240j, 120 + 2 * step, 2 * step), rng) for step in steps]
    results = play(mien.Session(tracker="aam"), frames)
    assert ids([*results[:22], results[-1]]) == [[0]] * 22 + [[]]
    assert results[20].faces[0].pose.roll - results[0].faces[0].pose.roll == pytest.approx(40, abs=4)


def test_the_videos_without_a_face_report_none(data):
    assert not any(result.faces for result in mien.analyze_video(data / "video" / "no-face.mp4", tracker="aam"))
    seen = [len(result.faces) for result in mien.analyze_video(data / "video" / "face-then-none.mov", tracker="aam")]
    assert seen == [1] * 72 + [0] * 97


def test_a_stored_model_is_small_and_another_version_is_refused(model):
    assert (model_files.SHIPPED / model_files.AAM).stat().st_size < 1_500_000
    arrays = file.to_arrays(model)
    assert np.array_equal(file.from_arrays(arrays).levels[-1].update, model.levels[-1].update)
    with pytest.raises(mien.MienError, match="format version 2; this release reads 1"):
        file.from_arrays({**arrays, "format_version": np.array(2)})


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(recipe, "_LEAST_EXAMPLES", 1000)


def demo(start, step):
    pictures = [frame.colour() for frame in itertools.islice(read_video(DEMO), start, 240, step)]
    return [(picture, points(mien.analyze(picture, landmarks=23).faces[0])) for picture in pictures]


def label(folder, sittings):
    folder.mkdir()
    for index, (picture, truth) in enumerate(sittings):
        cv2.imwrite(str(folder / f"{index}.png"), picture)
        np.savetxt(folder / f"{index}.pts", lm.as_pairs(truth) + 1)
    return folder


@pytest.mark.parametrize("source", ["video", "labelled"])
def test_a_persons_own_model_beats_the_general_one_on_other_frames(quickly, tmp_path, source):
    if source == "video":
        given = write_video(tmp_path / "me.mp4", [picture for picture, _ in demo(0, 4)])
    else:
        given = label(tmp_path / "me", demo(0, 8))
    train(Step.AAM, models=tmp_path / "my models", **{source: given})
    unseen = demo(2, 20)
    own, general = (
        np.mean(
            [error(points(mien.analyze(seen, tracker="aam", models=models).faces[0]), truth) for seen, truth in unseen]
        )
        for models in (tmp_path / "my models", None)
    )
    assert own < 0.8 * general
    assert "one person" in (tmp_path / "my models" / "aam.md").read_text("utf-8")


def test_a_model_from_a_face_that_never_moved_still_follows_it(quickly, tmp_path):
    train(Step.AAM, models=tmp_path / "own", labelled=label(tmp_path / "me", demo(0, 240) * 10))
    unseen = demo(2, 20)
    own, general = (
        np.mean(
            [error(points(mien.analyze(seen, tracker="aam", models=models).faces[0]), truth) for seen, truth in unseen]
        )
        for models in (tmp_path / "own", None)
    )
    assert own < 1.2 * general


def test_bad_lessons_are_refused_by_name_and_nothing_is_written(tmp_path, portrait, sitter):
    _, truth = sitter
    empty = write_video(tmp_path / "empty.mp4", [cv2.cvtColor(backdrop(), cv2.COLOR_GRAY2BGR)] * 3)
    few = label(tmp_path / "few", [(portrait, truth)] * 2)
    garbled = shutil.copytree(few, tmp_path / "garbled")
    (garbled / "1.pts").write_text("left eye")
    for given, message in [
        ({"video": empty}, r"empty\.mp4 gives 0 pictures of a face; the aam needs 10"),
        ({"video": tmp_path / "gone.mp4"}, r"cannot open .*gone\.mp4"),
        ({"labelled": few}, "few gives 2 pictures"),
        ({"labelled": garbled}, r"1\.pts"),
        ({"labelled": label(tmp_path / "short", [(portrait, truth[:20])])}, r"0\.pts has 20 points, not 23, 68 or 70"),
        ({"labelled": label(tmp_path / "gap", [(portrait, np.append(truth[1:], np.nan))])}, r"0\.pts lacks a point"),
        ({"video": empty, "labelled": few}, "in place of --labelled"),
        ({"video": empty, "models": model_files.SHIPPED}, "would replace the general one"),
    ]:
        with pytest.raises(mien.MienError, match=message):
            train(Step.AAM, **{"models": tmp_path / "own"} | given)
    assert not (tmp_path / "own").exists()
