"""`mien analyze`."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.actions.baselines import parse_baseline
from mien.cli import progress
from mien.cli.shared import ModelsFlag
from mien.errors import MienError, prefixed
from mien.export.record import Provenance
from mien.frames.frame import Frame
from mien.options import Options
from mien.recordings.batch import inputs, plan
from mien.recordings.batch.run import Run
from mien.recordings.recording import Method, NeutralSource
from mien.session import load_models

_DEFAULTS = Options()
_TIME = r"((?:\d+:){0,2}\d*\.?\d+)"
_MOST_DOCUMENT_BYTES = 2**20
_INTERRUPTED = 130


def _flag(panel: str, text: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


_OUT, _BASE, _HOW = "Outputs", "Baseline", "Analysis"


def analyze(  # noqa: PLR0913 (one for each flag)
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Videos, images, and folders of them.")],
    output: Annotated[
        Path | None, _flag(_OUT, "A .csv or .jsonl file, instead of JSON Lines on standard output.", "--output", "-o")
    ] = None,
    overlay: Annotated[
        Path | None, _flag(_OUT, "Draw the results: .mp4 for a video, .png or .jpg for an image.")
    ] = None,
    report: Annotated[Path | None, _flag(_OUT, "An .html page with plots and timelines.")] = None,
    out_dir: Annotated[
        Path | None,
        _flag(
            _OUT,
            "Write a CSV for each input here, and skip finished ones. "
            "The flags above then give endings: -o .jsonl --report .html --overlay .drawn.mp4",
        ),
    ] = None,
    overwrite: Annotated[bool, _flag(_OUT, "Replace outputs that exist.", "--overwrite")] = False,
    neutral: Annotated[
        str | None,
        _flag(
            _BASE,
            "The face at rest: a time range (2-5, 1:10-1:15), a picture, a video, or a kept baseline (.json). "
            "Without it, each baseline comes from its whole track.",
            metavar="RANGE|FILE",
        ),
    ] = None,
    same_person: Annotated[
        bool, _flag(_BASE, "Keep only the main face, and join its tracks under one id and baseline.", "--same-person")
    ] = False,
    faces: Annotated[str | None, _flag(_HOW, "How many to follow: 1 to 32, or all (the default).")] = None,
    region: Annotated[str | None, _flag(_HOW, "Look only there, in pixels.", metavar="X,Y,WIDTH,HEIGHT")] = None,
    tracker: Annotated[str, _flag(_HOW, "What follows the face: neural, tree, particles or aam.")] = _DEFAULTS.tracker,
    landmarks: Annotated[str | None, _flag(_HOW, "70, 26, 23 or none. The default is the tracker's own.")] = None,
    mirrored: Annotated[bool, _flag(_HOW, "The frames are flipped like a mirror.")] = _DEFAULTS.mirrored,
    smoothing: Annotated[bool, _flag(_HOW, "Steady the points, pose and action units.")] = _DEFAULTS.smoothing,
    sensitivity: Annotated[float, _flag(_HOW, "0 to 1, for gestures and cues.")] = _DEFAULTS.sensitivity,
    states: Annotated[bool, _flag(_HOW, "Name an affective state.")] = _DEFAULTS.states,
    rules: Annotated[Path | None, _flag(_HOW, "A JSON file with your own decision tree of states.")] = None,
    include: Annotated[str | None, _flag(_HOW, "More outputs, with commas: blendshapes, landmarks_3d, sides.")] = None,
    fov: Annotated[float, _flag(_HOW, "Field of view across the longer side, in degrees.")] = _DEFAULTS.fov,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use. The default is all.")] = None,
    models: ModelsFlag = None,
) -> None:
    """Analyse videos and images into CSV or JSON Lines, with overlays and reports."""
    options = {name: value for name, value in locals().items() if name in Options.model_fields and value is not None}
    if rules:
        options["rules"] = _document(rules, "bad_rules")
    load_models(models)  # A bad model ends the run here, and not once for each file.
    method, messages = Method.of(options, _neutral(neutral), same_person, models), progress.Messages()
    made_with, sources = Provenance.of(method, models), inputs.find(paths, messages.tell)
    if neutral and all(map(inputs.is_image, sources)):
        raise MienError("bad_option", "neutral: it applies to videos, and every input is an image")
    asked: dict[plan.Kind, Path | None] = {"rows": output, "overlay": overlay, "report": report}
    names = {kind: name for kind, name in asked.items() if name}
    if out_dir:
        targets = plan.apart(plan.stems_in(out_dir, paths, sources), names, made_with, overwrite)
    else:
        targets = plan.together(sources, names, overwrite)
    left = {source for target in targets for source in target.sources}
    if len(left) < len(sources):
        messages.tell(f"skipped {len(sources) - len(left):,} of {len(sources):,} files, which are finished")
    # A bar on the terminal that the results go to would only be torn up by them.
    with progress.bar(
        left, shown=sys.stderr.isatty() and bool(output or out_dir or not sys.stdout.isatty())
    ) as advance:
        interrupted = Run(targets, method, models, made_with).go(jobs or _cores(), advance, messages.hear)
    messages.sum_up(left)
    if interrupted:
        resumable = out_dir is not None and not overwrite
        messages.tell("interrupted; the results so far are kept" + ", and the same command goes on" * resumable)
    raise typer.Exit(_INTERRUPTED if interrupted else bool(messages.failures))


def _cores() -> int:
    # On a cluster, a job may use only some of the machine's.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _document(path: Path, code: str) -> Any:
    """JSON in any of the encodings in which editors and shells save it."""
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_DOCUMENT_BYTES + 1)
        if len(content) > _MOST_DOCUMENT_BYTES:
            raise MienError(code, f"{path} is larger than {_MOST_DOCUMENT_BYTES:,} bytes")
        document = json.loads(content)
    except OSError as error:
        raise MienError(code, f"cannot read {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise MienError(code, f"{path} is not JSON: {error}") from None
    if not isinstance(document, dict | list):
        raise MienError(code, f"{path} holds neither a JSON object nor a list")
    return document


def _neutral(given: str | None) -> NeutralSource:
    if given is None:
        return None
    if times := re.fullmatch(rf"{_TIME}\s*-\s*{_TIME}", given.strip()):
        return _seconds(times[1]), _seconds(times[2])
    path = Path(given)
    if path.suffix.lower() == ".json":
        document = _document(path, "bad_baseline")
        with prefixed(f"{path} is not a baseline"):
            return parse_baseline(document)
    if inputs.is_video(path):
        return path
    if not inputs.is_image(path):
        raise MienError("bad_option", f"neutral: {given!r} is no range such as 2-5, picture, video or .json baseline")
    with prefixed(path):
        return Frame(inputs.read_image(path)).pixels


def _seconds(time: str) -> float:
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":")))))
