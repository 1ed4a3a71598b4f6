"""The search saves work only where no face is lost by it."""

import numpy as np
import pytest

import mien
from mien.detection.proposals import ProposalDetector
from support.stage import STEP, backdrop, ids, middle, noisy, play, with_head

SITTER, DOOR = 200 + 260j, 520 + 150j


@pytest.fixture
def windows(monkeypatch):
    """How many were searched, in each call of the detector."""
    counts, candidates = [], ProposalDetector.candidates

    def counting(detector, pyramid, tiles):
        counts.append(sum(tile.windows for tile in tiles))
        return candidates(detector, pyramid, tiles)

    monkeypatch.setattr(ProposalDetector, "candidates", counting)
    return counts


@pytest.fixture(scope="module")
def sitting():
    return with_head(backdrop(), SITTER, 130)


def test_a_still_with_its_one_large_face_found_is_not_searched_for_small_ones(sitting, windows):
    (first,) = mien.analyze(sitting, faces=1).faces
    for_one = sum(windows)
    windows.clear()
    (every,) = mien.analyze(sitting).faces
    assert for_one < sum(windows) / 10
    assert np.array(first.landmarks) == pytest.approx(np.array(every.landmarks), abs=1)


@pytest.mark.parametrize("tracker", ["neural", "tree"])
@pytest.mark.parametrize("sizes", [(40, 48, 58), (66, 76, 88), (44, 150, 90), (110, 125, 140)])
@pytest.mark.parametrize("faces", [1, 2, 3])
def test_the_largest_faces_get_the_places(tracker, sizes, faces):
    picture, places = backdrop(), dict(zip(sizes, (110 + 150j, 320 + 320j, 530 + 150j), strict=True))
    for size, place in places.items():
        picture = with_head(picture, place, size)
    found = mien.analyze(picture, faces=faces, tracker=tracker).faces
    expected = [places[size] for size in sorted(sizes, reverse=True)[:faces]]
    assert [middle(face) for face in found] == pytest.approx(expected, abs=30)


def test_a_calm_scene_is_searched_less_than_one_that_stirs(sitting, windows):
    rng = np.random.default_rng(0)
    calm = [noisy(sitting, rng) for _ in range(4)]
    stirring = [frame.copy() for frame in calm]
    for frame, grey in zip(stirring, (0, 80, 160, 240), strict=True):
        frame[:60, -60:] = grey
    efforts = []
    for frames in (calm, stirring):
        session = mien.Session(faces="all")
        play(session, frames * 10)
        windows.clear()
        play(session, frames * 15, start=40 * STEP)
        efforts.append(sum(windows))
    assert 0 < efforts[0] < efforts[1] / 2


@pytest.mark.parametrize("calm_frames", [60, 64, 68])
@pytest.mark.parametrize(("size", "frames"), [(130, 4), (55, 12)])
def test_a_newcomer_to_a_calm_scene_is_found_at_once(sitting, calm_frames, size, frames):
    results = play(mien.Session(faces="all"), [sitting] * calm_frames + [with_head(sitting, DOOR, size)] * frames)
    assert ids(results)[-1] == [0, 1]


@pytest.mark.parametrize("calm_frames", [60, 64, 68])
def test_so_is_one_in_front_of_the_sitters_body(calm_frames):
    sitting = with_head(backdrop(), 320 + 130j, 130)
    results = play(mien.Session(faces="all"), [sitting] * calm_frames + [with_head(sitting, 320 + 370j, 110)] * 4)
    assert ids(results)[-1] == [0, 1]


def test_a_newcomer_who_stirs_nothing_beside_the_sitter_is_found_too(sitting, monkeypatch):
    monkeypatch.setattr("mien.tracking.scene.changes_beside", lambda *_: False)
    results = play(mien.Session(faces="all"), [sitting] * 60 + [with_head(sitting, DOOR, 130)] * 15)
    assert ids(results)[-1] == [0, 1]
