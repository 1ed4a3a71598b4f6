"""Draws a result on its picture."""

from typing import TypeVar

import numpy as np

from mien.actions.units import TITLES
from mien.core.arrays import Pixels
from mien.export.canvas import Canvas, text_width
from mien.frames.planes import Planes
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from mien.results import Face, FrameResult

Picture = TypeVar("Picture", Pixels, Planes)

_POINTS, _DIRECTION, _GAZE, _GROOVE = (140, 255, 80), (0, 190, 255), (255, 220, 60), (95, 95, 95)
_OUTLINES = [
    *(lm.JAW, lm.LEFT_BROW, lm.RIGHT_BROW, lm.NOSE[:4], lm.NOSE[4:]),
    *([*ring, ring[0]] for ring in (lm.LEFT_EYE, lm.RIGHT_EYE, lm.OUTER_LIPS, lm.INNER_LIPS)),
]
_LONGEST_TITLE = f"AU00 {max(TITLES.values(), key=len)}"


def draw(picture: Pixels, result: FrameResult) -> Pixels:
    """On a copy of the BGR picture."""
    return draw_on(picture.copy(), result)


def draw_on(picture: Picture, result: FrameResult) -> Picture:
    """Each face's points, direction, eyes, state, cues and present units."""
    canvas = Canvas(picture)
    for face in result.faces:
        _draw_geometry(canvas, face)
    for face in result.faces:
        line = round(max(min(face.box[3] / 9, canvas.height / 22), canvas.height / 50, 15))  # pixels
        _draw_units(canvas, face, line, alone=len(result.faces) == 1)
        _draw_caption(canvas, face, line)
    return picture


def _draw_geometry(canvas: Canvas, face: Face) -> None:
    x, y, width, height = face.box
    thickness = max(round(width / 250), 1)
    points = np.array([point for point in face.landmarks or [] if point])
    whole = len(points) == lm.COUNT
    if whole:
        canvas.lines(points, _OUTLINES, _POINTS, thickness)
    canvas.dots(points[lm.PUPILS] if whole else points, _POINTS, thickness)
    origin = points[lm.NOSE_TIP] if whole else np.array([x + width / 2, y + height / 2])
    forward = -0.6 * height * Pose(face.pose.yaw, face.pose.pitch, face.pose.roll).rotation()[:2, 2]
    canvas.lines([origin, origin + forward], [[0, 1]], _DIRECTION, 2 * thickness)
    if face.gaze and whole:
        pupils, ahead = points[lm.PUPILS], -0.5 * height * Pose(face.gaze.yaw, face.gaze.pitch, 0).rotation()[:2, 2]
        canvas.lines([*pupils, *(pupils + ahead)], [[0, 2], [1, 3]], _GAZE, thickness)


def _draw_caption(canvas: Canvas, face: Face, line: int) -> None:
    texts = [f"{face.id}: {face.state.label}" if face.state else str(face.id), *filter(None, [", ".join(face.cues)])]
    if face.eyes:
        sides = (("L", face.eyes.left), ("R", face.eyes.right))
        texts.insert(1, " ".join(["eyes", *(f"{side} {value:.2f}" for side, value in sides if value is not None)]))
    x, y, _, _ = face.box
    width, height = max(text_width(text, line) for text in texts) + line // 2, line * len(texts)
    left, top = canvas.panel(x, y - height - line, width, height)
    for row, text in enumerate(texts):
        canvas.text(text, left + line // 4, top + row * line, line)


def _draw_units(canvas: Canvas, face: Face, line: int, *, alone: bool) -> None:
    """A row for each unit that is present, with its intensity as a bar: beside a lone face, or else below."""
    present = {f"{name} {TITLES[name]}": unit.intensity for name, unit in face.aus.items() if unit and unit.present}
    if not present:
        return
    x, y, size, height = face.box
    bar, gap = 2 * line, line // 4
    width = text_width(_LONGEST_TITLE, line) + bar + 3 * gap
    room_left, room_right = x - line, canvas.width - x - size - line
    if not alone or max(room_left, room_right) < width:  # Names would cover a face.
        present = {text.split()[0]: intensity for text, intensity in present.items()}
        width = text_width("AU00", line) + bar + 3 * gap
    beside = x + size + line if room_right >= min(width, room_left) else x - line - width
    corner = (beside, y) if alone else (x + (size - width) / 2, y + height + gap)
    left, top = canvas.panel(*corner, width, line * len(present))
    for text, intensity in present.items():
        for length, colour in ((bar, _GROOVE), (round(bar * intensity / 5), _POINTS)):
            canvas.box(left + gap, top + line // 3, length, line // 3, colour)
        canvas.text(text, left + bar + 2 * gap, top, line)
        top += line
