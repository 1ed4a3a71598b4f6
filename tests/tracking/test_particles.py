"""The hierarchy of particle filters. tests/test_trackers.py holds the contract that it shares with the others."""

import dataclasses
import itertools
import math

import cv2
import numpy as np
import pytest
import skimage.data

import mien
from mien.actions import units
from mien.core import snapshots
from mien.core.inference import Network
from mien.detection.tiling import Pyramid
from mien.detection.tree import Place
from mien.frames.video import read_video
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.session import load_models
from mien.tracking.particles import cues, states
from mien.tracking.particles.tracker import Cue, ParticleTracker
from mien.training import particles as training
from mien.training.tree.examples import Example
from support.media import encoded
from support.serving import ask, serving
from support.stage import STEP, backdrop, events, ids, noisy, play, points, with_head

PLACE, SIZE = 320 + 230j, 190
FACE = with_head(backdrop(), PLACE, SIZE)
OF_26 = schemes.SCHEMES[26]
MOUTH, EYES = OF_26.within(lm.MOUTH), OF_26.within(lm.EYES)


def session(**options):
    return mien.Session(tracker="particles", **options)


def points_of(result):
    (face,) = result.faces
    return np.array([complex(*point) if point else math.nan for point in face.landmarks])


@pytest.fixture(scope="module")
def truth():
    return points(mien.analyze(FACE, landmarks=26).faces[0])


def misses(result, truth):
    """In eye-corner distances."""
    return abs(points_of(result) - truth) / abs(truth[EYES[0]] - truth[EYES[4]])


def test_a_run_repeats_whatever_other_sessions_do():
    frames = [with_head(backdrop(), PLACE + 4 * step, SIZE) for step in range(6)]
    alone, first, second = play(session(), frames), session(), session()
    for index, frame in enumerate(frames):
        second.update(frames[-index], index * STEP)
        assert first.update(frame, index * STEP) == alone[index]
    first.reset()
    assert play(first, frames) == alone


def test_each_frame_has_fresh_draws():
    results = play(session(smoothing=False), [FACE] * 4)
    assert len({str(result.faces[0].landmarks) for result in results}) == 4


def test_no_network_runs(monkeypatch):
    monkeypatch.delattr(Network, "__call__")
    assert ids(play(session(), [FACE] * 3)) == [[0]] * 3
    with pytest.raises(TypeError, match="not callable"):
        mien.analyze(FACE)


def test_a_still_face_is_steady_and_has_no_event(truth):
    rng = np.random.default_rng(0)
    results = play(session(), [noisy(FACE, rng) for _ in range(60)])
    steps = [misses(after, points_of(before)) for before, after in itertools.pairwise(results[20:])]
    assert np.nanmean(steps) < 0.001
    assert misses(results[-1], truth)[EYES + MOUTH].mean() < 0.05
    assert not events(results, "nod", "shake", "blink")


@pytest.mark.parametrize("rate", [10, 30])
def test_the_points_keep_up_with_a_head_that_swings_tilts_and_grows(truth, rate):
    following = session()
    for t in np.arange(1.2 * rate) / rate:
        shift, zoom, tilt = 40 * math.sin(2 * math.pi * t) * (1 + 0.5j), 1 + 0.2 * t, 30 * t
        result = following.update(with_head(backdrop(), PLACE + shift, SIZE * zoom, tilt), t)
        moved = PLACE + shift + (truth - PLACE) * zoom * np.exp(1j * math.radians(tilt))
        assert misses(result, moved)[EYES + MOUTH].mean() < 0.05
        assert result.faces[0].id == 0


@pytest.mark.parametrize(
    ("rows", "columns", "hidden", "clear"),
    [
        (slice(265, 360), slice(220, 420), MOUTH, EYES),
        (slice(130, 215), slice(220, 420), EYES, MOUTH),
        (slice(130, 360), slice(200, 290), EYES[:2], EYES[4:] + MOUTH[2:3]),
    ],
    ids=["lower", "upper", "left"],
)
def test_a_third_of_the_face_may_be_covered_for_two_seconds(truth, rows, columns, hidden, clear):
    covered = FACE.copy()
    covered[rows, columns] = backdrop("coffee")[rows, columns]
    results = play(session(), [FACE] * 15 + [covered] * 60 + [FACE] * 6)
    assert ids(results) == [[0]] * 81
    during = np.array([misses(result, truth) for result in results[15:75]])
    assert (during[:, clear] < 0.1).all()
    assert np.isnan(during[:, hidden]).mean() > 0.8
    assert (misses(results[-1], truth)[EYES + MOUTH] < 0.1).all()
    mouth_units = [results[74].faces[0].aus[name] for name in units.NAMES if units.REGION.get(name) == "mouth"]
    assert hidden != MOUTH or not any(mouth_units)


@pytest.mark.parametrize("other", ["wall", "brick", "cat"])
def test_it_lets_go_of_a_face_that_is_replaced(other):
    replacement = {
        "wall": np.full_like(FACE, 128),
        "brick": cv2.resize(skimage.data.brick(), (640, 480)),
        "cat": backdrop("chelsea"),
    }[other]
    assert ids(play(session(), [FACE] * 20 + [replacement] * 5)[21:]) == [[]] * 4


