"""`mien analyze`."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from mien.actions.baselines import parse_baseline
from mien.cli import flags, progress
from mien.cli.flags import DEFAULTS, OUTPUTS, flag
from mien.cli.shared import ModelsFlag
from mien.errors import MienError, prefixed
from mien.export.record import Provenance
from mien.frames.frame import Frame
from mien.frames.sequence import read_image
from mien.frames.suffixes import is_image, is_video
from mien.recordings.batch import inputs, plan, study
from mien.recordings.batch.collector import Kind
from mien.recordings.batch.run import Run
from mien.recordings.batch.targets import Target
from mien.recordings.recording import Method, NeutralSource
from mien.session import load_models

_TIME = r"((?:\d+:){0,2}\d*\.?\d+)"
_INPUTS, _BASELINE = "Inputs", "Baseline"
_RATES = 0.001, 10_000  # frames a second, the least and the most


def analyze(  # noqa: PLR0913 (one for each flag)
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Videos, images, and folders of them.")],
    sequence: Annotated[
        float | None, flag(_INPUTS, "Read numbered images as one video, at this many frames a second.", metavar="FPS")
    ] = None,
    shard: Annotated[
        str | None, flag(_INPUTS, "Take only every Nth input, from the Kth. K counts from 1.", metavar="K/N")
    ] = None,
    output: Annotated[
        Path | None, flag(OUTPUTS, "A .csv or .jsonl file, instead of JSON Lines on standard output.", "--output", "-o")
    ] = None,
    episodes: Annotated[
        Path | None, flag(OUTPUTS, "Each gesture, blink, cue, unit and state with its times: .csv, .eaf or .TextGrid.")
    ] = None,
    summary: Annotated[Path | None, flag(OUTPUTS, "A .csv file with one row for each face of each file.")] = None,
    overlay: Annotated[
        Path | None, flag(OUTPUTS, "Draw the results: .mp4 for a video, .png or .jpg for an image.")
    ] = None,
    report: Annotated[Path | None, flag(OUTPUTS, "An .html page with plots and timelines.")] = None,
    out_dir: Annotated[
        Path | None,
        flag(
            OUTPUTS,
            "Write a CSV for each input here, and skip finished ones. The flags above, but for --summary, "
            "then give endings: -o .jsonl --episodes .eaf --report .html --overlay .drawn.mp4",
        ),
    ] = None,
    overwrite: flags.Overwrite = False,
    neutral: Annotated[
        str | None,
        flag(
            _BASELINE,
            "The face at rest: a time range (2-5, 1:10-1:15), a picture, a video, or a kept baseline (.json). "
            "Without it, each baseline comes from its whole track.",
            metavar="RANGE|FILE",
        ),
    ] = None,
    same_person: Annotated[
        bool,
        flag(_BASELINE, "Keep only the main face, and join its tracks under one id and baseline.", "--same-person"),
    ] = False,
    faces: flags.Faces = None,
    region: flags.Region = None,
    tracker: flags.Tracker = DEFAULTS.tracker,
    landmarks: flags.Landmarks = None,
    mirrored: flags.Mirrored = DEFAULTS.mirrored,
    smoothing: flags.Smoothing = DEFAULTS.smoothing,
    sensitivity: flags.Sensitivity = DEFAULTS.sensitivity,
    states: flags.States = DEFAULTS.states,
    rules: flags.Rules = None,
    include: flags.Include = None,
    fov: flags.Fov = DEFAULTS.fov,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use. The default is all.")] = None,
    models: ModelsFlag = None,
) -> None:
    """Analyse videos and images into tables of frames, episodes and faces, with overlays and reports."""
    options, part, messages = flags.options_among(locals()), _shard(shard), progress.Messages()
    if sequence is not None and not _RATES[0] <= sequence <= _RATES[1]:
        raise MienError("bad_option", f"sequence: give the frames a second, from {_RATES[0]} to {_RATES[1]:,}")
    load_models(models)  # A bad model ends the run here, and not once for each file.
    method = Method.of(options, _neutral(neutral), same_person, models)
    made_with = Provenance.of({**method.settings(), "sequence": sequence}, models)
    found = inputs.find(paths, messages.notify, sequence)
    if neutral and all(source.is_still for source in found):
        raise MienError("bad_option", "neutral: it applies to videos, and every input is an image")
    if not (sources := found[part]):
        messages.notify(f"shard {shard} has nothing to do: there are only {len(found):,} inputs")
        raise typer.Exit(bool(messages.failures))

    asked: dict[Kind, Path | None] = {
        "rows": output,
        "episodes": episodes,
        "summary": summary,
        "overlay": overlay,
        "report": report,
    }
    names = {kind: name for kind, name in asked.items() if name}
    # Someone at a terminal who asks for a file wants to hear of it, and not to see every frame's JSON.
    prints_rows = not (output or out_dir or (names and sys.stdout.isatty()))
    folder = plan.Folder.of(out_dir, paths, found, messages.notify) if out_dir else None
    if folder:
        targets, whole_study = folder.targets(sources, names, made_with, overwrite, messages.notify)
    else:
        targets = [Target("rows", None, sources)] * prints_rows + plan.shared_targets(sources, names, overwrite)
        whole_study = []
    left = {source for target in targets for source in target.sources}
    if len(left) < len(sources):
        messages.notify(f"skipped {len(sources) - len(left):,} of {len(sources):,} files, which are finished")

    run = Run(targets, method, models, made_with)
    # A bar on the terminal that the results go to would only be torn up by them.
    with progress.bar(left, shown=sys.stderr.isatty() and not (prints_rows and sys.stdout.isatty())) as advance:
        interrupted = run.execute(jobs or _cores(), advance, messages.on_outcome)
    if folder and whole_study:
        given = {place: messages.entry_of(source) for place, source in folder.places().items()}
        study.write(folder.path, whole_study, given, made_with, messages.notify)
    messages.summarise(left)
    if sys.stdout.isatty():
        messages.name_outputs(run.written, out_dir, [target.path for target in whole_study if target.path])
    if interrupted:
        resumable = out_dir is not None and not overwrite
        messages.notify("interrupted; the results so far are kept" + ", and the same command goes on" * resumable)
    raise typer.Exit(flags.INTERRUPTED if interrupted else bool(messages.failures))


def _shard(given: str | None) -> slice:
    if given is None:
        return slice(None)
    numbers = re.fullmatch(r"(\d{1,9})/(\d{1,9})", given.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise MienError("bad_option", f"shard: {given!r} is not K/N with K from 1 to N, such as 2/8")
    return slice(int(numbers[1]) - 1, None, int(numbers[2]))


def _cores() -> int:
    # On a cluster, a job may use only some of the machine's.
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _neutral(given: str | None) -> NeutralSource:
    if given is None:
        return None
    if times := re.fullmatch(rf"{_TIME}\s*-\s*{_TIME}", given.strip()):
        return _seconds(times[1]), _seconds(times[2])
    path = Path(given)
    if path.suffix.lower() == ".json":
        document = flags.read_document(path, "bad_baseline")
        with prefixed(f"{path} is not a baseline"):
            return parse_baseline(document)
    if is_video(path):
        return path
    if not is_image(path):
        raise MienError("bad_option", f"neutral: {given!r} is no range such as 2-5, picture, video or .json baseline")
    with prefixed(path):
        return Frame(read_image(path)).pixels


def _seconds(time: str) -> float:
    return float(sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":")))))
