"""Draws a result on its picture."""

import cv2
import numpy as np

from mien.arrays import Pixels
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.results import Face, FrameResult

_POINTS, _DIRECTION, _TEXT, _PANEL = (140, 255, 80), (0, 190, 255), (255, 255, 255), (30, 30, 30)
_OPEN_LINES = [lm.JAW, lm.LEFT_BROW, lm.RIGHT_BROW, lm.NOSE[:4], lm.NOSE[4:]]
_CLOSED_LINES = [lm.LEFT_EYE, lm.RIGHT_EYE, lm.OUTER_LIPS, lm.INNER_LIPS]
_SHIFT = 4  # OpenCV draws at fractions of a pixel if coordinates have this many binary places.


def draw(picture: Pixels, result: FrameResult) -> Pixels:
    """A copy of the BGR picture with each face's points, direction, state, cues and present action units."""
    canvas = picture.copy()
    for face in result.faces:
        _draw_geometry(canvas, face)
        _draw_caption(canvas, face)
    return canvas


def _fixed(points: object) -> list[list[int]]:
    fixed: list[list[int]] = (np.array(points) * 2**_SHIFT).round().astype(int).tolist()
    return fixed


def _draw_geometry(canvas: Pixels, face: Face) -> None:
    x, y, width, height = face.box
    thickness = max(round(width / 250), 1)
    dots = np.array(_fixed(face.landmarks or []), np.int32)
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


def _draw_caption(canvas: Pixels, face: Face) -> None:
    units = [f"{name} {unit.intensity:.1f}" for name, unit in face.aus.items() if unit and unit.present]
    title = f"{face.id}: {face.state.label}" if face.state else str(face.id)
    lines = [line for line in (title, " ".join(face.cues), "  ".join(units)) if line]
    x, y, width, _ = face.box
    scale = max(width / 330, 0.38)
    line_height = round(38 * scale)
    top = max(round(y) - line_height * len(lines) - line_height // 2, 0)
    for line in lines:
        (length, _), _ = cv2.getTextSize(line, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        left = max(min(round(x), canvas.shape[1] - length - 4), 0)
        cv2.rectangle(canvas, (left, top), (left + length + 4, top + line_height), _PANEL, cv2.FILLED)
        origin = left + 2, top + line_height * 3 // 4
        cv2.putText(canvas, line, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, _TEXT, 1, cv2.LINE_AA)
        top += line_height
