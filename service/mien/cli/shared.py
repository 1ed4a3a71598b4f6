"""Flags that several commands have."""

import os
from pathlib import Path
from typing import Annotated

import typer

# Path.home() raises for a user without a home, as in a container, where `mien analyze` must still start.
DEFAULT_CACHE = Path(os.path.expanduser("~/.cache/mien"))  # noqa: PTH111
DEFAULT_PEERS = Path("../shared/data/peers")

ModelsFlag = Annotated[Path | None, typer.Option(envvar="MIEN_MODELS", help="A folder of your own models.")]
PeersFlag = Annotated[Path, typer.Option(help="The folder with face_landmarker.task and mesh-to-70.csv.")]
