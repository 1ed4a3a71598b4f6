"""`mien evaluate`."""

import contextlib
import dataclasses
import json
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table

from mien import datasets
from mien.cli.shared import DEFAULT_CACHE, DEFAULT_DATA, PEERS_HELP, ModelsFlag
from mien.core import model_files
from mien.datasets import held_out
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.detection.models import load_cascade
from mien.errors import MienError
from mien.evaluation import expressions, finding, ibug, licensed_sets, motion, real_faces, systems
from mien.evaluation.systems import OURS, PEER, Figures, System
from mien.session import Models, load_models

_SETS = {
    "300w": ibug.landmark_error,
    "aflw2000": finding.aflw_pose,
    "fairface-val": finding.fairface_groups,
    "cmu-mit": finding.cmu_mit_scenes,
    "genki": expressions.genki_smiles,
    "london": expressions.london_faces,
    "signers": motion.signers_gestures,
    "scenes": finding.false_faces,
}
_RENDERED = ("rendered-units", "rendered-gestures", "rendered-states")
# The folders of the sets that have none under their own name.
_PARTS = {"videos": ("video",), "real-faces": real_faces.SETS, **dict.fromkeys(_RENDERED, ("heads",))}
_NAMES = [*_SETS, *_PARTS]
_CHOICES = [*_NAMES, *licensed_sets.SETS]  # `all` leaves out the sets that need a licence.
_OF_UNITS = ("genki", "real-faces", "rendered-units", *licensed_sets.SETS)  # which --sources applies to


def evaluate(  # noqa: PLR0913 (one for each flag)
    what: Annotated[list[str], typer.Argument(help=f"all, or some of: {', '.join(_CHOICES)}.")],
    data: Annotated[
        Path, typer.Option(help="The folder that holds eval/, train/ and video/; or CK+ or DISFA.")
    ] = DEFAULT_DATA,
    mediapipe_python: Annotated[Path | None, typer.Option(help="Score MediaPipe too, with this Python.")] = None,
    peers: Annotated[Path | None, typer.Option(help=PEERS_HELP, show_default="peers/ in --data")] = None,
    cascade: Annotated[
        bool, typer.Option("--cascade", help="Search with the cascade, not the proposal network.")
    ] = False,
    sources: Annotated[bool, typer.Option("--sources", help="Score the other sources of action units too.")] = False,
    cache: Annotated[Path, typer.Option(help="Where archives are unpacked.")] = DEFAULT_CACHE / "data",
    json_file: Annotated[Path | None, typer.Option("--json", help="Write the figures to this file too.")] = None,
    models: ModelsFlag = None,
) -> None:
    """Measure accuracy on labelled sets."""
    if unknown := set(what) - {"all", *_CHOICES}:
        raise MienError(
            "bad_option", f"no such set: {', '.join(sorted(unknown))}; choose from all, {', '.join(_CHOICES)}"
        )
    names = dict.fromkeys(name for asked in what for name in (_NAMES if asked == "all" else [asked]))
    if names.keys() & _RENDERED:
        model_files.need_numba("a rendered set")
    # Before any is scored, so that a missing set is named now, not after minutes.
    folders = {part: _folder(data, part, cache) for name in names for part in _PARTS.get(name, [name])}
    loaded = load_models(models)
    if cascade:
        loaded = dataclasses.replace(loaded, detector=load_cascade(loaded.folder))
    peers = peers or data / "peers"
    report: dict[str, Figures] = {}
    with MediaPipe(mediapipe_python, peers, "crowd") if mediapipe_python else contextlib.nullcontext() as mediapipe:
        peer = {PEER: systems.peer(mediapipe, mesh_table.load(peers))} if mediapipe else {}
        for name in names:
            variants = {OURS: loaded} | (systems.other_sources(loaded) if sources and name in _OF_UNITS else {})
            report[name] = _figures(name, folders, variants, peer)
            rich.print(_table(name, report[name]))
            if json_file:
                json_file.write_text(json.dumps(report, indent=1), "utf-8")


def _folder(data: Path, name: str, cache: Path) -> Path:
    if name in licensed_sets.SETS:
        return data
    if name == "video":
        return datasets.folder(data, name, cache)
    return datasets.set_folder(data, name, cache)


def _figures(name: str, folders: dict[str, Path], variants: dict[str, Models], peer: dict[str, System]) -> Figures:
    if name in _RENDERED:
        return _rendered_figures(name, folders["heads"], variants)
    if name in licensed_sets.SETS:
        return licensed_sets.SETS[name](folders[name], variants)
    if name == "videos":
        return motion.video_tracking(folders["video"], variants[OURS])
    scored = {title: systems.ours(variant) for title, variant in variants.items()} | peer
    if name == "real-faces":
        return real_faces.unit_areas(held_out.labelled(held_out.UNITS), folders, scored)
    return _SETS[name](folders[name], scored)


def _rendered_figures(name: str, heads: Path, variants: dict[str, Models]) -> Figures:
    from mien.evaluation import rendered_affect, rendered_units  # Here, because the renderer needs numba.

    if name == "rendered-units":
        return rendered_units.held_out_heads(heads, variants)
    measure = rendered_affect.gestures if name == "rendered-gestures" else rendered_affect.states
    return measure(heads, variants[OURS])


def _table(name: str, figures: Figures) -> Table:
    columns = list(dict.fromkeys(column for values in figures.values() for column in values))
    table = Table(name, *columns)
    for figure, values in figures.items():
        table.add_row(figure, *(f"{values[column]:.4g}" if column in values else "" for column in columns))
    return table
