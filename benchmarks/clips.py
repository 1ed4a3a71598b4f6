"""Frames for the benchmarks, encoded as a browser would send them."""

import itertools
from pathlib import Path

import cv2

from mien.frames.video import read_video

FRAME_SECONDS = 1 / 30


def jpeg(picture):
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def filling(picture, width, height):
    """Scaled to the height, then cut or padded to the width."""
    scaled = cv2.resize(
        picture, (round(picture.shape[1] * height / picture.shape[0]), height), interpolation=cv2.INTER_CUBIC
    )
    spare = scaled.shape[1] - width
    if spare >= 0:
        return scaled[:, spare // 2 : spare // 2 + width]
    return cv2.copyMakeBorder(scaled, 0, 0, -spare // 2, -spare - -spare // 2, cv2.BORDER_REPLICATE)


def jpeg_frames(video: Path, width, height, count):
    """Forwards and backwards through the video, for as long as it takes."""
    frames = [jpeg(filling(frame.colour(), width, height)) for frame in itertools.islice(read_video(video), count)]
    return list(itertools.islice(itertools.cycle(frames + frames[::-1]), count))
