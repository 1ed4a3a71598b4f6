"""Flags that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CACHE = Path.home() / ".cache" / "mien"
DEFAULT_PEERS = Path("../shared/data/peers")

ModelsFlag = Annotated[Path | None, typer.Option(envvar="MIEN_MODELS", help="A folder of your own models.")]
PeersFlag = Annotated[Path, typer.Option(help="The folder with face_landmarker.task and mesh-to-70.csv.")]
