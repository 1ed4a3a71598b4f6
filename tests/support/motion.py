"""Turns a real face in its picture. Gestures are read from the head's pose, so sliding the picture makes none."""

import functools

import cv2
import numpy as np

import mien
from mien.geometry import landmarks as lm


def turned(picture, yaw, pitch):
    """The picture with its largest face turned by a few degrees: the nose to the image's right, and up."""
    x, y, depth = _relief(picture.tobytes(), picture.shape)
    from_x, from_y = x, y
    # A pixel moves by the depth at the place that it comes from, which a few rounds find.
    for _ in range(3):
        there = cv2.remap(depth, from_x, from_y, cv2.INTER_LINEAR)
        from_x, from_y = x - there * float(np.sin(np.radians(yaw))), y + there * float(np.sin(np.radians(pitch)))
    return cv2.remap(picture, from_x, from_y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


@functools.lru_cache(maxsize=4)
def _relief(pixels, shape):
    """Each pixel's place, and how far it stands out: a dome over the face, with a nose."""
    (face,) = mien.analyze(np.frombuffer(pixels, np.uint8).reshape(shape), faces=1).faces
    left, top, width, height = face.box
    nose_x, nose_y = face.landmarks[lm.NOSE_TIP]
    y, x = np.indices(shape[:2], np.float32)
    radius = np.hypot((x - left - width / 2) / (0.55 * width), (y - top - 0.35 * height) / (0.8 * height))
    dome = 0.6 * np.sqrt(np.clip(1 - radius**2, 0, None))
    nose = 0.2 * np.exp(-(((x - nose_x) / (0.12 * width)) ** 2) - ((y - nose_y) / (0.17 * height)) ** 2)
    return x, y, cv2.GaussianBlur(np.float32(width * (dome + nose)), (0, 0), 0.02 * width)
