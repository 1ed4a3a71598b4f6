"""Every tracker beside MediaPipe, and the particle filters without each cue."""

import contextlib
import dataclasses
import functools
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from unittest import mock

import cv2
import numpy as np
import typer

import steadiness
from clips import FRAME_SECONDS, filling, jpeg_frames
from following import (
    CORNERS,
    NULL_ERROR,
    errors,
    held_out_scenes,
    our_points,
    peer_points,
    reference,
    shared,
    show,
    timed,
)
from mien import datasets
from mien.cli.shared import DEFAULT_DATA
from mien.core import model_files
from mien.datasets.teachers.landmarker import MediaPipe
from mien.evaluation.systems import PEER, percent
from mien.geometry import landmarks as lm
from mien.options import TRACKER_POINTS
from mien.session import load_models
from mien.tracking.particles.tracker import Cue, ParticleTracker
from speed import TURN_FRAMES, milliseconds_per_frame, our_timer, peer_timer

VIDEOS = ["webcam.*", "conversation.*", "speaker-*"]
COVERED = 0.5, 2.5  # seconds
CLIP_SECONDS = 3
TURNS = 8  # of each system, for its CPU
BESIDE_COVER = 0.1  # eye-corner distances. A point that is nearer to the cover's edge is neither under it nor clear.
# The files that find a face and place its points.
FILES = {
    "neural": [model_files.GATE, model_files.PROPOSALS, model_files.LANDMARKS],
    "tree": [model_files.TREE],
    "particles": [model_files.TREE, model_files.PARTICLES],
    "aam": [model_files.CASCADE, model_files.AAM],
}


def is_tracked(points, truth):
    return (np.isnan(points).mean(axis=1) <= 0.1) & (errors(points, truth)[:, CORNERS] < NULL_ERROR).all(axis=1)


def thirds(truth):
    """Left, top, right and bottom in each frame, of the lower, the upper and the left third of the face's box."""
    left, right, top, bottom = truth.real.min(1), truth.real.max(1), truth.imag.min(1), truth.imag.max(1)
    across, down = (right - left) / 3, (bottom - top) / 3
    # A cover goes on beyond the face's outline, as a hand does.
    yield np.array([left, bottom - down, right, bottom + down / 2])
    yield np.array([left, top - down / 2, right, top + down])
    yield np.array([left - across / 2, top, left + across, bottom])


def with_cover(picture, cover, box):
    left, top, right, bottom = box.round().clip(0).astype(int)
    covered = picture.copy()
    covered[top:bottom, left:right] = cv2.resize(cover, picture.shape[1::-1])[top:bottom, left:right]
    return covered


