"""The pose conventions and the range of tracking, on rendered heads that were kept out of training."""

import cv2
import numpy as np
import pytest

import mien
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.training.rendering.head import Head, Shot, head_files
from support.stage import events, ids, play, points

WALL = np.full((240, 320, 3), 150, np.uint8)


@pytest.fixture(scope="module", params=[0, 2, 6])
def head(heads, request):
    return Head(head_files(heads, held_out=True)[request.param])


def render(head, *angles):
    return head.draw(Shot(Pose(*angles), field_of_view=34), WALL)


def angles(face):
    return np.array([face.pose.yaw, face.pose.pitch, face.pose.roll])


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("axis", range(3), ids=Pose._fields)
def test_a_known_turn_has_the_documented_axis_sign_and_unit(head, axis, sign):
    turn = 20 * sign * np.eye(3)[axis]
    rest, turned = (mien.analyze(render(head, *pose)).faces[0] for pose in (np.zeros(3), turn))
    assert angles(turned) - angles(rest) == pytest.approx(turn, abs=4)
    before, after = points(rest), points(turned)
    nose = (after[lm.NOSE_TIP] - after[lm.JAW].mean()) - (before[lm.NOSE_TIP] - before[lm.JAW].mean())
    rightward, upward, clockwise = nose.real, -nose.imag, (after[lm.RIGHT_EYE_OUTER] - after[lm.LEFT_EYE_OUTER]).imag
    assert sign * (rightward, upward, clockwise)[axis] > 3


def test_a_yaw_sweep_moves_nothing_else(head):
    yaws = np.concatenate([np.zeros(15), 45 * np.sin(np.linspace(0, 2 * np.pi, 60))])
    results = play(mien.Session(), (render(head, yaw, 0, 0) for yaw in yaws), step=0.1)
    poses = np.array([angles(result.faces[0]) for result in results])
    assert abs(poses[:, 1:] - poses[0, 1:]).max() < 5
    assert not events(results, "nod", "shake")
    on = {name for result in results for name, unit in result.faces[0].aus.items() if unit and unit.present}
    assert on == {"AU51", "AU52"}


@pytest.mark.parametrize(("axis", "limit"), [(0, 70), (1, 55), (2, 55)], ids=Pose._fields)
def test_a_face_stays_tracked_at_large_angles(head, axis, limit):
    sweep = limit * np.sin(np.linspace(0, 2 * np.pi, 41))
    results = play(mien.Session(), (render(head, *angle * np.eye(3)[axis]) for angle in sweep), step=0.1)
    assert ids(results) == [[0]] * len(sweep)
    measured = np.array([angles(result.faces[0])[axis] for result in results])
    assert measured - measured[0] == pytest.approx(sweep, abs=10)


def test_flipping_changes_the_sign_of_yaw_and_roll_and_mirrored_keeps_the_sides(head):
    picture = render(head, 30, 10, 20)
    (direct,), (flipped,) = mien.analyze(picture).faces, mien.analyze(cv2.flip(picture, 1), mirrored=True).faces
    assert angles(flipped) == pytest.approx(angles(direct) * [-1, 1, -1], abs=3)
    for face in (direct, flipped):
        assert [name for name in ("AU51", "AU52", "AU55", "AU56") if face.aus[name].present] == ["AU51", "AU55"]


def nodding(head, times):
    """The renderer keeps the face in the middle. A neck would carry it by about a pixel for each degree."""
    pitches = [6 * np.sin(2 * np.pi * 2 * t) * (0 < t < 1) for t in times]
    return [np.roll(render(head, 0, pitch, 0), -round(1.2 * pitch), axis=0) for pitch in pitches]


@pytest.mark.parametrize("rate", [10, 15, 30, 60, "uneven"])
def test_one_nod_gives_one_event_and_keeps_its_size_at_any_frame_rate(head, rate):
    steps = (
        np.random.default_rng(0).uniform(0.02, 0.11, 24) if rate == "uneven" else np.full(round(1.5 * rate), 1 / rate)
    )
    times = np.cumsum(steps) - 0.3
    frames = nodding(head, times)
    smoothed, raw = (list(map(mien.Session(smoothing=smoothing).update, frames, times)) for smoothing in (True, False))
    assert [event.type for event in events(smoothed, "nod", "shake")] == ["nod"]
    sizes = [np.ptp([result.faces[0].pose.pitch for result in results]) for results in (smoothed, raw)]
    assert sizes[0] > 0.9 * sizes[1]


def test_a_masked_face_still_nods(head):
    frames = nodding(head, np.arange(-5, 35) / 30)
    for frame in frames:
        mouth = points(mien.analyze(frame).faces[0])[lm.MOUTH].mean()
        cv2.ellipse(frame, (round(mouth.real), round(mouth.imag) + 3), (42, 26), 0, 0, 360, (235, 220, 200), cv2.FILLED)
    results = play(mien.Session(), frames)
    assert all(result.faces[0].aus["AU12"] is None and result.faces[0].aus["AU01"] for result in results)
    assert [event.type for event in events(results, "nod", "shake")] == ["nod"]


def test_the_two_halves_of_a_nod_by_two_people_are_no_nod(head):
    frames = nodding(head, np.arange(-5, 18) / 30)
    assert events(play(mien.Session(), frames), "nod")
    session = mien.Session()
    empty = play(session, frames[:15]) + play(session, [np.full_like(frames[0], 120)] * 5, start=0.6, step=0.5)
    results = empty + play(session, frames[15:], start=3)
    assert ids(results)[-1] == [1]
    assert not events(results, "nod")


def test_the_two_halves_of_a_nod_around_a_gap_in_the_frames_are_no_nod(head):
    frames, session = nodding(head, np.arange(-5, 18) / 30), mien.Session()
    results = play(session, frames[:15]) + play(session, frames[15:], start=3)
    assert ids(results)[-1] == [0]
    assert not events(results, "nod")


def test_a_head_that_looks_right_down_and_comes_back_keeps_its_id(head):
    pitches = [0] * 5 + [-20, -45, -70, -90] + [-110] * 12 + [-90, -70, -45, -20] + [0] * 3
    results = play(mien.Session(), (render(head, 0, pitch, 0) for pitch in pitches), step=0.08)
    assert not results[14].faces
    assert ids(results)[-1] == [0]
    assert not events(results, "nod", "shake")
