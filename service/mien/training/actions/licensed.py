"""Labelled pictures from CK+ and DISFA. Each subject is one person."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mien import datasets
from mien.actions import units
from mien.core.arrays import Floats, Pixels
from mien.datasets.licensed import ck, disfa
from mien.session import Session
from mien.tracking.neural.network import LandmarkNetwork
from mien.training.actions.pictures import Person, picture_of
from mien.training.network.review import found

log = logging.getLogger(__name__)

_RESTING_FRAMES, _ACTING_FRAMES = 60, 240  # of one DISFA video


def _people(network: LandmarkNetwork, name: str, labelled: Iterable[tuple[Pixels, Floats]]) -> list[Person]:
    person, missed = [], 0
    for grey, grades in labelled:
        # These are whole camera frames, so the shipped models say where `network` is to start.
        faces = Session().track(grey, 0).sightings.values()
        if reading := next((found(network, grey, face.fit.crop) for face in faces), None):
            person.append(picture_of(grey, reading.points, grades))
        else:
            missed += 1
    if missed:
        log.warning("%s: no face in %d of %d pictures", name, missed, missed + len(person))
    return [person] if person else []


def _ends(clip: ck.Clip) -> list[tuple[Pixels, Floats]]:
    """The frames between the neutral face and the peak have no codes."""
    peak = clip.grades
    neutral = peak * 0
    # FACS codes a stretched jaw instead of a dropped one, and a blink instead of shut eyes. Mien's levels have both.
    for code, displaced in (("AU27", "AU26"), (units.BLINK, "AU43")):
        if code in clip.codes and displaced not in clip.codes:
            peak[units.INDEX[displaced]] = math.nan
    return [(datasets.read(clip.frames[0]), neutral), (datasets.read(clip.frames[-1]), peak)]


def ck_people(network: LandmarkNetwork, root: Path) -> Iterator[Person]:
    for subject, clips in itertools.groupby(ck.sequences(root), lambda clip: clip.subject):
        yield from _people(network, subject, itertools.chain.from_iterable(map(_ends, clips)))


def informative_frames(grades: Floats) -> set[int]:
    """Some at rest, spread over the video, and then each combination of intensities in turn, so that rare ones stay."""
    resting = np.array(disfa.at_rest(grades))
    rng = np.random.default_rng(0)
    acting = rng.permutation(np.flatnonzero(~resting))
    kinds = np.unique(np.nan_to_num(grades[acting]), axis=0, return_inverse=True)[1]
    turns = itertools.zip_longest(*(acting[kinds == kind].tolist() for kind in rng.permutation(np.unique(kinds))))
    in_turn = [frame for turn in turns for frame in turn if frame is not None]
    return {*rng.permutation(np.flatnonzero(resting))[:_RESTING_FRAMES].tolist(), *in_turn[:_ACTING_FRAMES]}


def disfa_people(network: LandmarkNetwork, root: Path) -> Iterator[Person]:
    for recording in disfa.recordings(root):
        chosen, frames = informative_frames(recording.grades), enumerate(recording.frames())
        labelled = ((frame.grey(), recording.grades[index]) for index, frame in frames if index in chosen)
        yield from _people(network, recording.video.name, labelled)
