"""The table of what `mien evaluate` can measure."""

import importlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mien.datasets import held_out
from mien.evaluation import (
    blendshapes,
    blinks,
    disturbances,
    expressions,
    eyes,
    finding,
    ibug,
    licensed_sets,
    motion,
    openface,
    real_faces,
    speakers,
    systems,
    talk,
)
from mien.evaluation.systems import OURS, PEER, Figures, System
from mien.session import Models


class Run(NamedTuple):
    """What a measurement may use."""

    folders: dict[str, Path]  # of the data sets, by name
    variants: dict[str, Models]  # ours, and with `--sources` the other sources of action units
    peer: dict[str, System]  # MediaPipe on stills, if it was asked for
    mediapipe_python: Path | None
    peers: Path

    @property
    def models(self) -> Models:
        return self.variants[OURS]

    @property
    def systems(self) -> dict[str, System]:
        return {title: systems.ours(variant) for title, variant in self.variants.items()} | self.peer


class Measurement(NamedTuple):
    data: tuple[str, ...]  # the data sets that it reads
    measure: Callable[[Run], Figures]
    of_units: bool = False  # whether `--sources` applies
    renders: bool = False  # and so needs numba
    needs_teachers: bool = False  # MediaPipe and OpenVINO. Without the first, `all` leaves it out.
    licensed: bool = False  # `all` leaves it out.


def _on_stills(name: str, measure: Callable[[Path, dict[str, System]], Figures], of_units: bool = False) -> Measurement:
    return Measurement((name,), lambda run: measure(run.folders[name], run.systems), of_units)


def _on_series(name: str, measure: Callable[[Path, Models], Figures]) -> Measurement:
    return Measurement((name,), lambda run: measure(run.folders[name], run.models))


def _on_renders(module: str, function: str, of_units: bool = False) -> Measurement:
    """By name, because the renderer imports numba, which is optional."""

    def measure(run: Run) -> Figures:
        found = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        return dict(found(run.folders["heads"], run.variants if of_units else run.models))

    return Measurement(("heads",), measure, of_units, renders=True)


def _licensed(name: str) -> Measurement:
    measure = licensed_sets.SETS[name]
    return Measurement((name,), lambda run: measure(run.folders[name], run.variants), of_units=True, licensed=True)


def _real_faces(run: Run) -> Figures:
    return real_faces.unit_areas(held_out.labelled(held_out.UNITS), run.folders, run.systems)


def _blinks(run: Run) -> Figures:
    labelled = blinks.zju_blinks(run.folders["blinks"], run.models, run.mediapipe_python, run.peers)
    return labelled | blinks.counted(run.folders["video"] / "conversation.mp4", run.models)


def _disturbances(run: Run) -> Figures:
    return disturbances.false_units(run.folders["posed"], run.folders["blinks"], run.models)


def _speech(run: Run) -> Figures:
    return speakers.speech(run.folders["video"], run.folders["posed"], run.folders["blinks"], run.models)


def _gaze(run: Run) -> Figures:
    return eyes.teacher_gaze(run.folders["fairface-val"], run.models, run.peer[PEER], run.peers)


def _blendshapes(run: Run) -> Figures:
    assert run.mediapipe_python  # It `needs_teachers`.
    return blendshapes.real_clips(run.folders, run.models, run.mediapipe_python, run.peers)


def _rendered_shapes(run: Run) -> Figures:
    from mien.evaluation import rendered_shapes  # Here, because the renderer imports numba.

    return rendered_shapes.held_out_heads(run.folders["heads"], run.models, run.mediapipe_python, run.peers)


def _rendered_gaze(run: Run) -> Figures:
    from mien.evaluation import rendered_gaze  # likewise

    return rendered_gaze.held_out_heads(run.folders["heads"], run.models, run.peer.get(PEER))


def _talk_gestures(run: Run) -> Figures:
    return speakers.gestures_and_states(run.folders["talk"], run.folders["head-motion"], run.models)


MEASUREMENTS = {
    "300w": _on_stills("300w", ibug.landmark_error),
    "aflw2000": _on_stills("aflw2000", finding.aflw_pose),
    "fairface-val": _on_stills("fairface-val", finding.fairface_groups),
    "cmu-mit": _on_stills("cmu-mit", finding.cmu_mit_scenes),
    "genki": _on_stills("genki", expressions.genki_smiles, of_units=True),
    "london": _on_stills("london", expressions.london_faces),
    "signers": _on_stills("signers", motion.signers_gestures),
    "head-motion": _on_series("head-motion", motion.head_motion),
    "talk-gestures": Measurement(("talk", "head-motion"), _talk_gestures),
    "speech": Measurement(("video", "posed", "blinks"), _speech),
    "scenes": _on_stills("scenes", finding.false_faces),
    "videos": _on_series("video", motion.video_tracking),
    "openface": _on_series("talk", openface.agreement),
    "real-faces": Measurement(real_faces.SETS, _real_faces, of_units=True),
    "real-eyes": Measurement(eyes.SETS, lambda run: eyes.real_eyes(run.folders, run.models)),
    "blinks": Measurement(("blinks", "video"), _blinks),
    "gaze": Measurement(("fairface-val",), _gaze, needs_teachers=True),
    "disturbances": Measurement(("posed", "blinks"), _disturbances),
    "talk": _on_series("talk", talk.eyes_and_units),
    "blendshapes": Measurement(("posed", "video"), _blendshapes, needs_teachers=True),
    "rendered-shapes": Measurement(("heads",), _rendered_shapes, renders=True),
    "rendered-gaze": Measurement(("heads",), _rendered_gaze, renders=True),
    "rendered-units": _on_renders("rendered_units", "held_out_heads", of_units=True),
    "rendered-position": _on_renders("rendered_position", "held_out_heads"),
    "rendered-gestures": _on_renders("rendered_affect", "gestures"),
    "rendered-states": _on_renders("rendered_affect", "states"),
    **{name: _licensed(name) for name in licensed_sets.SETS},
}
