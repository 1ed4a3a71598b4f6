"""Short synthetic streams: a real head, placed and moved before a background."""

import cmath
import functools
import math

import cv2
import numpy as np
import skimage.data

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
