"""The `mien` command."""

import logging
import signal
import sys
import warnings

import cv2
import typer

from mien.cli import analyze, evaluate, serve, train
from mien.errors import MienError

app = typer.Typer(
    help="Landmarks, action units, nods and shakes, and affective state from camera frames.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (serve.serve, analyze.analyze, train.train, evaluate.evaluate):
    app.command()(command)


@app.callback()
def _end_on_sigterm_as_on_ctrl_c(context: typer.Context) -> None:
    # The interrupt lets open files be finished. Uvicorn has a handler of its own.
    if context.invoked_subcommand != "serve":
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        context.call_on_close(lambda: signal.signal(signal.SIGTERM, before))


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mien").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module="PIL")  # A header that it warns about gets an error of our own.
    cv2.setNumThreads(1)  # Its pool costs more than it saves on pictures this small.
    try:
        app()
    except MienError as error:
        sys.exit(f"mien: {error} ({error.code})")
    except OSError as error:
        sys.exit(f"mien: {error}")
