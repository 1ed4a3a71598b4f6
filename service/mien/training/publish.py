"""Puts a trained model into a models folder, with its card and its line in the manifest."""

import hashlib
import io
import json
import shutil
from importlib import resources
from pathlib import Path

import numpy as np

from mien.core import model_files
from mien.errors import MienError
from mien.training.storage import Arrays, replacing
from mien.training.workspace import Workspace


def as_npz(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def refuse_shipped(folder: Path) -> None:
    if folder.resolve() == model_files.SHIPPED.resolve():
        raise MienError("bad_option", "a model of your own would replace the general one: give --models a new folder")


def current(folder: Path) -> Path:
    """Where the models that a run starts from are."""
    return folder if (folder / model_files.MANIFEST).exists() else model_files.SHIPPED


def _stock(folder: Path) -> None:
    """A new folder gets the shipped models, so that `--models` can use it as it is."""
    if current(folder) == folder:
        return
    folder.mkdir(parents=True, exist_ok=True)
    # The manifest goes last, so that an interrupted copy is done again.
    for path in sorted(model_files.SHIPPED.iterdir(), key=lambda path: path.name == model_files.MANIFEST):
        shutil.copyfile(path, folder / path.name)


def publish(workspace: Workspace, name: str, content: bytes, **facts: object) -> None:
    """`facts` fill the card, and are kept in the manifest."""
    folder, card = workspace.models, Path(name).with_suffix(".md").name
    facts = {"seed": workspace.seed, "share": workspace.share, "bytes": len(content), **facts}
    _stock(folder)
    files = model_files.read_manifest(folder)["files"]
    files[name] = {"sha256": hashlib.sha256(content).hexdigest(), **facts}
    manifest = {"format_version": model_files.FORMAT_VERSION, "files": dict(sorted(files.items()))}
    template = (resources.files(__package__) / "cards" / card).read_text("utf-8")
    for file, written in (
        (name, content),
        (card, template.format(**facts).encode()),
        (model_files.MANIFEST, f"{json.dumps(manifest, indent=2)}\n".encode()),
    ):
        with replacing(folder / file) as unfinished:
            unfinished.write_bytes(written)
