"""Flags that several commands have."""

import os
from pathlib import Path
from typing import Annotated

import typer

# Path.home() raises for a user without a home, as in a container, where `mien analyze` must still start.
DEFAULT_CACHE = Path(os.path.expanduser("~/.cache/mien"))  # noqa: PTH111
DEFAULT_DATA = Path("../shared/data")

ModelsFlag = Annotated[Path | None, typer.Option(envvar="MIEN_MODELS", help="A folder of your own models.")]
PEERS_HELP = "The folder with face_landmarker.task and mesh-to-70.csv."
