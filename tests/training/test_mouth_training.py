# ruff: noqa: E402 (the imports need torch)
import math

import numpy as np
import pytest

torch = pytest.importorskip("torch", reason="needs the train extra")

from mien.geometry import landmarks as lm
from mien.geometry.eye_patches import EyePatches
from mien.geometry.mouth_patches import MouthPatches
from mien.results import BLENDSHAPES
from mien.session import load_models
from mien.tracking.neural.mouth_network import FULL, SHAPE_NAMES, SHAPES, MouthNetwork
from mien.training.mouth import movements, real, recipe, views
from mien.training.mouth.model import MouthLoss, MouthModel
from mien.training.mouth.tiles import UNITS, MouthLabels, tiles_of
from mien.training.network.review import found
from mien.training.patches.pairs import Pairs, Source, as_arrays
from mien.training.patches.views import plain

TO_THE_LEFT = MouthLabels({"AU12Left": 4, "AU12Right": 0}, {"mouthSmileLeft": 0.8, "jawLeft": 0.5, "jawOpen": 0.25})


@pytest.fixture(scope="module")
def face(portrait):
    grey = np.ascontiguousarray(portrait if portrait.ndim == 2 else portrait[..., 1])
    return grey, found(load_models().landmarks, grey)


def test_the_persons_left_is_the_images_right_half_and_is_mirrored(face):
    grey, reading = face
    halves = list(tiles_of(grey, reading.points, reading.rotation, TO_THE_LEFT, 0))
    assert [
        {name: weight for name, weight in zip(SHAPE_NAMES, half["shapes"], strict=True) if weight} for half in halves
    ] == [
        {"jaw{other}": 0.5, "jawOpen": 0.25},
        {"mouthSmile{own}": pytest.approx(0.8), "jaw{own}": 0.5, "jawOpen": 0.25},
    ]
    assert [half["grades"][UNITS.index("AU12")] for half in halves] == [0, 4]
    mirror = np.diag([-1, 1, 1])
    flipped = lm.flipped(reading.points, grey.shape[1]), mirror @ reading.rotation @ mirror
    in_a_mirror = next(tiles_of(grey[:, ::-1].copy(), *flipped, TO_THE_LEFT, 0))
    assert in_a_mirror["points"] == pytest.approx(halves[1]["points"], abs=1e-4)
    assert np.abs(in_a_mirror["pixels"].astype(int) - halves[1]["pixels"]).mean() < 2


def test_the_exported_network_reads_a_picture_as_the_model_read_its_tiles(face, tmp_path):
    grey, reading = face
    resting = MouthLabels(dict.fromkeys(UNITS, 0), {})
    tiles = as_arrays(tiles_of(grey, reading.points, reading.rotation, resting, 0))
    torch.manual_seed(0)
    model, sources = MouthModel(torch.from_numpy(tiles["points"].mean(axis=0))), [Source(tiles, 2, 1, 1, 1)]
    batch = Pairs(sources, views.Batch, views.view).draw(4, torch.Generator().manual_seed(0))
    assert MouthLoss(sources)(model, batch).isfinite().all()
    recipe.finish(model, tiles, [plain(torch.from_numpy(tiles["pixels"]))[:, 0].byte()], tmp_path / "mouth.onnx")
    patches = MouthPatches.around(reading.points, EyePatches.around(reading.points, reading.rotation))
    served = MouthNetwork((tmp_path / "mouth.onnx").read_bytes()).read(grey, patches, reading.points).shapes
    pixels, facing, points = (torch.from_numpy(tiles[name]) for name in ("pixels", "facing", "points"))
    for names, weights in zip(SHAPES, model(plain(pixels), facing, points)[1].sigmoid().tolist(), strict=True):
        assert [served[name] / FULL for name in names[:7]] == pytest.approx(weights[:7], rel=0.02)


def test_every_shape_is_made_and_a_warp_never_parts_the_lips():
    rng = np.random.default_rng(0)
    rendered, warped = ([movements.expression(rng, for_warp=warp)[1] for _ in range(400)] for warp in (False, True))
    assert {name for shapes in rendered for name in shapes} >= {*SHAPES[0], *SHAPES[1]} - {"cheekPuff"}
    assert all(shapes.get("jawOpen") == shapes.get("mouthClose") and "mouthFunnel" not in shapes for shapes in warped)


def test_our_codes_correct_the_teacher():
    taught = dict.fromkeys(BLENDSHAPES, 0.0) | {"mouthRollUpper": 0.9, "mouthSmileLeft": 0.6, "mouthSmileRight": 0.4}
    moustache, rolled = real.labels_of(taught, "12 15", None), real.labels_of(taught, "24", "rolled in")
    assert (moustache.shapes["mouthRollUpper"], moustache.shapes["mouthFrownLeft"]) == (0.15, 0.5)
    assert (moustache.grades["AU12Left"], moustache.grades["AU12Right"]) == pytest.approx((3, 2))
    assert (rolled.grades["AU28"], rolled.shapes["mouthRollLower"]) == (4, 0.8)
    assert math.isnan(real.labels_of(taught, "24", None).grades["AU28"])