@dataclass(frozen=True)
class Bench:
    mediapipe_python: Path
    data: Path

    def follow(self, system, frames):
        return peer_points(frames, self.mediapipe_python, self.data) if system == PEER else our_points(frames, system)

    def reference(self, video):
        return reference(video, self.mediapipe_python, self.data)

    def whole(self, system, video):
        return self.reference(video) if system == PEER else our_points(timed(video), system)

    def accuracy(self, system):
        figures, each = {}, []
        for pattern in VIDEOS:
            videos = sorted((self.data / "video").glob(pattern))
            points = np.vstack([self.whole(system, video) for video in videos])
            truth = np.vstack([self.reference(video) for video in videos])
            figures[f"frames tracked in {pattern}, %"] = percent(is_tracked(points, truth))
            each.append(np.nan_to_num(errors(points, truth), nan=NULL_ERROR))
        return figures | {
            "corners from MediaPipe's, %": np.mean([error[:, CORNERS].mean() for error in each]),
            "22 points from MediaPipe's, %": np.mean([error.mean() for error in each]),
        }

    def letting_go(self, system):
        leaving, empty = self.data / "video" / "face-then-none.mov", self.data / "video" / "no-face.mp4"
        ours, theirs, false = (
            np.flatnonzero(~np.isnan(self.whole(*run)).all(axis=1))
            for run in ((system, leaving), (PEER, leaving), (system, empty))
        )
        return {
            "face-then-none.mov: frames with a face": len(ours),
            "of them, after MediaPipe's last": int((ours > theirs[-1]).sum()),
            "no-face.mp4: frames with a face": len(false),
        }

    @functools.cached_property
    def _rests(self):
        firsts = (next(timed(self.data / "video" / video, colour=True))[1] for video in steadiness.VIDEOS)
        shifts = np.zeros(steadiness.SETTLING + steadiness.MEASURED)
        return [list(steadiness.frames(filling(first, 640, 480), shifts)) for first in firsts]

    def jitter(self, system):
        steps = []
        for frames in self._rests:
            rest = shared(self.follow(system, zip(itertools.count(0, FRAME_SECONDS), frames)))[steadiness.SETTLING :]
            eyes = np.nanmean(abs(rest[:, CORNERS[2]] - rest[:, CORNERS[0]]))
            steps.append(100 * np.nanmean(abs(np.diff(rest, axis=0))) / eyes)
        return {"step between frames at rest, %": np.mean(steps)}

    def occlusion(self, system):
        scenes, rows = iter(held_out_scenes(self.data)), []
        for video in (self.data / "video" / name for name in steadiness.VIDEOS):
            clip = list(itertools.takewhile(lambda frame: frame[0] < CLIP_SECONDS, timed(video, colour=True)))
            truth = self.reference(video)[: len(clip)]
            for boxes in thirds(truth):
                rows.append(self._covered(system, clip, truth, boxes, datasets.read(next(scenes), colour=True)))
        names = ["covered: frames with the face, %", "clear points kept, %", "covered points null, %", "recovery, ms"]
        return dict(zip(names, np.mean(rows, axis=0), strict=True))

    def _covered(self, system, clip, truth, boxes, cover):
        times = np.array([t for t, _ in clip])
        during, after = (times >= COVERED[0]) & (times < COVERED[1]), times >= COVERED[1]
        frames = (
            (t, with_cover(picture, cover, box) if hidden else picture)
            for (t, picture), box, hidden in zip(clip, boxes.T, during, strict=True)
        )
        points = self.follow(system, frames)
        error, true = errors(points, truth)[during], shared(truth)[during]
        left, top, right, bottom = boxes[:, during, None]
        outside = np.max([left - true.real, true.real - right, top - true.imag, true.imag - bottom], axis=0)
        back = np.append(times[after][is_tracked(points, truth)[after]], CLIP_SECONDS)[0]
        return (
            percent(~np.isnan(error).all(axis=1)),
            percent(error[outside > BESIDE_COVER * lm.eye_distance(truth[0])] < NULL_ERROR),
            percent(np.isnan(error[outside < 0])),
            1000 * (back - times[after][0]),
        )

    def cost(self, system):
        frames = jpeg_frames(self.data / "video" / "webcam.mp4", 640, 480, TURNS * TURN_FRAMES)
        with MediaPipe(self.mediapipe_python, self.data / "peers", "video") as peer:
            timers = [peer_timer(peer)] if system == PEER else [our_timer(tracker=system), peer_timer(peer)]
            times = milliseconds_per_frame(frames, timers)
        task = self.data / "peers" / "face_landmarker.task"
        files = [task] if system == PEER else [model_files.SHIPPED / name for name in FILES[system]]
        return {
            "CPU per frame, ms": times[0],
            "against Face Landmarker": times[0] / times[-1],
            "models, kB": round(sum(file.stat().st_size for file in files) / 1000),
        }


def show_columns(columns):
    figures = next(iter(columns.values()))
    show(["figure", *columns], [[figure, *(column[figure] for column in columns.values())] for figure in figures])


def side_by_side(bench):
    columns = {}
    for system in [*TRACKER_POINTS, PEER]:
        columns[system] = bench.accuracy(system) | bench.jitter(system)
        columns[system] |= bench.occlusion(system) | bench.letting_go(system) | bench.cost(system)
    show_columns(columns)


@contextlib.contextmanager
def weighing(cues):
    models = load_models(tracker="particles")
    tracker = ParticleTracker(models.tracker.seeker, models.tracker.model, cues)
    with mock.patch("mien.session.load_models", return_value=dataclasses.replace(models, tracker=tracker)):
        yield


def cues(bench):
    """The particle filters with each cue left out of the weights."""
    columns = {}
    for name, weighed in {"all": Cue.ALL, **{f"no {cue.name.lower()}": ~cue for cue in Cue}}.items():
        with weighing(weighed):
            columns[name] = bench.accuracy("particles")
            columns[name] |= bench.jitter("particles") | bench.occlusion("particles")
    show_columns(columns)


def main(mediapipe_python: Annotated[Path, typer.Option()], data: Path = DEFAULT_DATA) -> None:
    cv2.setNumThreads(1)
    bench = Bench(mediapipe_python, data)
    side_by_side(bench)
    cues(bench)


if __name__ == "__main__":
    typer.run(main)
