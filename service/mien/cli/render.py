"""`mien render`."""

from pathlib import Path
from typing import Annotated

import typer

from mien import datasets
from mien.cli.shared import DEFAULT_CACHE, DEFAULT_DATA


def render(
    out: Annotated[Path, typer.Argument(help="The folder for the videos and their labels.")],
    data: Annotated[Path, typer.Option(help="The folder that holds train/.")] = DEFAULT_DATA,
    seed: Annotated[int, typer.Option(min=0, help="0 gives the videos that `mien evaluate` scores.")] = 0,
    cache: Annotated[Path, typer.Option(help="Where archives are unpacked.")] = DEFAULT_CACHE / "data",
) -> None:
    """Render labelled test videos of gestures and states."""
    from mien.training.rendering import films, head  # Here, because the renderer needs numba.

    paths = head.head_files(datasets.folder(data / "train", "heads", cache), held_out=True)
    out.mkdir(parents=True, exist_ok=True)
    for kind in films.KINDS:
        for name, film in films.films(paths, kind, seed):
            film.save(out / f"{name}.mp4")
            print(out / f"{name}.mp4")
