"""Finds a data set, as a folder or as archives, for training and evaluation."""

import csv
import hashlib
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mien.core.arrays import Pixels, Points
from mien.errors import MienError
from mien.frames.suffixes import is_image
from mien.geometry import landmarks as lm

_ADVICE = "Mien comes without data sets: prepare them as its manual says, and name their folder with --data"


def _archives(data: Path, name: str) -> list[Path]:
    return sorted(path for path in data.glob("*.zip") if re.fullmatch(rf"{name}(-\d+)?", path.stem))


def _identity(archives: list[Path]) -> str:
    """Tells sets of the same name apart, without reading gigabytes."""
    facts = [(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in archives]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def exists(data: Path, name: str) -> bool:
    return (data / name).is_dir() or bool(_archives(data, name))


def set_folder(root: Path, name: str, cache: Path) -> Path:
    """`root` holds eval/ and train/."""
    return folder(root / ("train" if name in ("fairface", "heads", "scenes") else "eval"), name, cache)


def folder(data: Path, name: str, cache: Path) -> Path:
    """`data/name`, or else the folder that `name.zip` or `name-1.zip`, `name-2.zip`... make under `cache`."""
    if (data / name).is_dir():
        return data / name
    archives = _archives(data, name)
    if not archives:
        raise MienError("missing_input", f"{data} has neither a folder {name} nor {name}.zip; {_ADVICE}")
    unpacked = cache / f"{name}-{_identity(archives)}"
    if not unpacked.is_dir():
        unfinished = unpacked.with_suffix(".partial")
        for archive in archives:
            try:
                with zipfile.ZipFile(archive) as opened:
                    opened.extractall(unfinished)
            except zipfile.BadZipFile as error:
                raise MienError("missing_input", f"cannot unpack {archive}: {error}") from None
        if not (unfinished / name).is_dir():
            raise MienError("missing_input", f"{archives[0]} does not hold a folder {name}")
        (unfinished / name).rename(unpacked)
        shutil.rmtree(unfinished)
    return unpacked


def files(root: Path) -> list[Path]:
    """Without the hidden ones, such as the `._` twins that macOS adds."""
    return sorted(path for path in required(root).rglob("[!.]*") if path.is_file())


def pictures(root: Path) -> list[Path]:
    found = [path for path in files(root) if is_image(path)]
    if not found:
        raise MienError("missing_input", f"{root} holds no pictures")
    return found


def read(path: Path, *, colour: bool = False) -> Pixels:
    encoded = np.fromfile(path, np.uint8)
    picture = cv2.imdecode(encoded, cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE) if encoded.size else None
    if picture is None:
        raise MienError("bad_image", f"{path} is not a readable picture")
    return np.asarray(picture)


def scenes(root: Path, *, held_out: bool = False) -> list[Path]:
    """Every fifth face-free scene is kept out of training, to count false faces on."""
    return [path for index, path in enumerate(pictures(root)) if (index % 5 == 0) == held_out]


def required(path: Path) -> Path:
    if not path.exists():
        raise MienError("missing_input", f"{path} does not exist")
    return path


def labels(root: Path, *columns: str) -> list[dict[str, str]]:
    """The rows of `labels.csv`, each with `file` and the `columns`."""
    path, needed = required(root / "labels.csv"), ("file", *columns)
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    if not rows or not all(row.get(column) for row in rows for column in needed):
        raise MienError("bad_labels", f"{path} needs rows that each have {', '.join(needed)}")
    return rows


def labelled_pictures(root: Path) -> Iterator[tuple[Path, Points]]:
    """Those with an iBUG .pts file beside them."""
    for path in pictures(root):
        if (pts := path.with_suffix(".pts")).exists():
            try:
                notes = ("version", "n_points", "{", "}")
                pairs = np.loadtxt(pts, comments=notes, usecols=(0, 1), ndmin=2, encoding="utf-8-sig")
            except ValueError as error:
                raise MienError("bad_labels", f"{pts} is not a list of points: {error}") from None
            yield path, lm.as_points(pairs - 1)  # The files count pixels from 1.
