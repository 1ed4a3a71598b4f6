"""What the test is fitted on: stretches of head motion that must give a gesture, and stretches that must not."""

import cmath
import math
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from mien import datasets
from mien.affect.head_motion import HEAD, Head
from mien.core.arrays import Pixels
from mien.datasets import head_series
from mien.datasets.head_series import Moment, Series
from mien.frames.video import read_video
from mien.geometry.pose import Pose
from mien.session import Session
from mien.training.gestures.frozen import Camera
from mien.training.rendering import acts
from mien.training.rendering.films import CLEAR_DEGREES, Film, films, gesture_film
from mien.training.rendering.head import Head as RenderedHead
from mien.training.rendering.head import head_files
from mien.training.storage import replacing

EAGER = 2**-0.5  # the strictness at a sensitivity of 0.75
_LARGE = 12  # degrees. A gesture of this size must be found even if the camera follows the face.
_PROMPT = 0.22  # seconds from the start of the third stroke
_EYES_PER_HEIGHT = 4  # of a film's picture
_LATE = 0.5  # seconds after a gesture's end
_STILL_VIDEOS = ("video/conversation.mp4", "video/speaker-*", "posed/still-head.mp4")
# These heads toss and turn, but never nod.
_PULLED_FACES = ("posed/*glances.mp4", "posed/grimaces.mp4", "posed/laughing.mp4", "video/expressions.mp4")


class Wanted(NamedTuple):
    """A gesture that must be recognised between two times."""

    group: str
    kind: str
    start: float = -math.inf
    end: float = math.inf
    strictness: float = 1.0


class Example(NamedTuple):
    series: Series
    wanted: tuple[Wanted, ...] = ()
    # For each kind of gesture, the group in which it counts as false outside the wanted ones.
    unwanted: tuple[tuple[str, str], ...] = ()


def _neither(group: str) -> tuple[tuple[str, str], ...]:
    return ("nod", group), ("shake", group)


@dataclass(frozen=True, slots=True)
class Sources:
    data: Path  # holds train/, eval/, video/ and posed/
    work: Path

    def examples(self) -> Iterator[Example]:
        for source in (self._prompted, self._signer, self._talk, self._videos, self._frozen, self._films):
            yield from source()

    def _folder(self, part: str, name: str) -> Path:
        return datasets.folder(self.data / part, name, self.work)

    def _tracked(self, name: str, frames: Iterable[tuple[float, Pixels]]) -> Series:
        """Kept in the work folder, because tracking is nearly all of the recipe's time."""
        if not (path := self.work / f"{name}.pkl").exists():
            session = Session(faces=1)
            with replacing(path) as unfinished:
                unfinished.write_bytes(pickle.dumps([session.track(picture, t) for t, picture in frames]))
        return head_series.of_tracked(pickle.loads(path.read_bytes()))

    def _video(self, group: str, path: Path) -> Series:
        return self._tracked(f"{group}/{path.stem}", ((frame.t, frame.grey()) for frame in read_video(path)))

    def _prompted(self) -> Iterator[Example]:
        for person, act, series in head_series.prompted(self._folder("eval", "head-motion")):
            if person <= head_series.LAST_PERSON_FITTED:
                kind = head_series.PROMPTED_GESTURES.get(act)
                wanted = (Wanted("prompted", kind),) if kind else ()
                yield Example(series, wanted, _neither("other prompted acts"))

    def _signer(self) -> Iterator[Example]:
        for sentence, kind in head_series.SENTENCES.items():
            series, spans = head_series.signer(self._folder("eval", "signers"), "a", sentence)
            yield Example(series, tuple(Wanted("signed", kind, *span, EAGER) for span in spans))

    def _talk(self) -> Iterator[Example]:
        for path, fitted, coded in head_series.talks(self._folder("eval", "talk")):
            if fitted:
                wanted = [
                    Wanted("talk coded for nods", "nod", strictness=EAGER),
                    Wanted("talk coded for shakes", "shake"),
                ]
                unwanted = tuple((kind, f"{kind}s in other talk") for kind in coded if not coded[kind])
                yield Example(self._video("talk", path), tuple(each for each in wanted if coded[each.kind]), unwanted)

    def _videos(self) -> Iterator[Example]:
        for pattern in _STILL_VIDEOS:
            for path in sorted(self.data.glob(pattern)):
                yield Example(self._video("video", path), (), _neither("videos without gestures"))
        for pattern in _PULLED_FACES:
            for path in sorted(self.data.glob(pattern)):
                yield Example(self._video("video", path), (), (("nod", "pulled faces"),))

    def _frozen(self) -> Iterator[Example]:
        root = self._folder("train", "pointing04")
        rows = [row for row in datasets.labels(root) if abs(int(row["pitch"])) <= 15 and abs(int(row["pan"])) <= 30]
        for index in range(40):
            rng = np.random.default_rng(index)
            frames = Camera.poor(rng).film(datasets.read(root / rows[rng.integers(len(rows))]["file"]), 6, rng)
            yield Example(self._tracked(f"frozen/{index}", frames), (), _neither("frozen faces"))
        for index in range(60):
            yield Example(_bent(np.random.default_rng(index)), (), _neither("bent poses"))

    def _films(self) -> Iterator[Example]:
        paths = head_files(self._folder("train", "heads"))
        for name, film in films(paths[::12], "gestures", seed=1):
            views = {"30": (1, 1.0), "15": (2, 1.0), "10": (3, 1.0), "squeezed": (2, 0.5)}
            kept = all((self.work / f"films/{name}-{view}.pkl").exists() for view in views)
            frames = [] if kept else list(film.frames())
            for view, (every, width) in views.items():
                seen = (
                    (t, np.asarray(cv2.resize(picture, None, fx=width, fy=1, interpolation=cv2.INTER_AREA), np.uint8))
                    for t, picture in frames[::every]
                )
                series = self._tracked(f"films/{name}-{view}", seen)
                yield _of_film(film, series, "squeezed" if width < 1 else "rendered")
        # Rendering is slow, so most films go straight from their script to a series.
        head = RenderedHead(paths[0])
        for index in range(18):
            rng = np.random.default_rng(index)
            film = gesture_film(head, rng)
            for other in (acts.circling, acts.circling, acts.swaying, acts.glance, acts.looking_round) * 2:
                film.add(other(rng), 1.2)
            film.add(acts.beating(rng), 1.2, (acts.talking(4, rng),))
            film.add(acts.tossing(rng), 1.2)
            followed = index % 4 == 0  # by the camera, so that the nose stays in its place
            series = _unrendered(film, 0 if followed else rng.uniform(0.8, 1.2), rng)
            # At 30, 15 and 10 frames a second, and unevenly.
            steps = rng.integers(1, 5, len(series)) if index % 5 == 4 else np.full(len(series), 1 + index % 3)
            series = [series[frame] for frame in np.cumsum(steps).tolist() if frame < len(series)]
            yield _of_film(film, series, "scripted", _LARGE if followed else 0)
        # Few and uneven frames cut the corners of a circle, which then looks straighter than it is.
        for index in range(8):
            film = Film(head, rng := np.random.default_rng([1, index]))
            for _ in range(12):
                film.add(acts.circling(rng), 1.2)
            series = _unrendered(film, 1, rng)
            frames = np.cumsum(rng.integers(1, 5, len(series))).tolist()
            yield _of_film(film, [series[frame] for frame in frames if frame < len(series)], "scripted")


