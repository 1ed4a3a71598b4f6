import cmath
import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from mien.core import model_files
from mien.core.inference import Network
from mien.detection import haar, variance_mask
from mien.detection.cascade import Cascade, grid
from mien.detection.haar import Window
from mien.detection.integral import Integral
from mien.detection.models import load_cascade
from mien.detection.proposals import STRIDE, WINDOW, ProposalDetector, read_windows
from mien.detection.search import all_tiles, next_tiles
from mien.detection.tiling import Layout, Pyramid, Tile, tiles
from mien.geometry.crop import Box, Crop, resample
from mien.session import load_models
from support.stage import backdrop, with_head

SIGNS = list(haar.KINDS.values())
FRAME = Box(0, 0, 640, 480)
PORTRAIT_NOSE = 320 + 225j
seeds = st.integers(0, 2**32)


def direct_response(patch, feature):
    kind, x, y, width, height = feature.tolist()
    signs = np.kron(SIGNS[kind], np.ones((height, width), int))
    return (patch[y : y + signs.shape[0], x : x + signs.shape[1]] * signs).sum()


def shipped(name):
    return model_files.opened(model_files.SHIPPED, name, Network)


def window_centres(tile, stride):
    return tile.first_centre + tile.step * stride * (np.arange(tile.columns) + 1j * np.arange(tile.rows)[:, None])


@pytest.fixture(scope="module")
def grey(portrait):
    return np.ascontiguousarray(portrait[..., 1])


def test_the_pool_has_livingstons_count_of_each_kind():
    pool = haar.pool(Window(24, 24))
    assert np.bincount(pool[:, 0]).tolist() == [43_200, 43_200, 27_600, 27_600, 20_736, 8_464]
    assert len(np.unique(pool, axis=0)) == 170_800


@pytest.mark.parametrize("kind", range(len(SIGNS)), ids=list(haar.KINDS))
def test_corner_reads_equal_the_signed_sum_of_pixels(kind):
    patch = np.random.default_rng(kind).integers(0, 256, (7, 10), np.uint8)
    pool = haar.pool(Window(10, 7))
    features = pool[pool[:, 0] == kind]
    offsets, weights = haar.corners(features, row_length=11)
    responses = (Integral.of(patch).sums.ravel()[offsets] * weights).sum(axis=1)
    assert len(features) > 50
    assert responses.tolist() == [direct_response(patch, feature) for feature in features]


def plain_score(cascade, patch):
    """The score of a window that passes every layer; otherwise None."""
    if patch.std() <= 2:
        return None
    score = 0
    for weak, (feature, (gain, shift)) in enumerate(zip(cascade.features, cascade.binning, strict=True)):
        score += cascade.tables[weak, int(np.clip(direct_response(patch, feature) / patch.std() * gain + shift, 0, 7))]
        if (score < cascade.thresholds[cascade.layer_ends == weak + 1]).any():
            return None
    return score


@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_kernel_agrees_with_plain_numpy(seed):
    rng, window = np.random.default_rng(seed), Window(9, 6)
    pool = haar.pool(window)
    arrays = {
        "window": np.array(window),
        "features": np.array([rng.choice(pool[pool[:, 0] == kind]) for kind in range(len(SIGNS))]),
        "binning": rng.uniform([0.2, 3], [0.6, 5], (6, 2)),
        "tables": rng.normal(size=(6, 8)),
        "layer_ends": np.array([2, 3, 6]),
        "thresholds": np.full(3, -0.3),
    }
    arrays["tables"] -= arrays["tables"].mean(axis=1, keepdims=True)
    cascade = Cascade.from_arrays(arrays)
    picture = rng.integers(0, 256, (40, 48), np.uint8)  # more windows than one batch of the kernel
    picture[:10, :14] = 90
    expected = {
        top * 49 + left: score
        for top, left in itertools.product(range(35), range(40))
        if (score := plain_score(cascade, picture[top : top + 6, left : left + 9])) is not None
    }

    integral = Integral.of(picture)
    origins, scores = cascade.classify(integral, grid(integral, window, stride=1).ravel())

    assert 20 < len(expected) < 1200
    assert dict(zip(origins.tolist(), scores.tolist(), strict=True)) == pytest.approx(expected, abs=1e-5)


@given(st.integers(60, 300), st.integers(60, 300), st.floats(1, 2), st.sampled_from([0, -35, 35]), seeds)
def test_tiles_put_a_window_near_every_place_in_the_area(width, height, scale, turn, seed):
    layout = Layout(Window(24, 16), stride=4, overhang=4, scale_step=2, tile_windows=200)
    made = list(tiles(Box(30, 10, width, height), layout, (scale, 1.5 * scale), turn))
    centres = np.concatenate([window_centres(tile, layout.stride).ravel() for tile in made])
    margin = scale * np.array(layout.window) / 2
    x, y = np.random.default_rng(seed).uniform(margin, np.array([width, height]) - 1 - margin, (50, 2)).T
    places = 30 + 10j + x + 1j * y

    assert abs(places[:, None] - centres).min(axis=1).max() <= scale * layout.stride / math.sqrt(2) + 1e-6
    assert len(np.unique(centres.round(3))) == len(centres)
    assert max(tile.windows for tile in made) <= layout.tile_windows
    assert made[0].step == pytest.approx(cmath.rect(scale, math.radians(turn)))


