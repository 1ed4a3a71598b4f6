"""Pictures, streams and files that nothing was tuned on: faces of 300-W, swaying before a cluttered scene."""

import functools
import itertools
import math
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from clips import jpeg
from following import folder, held_out_scenes
from mien import datasets
from mien.geometry.crop import Crop

FPS = 30
SWAY_FRAMES = 30  # after which the motion repeats
_HEAD = 1.7  # a pasted head's side, over its landmarks' crop
_SWAY = 0.03  # of that side
_NOISE = 2  # grey levels


class Group(NamedTuple):
    width: int
    height: int
    faces: int = 1

    def __str__(self):
        return f"{self.width}x{self.height}" + (f", {self.faces} faces" if self.faces > 1 else "")


class Studio:
    def __init__(self, data: Path):
        self._scenes = held_out_scenes(data)
        self._portraits = list(datasets.labelled_pictures(folder(data, "300w") / "lfpw"))

    def pictures(self, group, count, take=0):
        """Each `take` has other people and another scene."""
        scene = cv2.resize(datasets.read(self._scenes[take % len(self._scenes)], colour=True), group[:2])
        columns = min(math.ceil(math.sqrt(group.faces * group.width / group.height)), group.faces)
        rows = math.ceil(group.faces / columns)
        cell = complex(group.width / columns, group.height / rows)
        side = int(0.85 * min(cell.real, cell.imag))
        heads = [self._head(take * group.faces + index, side) for index in range(group.faces)]
        edge = np.linspace(-1, 1, side, dtype=np.float32)
        opacity = (8 * (1 - np.hypot(edge, edge[:, None]))).clip(0, 1)
        cv2.setRNGSeed(take)
        for number in range(count):
            picture = scene.copy()
            for index, head in enumerate(heads):
                sway = _SWAY * side * np.exp(1j * (2 * math.pi * number / SWAY_FRAMES + index))
                corner = complex((index % columns + 0.5) * cell.real, (index // columns + 0.5) * cell.imag) + sway
                left, top = round(corner.real - side / 2), round(corner.imag - side / 2)
                behind = picture[top : top + side, left : left + side]
                behind[:] = cv2.blendLinear(head, behind, opacity, 1 - opacity)
            grain = cv2.randn(np.empty(picture.shape[:2], np.int8), 0, _NOISE)
            yield cv2.add(picture, cv2.merge([grain] * 3), dtype=cv2.CV_8U)

    def _head(self, index, side):
        path, points = self._portraits[index % len(self._portraits)]
        face = Crop.around(np.append(points, points[[36, 45]]))  # The labels lack our two pupils.
        return Crop(face.centre, _HEAD * face.size).cut(datasets.read(path, colour=True), side)

    @functools.cache  # noqa: B019 (one studio lives as long as the process)
    def stream(self, group):
        """One sway, as JPEG frames."""
        return [jpeg(picture) for picture in self.pictures(group, SWAY_FRAMES)]

    @functools.cache  # noqa: B019
    def stills(self, group, count):
        return [jpeg(next(self.pictures(group, 1, take))) for take in range(count)]

    def video(self, group, seconds, path):
        """H.264, with a key frame each second. One sway is encoded, and its packets are repeated."""
        with av.open(path, "w") as output:
            stream = output.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "23"})
            stream.width, stream.height = group[:2]
            frames = (av.VideoFrame.from_ndarray(picture, "bgr24") for picture in self.pictures(group, SWAY_FRAMES))
            packets = [packet for frame in itertools.chain(frames, [None]) for packet in stream.encode(frame)]
            for start in range(0, seconds * FPS, SWAY_FRAMES):
                for packet in packets:
                    copy = av.Packet(bytes(packet))
                    copy.pts, copy.dts, copy.duration = packet.pts + start, packet.dts + start, 1
                    copy.stream, copy.time_base, copy.is_keyframe = stream, packet.time_base, packet.is_keyframe
                    output.mux(copy)
        return path