def _of_film(film: Film, series: Series, group: str, least: float = 0) -> Example:
    wanted = []
    for scene in film.scenes:
        if (kind := scene.act.label) in ("nod", "shake"):
            facts, span = scene.act.facts, (scene.start, scene.end + _LATE)
            strictness = 1.0 if facts["amplitude"] >= CLEAR_DEGREES else EAGER
            if facts["amplitude"] < least:
                wanted.append(Wanted("either way", kind, *span))
                continue
            wanted.append(Wanted(group if strictness == 1 else f"{group}, small", kind, *span, strictness))
            if strictness == 1:
                wanted.append(
                    Wanted(f"{group}, in time", kind, scene.start, scene.start + facts["completed"] + _PROMPT)
                )
    return Example(series, tuple(wanted), _neither(f"other {group} motion"))


def _bent(rng: Generator) -> Series:
    """A still head whose measured pose swings, as it does under the worst of rolling bands, or as the face moves."""
    furthest = cmath.rect(rng.uniform(1, 3.2), rng.choice([0, math.pi / 2]) + rng.normal(0, 0.1))
    hertz, neck = rng.uniform(1, 4), rng.uniform(0, 0.2) * HEAD.nose_per_degree
    turns = ((t, furthest * math.sin(math.tau * hertz * t)) for t in (np.arange(90) / 30).tolist())
    return [Moment(t, Head(Pose(turn.real, turn.imag, 0), neck * turn.conjugate(), 1)) for t, turn in turns]


def _unrendered(film: Film, neck: float, rng: Generator) -> Series:
    """What a tracker might make of the film. `neck` is 1 for the usual travel of the nose."""
    gain, noise = rng.uniform(0.8, 1), rng.uniform(0.03, 0.2)
    talking = [scene for scene in film.scenes if scene.act.label == "talking"]
    series = []
    for t, move in film.moves():
        pose = Pose(*(gain * np.array(move[:3]) + (0, 0, move.spin) + rng.normal(0, noise, 3)).tolist())
        nose = neck * HEAD.nose_per_degree * complex(move.yaw, -move.pitch) + _EYES_PER_HEIGHT * move.shift
        speaking = any(scene.start + 0.3 < t < scene.end + 0.7 for scene in talking)
        series.append(Moment(t, Head(pose, nose, 70 / (70 - move.nearer)), speaking))
    return series