def test_a_stream_comes_round_to_every_window_of_a_still():
    def windows(tiles):
        return {(tile.step, centre) for tile in tiles for centre in window_centres(tile, detector.layout.stride).flat}

    detector = load_models().detector
    every, searched, position = windows(all_tiles(detector, FRAME)), set(), 0
    for _ in range(60):
        chosen, position = next_tiles(detector, FRAME, position, elapsed=1 / 30)
        assert len(windows(chosen)) < len(every) / 4
        searched |= windows(chosen)
    assert searched == every


@given(st.integers(10, 200), st.integers(10, 200), seeds)
def test_a_tile_that_is_cut_from_an_octave_equals_one_that_is_resampled(width, height, seed):
    picture = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    pyramid, layout = Pyramid(picture), ProposalDetector.layout
    for tile in tiles(Box(0, 0, width, height), layout, (1, math.inf)):
        cut, (octave, factor) = pyramid.pixels(tile, layout), pyramid.octave(abs(tile.step))
        corner = Crop(tile.first_centre - tile.step * (15.5 + 15.5j), 1).reduced(factor).centre
        assert cut.shape == (8 * tile.rows + 24, 8 * tile.columns + 24)
        assert (cut == resample(octave, np.round(corner), 1, cut.shape[::-1])).all()


def test_the_variance_mask_keeps_a_face_and_removes_a_plain_wall(grey):
    frame = np.random.default_rng(0).normal(170, 2, (480, 640)).astype(np.uint8)
    frame[:, :320] = grey[:, 160:480]
    pyramid, layout = Pyramid(frame), Layout(Window(24, 24), 2, 4, 1.2, 8000)
    face_then_wall = Tile(PORTRAIT_NOSE - 160, step=7, columns=25, rows=1)
    (valid,) = variance_mask.valid_windows(variance_mask.variance_mask(pyramid), pyramid, face_then_wall, layout)
    assert valid[0]
    assert not valid[-5:].any()


@pytest.mark.parametrize("masked", [True, False])
def test_the_shipped_cascade_puts_a_real_face_first(grey, masked):
    detector = load_cascade(model_files.SHIPPED, masked=masked)
    best, *_ = detector.candidates(Pyramid(grey), all_tiles(detector, FRAME))
    assert abs(best.centre - PORTRAIT_NOSE) < 35
    assert 150 < best.size < 280
    assert abs(cmath.phase(best.side)) < 0.3


@pytest.mark.parametrize("size", [30, 70, 200])
@pytest.mark.parametrize("place", [110 + 130j, 333 + 250j, 530 + 350j])
def test_the_gate_keeps_a_face_and_spares_the_proposal_network_most_windows(size, place):
    def counting(pixels):
        read.append(pixels.size)
        return network(pixels=pixels)

    network, gate, read = shipped(model_files.PROPOSALS), shipped(model_files.GATE), []
    detector = ProposalDetector(counting, gate)
    every = all_tiles(detector, FRAME)
    best, *_ = detector.candidates(Pyramid(with_head(backdrop(), place, size)), every)
    assert abs(best.centre - place) < size / 4
    assert sum(read) < sum(tile.windows for tile in every) * STRIDE**2 / 2  # half of what it reads without the gate


def test_windows_that_are_read_side_by_side_give_what_the_whole_picture_does(grey):
    network, picture = shipped(model_files.PROPOSALS), np.ascontiguousarray(grey[::3, ::3][:160, :208])
    windows = sliding_window_view(picture, (WINDOW, WINDOW))[::STRIDE, ::STRIDE].reshape(-1, WINDOW, WINDOW)
    assert read_windows(network, windows) == pytest.approx(network(pixels=picture)[0].reshape(5, -1), abs=1e-3)


@pytest.mark.parametrize("bars", [0, 100])
@pytest.mark.parametrize("size", [40, 200])
def test_a_face_is_found_in_a_washed_out_picture(size, bars):
    place, detector = 333 + 250j, ProposalDetector(shipped(model_files.PROPOSALS), shipped(model_files.GATE))
    hazy = (0.12 * with_head(backdrop(), place, size) + 200).astype(np.uint8)
    hazy[:, :bars] = hazy[:, hazy.shape[1] - bars :] = 0
    best, *_ = detector.candidates(Pyramid(hazy), all_tiles(detector, FRAME))
    assert abs(best.centre - place) < size / 4