@pytest.mark.parametrize("direction", [1, -1, 1j, -1j])
def test_a_face_that_slides_out_is_let_go(direction):
    results = play(session(), [with_head(backdrop(), PLACE + 16 * step * direction, SIZE) for step in range(28)])
    assert ids(results[:8] + results[-1:]) == [[0]] * 8 + [[]]


def test_it_lets_go_in_a_video_when_the_face_leaves(data):
    following, neural = session(), mien.Session()
    frames = ((frame.grey(), frame.t) for frame in read_video(data / "video" / "face-then-none.mov"))
    ours, theirs = np.array([[bool(one.update(*frame).faces) for one in (following, neural)] for frame in frames]).T
    assert ours[0]
    assert not theirs[-1]
    assert not ours[np.flatnonzero(theirs)[-1] + 2 :].any()


@pytest.mark.parametrize("cue", Cue)
def test_every_cue_moves_the_points(monkeypatch, cue):
    models, frames = load_models(tracker="particles"), [FACE] * 3
    whole = play(session(smoothing=False), frames)[-1]
    without = ParticleTracker(models.tracker.seeker, models.tracker.model, ~cue)
    monkeypatch.setattr("mien.session.load_models", lambda *_: dataclasses.replace(models, tracker=without))
    assert np.nanmean(abs(points_of(play(session(smoothing=False), frames)[-1]) - points_of(whole))) > 0.05


def test_particles_drawn_from_the_mixture_have_the_exact_posterior_mean():
    rng, count = np.random.default_rng(0), 20_000
    found = np.array([[0.05, 0, 4e-4, 4e-4, 3], [-0.08, 0, 9e-4, 4e-4, 1], [-1] * 5], float)
    particles, variances, weights = np.zeros((count, 5)), np.full((count, 2), 0.04**2), np.ones(count)
    particles[:, 0] = rng.normal(0, 0.03, count)
    cues.by_detections(particles, variances, weights, found, np.zeros(4), rng.random(count))

    x, y = rng.normal(0, 0.05, 50 * count), rng.normal(0, 0.04, 50 * count)
    likelihood = np.ones_like(x)
    for at, _, wide, high, margin in found[:2]:
        density = np.exp(-((x - at) ** 2) / wide / 2 - y**2 / high / 2) / (math.tau * math.sqrt(wide * high))
        likelihood += cues._OBJECT_WEIGHT * math.exp(cues._WEIGHT_PER_MARGIN * margin) * density
    assert np.average(particles[:, 0], weights=weights) == pytest.approx(np.average(x, weights=likelihood), abs=0.002)


def test_a_template_that_matches_badly_has_less_say():
    view, parent, template = (FACE, 1, 1.0, 1.0), np.array([320, 230, math.log(40), 0, 0]), np.empty((8, 8), np.float32)
    cues.appearance(view, parent, template)
    particles, says = np.outer([0, 0.1], [1, 0, 0, 0, 0]), []
    for known in (template, template + np.random.default_rng(0).standard_normal((8, 8), np.float32)):
        cues.by_template(particles, weights := np.ones(2), parent, view, known)
        says.append(math.log(weights[0] / weights[1]))
    assert says[0] > 5 * abs(says[1])


def test_a_state_within_its_parent_comes_back_to_the_frame():
    parent, state = np.array([300, 200, 4, -0.2, 3.0]), np.array([320, 170, 4.1, 0.1, -3.1])
    relative = states.within(parent, state)
    assert relative[states.TURN] == pytest.approx(math.tau - 6.1)
    assert states.in_frame(parent, relative)[: states.TURN] == pytest.approx(state[: states.TURN])


def test_training_learns_where_each_point_lies_and_how_far_it_strays(truth):
    rng, examples, lower_lip = np.random.default_rng(0), [], MOUTH[-1]
    for _ in range(40):
        shape = truth + rng.normal(0, 0.3, (26, 2)) @ [1, 1j]
        shape[lower_lip] += 1j * rng.normal(0, 8)
        examples.append(Example(Pyramid(FACE), shape, Place.of_face(head.fitted(shape).crop), 1.0))
    model = training.learn(examples)
    spreads = dict(zip(model.names, np.sqrt(model.covariances[:, states.Y, states.Y]), strict=True))
    assert spreads["lower lip"] > 5 * spreads["left eye outer"]

    seeker = load_models(tracker="particles").tracker.seeker
    estimates = {-1: states.of_head(head.fitted(truth).crop)}
    for index, node in enumerate(seeker.tree.nodes):
        estimates[index] = states.in_frame(estimates[node.parent], model.means[index])
        assert node.point < 0 or abs(complex(*estimates[index][:2]) - truth[node.point]) < 3
    with pytest.raises(mien.MienError, match="for another tree"):
        ParticleTracker(seeker, model._replace(names=model.names[::-1]))
    with pytest.raises(mien.MienError, match="3 faces are labelled"):
        training.learn(examples[:3])


def test_the_state_does_not_grow():
    following, sizes = session(), []
    for start in (0, 1):
        play(following, [FACE] * 10, start)
        sizes.append(len(snapshots.to_bytes({k: v for k, v in following.snapshot().items() if k.startswith("track")})))
    assert sizes[0] == sizes[1]


def test_a_stream_takes_it(tmp_path):
    with serving(tmp_path) as server, server.stream("mode=lossless&tracker=particles") as stream:
        replies = [ask(stream, encoded(FACE)) for _ in range(2)]
    assert [len(reply["faces"][0]["landmarks"]) for reply in replies] == [26, 26]
