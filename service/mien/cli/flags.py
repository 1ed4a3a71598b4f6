"""The options of the analysis, as the flags that `mien analyze` and `mien live` share."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from mien.errors import MienError
from mien.options import Options

DEFAULTS = Options()
OUTPUTS, _ANALYSIS = "Outputs", "Analysis"
INTERRUPTED = 130  # the exit status
_MOST_DOCUMENT_BYTES = 2**20


def flag(panel: str, text: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=text, rich_help_panel=panel, metavar=metavar)


Overwrite = Annotated[bool, flag(OUTPUTS, "Replace outputs that exist.", "--overwrite")]
Faces = Annotated[
    str | None, flag(_ANALYSIS, "How many to follow: 1 to 32, or all. By default all in a file, and 1 live.")
]
Region = Annotated[str | None, flag(_ANALYSIS, "Look only there, in pixels.", metavar="X,Y,WIDTH,HEIGHT")]
Tracker = Annotated[str, flag(_ANALYSIS, "What follows the face: neural, tree, particles or aam.")]
Landmarks = Annotated[str | None, flag(_ANALYSIS, "70, 26, 23 or none. The default is the tracker's own.")]
Mirrored = Annotated[bool, flag(_ANALYSIS, "The frames are flipped like a mirror.")]
Smoothing = Annotated[bool, flag(_ANALYSIS, "Steady the points, pose and action units.")]
Sensitivity = Annotated[float, flag(_ANALYSIS, "0 to 1, for gestures and cues.")]
States = Annotated[bool, flag(_ANALYSIS, "Name an affective state.")]
Rules = Annotated[Path | None, flag(_ANALYSIS, "A JSON file with your own decision tree of states.")]
Include = Annotated[str | None, flag(_ANALYSIS, "More outputs, with commas: blendshapes, landmarks_3d, sides.")]
Fov = Annotated[float, flag(_ANALYSIS, "The camera's field of view across the picture's longer side, in degrees.")]


def options_among(arguments: Mapping[str, Any]) -> dict[str, object]:
    """The options that were given, out of all a command's arguments."""
    options = {name: value for name, value in arguments.items() if name in Options.model_fields and value is not None}
    if "rules" in options:
        options["rules"] = read_document(options["rules"], "bad_rules")
    return options


def read_document(path: Path, code: str) -> Any:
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
