"""Draws a result on its picture."""

import cv2
import numpy as np

from mien.actions.units import TITLES
from mien.core.arrays import Pixels
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.results import Face, FrameResult

_POINTS, _DIRECTION, _TEXT, _GROOVE = (140, 255, 80), (0, 190, 255), (255, 255, 255), (95, 95, 95)
_GAZE = (255, 220, 60)
_OPEN_LINES = [lm.JAW, lm.LEFT_BROW, lm.RIGHT_BROW, lm.NOSE[:4], lm.NOSE[4:]]
_CLOSED_LINES = [lm.LEFT_EYE, lm.RIGHT_EYE, lm.OUTER_LIPS, lm.INNER_LIPS]
_FONT, _TYPE_SIZE = cv2.FontFace("sans"), 0.72  # of a line's height
_LONGEST_TITLE = f"AU00 {max(TITLES.values(), key=len)}"
_SHIFT = 4  # OpenCV draws at fractions of a pixel if coordinates have this many binary places.


def draw(picture: Pixels, result: FrameResult) -> Pixels:
    """A copy of the BGR picture with each face's points, direction, eyes, state, cues and present units."""
    canvas = picture.copy()
    for face in result.faces:
        _draw_geometry(canvas, face)
    for face in result.faces:
        line = round(max(min(face.box[3] / 9, canvas.shape[0] / 22), canvas.shape[0] / 50, 15))  # pixels
        _draw_units(canvas, face, line, alone=len(result.faces) == 1)
        _draw_caption(canvas, face, line)
    return canvas


def _fixed(points: object) -> list[list[int]]:
    fixed: list[list[int]] = (np.array(points) * 2**_SHIFT).round().astype(int).tolist()
    return fixed


def _draw_geometry(canvas: Pixels, face: Face) -> None:
    x, y, width, height = face.box
    thickness = max(round(width / 250), 1)
    dots = np.array(_fixed([point for point in face.landmarks or [] if point]), np.int32)
    origin = np.array([x + width / 2, y + height / 2])
    if face.landmarks and len(dots) == lm.COUNT:
        for closed, lines in ((False, _OPEN_LINES), (True, _CLOSED_LINES)):
            cv2.polylines(canvas, [dots[line] for line in lines], closed, _POINTS, thickness, cv2.LINE_AA, _SHIFT)
        dots, origin = dots[lm.PUPILS], np.array(face.landmarks[lm.NOSE_TIP])
    for dot in dots.tolist():
        cv2.circle(canvas, dot, thickness << _SHIFT, _POINTS, cv2.FILLED, cv2.LINE_AA, _SHIFT)
    forward = -Pose(face.pose.yaw, face.pose.pitch, face.pose.roll).rotation()[:2, 2]
    start, end = _fixed([origin, origin + 0.6 * height * forward])
    cv2.line(canvas, start, end, _DIRECTION, 2 * thickness, cv2.LINE_AA, _SHIFT)
    if face.gaze and face.landmarks and len(face.landmarks) == lm.COUNT:
        ahead = -0.5 * height * Pose(face.gaze.yaw, face.gaze.pitch, 0).rotation()[:2, 2]
        rays = [_fixed([pupil, pupil + ahead]) for pupil in np.array([face.landmarks[point] for point in lm.PUPILS])]
        cv2.polylines(canvas, list(np.array(rays, np.int32)), False, _GAZE, thickness, cv2.LINE_AA, _SHIFT)


def _length(text: str, line: int) -> int:
    return int(cv2.getTextSize((0, 0), text, (0, 0), _FONT, round(line * _TYPE_SIZE))[2])


def _write(canvas: Pixels, text: str, left: int, top: int, line: int) -> None:
    cv2.putText(canvas, text, (left, top + line * 3 // 4), _TEXT, _FONT, round(line * _TYPE_SIZE))


def _shade(canvas: Pixels, left: float, top: float, width: int, height: int) -> tuple[int, int]:
    """Darkens a panel, moved into the picture, and gives its corner."""
    x, y = max(min(round(left), canvas.shape[1] - width), 0), max(min(round(top), canvas.shape[0] - height), 0)
    canvas[y : y + height, x : x + width] //= 4
    return x, y


def _draw_caption(canvas: Pixels, face: Face, line: int) -> None:
    texts = [f"{face.id}: {face.state.label}" if face.state else str(face.id), *filter(None, [", ".join(face.cues)])]
    if face.eyes:
        sides = (("L", face.eyes.left), ("R", face.eyes.right))
        texts.insert(1, " ".join(["eyes", *(f"{side} {value:.2f}" for side, value in sides if value is not None)]))
    x, y, _, _ = face.box
    width, height = max(_length(text, line) for text in texts) + line // 2, line * len(texts)
    left, top = _shade(canvas, x, y - height - line, width, height)
    for row, text in enumerate(texts):
        _write(canvas, text, left + line // 4, top + row * line, line)


def _draw_units(canvas: Pixels, face: Face, line: int, *, alone: bool) -> None:
    """A row for each unit that is present, with its intensity as a bar: beside a lone face, or else below."""
    present = {f"{name} {TITLES[name]}": unit.intensity for name, unit in face.aus.items() if unit and unit.present}
    if not present:
        return
    x, y, size, height = face.box
    bar, gap = 2 * line, line // 4
    width = _length(_LONGEST_TITLE, line) + bar + 3 * gap
    room_left, room_right = x - line, canvas.shape[1] - x - size - line
    if not alone or max(room_left, room_right) < width:  # Names would cover a face.
        present = {text.split()[0]: intensity for text, intensity in present.items()}
        width = _length("AU00", line) + bar + 3 * gap
    beside = x + size + line if room_right >= min(width, room_left) else x - line - width
    corner = (beside, y) if alone else (x + (size - width) / 2, y + height + gap)
    left, top = _shade(canvas, *corner, width, line * len(present))
    for text, intensity in present.items():
        for length, colour in ((bar, _GROOVE), (round(bar * intensity / 5), _POINTS)):
            cv2.rectangle(canvas, (left + gap, top + line // 3, length, line // 3), colour, cv2.FILLED)
        _write(canvas, text, left + bar + 2 * gap, top, line)
        top += line
