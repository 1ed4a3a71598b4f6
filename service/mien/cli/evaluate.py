"""`mien evaluate`."""

import contextlib
import dataclasses
import importlib.util
import json
from pathlib import Path
from typing import Annotated

import rich
import typer
from rich.table import Table

from mien import datasets
from mien.cli.shared import DEFAULT_CACHE, DEFAULT_DATA, PEERS_HELP, ModelsFlag
from mien.core import model_files
from mien.datasets.teachers import mesh_table
from mien.datasets.teachers.landmarker import MediaPipe
from mien.detection.models import load_cascade
from mien.errors import MienError
from mien.evaluation import licensed_sets, systems
from mien.evaluation.sets import MEASUREMENTS, Run
from mien.evaluation.systems import OURS, PEER, Figures
from mien.session import load_models


def evaluate(  # noqa: PLR0913 (one for each flag)
    what: Annotated[list[str], typer.Argument(help=f"all, or some of: {', '.join(MEASUREMENTS)}.")],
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
    if unknown := set(what) - {"all", *MEASUREMENTS}:
        raise MienError(
            "bad_option", f"no such set: {', '.join(sorted(unknown))}; choose from all, {', '.join(MEASUREMENTS)}"
        )
    public = [
        name for name, one in MEASUREMENTS.items() if not one.licensed and (mediapipe_python or not one.needs_teachers)
    ]
    chosen = {name: MEASUREMENTS[name] for asked in what for name in (public if asked == "all" else [asked])}
    for name, measurement in chosen.items():
        if measurement.needs_teachers and not (mediapipe_python and importlib.util.find_spec("openvino")):
            raise MienError(
                "missing_input", f"{name} needs its teachers: give --mediapipe-python, and pip install openvino"
            )
    if any(measurement.renders for measurement in chosen.values()):
        model_files.need_numba("a rendered set")
    # Before any is scored, so that a missing set is named now, not after minutes.
    folders = {part: _folder(data, part, cache) for measurement in chosen.values() for part in measurement.data}
    loaded = load_models(models)
    if cascade:
        loaded = dataclasses.replace(loaded, detector=load_cascade(loaded.folder))
    peers = peers or data / "peers"
    report: dict[str, Figures] = {}
    with MediaPipe(mediapipe_python, peers, "crowd") if mediapipe_python else contextlib.nullcontext() as mediapipe:
        peer = {PEER: systems.peer(mediapipe, mesh_table.load(peers))} if mediapipe else {}
        for name, measurement in chosen.items():
            variants = {OURS: loaded} | (systems.other_sources(loaded) if sources and measurement.of_units else {})
            report[name] = measurement.measure(Run(folders, variants, peer, mediapipe_python, peers))
            rich.print(_table(name, report[name]))
            if json_file:
                json_file.write_text(json.dumps(report, indent=1), "utf-8")


def _folder(data: Path, name: str, cache: Path) -> Path:
    if name in licensed_sets.SETS:
        return data
    if name in ("video", "posed"):
        return datasets.folder(data, name, cache)
    return datasets.set_folder(data, name, cache)


def _table(name: str, figures: Figures) -> Table:
    columns = list(dict.fromkeys(column for values in figures.values() for column in values))
    table = Table(name, *columns)
    for figure, values in figures.items():
        table.add_row(figure, *(f"{values[column]:.4g}" if column in values else "" for column in columns))
    return table
