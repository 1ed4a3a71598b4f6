"""The contract that every tracker keeps, and what the rest makes of a tracker that has only some points."""

import dataclasses
import itertools
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import mien
from mien.actions import units
from mien.core import snapshots
from mien.export import table
from mien.export.drawing import draw
from mien.geometry import head, schemes
from mien.geometry import landmarks as lm
from mien.geometry.crop import Crop
from mien.geometry.pose import Pose
from mien.options import TRACKER_POINTS
from mien.session import load_models
from mien.tracking.neural.tracker import NeuralTracker
from mien.tracking.partial import fit_of
from support import ROOT
from support.stage import STEP, backdrop, ids, middle, noisy, play, with_head

every_tracker = pytest.mark.parametrize("tracker", TRACKER_POINTS)


def walk():
    """A head that moves, leaves for three frames, and comes back."""
    rng, places = np.random.default_rng(0), [300 + 3 * step + 230j for step in range(20)]
    frames = [noisy(with_head(backdrop(), place, 170), rng) for place in places]
    return places, frames[:12] + [backdrop()] * 3 + frames[15:]


@every_tracker
def test_a_tracker_follows_a_face_under_one_id_with_its_own_points(tracker):
    places, frames = walk()
    results = play(mien.Session(tracker=tracker), frames)
    assert ids(results[:12]) == [[0]] * 12
    assert ids([results[14], results[-1]]) == [[], [0]]
    for place, result in zip(places[:12], results, strict=False):
        (face,) = result.faces
        assert len(face.landmarks) == TRACKER_POINTS[tracker]
        assert abs(middle(face) - place) < 30
        assert max(map(abs, (face.pose.yaw, face.pose.pitch, face.pose.roll))) < 20
        assert 0 < face.confidence <= 1
        assert "NaN" not in result.to_json()


@every_tracker
def test_restoring_a_snapshot_after_every_frame_changes_no_result(tracker):
    _, frames = walk()
    session = mien.Session(tracker=tracker)
    for index, expected in enumerate(play(mien.Session(tracker=tracker), frames)):
        assert session.update(frames[index], index * STEP) == expected
        session = mien.Session.from_snapshot(snapshots.from_bytes(snapshots.to_bytes(session.snapshot())))


@every_tracker
def test_a_tracker_finds_a_face_in_a_still_and_none_in_a_scene(tracker, portrait):
    assert len(mien.analyze(portrait, tracker=tracker).faces) == 1
    assert not mien.analyze(backdrop(), tracker=tracker).faces


def test_more_points_than_the_tracker_has_are_refused():
    with pytest.raises(mien.MienError, match=r"^landmarks: the tree tracker has 26 points$"):
        mien.Session(tracker="tree", landmarks=70)


def test_the_default_tracker_does_not_import_numba():
    program = "import sys, numpy, mien; mien.analyze(numpy.zeros((64, 64), 'u1')); sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


@dataclass
class Forgetful:
    """The default tracker's points as 26, less those that are `missing`."""

    neural: NeuralTracker
    missing: list

    def __getattr__(self, name):
        return getattr(self.neural, name)

    def start(self, *given):
        return self._reduced(self.neural.start(*given))

    def update(self, *given):
        return self._reduced(self.neural.update(*given))

    def _reduced(self, found):
        if not found:
            return None
        points = schemes.reduced(found[0].points, 26)
        points[self.missing] = np.nan
        return fit_of(points, found[0].confidence), found[1]


@pytest.fixture
def missing(monkeypatch):
    """The points that the `tree` tracker is to lack."""
    points, models = [], load_models(tracker="neural")
    monkeypatch.setattr(
        "mien.session.load_models", lambda *_: dataclasses.replace(models, tracker=Forgetful(models.tracker, points))
    )
    return points


def test_missing_points_and_their_regions_are_null_until_they_are_back(missing, portrait):
    session = mien.Session(tracker="tree")
    before = play(session, [portrait] * 5)[-1].faces[0]
    missing += schemes.SCHEMES[26].within(lm.MOUTH + lm.JAW)
    result = play(session, [portrait] * 5, start=5 * STEP)[-1]
    (face,) = result.faces
    shown = json.loads(result.to_json())["faces"][0]["landmarks"]
    assert [index for index, point in enumerate(shown) if point is None] == missing
    assert all(face.aus[name] is None for name in units.NAMES if units.REGION.get(name) == "mouth")
    assert face.aus["AU04"] is not None
    assert face.box == pytest.approx(before.box, abs=20)
    assert (draw(portrait, result) != portrait).any()
    cells = table.Table(Path("a.png"), session.options).rows(result).strip().split(",")
    row = dict(zip(table.columns(session.options), cells, strict=True))
    assert [index for index in range(26) if not row[f"p26_x_{index}"]] == missing

    missing.clear()
    (after,) = play(session, [portrait] * 10, start=10 * STEP)[-1].faces
    assert np.array(after.landmarks) == pytest.approx(np.array(before.landmarks), abs=1)
    assert (after.id, after.aus["AU12"] is None) == (0, False)


def test_units_that_points_cannot_show_are_null(missing, portrait):
    (face,) = mien.analyze(portrait, tracker="tree", landmarks=23).faces
    assert (face.teeth, face.aus["AU09"], len(face.landmarks)) == (None, None, 23)


@pytest.mark.parametrize("count", [26, 23])
def test_pose_and_crop_from_points_agree_with_the_default_tracker(portrait, count):
    (face,) = mien.analyze(portrait).faces
    points = lm.as_points(np.array(face.landmarks))
    fit, crop = fit_of(schemes.reduced(points, count), 1), Crop.around(points)
    assert fit.pose == pytest.approx((face.pose.yaw, face.pose.pitch, face.pose.roll), abs=8)
    assert abs(fit.crop.centre - crop.centre) + abs(fit.crop.side - crop.side) < 0.15 * crop.size


@pytest.mark.parametrize("pose", [Pose(20, 0, 0), Pose(0, -20, 0), Pose(-30, 15, 40)])
def test_a_turned_head_gives_its_pose_back_without_some_points(pose):
    x, y, _ = pose.rotation() @ head._HEADS[26][:3]
    points = 200 * (x + 1j * y) + 300
    points[:3] = np.nan
    assert fit_of(points, 1).pose == pytest.approx(pose, abs=0.5)


def test_too_few_points_are_no_face():
    assert fit_of(np.full(26, np.nan, complex), 1) is None
    assert fit_of(np.zeros(26, complex), 1) is None


@pytest.mark.parametrize("name", ["neural", "tree", "particles", "aam"])
def test_every_tracker_sees_the_demos_nod_and_shake(name):
    results = itertools.islice(mien.analyze_video(ROOT / "examples" / "demo.mp4", tracker=name, faces=1), 160)
    gestures = [event.type for result in results for event in result.events if event.type in ("nod", "shake")]
    assert gestures == ["nod", "shake"]
