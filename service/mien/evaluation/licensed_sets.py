"""CK+ and DISFA, by the protocol of McCall and Trivedi's section 5."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien import datasets
from mien.actions import units
from mien.actions.stumps import SplineFeatures, control_points
from mien.core.arrays import Floats, Pixels
from mien.datasets.licensed import ck, disfa
from mien.evaluation.systems import OURS, Figures, percent
from mien.results import FrameResult
from mien.session import Models, Session, Tracked
from mien.training.actions.adaboost import boost

log = logging.getLogger(__name__)

RETRAINED, PAPER = "retrained", "paper"
_RATES = ("accuracy %", "detection rate %", "false alarm rate %")
_TABLE_1 = {
    "AU01": (86.3, 88.2, 15.7),
    "AU02": (88.9, 85.3, 7.5),
    "AU04": (80.2, 76.0, 15.6),
    "AU05": (84.0, 76.6, 8.6),
    "AU06": (80.9, 76.0, 14.3),
    "AU07": (79.6, 71.4, 12.2),
}
_SPLITS = 100
_TESTED = 10  # positive sequences in each split, and as many negative ones
_LEAST_TAUGHT = 5  # of each kind, left to train on
_ROUNDS = 100  # The paper does not give its own.
_LEAD_IN = 5  # showings of a sequence's first frame, because the search for a face may take several


class Sample(NamedTuple):
    """One sequence. `truth` and each answer say whether each of `units.LABELLED` is present at its end."""

    features: Floats
    truth: list[bool]
    answers: dict[str, list[bool]]  # by coder


def _tracked(frames: Iterable[tuple[Pixels, float]], models: Models) -> list[Tracked]:
    session = Session(models=models)
    return [session.track(picture, t) for picture, t in frames]


def _present(result: FrameResult) -> list[bool]:
    found = result.faces[0].aus if result.faces else {}
    return [bool((unit := found.get(name)) and unit.present) for name in units.LABELLED]


def _sample(track: Sequence[Tracked], truth: list[bool], coders: Mapping[str, Models]) -> Sample | None:
    """None unless the face is in the first frame and in the last."""
    if not (track[0].sightings and track[-1].sightings):
        return None
    neutral, peak = (next(iter(frame.sightings.values())).fit for frame in (track[0], track[-1]))
    answers = {}
    for name, models in coders.items():
        session = Session(models=models)
        baseline = session.baseline_from([neutral], posed=True)
        results = [session.read(frame, dict.fromkeys(frame.ids, baseline)) for frame in track]
        answers[name] = _present(results[-1])
    return Sample(SplineFeatures(control_points(neutral.points))(control_points(peak.points)), truth, answers)


def _rates(samples: Sequence[Sample], unit: int) -> dict[str, tuple[float, ...]]:
    """Each system's `_RATES`, over the same random splits."""
    features = np.array([sample.features for sample in samples])
    labels = np.array([1.0 if sample.truth[unit] else -1.0 for sample in samples])
    rng, said = np.random.default_rng(unit), []
    for _ in range(_SPLITS):
        tested = np.concatenate([rng.permutation(np.flatnonzero(labels == kind))[:_TESTED] for kind in (1, -1)])
        stumps = boost(np.delete(features, tested, axis=0), np.delete(labels, tested)[:, None], _ROUNDS)
        shipped = {name: [samples[index].answers[name][unit] for index in tested] for name in samples[0].answers}
        said.append(shipped | {RETRAINED: (stumps.margins(features[tested])[:, 0] > 0).tolist()})
    rates: dict[str, tuple[float, ...]] = {}
    for name in said[0]:
        detected, alarms = map(percent, np.hsplit(np.array([split[name] for split in said]), 2))
        rates[name] = ((detected + 100 - alarms) / 2, detected, alarms)
    return rates


def protocol(sequences: Sequence[Sample | None], names: Iterable[str]) -> Figures:
    """As in the paper, sequences that were not tracked are counted and left out."""
    samples = [sample for sample in sequences if sample]
    figures: Figures = {"sequences": {OURS: len(sequences)}, "sequences tracked": {OURS: len(samples)}}
    for name in names:
        positives = sum(sample.truth[units.INDEX[name]] for sample in samples)
        figures[f"{name} positive sequences"] = {OURS: positives}
        if min(positives, len(samples) - positives) < _TESTED + _LEAST_TAUGHT:
            log.warning("%s is not scored: that takes %d sequences of each kind", name, _TESTED + _LEAST_TAUGHT)
            continue
        rates = _rates(samples, units.INDEX[name])
        for index, rate in enumerate(_RATES):
            figures[f"{name} {rate}"] = {system: values[index] for system, values in rates.items()}
    return figures


def ck_plus(root: Path, coders: Mapping[str, Models]) -> Figures:
    clips, samples = ck.sequences(root), []
    log.info("tracking %d sequences", len(clips))
    for clip in clips:
        paths = clip.frames[:1] * _LEAD_IN + clip.frames
        track = _tracked(((datasets.read(path), index / ck.RATE) for index, path in enumerate(paths)), coders[OURS])
        samples.append(_sample(track[_LEAD_IN:], (clip.grades > 0).tolist(), coders))
    figures = protocol(samples, _TABLE_1)
    for name, published in _TABLE_1.items():
        for rate, value in zip(_RATES, published, strict=True):
            figures.get(f"{name} {rate}", {})[PAPER] = value
    return figures


def frame_f1(truths: Sequence[list[bool]], answers: Mapping[str, Sequence[list[bool]]]) -> Figures:
    """Over all frames together, for the units that are present in any."""
    truth, figures = np.array(truths), {}
    said = {coder: np.array(rows) for coder, rows in answers.items()}
    for name in sorted(units.LABELLED):
        unit = units.INDEX[name]
        if positives := truth[:, unit].sum():
            figures[f"{name} frame F1"] = {
                coder: float(2 * (rows & truth)[:, unit].sum() / (rows[:, unit].sum() + positives))
                for coder, rows in said.items()
            }
    means = {coder: float(np.mean([f1[coder] for f1 in figures.values()])) for coder in said if figures}
    return figures | {"mean frame F1": means}


def disfa_videos(root: Path, coders: Mapping[str, Models]) -> Figures:
    samples: list[Sample | None] = []
    answers: dict[str, list[list[bool]]] = {name: [] for name in coders}
    truths, found = [], []
    for recording in disfa.recordings(root):
        log.info("tracking %s", recording.video.name)
        track = _tracked(((frame.grey(), frame.t) for frame in recording.frames()), coders[OURS])
        grades = recording.grades[: len(track)]
        truth = (grades >= disfa.PRESENT).tolist()
        samples += [_sample(track[episode], truth[episode.stop - 1], coders) for episode in disfa.episodes(grades)]
        truths += truth
        found += [bool(frame.sightings) for frame in track]
        for name, models in coders.items():
            session = Session(models=models)
            answers[name] += [_present(session.read(frame)) for frame in track]
    return (
        {"frames with a face %": {OURS: percent(found)}}
        | frame_f1(truths, answers)
        | protocol(samples, [name for name in _TABLE_1 if name in disfa.CODED])
    )


SETS = {"ck+": ck_plus, "disfa": disfa_videos}
