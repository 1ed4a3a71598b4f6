"""Decides, before any work, which outputs are written from which inputs, and refuses what would lose something."""

import collections
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from mien.errors import MienError
from mien.export import record
from mien.export.record import Provenance
from mien.recordings.batch.inputs import is_image

Kind = Literal["rows", "overlay", "report"]

_PICTURE_OVERLAYS, _VIDEO_OVERLAYS = (".png", ".jpg", ".jpeg"), (".mp4",)
_SUFFIXES = {"rows": (".csv", ".jsonl"), "report": (".html", ".htm"), "overlay": _VIDEO_OVERLAYS + _PICTURE_OVERLAYS}
_REPLACE = "pass --overwrite to replace it"


@dataclass(frozen=True, slots=True)
class Target:
    kind: Kind
    path: Path | None  # None is standard output
    sources: list[Path]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower() if self.path else ".jsonl"


class Stems(NamedTuple):
    usual: Path
    former: Path  # what an earlier run would have used, before a namesake came or went


def together(inputs: list[Path], names: dict[Kind, Path], overwrite: bool) -> list[Target]:
    """Each output holds all the inputs."""
    if "overlay" in names and len(inputs) > 1:
        raise MienError("bad_output", f"--overlay takes one input, not {len(inputs)}; for more, add --out-dir")
    if "overlay" in names and not inputs[0].is_file():
        raise MienError("bad_output", f"--overlay reads its input twice, and {inputs[0]} can be read only once")
    identities = set(map(_identity, inputs))
    for kind, path in names.items():
        _check_suffix(path, _overlay_suffixes(inputs[0]) if kind == "overlay" else _SUFFIXES[kind])
        if not os.path.isdir(path.parent):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
            raise MienError("bad_output", f"the folder {path.parent} does not exist")
        _check_free(path, identities, overwrite)
    targets = [Target(kind, path, inputs) for kind, path in names.items()]
    return targets if "rows" in names else [Target("rows", None, inputs), *targets]


def apart(stems: dict[Path, Stems], endings: dict[Kind, Path], made_with: Provenance, overwrite: bool) -> list[Target]:
    """Each input has outputs of its own, named by its stem. Those that an earlier run finished are left out."""
    identities, targets = set(map(_identity, stems)), []
    taken: dict[str, Path] = {}
    usual: dict[Kind, Path] = {"rows": Path("csv")}
    for kind, ending in (usual | endings).items():
        if ending.name != str(ending):
            raise MienError("bad_output", f"with --out-dir, give the ending of each output's name, not {ending}")
        for source, stem in stems.items():
            path, former = (_named(each, ending.name, kind, source) for each in stem)
            if _is_named_for(former, source):  # A second output would count the file twice in a study.
                path = former
            if (other := taken.setdefault(_alike(path), source)) != source:
                raise MienError("bad_output", f"{other} and {source} would both be written to {path}")
            if overwrite or not _is_finished(path, source, made_with):
                _check_free(path, identities, overwrite or record.read(path) is not None)
                targets.append(Target(kind, path, [source]))
    return targets


def _named(stem: Path, ending: str, kind: Kind, source: Path) -> Path:
    path = stem.with_name(f"{stem.name}.{ending.lstrip('.')}")
    _check_suffix(path, _SUFFIXES[kind])
    if kind == "overlay" and path.suffix.lower() not in _overlay_suffixes(source):
        return path.with_suffix(_overlay_suffixes(source)[0])
    return path


def _is_named_for(output: Path, source: Path) -> bool:
    found = record.read(output)
    names = [Path(one.source).name for one in found.inputs] if found else []
    return names == [record.printable(source.name)] and output.exists()


def stems_in(folder: Path, given: list[Path], inputs: list[Path]) -> dict[Path, Stems]:
    """Each input's place in `folder`, which mirrors the inputs' folders. Namesakes keep their own suffixes."""
    whole = {path: Path(os.path.abspath(path)) for path in (*given, *inputs)}  # noqa: PTH100 (links must stay)
    if len({whole[path].drive.casefold() for path in given}) > 1:
        raise MienError("bad_output", "--out-dir mirrors the inputs' folders, so they must be on one drive")
    root = os.path.commonpath([whole[path] if path.is_dir() else whole[path].parent for path in given])
    places = {source: folder / whole[source].relative_to(root) for source in inputs}
    namesakes = collections.Counter(_alike(place.with_suffix("")) for place in places.values())
    stems = {}
    for source, place in places.items():
        short = place.with_suffix("")
        stems[source] = Stems(place, short) if namesakes[_alike(short)] > 1 else Stems(short, place)
    return stems


def _alike(path: Path) -> str:
    return str(path).casefold()  # as on the disks of macOS and Windows


def _overlay_suffixes(source: Path) -> tuple[str, ...]:
    return _PICTURE_OVERLAYS if is_image(source) else _VIDEO_OVERLAYS


def _check_suffix(path: Path, suffixes: tuple[str, ...]) -> None:
    if path.suffix.lower() not in suffixes:
        raise MienError("bad_output", f"{path} must end in {' or '.join(suffixes)}")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _is_finished(output: Path, source: Path, made_with: Provenance) -> bool:
    """Raises if it was made in another way: a folder of mixed results would spoil a study in silence."""
    if (found := record.read(output)) is None or not output.exists():
        return False
    ours, theirs = (
        {**one.options, "version": one.version, "models": one.models} for one in (made_with, found.made_with)
    )
    if differing := [name for name in ours if ours[name] != theirs.get(name)]:
        raise MienError("bad_output", f"{output} was made with other settings ({', '.join(differing)}); {_REPLACE}")
    if len(found.inputs) != 1 or not _is_of(found.inputs[0], source):
        raise MienError("bad_output", f"{output} was not made from {source} as it is now; {_REPLACE}")
    return found.complete


def _is_of(made_from: record.Input, source: Path) -> bool:
    if made_from.file and made_from.file.matches(source):
        return True
    # A broken file may have been mended since, and a run that was killed left no fingerprint.
    return made_from.status != "done" and (made_from.source == record.printable(source) or not made_from.file)


def _check_free(output: Path, inputs: set[tuple[int, int]], overwrite: bool) -> None:
    # A record whose output is gone holds nothing of worth, and nor does the draft that a killed run left.
    stale = overwrite or bool(record.read(output))
    for path, replace in ((output, overwrite), (record.path_for(output), stale), (record.draft_for(output), True)):
        try:
            _check_writable(path, inputs, replace)
        except OSError as error:
            raise MienError("bad_output", f"cannot write {path}: {error.strerror}") from None


def _check_writable(path: Path, inputs: set[tuple[int, int]], replace: bool) -> None:
    if not path.exists():
        # Only trying tells whether a file can be made. The name may be a link, which must stay.
        first_new = next(place for place in (path, *path.parents) if place.parent.exists())
        first_new.touch()
        first_new.resolve().unlink()
    elif path.is_dir():
        raise MienError("bad_output", f"{path} is a folder")
    elif _identity(path) in inputs:
        raise MienError("bad_output", f"{path} is an input")
    elif not replace:
        raise MienError("bad_output", f"{path} exists; {_REPLACE}")
    elif not os.access(path, os.W_OK):
        raise MienError("bad_output", f"{path} is read-only")
