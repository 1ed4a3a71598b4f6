"""`mien live`."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

import typer

from mien.cli import flags, live_view, progress
from mien.cli.flags import DEFAULTS, OUTPUTS, flag
from mien.cli.shared import ModelsFlag
from mien.export.osc import OscSender
from mien.export.record import Provenance
from mien.frames.live import LiveSource
from mien.recordings.batch.collector import Kind
from mien.recordings.interruptions import interruptions
from mien.recordings.live import result_of
from mien.recordings.live_outputs import LiveOutputs
from mien.recordings.orientation import Orientation, described
from mien.session import Session


def live(  # noqa: PLR0913 (one for each flag)
    source: Annotated[
        str, typer.Argument(help="A camera's number or device, an RTSP or HTTP address, or a file to play.")
    ] = "0",
    output: Annotated[Path | None, flag(OUTPUTS, "A .csv or .jsonl file.", "--output", "-o")] = None,
    overlay: Annotated[Path | None, flag(OUTPUTS, "An .mp4 file of the video, with the results drawn on it.")] = None,
    osc: Annotated[
        str | None, flag(OUTPUTS, "Send OSC there: VMC for avatars, and signals under /mien/.", metavar="HOST:PORT")
    ] = None,
    overwrite: flags.Overwrite = False,
    seconds: Annotated[float | None, typer.Option(help="End after this long. Otherwise Ctrl-C ends it.")] = None,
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
    models: ModelsFlag = None,
) -> None:
    """Analyse a camera or a stream as it happens: in the terminal, into files, and over OSC."""
    options, messages = flags.options_among(locals()), progress.Messages()
    if osc:
        options["include"] = f"{include or ''},blendshapes"
    session = Session(models=models, **options)
    made_with = Provenance.of(session.options.model_dump(mode="json"), models)
    asked: dict[Kind, Path | None] = {"rows": output, "overlay": overlay}
    names: dict[Kind, Path | None] = {kind: name for kind, name in asked.items() if name}
    if not (names or osc or sys.stdout.isatty()):
        names["rows"] = None

    orientation = Orientation()
    with contextlib.ExitStack() as stack:
        frames = LiveSource(source, seconds=seconds, notify=messages.notify, stop=stack.enter_context(interruptions()))
        outputs = stack.enter_context(LiveOutputs(frames.name, names, session.options, made_with, overwrite))
        sender = stack.enter_context(OscSender(osc, mirrored, messages.notify)) if osc else None
        # In a pipeline, the next program has the terminal.
        shown = sys.stderr.isatty() and None not in names.values()
        show = stack.enter_context(live_view.showing(frames.name)) if shown else None
        for frame in frames:
            result = result_of(frame, session)
            if sender:  # First, because it is the one that someone waits for.
                sender.send(result)
            outputs.add(frame, result)
            if not outputs.input.frames_with_face:
                orientation.see(frame)
            if show:
                show(result)
    if outputs.input.frames and not outputs.input.frames_with_face:
        degrees = 0 if region else orientation.rotation(tracker, models)
        messages.notify(f"no face was found in {frames.name}" + f": {described(degrees)}" * bool(degrees))
    if sys.stdout.isatty():
        messages.name_outputs(outputs.written, None, [])
