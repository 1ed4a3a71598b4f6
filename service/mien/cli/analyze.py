"""`mien analyze`."""

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import typer
from rich.console import Console
from rich.progress import Progress

from mien import artifacts, datasets, session
from mien.cli.shared import ModelsFlag
from mien.errors import MienError
from mien.export.drawing import draw
from mien.export.jsonl import JsonLines
from mien.export.movie import Movie
from mien.frames.frame import in_colour
from mien.frames.header import check_length
from mien.options import Options, parse_options
from mien.video import read_video

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".mpg", ".mpeg", ".vob"),
    *(".ts", ".mts", ".m2ts", ".wmv", ".asf", ".ogv", ".gif", ".mxf", ".dv", ".y4m"),
}
_DEFAULTS = Options()


def analyze(  # noqa: PLR0913 (one for each flag)
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Videos, images, and folders of them.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A .jsonl file instead of standard output.")
    ] = None,
    overlay: Annotated[
        Path | None, typer.Option(help="Draw the results: .mp4 for a video, .png or .jpg for an image.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace outputs that exist.")] = False,
    faces: Annotated[str, typer.Option(help="How many to follow: 1 to 32, or all.")] = "all",
    region: Annotated[str | None, typer.Option(help="Look only there: x,y,width,height.")] = None,
    tracker: str = _DEFAULTS.tracker,
    landmarks: Annotated[str, typer.Option(help="70, 26, 23 or none.")] = _DEFAULTS.landmarks,
    mirrored: Annotated[bool, typer.Option(help="The frames are flipped like a mirror.")] = _DEFAULTS.mirrored,
    smoothing: bool = _DEFAULTS.smoothing,
    sensitivity: Annotated[float, typer.Option(help="0 to 1, for gestures and cues.")] = _DEFAULTS.sensitivity,
    states: bool = _DEFAULTS.states,
    models: ModelsFlag = None,
) -> None:
    """Analyse videos and images into JSON Lines: one result for each frame or image."""
    options = parse_options({name: value for name, value in locals().items() if name in Options.model_fields})
    loaded, console = artifacts.load(models), Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    failures: list[MienError] = []

    def report(error: MienError) -> None:
        console.print(f"mien: {error} ({error.code})")
        failures.append(error)

    inputs = list(_inputs(paths, console, report))
    _check_outputs(inputs, output, overlay, overwrite)
    # A bar on the terminal that the results go to would only be torn up by them.
    quiet = not console.is_terminal or (output is None and sys.stdout.isatty())
    with (
        contextlib.closing(JsonLines(output)) as lines,
        Progress(console=console, redirect_stdout=False, transient=True, disable=quiet) as progress,
    ):
        job, task = _Job(loaded, options, lines, overlay), progress.add_task("Analysing", total=len(inputs))
        for index, path in enumerate(inputs):
            try:
                for share in job.image(path) if _is_image(path) else job.video(path):
                    progress.update(task, completed=index + share)
            except MienError as error:
                report(error)
    raise typer.Exit(bool(failures))


@dataclass(frozen=True, slots=True)
class _Job:
    """Each method writes one file's results, and yields the share of the file that is done."""

    models: artifacts.Models
    options: Options
    lines: JsonLines
    overlay: Path | None

    def image(self, path: Path) -> Iterator[float]:
        try:
            check_length(path.stat().st_size)
            encoded = path.read_bytes()
            result = session.analyze(encoded, models=self.models, **self.options.model_dump())
        except MienError as error:
            raise MienError(error.code, f"{path}: {error}") from None
        except OSError as error:
            raise MienError("bad_image", f"cannot read {path}: {error.strerror}") from None
        self.lines.write(result, path)
        if self.overlay:
            cv2.imencode(self.overlay.suffix, draw(in_colour(encoded), result))[1].tofile(self.overlay)
        yield 1

    def video(self, path: Path) -> Iterator[float]:
        stream = session.Session(models=self.models, **self.options.model_dump())
        with Movie(self.overlay) if self.overlay else contextlib.nullcontext() as movie:
            for frame in read_video(path):
                result = stream.update(frame.grey(), frame.t)
                self.lines.write(result, path)
                if movie:
                    movie.add(draw(frame.colour(), result), frame.t)
                yield frame.share


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in datasets.PICTURE_SUFFIXES


def _is_media(path: Path) -> bool:
    # macOS leaves a hidden "._" twin, with the same suffix, beside each file on a foreign disk.
    return (_is_image(path) or path.suffix.lower() in _VIDEO_SUFFIXES) and not path.name.startswith("._")


def _inputs(paths: list[Path], console: Console, report: Callable[[MienError], None]) -> Iterator[Path]:
    def walk(path: Path, *, given: bool = False) -> Iterator[Path]:
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode) and _is_media(path):
                yield path
            elif not stat.S_ISDIR(mode):
                console.print(f"mien: skipped {path}, which is neither a video nor an image")
            elif path.is_symlink() and not given:  # Following links could go round in a circle.
                console.print(f"mien: skipped {path}, a link to a folder; give it as an input to have it read")
            else:
                for inner in sorted(path.iterdir()):
                    yield from walk(inner)
        except OSError as error:
            report(MienError("missing_input", f"cannot read {path}: {error.strerror}"))

    for path in paths:
        yield from walk(path, given=True) if path.is_dir() else [path]


def _check_outputs(inputs: list[Path], output: Path | None, overlay: Path | None, overwrite: bool) -> None:
    if not inputs:
        raise MienError("missing_input", "there is no video or image to analyse")
    if output and output.suffix.lower() != ".jsonl":
        raise MienError("bad_output", f"{output} must end in .jsonl")
    if overlay:
        if len(inputs) > 1:
            raise MienError("bad_output", f"--overlay takes one input, not {len(inputs)}")
        suffixes = (".png", ".jpg", ".jpeg") if _is_image(inputs[0]) else (".mp4",)
        if overlay.suffix.lower() not in suffixes:
            raise MienError("bad_output", f"the overlay of {inputs[0]} must end in {' or '.join(suffixes)}")
    for path in filter(None, (output, overlay)):
        try:
            _check_writable(path, inputs, overwrite)
        except OSError as error:
            raise MienError("bad_output", f"cannot write {path}: {error.strerror}") from None


def _check_writable(path: Path, inputs: list[Path], overwrite: bool) -> None:
    if not path.parent.is_dir():
        raise MienError("bad_output", f"the folder {path.parent} does not exist")
    if not path.exists():
        # Only trying tells whether a file can be made. The name may be a link, which must stay.
        path.touch()
        path.resolve().unlink()
    elif path.is_dir():
        raise MienError("bad_output", f"{path} is a folder")
    elif any(map(path.samefile, inputs)):
        raise MienError("bad_output", f"{path} is an input")
    elif not overwrite:
        raise MienError("bad_output", f"{path} exists; pass --overwrite to replace it")
    elif not os.access(path, os.W_OK):
        raise MienError("bad_output", f"{path} is read-only")
