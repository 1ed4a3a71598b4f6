import math

import cv2
import numpy as np
import pytest
import skimage.data

import mien
from mien.actions import units
from mien.geometry import landmarks as lm
from support.stage import STEP, backdrop, events, ids, middle, noisy, play, points, with_head

CENTRE = 320 + 240j


@pytest.fixture(scope="module")
def seated():
    return with_head(backdrop(), CENTRE)


def test_a_still_face_in_sensor_noise_does_not_move(portrait):
    rng, grey = np.random.default_rng(0), cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY)
    results = play(mien.Session(), (noisy(grey, rng) for _ in range(300)))
    track = np.array([points(result.faces[0]) for result in results[30:]])
    assert abs(track - track.mean(axis=0)).mean() < 0.001 * lm.eye_distance(track[0])
    assert not events(results[15:])  # by when the portrait's smile has been reported


@pytest.mark.parametrize(("pixels", "hertz"), [(8, 2), (8, 3), (120, 1.5)])
def test_points_keep_up_with_a_moving_head(pixels, hertz):
    phases = 2 * math.pi * hertz * STEP * np.arange(60)
    results = play(mien.Session(), (with_head(backdrop(), CENTRE + 1j * pixels * math.sin(at)) for at in phases))
    assert ids(results) == [[0]] * 60
    heights = np.array([points(result.faces[0])[lm.INNER_51].mean().imag for result in results])
    response = 2j * np.mean(heights * np.exp(-1j * phases)) / pixels
    assert abs(response) > 0.9
    assert abs(np.angle(response)) < 0.5 * phases[1]  # half a frame


def test_smoothing_can_be_turned_off(seated):
    def jitter(smoothing):
        rng = np.random.default_rng(0)
        results = play(mien.Session(smoothing=smoothing), (noisy(seated, rng) for _ in range(30)))
        return abs(np.diff([points(result.faces[0]) for result in results], axis=0)).mean()

    assert jitter(False) > 4 * jitter(True)


@pytest.mark.parametrize("edge", [-1, 1, -1j, 1j])
def test_a_face_that_slides_out_is_followed_while_most_of_it_shows(edge):
    half = 320 if edge.real else 240
    travels = range(0, half + 130, 6)
    results = play(mien.Session(), (with_head(backdrop(), CENTRE + edge * travel) for travel in travels))
    first = points(results[0].faces[0])
    for travel, result in zip(travels, results, strict=True):
        if travel < half - 35:
            assert [face.id for face in result.faces] == [0]
            assert abs(points(result.faces[0]) - edge * travel - first).mean() < 0.08 * lm.eye_distance(first)
        elif travel > half + 35:
            assert not result.faces


def _hand(picture):
    covered = picture.copy()
    for finger in range(5):
        x = 258 + 31 * finger
        cv2.line(covered, (x, 150 + 12 * abs(finger - 2)), (x, 340), 120, 36)
        cv2.line(covered, (x, 150 + 12 * abs(finger - 2)), (x, 340), 185, 28)
    return cv2.GaussianBlur(covered, (0, 0), 1.5)


def _cat(picture):
    covered = picture.copy()
    covered[140:340, 220:420] = cv2.resize(
        cv2.cvtColor(skimage.data.chelsea()[:, 100:400], cv2.COLOR_RGB2GRAY), (200, 200)
    )
    return covered


@pytest.mark.parametrize("replacement", [lambda _: backdrop(), lambda picture: np.full_like(picture, 180), _hand, _cat])
def test_what_replaces_the_face_is_not_a_face(seated, replacement):
    results = play(mien.Session(), [seated] * 5 + [replacement(seated)] * 15)
    assert ids(results[:5]) == [[0]] * 5
    assert ids(results[6:]) == [[]] * 14


def _glasses(picture, face):
    worn = picture.copy()
    for pupil in face[lm.PUPILS]:
        cv2.ellipse(worn, (round(pupil.real), round(pupil.imag)), (27, 19), 0, 0, 360, 15, 4, cv2.LINE_AA)
    return worn


