"""Action units from pixels: on heads that no model was trained on, and in real videos."""

import itertools
import math

import numpy as np
import pytest

import mien
from mien import datasets
from mien.actions import units
from mien.geometry.pose import Pose
from mien.training.rendering import displays
from mien.training.rendering.head import Shot
from mien.training.rendering.ict import expressive_head
from support.acting import present
from support.stage import events, play

BACKGROUND = np.full((280, 280, 3), 120, np.uint8)
DISPLAYS = list(itertools.chain(*displays.PARTS))


@pytest.fixture(scope="module", params=["X_AIAN_F_1", "X_NHPI_F_2"])
def head(request, heads):
    return expressive_head(heads / "valid" / f"{request.param}.npz")


def showing(head, unit, **shot):
    display = max(DISPLAYS, key=lambda display: (min(display.grades.get(unit, 0), 5), -len(display.grades)))
    return head.draw(Shot(morphs=display.morphs, **shot), BACKGROUND)


def after_rest(head, pictures):
    return play(mien.Session(), [head.draw(Shot(), BACKGROUND)] * 12 + pictures, step=0.1)


def facial(face):
    return {name for name in present(face.aus | {"teeth": face.teeth}) if name not in units.HEAD}


@pytest.mark.parametrize("unit", units.LABELLED)
def test_each_facial_unit_comes_on_for_its_display(head, unit):
    results = after_rest(head, [showing(head, unit)] * 8)
    assert not facial(results[11].faces[0])
    assert unit in facial(results[-1].faces[0])


def test_a_blink_is_an_event_and_au45_alone(head):
    results = after_rest(head, [showing(head, "AU43")] * 2 + [head.draw(Shot(), BACKGROUND)] * 4)
    assert len(events(results, "blink")) == 1
    assert set().union(*(facial(result.faces[0]) for result in results)) == {"AU45"}


@pytest.mark.parametrize("unit", ["AU04", "AU05", "AU07"])
def test_an_action_stays_on_while_the_head_turns_away_and_back(head, unit):
    turns = [Pose(35 * math.sin(math.pi * step / 14), 0, 0) for step in range(15)]
    results = after_rest(head, [showing(head, unit)] * 4 + [showing(head, unit, pose=pose) for pose in turns])
    assert np.mean([unit in facial(result.faces[0]) for result in results[16:]]) >= 0.7


def test_nodding_and_shaking_at_rest_is_no_blink_and_no_unit(head):
    swings = [math.sin(math.tau * step / 7) for step in range(15)]
    poses = [Pose(0, 10 * swing, 0) for swing in swings] + [Pose(15 * swing, 0, 0) for swing in swings]
    results = after_rest(head, [head.draw(Shot(pose), BACKGROUND) for pose in poses])
    assert not events(results, "blink")
    assert not set().union(*(facial(result.faces[0]) for result in results))


def test_no_resting_face_shows_a_unit_once_calibrated(data, tmp_path):
    rng = np.random.default_rng(0)
    for path in datasets.pictures(datasets.folder(data / "eval", "london", tmp_path) / "neutral_front"):
        picture, session = datasets.read(path), mien.Session()
        session.calibrate()
        frames = ((picture + rng.normal(0, 3, picture.shape)).clip(0, 255).astype(np.uint8) for _ in range(10))
        faces = [result.faces[0] for result in play(session, frames, step=0.2)[6:]]
        assert {(face.baseline, *facial(face)) for face in faces} == {("calibrated",)}, path.name


def shares_on(path):
    """From a unit and a span of seconds to the share of its frames in which the unit is present."""
    seen = [(result.t, facial(result.faces[0])) for result in mien.analyze_video(path, faces=1) if result.faces]
    return lambda unit, start, end: np.mean([unit in on for t, on in seen if start <= t <= end])


def test_real_raised_brows_wide_eyes_and_open_mouths_show_and_slow_turns_do_not(data):
    share = shares_on(data / "video" / "webcam.mp4")
    acted = [("AU01", 2.8, 3.2), ("AU02", 2.8, 3.2), ("AU05", 9.2, 9.6), ("AU26", 11.6, 12.1), ("teeth", 7.2, 8.8)]
    assert [share(*span) for span in acted] == [1] * len(acted)
    assert max(share(unit, 19.5, 32) for unit in ("AU01", "AU02", "AU04", "AU05", "AU07", "AU12")) <= 0.1


def test_a_real_frown_shows_and_ends(data):
    share = shares_on(data / "video" / "expressions.mp4")
    assert share("AU04", 1, 5.5) >= 0.7
    assert share("AU04", 9.5, 20) <= 0.1
    assert share("AU12", 12.5, 20) == 1
