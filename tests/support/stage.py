"""Short synthetic streams: a real head, placed and moved before a background."""

import cmath
import functools
import itertools
import math

import cv2
import numpy as np
import skimage.data

from mien.frames.video import read_video
from mien.geometry import landmarks as lm

STEP = 1 / 30
_FACE_CENTRE = 224 + 122j  # in the astronaut's picture
_FACE_SIZE = 95


@functools.cache
def backdrop(name="rocket", width=640, height=480):
    return cv2.resize(cv2.cvtColor(getattr(skimage.data, name)(), cv2.COLOR_RGB2GRAY), (width, height))


@functools.cache
def _head():
    grey = cv2.cvtColor(skimage.data.astronaut(), cv2.COLOR_RGB2GRAY)
    mask = cv2.ellipse(np.zeros(grey.shape, np.float32), (224, 112), (68, 86), 0, 0, 360, 1, cv2.FILLED)
    return grey, cv2.GaussianBlur(mask, (0, 0), 2)


def with_head(picture, centre, size=140, tilt=0):
    """A copy of `picture` with a face about `size` pixels high at `centre` (x + iy), tilted clockwise."""
    zoom = cmath.rect(size / _FACE_SIZE, math.radians(tilt))
    shift = centre - zoom * _FACE_CENTRE
    matrix = np.array([[zoom.real, -zoom.imag, shift.real], [zoom.imag, zoom.real, shift.imag]])
    head, alpha = (cv2.warpAffine(layer, matrix, picture.shape[::-1], flags=cv2.INTER_CUBIC) for layer in _head())
    return cv2.blendLinear(head, picture, alpha.clip(0, 1), 1 - alpha.clip(0, 1))


def noisy(picture, rng, spread=3):
    return (picture + rng.normal(0, spread, picture.shape)).round().clip(0, 255).astype(np.uint8)


def play(session, frames, start=0.0, step=STEP):
    return [session.update(frame, start + index * step) for index, frame in enumerate(frames)]


def points(face):
    return lm.as_points(np.array(face.landmarks))


def middle(face):
    x, y, width, height = face.box
    return complex(x + width / 2, y + height / 2)


def ids(results):
    return [[face.id for face in result.faces] for result in results]


def events(results, *types):
    return [event for result in results for event in result.events if not types or event.type in types]


@functools.cache
def filmed(path, count, start=0, stride=3):
    """`count` grey frames of a video, cut to 4:3 and scaled to 320x240."""
    frames = []
    for frame in itertools.islice(read_video(path), start, start + count * stride, stride):
        grey = frame.grey()
        height, width = min(grey.shape[0], grey.shape[1] * 3 // 4), min(grey.shape[1], grey.shape[0] * 4 // 3)
        top, left = (grey.shape[0] - height) // 2, (grey.shape[1] - width) // 2
        frames.append(cv2.resize(grey[top : top + height, left : left + width], (320, 240), None, 0, 0, cv2.INTER_AREA))
    return frames


def speakers(data, count):
    """Four people in four rooms."""
    starts = {"conversation.mp4": 144, "webcam.mp4": 0, "speaker-04.mp4": 0, "face-then-none.mov": 0}
    return [filmed(data / "video" / name, count, start) for name, start in starts.items()]


def with_tile(picture, tile, left, top, scale=1.0):
    tile, picture = cv2.resize(tile, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), picture.copy()
    picture[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    return picture


def as_thumbnail(frame):
    """The active speaker in the corner of a shared slide."""
    return with_tile(np.full((360, 640), 255, np.uint8), frame, 448, 0, 0.6)


def as_pillarbox(frame):
    return with_tile(np.zeros((240, 428), np.uint8), frame[:, 92:228], 146, 0)
