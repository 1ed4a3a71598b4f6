"""Reads a camera that is plugged into this machine."""

import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mien.core.arrays import Pixels
from mien.errors import MienError

_DEVICES = Path("/dev")
_VIDEO_DEVICE = re.compile(r"video\d+")


@dataclass(frozen=True, slots=True)
class CameraFrame:
    t: float  # when it arrived, on the monotonic clock
    _picture: Pixels

    def grey(self) -> Pixels:
        return np.asarray(cv2.cvtColor(self._picture, cv2.COLOR_BGR2GRAY))

    def colour(self) -> Pixels:
        return self._picture


def read_camera(camera: int | Path) -> Iterator[CameraFrame]:
    """By its number or its device. It ends only with an error."""
    if sys.platform == "linux":
        device = camera if isinstance(camera, Path) else _DEVICES / f"video{camera}"
        _check_device(device)
        capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
        causes = "another program is using it, or it is a camera's second device, which has no picture"
    else:
        capture = cv2.VideoCapture(camera if isinstance(camera, int) else str(camera))
        causes = "it is missing, another program is using it, or the system's privacy settings do not allow it"
    try:
        given, picture = capture.read()
        if not given:
            raise MienError("bad_video", f"camera {camera} gives no picture: {causes}")
        while given:
            yield CameraFrame(time.monotonic(), np.asarray(picture))
            given, picture = capture.read()
        raise MienError("broken_video", f"camera {camera} has stopped giving pictures")
    finally:
        capture.release()


def _check_device(device: Path) -> None:
    """OpenCV gives no cause when it cannot open a camera."""
    if not device.exists():
        others = sorted(str(path) for path in _DEVICES.iterdir() if _VIDEO_DEVICE.fullmatch(path.name))
        advice = (
            f"there are {', '.join(others)}" if others else "plug one in, or pass it to the container with --device"
        )
        raise MienError("bad_video", f"there is no camera at {device}; {advice}")
    if not _VIDEO_DEVICE.fullmatch(device.resolve().name):
        raise MienError("bad_video", f"{device} is not a camera")
    if not os.access(device, os.R_OK | os.W_OK):
        raise MienError("bad_video", f"this user may not open {device}; add them to the group that owns it")
