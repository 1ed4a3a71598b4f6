"""Finds the videos and images among files and folders."""

import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from mien import datasets
from mien.errors import MienError
from mien.export import record
from mien.frames.header import check_length

_VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".flv", ".f4v", ".mpg", ".mpeg", ".vob", ".mod"),
    *(".ts", ".mts", ".m2t", ".m2ts", ".tod", ".wmv", ".asf", ".ogv", ".gif", ".mxf", ".dv", ".y4m", ".nut"),
}

Tell = Callable[[str | MienError], None]  # An error fails the run; a string is only a note.


def is_image(path: Path) -> bool:
    return path.suffix.lower() in datasets.PICTURE_SUFFIXES


def read_image(path: Path) -> bytes:
    try:
        check_length(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise MienError("bad_image", f"cannot be read: {error.strerror}") from None


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _VIDEO_SUFFIXES


def _is_litter(path: Path) -> bool:
    """What a file manager leaves. On a foreign disk macOS gives each file a "._" twin, with the same suffix."""
    return path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")


def find(paths: list[Path], tell: Tell) -> list[Path]:
    """Folders are read in order of name. A file that is named twice counts once."""

    def walk(path: Path, *, given: bool = False) -> Iterator[Path]:
        try:
            mode = path.stat().st_mode
            if stat.S_ISREG(mode) and (_is_litter(path) or record.is_ours(path)):
                return
            if stat.S_ISREG(mode) and (is_image(path) or is_video(path)):
                yield path
            elif not stat.S_ISDIR(mode):
                tell(f"skipped {path}, which is not a kind of video or image that Mien reads")
            elif path.is_symlink() and not given:  # Following links could go round in a circle.
                tell(f"skipped {path}, a link to a folder; give it as an input to have it read")
            else:
                for inner in sorted(path.iterdir()):
                    yield from walk(inner)
        except OSError as error:
            tell(MienError("missing_input", f"cannot read {path}: {error.strerror}"))

    found: dict[Path, Path] = {}
    for path in paths:
        for file in walk(path, given=True) if path.is_dir() else [path]:
            found.setdefault(file.absolute(), file)
    if not found:
        raise MienError("missing_input", "there is no video or image to analyse")
    return list(found.values())
