"""Action units over time, on rendered heads that no model was trained on."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats, Pixels
from mien.evaluation.systems import Figures
from mien.geometry.pose import Pose
from mien.session import Models, Session
from mien.training.rendering import displays
from mien.training.rendering.displays import Display
from mien.training.rendering.head import Head, Shot, head_files
from mien.training.rendering.ict import expressive_head

RATE = 10  # frames a second
_BACKGROUND = np.full((224, 224, 3), 120, np.uint8)
_SETTLING = 15  # frames at rest, facing the camera
_ENVELOPE = (0, 0, 0, 0.35, 0.7, 1, 1, 1, 1, 1, 1, 1, 0.7, 0.35)
_CLOSING = (0, 0, 0.5, 0.6, 0.7, *[1] * 12, 0.7)  # Lids that fall faster than this are a blink at first.
_BLINK = (0, 0, 0, 1, 1, 0)
_SWAY = Pose(yaw=27, pitch=13, roll=10)  # which keeps the head within 30 degrees of facing the camera
_LEAST_TRUE = 1.5  # grades. Frames between this and nothing may go either way, and are not scored.
_SCORED = (*units.LABELLED, units.BLINK)


class Frame(NamedTuple):
    picture: Pixels
    grades: Floats  # of each of `_SCORED`


def _acts(head: Head, rng: np.random.Generator) -> Iterator[tuple[Display, float, bool]]:
    """Every display that the head can show, once, at half to full strength. Yields each frame's, and if it blinks."""
    possible = displays.possible(itertools.chain(*displays.PARTS), head.working_morphs())
    shut = next((display for display in possible if "AU43" in display.grades), None)
    for order, index in enumerate(rng.permutation(len(possible))):
        display, peak = possible[index], rng.uniform(0.5, 1)
        strengths = _CLOSING if display is shut else [peak * share for share in _ENVELOPE]
        yield from ((display, strength, False) for strength in strengths)
        if shut and order % 4 == 0:
            yield from ((shut, strength, True) for strength in _BLINK)


def sequence(head: Head, rng: np.random.Generator) -> Iterator[Frame]:
    """A second and a half at rest, and then the displays, while the head sways."""
    rest = displays.EYES[0], 0.0, False
    rates = rng.uniform(0.08, 0.2, 3) * rng.choice([-1, 1], 3)  # hertz
    for number, (display, strength, blinks) in enumerate(itertools.chain([rest] * _SETTLING, _acts(head, rng))):
        pose = Pose(*(_SWAY * np.sin(math.tau * rates * max(number - _SETTLING, 0) / RATE)))
        shown = [(display, strength)]
        grades = np.append(displays.grades_of([] if blinks else shown), 5 * strength * blinks)
        picture = head.draw(Shot(pose, displays.morphs_of(shown), field_of_view=28), _BACKGROUND)
        yield Frame((picture + rng.normal(0, 2, (*picture.shape[:2], 1))).clip(0, 255).astype(np.uint8), grades)


def _presences(session: Session, frame: Frame, t: float) -> list[bool]:
    faces = session.update(frame.picture, t).faces
    found = faces[0].aus | {"teeth": faces[0].teeth} if faces else {}
    return [bool((unit := found.get(name)) and unit.present) for name in _SCORED]


def f1_scores(paths: Sequence[Path], sources: Mapping[str, Models]) -> Figures:
    truths, answers = [], []
    for seed, path in enumerate(paths):
        sessions = [Session(models=models) for models in sources.values()]
        for number, frame in enumerate(sequence(expressive_head(path), np.random.default_rng(seed))):
            truths.append(frame.grades)
            answers.append([_presences(session, frame, number / RATE) for session in sessions])
    truth, said = np.array(truths)[:, None], np.array(answers)
    hits, misses, false = (said & (truth >= _LEAST_TRUE)), (~said & (truth >= _LEAST_TRUE)), (said & (truth == 0))
    scores = 2 * hits.sum(0) / (2 * hits.sum(0) + misses.sum(0) + false.sum(0))
    by_unit = dict(sorted(zip(_SCORED, scores.T, strict=True)))
    by_unit["mean"] = np.mean([score for name, score in by_unit.items() if name != "teeth"], axis=0)
    return {f"{name} F1": dict(zip(sources, score.tolist(), strict=True)) for name, score in by_unit.items()}


def held_out_heads(heads: Path, sources: Mapping[str, Models]) -> Figures:
    return f1_scores(head_files(heads, held_out=True), sources)
