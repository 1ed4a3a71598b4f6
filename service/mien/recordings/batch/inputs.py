"""Finds the videos, images and sequences of images among files and folders."""

import collections
import stat
from collections.abc import Callable, Iterator
from pathlib import Path

from mien.errors import MienError
from mien.export import record
from mien.frames.sequence import places_of, sequences_among
from mien.frames.suffixes import is_image, is_video
from mien.recordings.source import Source

Notify = Callable[[str | MienError], None]  # An error fails the run; a string is only a note.


def _is_system_file(path: Path) -> bool:
    """What a file manager leaves. On a foreign disk macOS gives each file a "._" twin, with the same suffix."""
    return path.name.startswith("._") or path.name in (".DS_Store", "Thumbs.db", "desktop.ini")


def find(paths: list[Path], notify: Notify, rate: float | None = None) -> list[Source]:
    """Folders are read in order of name. A file that is named twice counts once. `rate` is that of sequences."""

    def walk(path: Path, *, given: bool = False) -> Iterator[Path]:
        try:
            mode = path.stat().st_mode
            if path.name == record.FOLDER or (stat.S_ISREG(mode) and (_is_system_file(path) or record.is_ours(path))):
                return
            if stat.S_ISREG(mode) and (is_image(path) or is_video(path)):
                yield path
            elif not stat.S_ISDIR(mode):
                notify(f"skipped {path}, which is not a kind of video or image that Mien reads")
            elif path.is_symlink() and not given:  # Following links could go round in a circle.
                notify(f"skipped {path}, a link to a folder; give it as an input to have it read")
            else:
                for inner in sorted(path.iterdir()):
                    yield from walk(inner)
        except OSError as error:
            notify(MienError("missing_input", f"cannot read {path}: {error.strerror}"))

    found: dict[Path, Path] = {}
    for path in paths:
        for file in walk(path, given=True) if path.is_dir() else [path]:
            found.setdefault(file.absolute(), file)
    if not found:
        raise MienError("missing_input", "there is no video or image to analyse")
    sequence_of = _sequences(list(found.values()), rate, notify) if rate else {}
    return list(dict.fromkeys(sequence_of.get(file) or Source(file) for file in found.values()))


def _sequences(files: list[Path], rate: float, notify: Notify) -> dict[Path, Source]:
    """The sequence that each numbered image is in."""
    sequences = sequences_among(filter(is_image, files))
    if not sequences:
        raise MienError("missing_input", "sequence: no folder has images whose names differ only in their numbers")
    in_folder = collections.Counter(pattern.parent for pattern in sequences)
    sequence_of: dict[Path, Source] = {}
    for pattern, images in sequences.items():
        folder = pattern.parent if pattern.parent.name not in ("", "..") else pattern.parent.resolve()
        source = Source(folder if in_folder[pattern.parent] == 1 else pattern, tuple(images), rate)
        sequence_of |= dict.fromkeys(images, source)
        if missing := places_of(images)[-1] + 1 - len(images):
            notify(f"{source}: {missing:,} of its numbers have no image, so its frames have gaps")
    return sequence_of