def _beard(picture, face):
    hair = cv2.fillPoly(np.zeros_like(picture), [lm.as_pairs(face[[*lm.JAW[2:-2], lm.NOSE_BASE]]).astype(np.int32)], 1)
    cv2.fillPoly(hair, [lm.as_pairs(face[lm.OUTER_LIPS]).astype(np.int32)], 0)
    return np.where(hair, noisy(picture // 4, np.random.default_rng(0), 12), picture)


def _back_light(picture, _):
    return with_head(np.full_like(picture, 255), CENTRE) // np.where(picture == backdrop(), 1, 6).astype(np.uint8)


APPEARANCES = {
    "glasses": _glasses,
    "beard": _beard,
    "dim light": lambda picture, _: noisy(picture / 10, np.random.default_rng(0), 1.5),
    "back light": _back_light,
    "dark skin": lambda picture, _: (110 * (picture / 255) ** 2.2).astype(np.uint8),
    "infrared": lambda picture, _: (1023 * (picture / 255) ** 0.45).astype(np.uint16),
}


@pytest.mark.parametrize("appearance", APPEARANCES)
def test_hard_appearances_are_tracked(seated, appearance):
    plain = points(mien.analyze(seated).faces[0])
    results = play(mien.Session(faces="all"), [APPEARANCES[appearance](seated, plain)] * 5)
    assert ids(results) == [[0]] * 5
    assert abs(points(results[-1].faces[0]) - plain)[lm.INNER_51].mean() < 0.06 * lm.eye_distance(plain)


def test_a_covered_mouth_has_null_units_and_lower_confidence(seated):
    bare = mien.analyze(seated).faces[0]
    mouth = points(bare)[lm.MOUTH].mean()
    masked = cv2.ellipse(
        seated.copy(), (round(mouth.real), round(mouth.imag) + 4), (62, 40), 0, 0, 360, 215, cv2.FILLED
    )
    face = play(mien.Session(), [seated] * 3 + [masked] * 3)[-1].faces[0]
    assert [name for name, unit in face.aus.items() if unit is None] == list(units.LOWER_FACE[:-1])
    assert face.visibility["mouth"] < 0.5 < min(face.visibility["brows"], face.visibility["eyes"])
    assert face.confidence < bare.confidence


@pytest.mark.parametrize("tilt", [-55, -30, 30, 55])
def test_a_tilted_face_is_found(seated, tilt):
    (face,) = mien.analyze(with_head(backdrop(), CENTRE, tilt=tilt)).faces
    assert face.pose.roll - mien.analyze(seated).faces[0].pose.roll == pytest.approx(tilt, abs=5)


@pytest.mark.parametrize(("width", "height"), [(320, 240), (1280, 960), (1280, 720)])
def test_a_change_of_resolution_keeps_the_face(seated, width, height):
    scale = width / 640
    top = (round(480 * scale) - height) // 2
    changed = cv2.resize(seated, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)[top : top + height]
    results = play(mien.Session(), ([seated] * 4 + [changed] * 4) * 4)
    assert ids(results) == [[0]] * 32
    assert abs(middle(results[-1].faces[0]) - (middle(results[0].faces[0]) * scale - top * 1j)) < 4 * scale
    assert not events(results, "nod", "shake")


def test_a_large_jpeg_is_decoded_small_and_gives_the_same_points(monkeypatch):
    picture = with_head(backdrop(width=1920, height=1080), 900 + 500j, size=480)
    encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()
    session, expected = mien.Session(), points(mien.analyze(picture).faces[0])
    session.update(encoded, 0)
    decoded, imdecode = [], cv2.imdecode
    monkeypatch.setattr(cv2, "imdecode", lambda *arguments: decoded.append(imdecode(*arguments)) or decoded[-1])
    result = session.update(encoded, STEP)
    assert [pixels.shape for pixels in decoded] == [(270, 480)]
    assert (result.width, result.height) == (1920, 1080)
    assert abs(points(result.faces[0]) - expected).mean() < 0.005 * lm.eye_distance(expected)


def test_region_limits_the_search_and_keeps_the_frames_coordinates():
    picture = with_head(with_head(backdrop(), 160 + 240j, 180), 480 + 240j, 110)
    (face,) = mien.analyze(picture, region=(320, 0, 320, 480)).faces
    assert abs(middle(face) - (480 + 240j)) < 20
    assert not mien.analyze(picture, region=(900, 0, 50, 50)).faces


@pytest.mark.parametrize("scheme", ["23", "26"])
def test_livingstons_points_are_views_of_the_70(seated, scheme):
    full, view = (points(mien.analyze(seated, landmarks=name).faces[0]) for name in ("70", scheme))
    assert len(view) == int(scheme)
    # The dissertation's P1, P3, P4, P6, P7, P9, P12, P14 and P19 to P22.
    numbers, same = [1, 3, 4, 6, 7, 9, 12, 14, 19, 20, 21, 22], [17, 21, 26, 22, 36, 39, 45, 42, 48, 51, 54, 57]
    assert view[np.array(numbers) - 1] == pytest.approx(full[same])


def test_landmarks_can_be_left_out(seated):
    assert mien.analyze(seated, landmarks="none").faces[0].landmarks is None
