"""The `mien` command."""

import gc
import importlib
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from mien.core.version import VERSION
from mien.errors import MienError
from mien.recordings.interruptions import handling

_COMMANDS = ("serve", "analyze", "live", "train", "evaluate", "render")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"mien {VERSION}")
        raise typer.Exit


def _check_opencv() -> None:
    """OpenCV's packages all install into the one folder cv2, so a later install can undo our requirement."""
    import cv2

    if int(cv2.__version__.partition(".")[0]) < 5:
        sys.exit(
            f"mien: needs OpenCV 5, but another package has put {cv2.__version__} in its place; "
            'run pip install --force-reinstall --no-deps "opencv-python-headless>=5"'
        )


def _before_any_command(
    context: typer.Context,
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")] = False,
) -> None:
    from mien.core.process import set_up_process  # Here, because it imports OpenCV.

    set_up_process()
    # SIGTERM and SIGHUP end a command as Ctrl-C does, which lets open files be finished. Uvicorn has its own handler.
    if context.invoked_subcommand != "serve":
        context.with_resource(handling(signal.default_int_handler))


def _app(first_argument: str) -> typer.Typer:
    """Only the command that is asked for is imported: the others would slow its start."""
    app = typer.Typer(
        help="Landmarks, action units, nods and shakes, and affective state from camera frames.",
        callback=_before_any_command,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    if first_argument != "--version":
        _check_opencv()
        for name in [first_argument] if first_argument in _COMMANDS else _COMMANDS:
            app.command()(getattr(importlib.import_module(f"mien.cli.{name}"), name))
    return app


def main() -> None:
    # Read when NumPy and OpenCV load. Each would start a thread for every core, which spins and is never needed.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic would read the metadata of every installed package, in search of plugins that watch its work.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    # What is imported lives as long as the process. Collecting among it, now and at exit, would only cost time.
    gc.disable()
    app = _app(next(iter(sys.argv[1:]), ""))
    gc.freeze()
    gc.enable()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("mien").setLevel(logging.INFO)
    try:
        app()
    except MienError as error:
        sys.exit(f"mien: {error} ({error.code})")
    except OSError as error:
        sys.exit(f"mien: {error}")
    except ModuleNotFoundError as error:
        if error.name != "numba":
            raise
        sys.exit("mien: this command needs the `classic` extra, which is one package: pip install numba")
