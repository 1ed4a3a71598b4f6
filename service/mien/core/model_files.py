"""The files of a models folder: their names, and reading them against the manifest."""

import hashlib
import importlib.util
import io
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mien.errors import MienError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
CASCADE, PROPOSALS, LANDMARKS, NEUTRAL_FACE = "face-cascade.npz", "proposals.onnx", "landmarks.onnx", "neutral-face.npz"
ACTIONS, STUMPS, TREE = "actions.onnx", "stumps.npz", "tree.npz"
AAM, PARTICLES = "aam.npz", "particles.npz"
EYES, MOUTH, GATE = "eyes.onnx", "mouth.onnx", "gate.onnx"

Folder = Path  # The stages name it so, and leave all reading of files to this module.
Loaded = TypeVar("Loaded")

_PACKAGE = Path(__file__).parents[1]
# Inside the package in a wheel, and at the root in a checkout.
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"


def folder_of(given: Path | str | None) -> Path:
    return Path(given).resolve() if given else SHIPPED


def holder_of(folder: Folder, name: str) -> Path:
    """For a model that depends on no other. A folder that was made without it uses the shipped one."""
    return folder if name in read_manifest(folder)["files"] else SHIPPED


def checksum(folder: Path, *names: str) -> str:
    """Names what the models measure. One that was quantised after its release keeps its name, and so its baselines."""
    entries = [_entry(folder, name) for name in names]
    return "".join(entry.get("quantised_from", entry["sha256"])[:8] for entry in entries)


def need_numba(what: str) -> None:
    if importlib.util.find_spec("numba") is None:
        raise MienError("bad_option", f"{what} needs the `classic` extra, which is one package: pip install numba")


def from_arrays(folder: Path, name: str, build: Callable[[Any], Loaded]) -> Loaded:
    return opened(folder, name, lambda content: build(np.load(io.BytesIO(content))))


def opened(folder: Path, name: str, build: Callable[[bytes], Loaded]) -> Loaded:
    content = read(folder, name)
    try:
        return build(content)
    except ImportError:
        raise
    except Exception as error:  # ONNX Runtime's errors have no narrower base.
        raise MienError("bad_model", f"cannot use the model file {folder / name}: {error}") from error


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        version = manifest["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MienError("bad_model", f"cannot read {path}: {error}") from None
    if version != FORMAT_VERSION:
        raise MienError("bad_model", f"{path} has format version {version}; this release reads {FORMAT_VERSION}")
    files = manifest.get("files")
    if not isinstance(files, dict) or not all(
        isinstance(entry, dict) and "sha256" in entry for entry in files.values()
    ):
        raise MienError("bad_model", f"{path} does not list its files, each with a sha256")
    return manifest


def _entry(folder: Path, name: str) -> dict[str, Any]:
    entry: dict[str, Any] | None = read_manifest(folder)["files"].get(name)
    if not entry:
        raise MienError("bad_model", f"the model file {folder / name} is missing from {MANIFEST}")
    return entry


def read(folder: Path, name: str) -> bytes:
    path, listed = folder / name, _entry(folder, name)["sha256"]
    try:
        content = path.read_bytes()
    except OSError as error:
        raise MienError("bad_model", f"cannot read the model file {path}: {error.strerror}") from None
    if hashlib.sha256(content).hexdigest() != listed:
        raise MienError("bad_model", f"the model file {path} does not match its checksum in {MANIFEST}")
    return content
