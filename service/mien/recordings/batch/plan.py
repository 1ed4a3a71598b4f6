"""Decides, before any work, which outputs are written from which inputs, and refuses what would lose something."""

import collections
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from mien.errors import MienError
from mien.export import annotations, record
from mien.export.record import Provenance
from mien.recordings.batch import study
from mien.recordings.batch.collector import Kind
from mien.recordings.batch.inputs import Notify
from mien.recordings.batch.targets import REPLACE, Target, check_suffix, identities
from mien.recordings.source import Source

_PICTURE_OVERLAYS, _VIDEO_OVERLAYS = (".png", ".jpg", ".jpeg"), (".mp4",)
_SUFFIXES: dict[Kind, tuple[str, ...]] = {
    "rows": (".csv", ".jsonl"),
    "episodes": annotations.SUFFIXES,
    "overlay": _VIDEO_OVERLAYS + _PICTURE_OVERLAYS,
    "report": (".html", ".htm"),
    "summary": (".csv",),
}
_OVERVIEW = "index.html"


def shared_targets(sources: list[Source], names: Mapping[Kind, Path], overwrite: bool) -> list[Target]:
    """Each output holds all the inputs."""
    targets = [Target.at(kind, path, sources) for kind, path in names.items()]
    _check_distinct(targets)
    inputs = identities(file for source in sources for file in source.files)
    for target, path in zip(targets, names.values(), strict=True):
        check_suffix(path, _overlay_suffixes(sources[0]) if target.kind == "overlay" else _SUFFIXES[target.kind])
        if len(sources) > 1 and (target.kind == "overlay" or (target.kind == "episodes" and target.suffix != ".csv")):
            raise MienError("bad_output", f"{path} can hold one input, not {len(sources)}; for more, add --out-dir")
        if target.kind == "overlay" and sources[0].is_pipe:
            raise MienError("bad_output", f"--overlay reads its input twice, and {sources[0]} can be read only once")
        if not path.parent.is_dir():
            raise MienError("bad_output", f"the folder {path.parent} does not exist")
        target.check_free(inputs, overwrite)
    return targets


class _Stems(NamedTuple):
    usual: Path
    other: Path  # what an earlier run would have used, before a namesake came or went


@dataclass(frozen=True, slots=True)
class Folder:
    """Each input has outputs of its own in it, which are named by the input's stem."""

    path: Path
    stems: dict[Source, _Stems]

    @classmethod
    def of(cls, path: Path, given: list[Path], sources: list[Source], notify: Notify) -> "Folder":
        folder = cls(path, _mirrored(path, given, sources))
        folder._keep_earlier_places(notify)
        return folder

    def _keep_earlier_places(self, notify: Notify) -> None:
        """A run over another part of the study mirrored it from another folder. Two places would count a file twice."""
        expected = {(stems.usual.parent, source.name) for source, stems in self.stems.items()}
        stems = {stem for both in self.stems.values() for stem in both}
        others = (path for path in study.outputs_in(self.path) if not stems.intersection(_possible_stems(path)))
        elsewhere = collections.defaultdict(list)
        for place, entry in study.entries(others).items():
            if place not in expected and entry.input.file:
                elsewhere[place.name].append((entry.input.file, entry.outputs[0]))
        for source in [source for source in self.stems if source.name in elsewhere]:
            found = next((one for one in elsewhere[source.name] if one[0].matches(source.files)), None)
            if found and not self._has_outputs(source):
                elsewhere[source.name].remove(found)
                _, output = found
                stem = next(stem for stem in _possible_stems(output) if stem.name in (source.name, source.path.stem))
                self.stems[source] = _Stems(stem, stem)
                notify(f"{source} keeps the place that an earlier run gave it: {output}")

    def _has_outputs(self, source: Source) -> bool:
        return any(
            _is_named_for(Path(f"{stem}{end}"), source) for stem in self.stems[source] for end in _SUFFIXES["rows"]
        )

    def targets(
        self,
        sources: list[Source],
        endings: Mapping[Kind, Path],
        made_with: Provenance,
        overwrite: bool,
        notify: Notify,
    ) -> tuple[list[Target], list[Target]]:
        """Those of `sources` that no earlier run has finished, and those that cover the whole study."""
        own: dict[Kind, Path] = {"rows": Path("csv"), **endings}
        whole = [self._summary(own.pop("summary"))] if "summary" in own else []
        # Those of every shard, so that all refuse the same clashes.
        planned = [self._target(kind, ending, source) for kind, ending in own.items() for source in self.stems]
        if whole or "report" in own:
            whole = self._overview(planned, notify) + whole
        _check_distinct([*planned, *whole])
        inputs, ours = identities(file for source in self.stems for file in source.files), set(sources)
        targets = [one for one in planned if one.sources[0] in ours and (overwrite or not _is_finished(one, made_with))]
        for target in targets:
            target.check_free(inputs, overwrite or (target.path is not None and record.read(target.path) is not None))
        for target in whole:
            found = target.path and record.read(target.path)
            target.check_free(inputs, overwrite or bool(found and found.whole_study))
        return targets, whole

    def places(self) -> dict[study.Place, Source]:
        return {study.Place(stems.usual.parent, source.name): source for source, stems in self.stems.items()}

    def _overview(self, planned: list[Target], notify: Notify) -> list[Target]:
        """Nobody names this file, so it gives way to any other, even with --overwrite."""
        path = self.path / _OVERVIEW
        target = Target.at("report", path, [], in_folder=True)
        is_other = path.exists() and not ((found := record.read(path)) and found.whole_study)
        if is_other or any(one.path and _alike(one.path) == _alike(path) for one in planned):
            notify(f"no overview is written, because {path} is the name of another page")
            return []
        return [target]

    def _summary(self, path: Path) -> Target:
        if path.name.startswith("."):
            raise MienError("bad_output", f"--summary is one file for the whole study, such as summary.csv, not {path}")
        check_suffix(path, _SUFFIXES["summary"])
        inside = path.resolve().is_relative_to(self.path.resolve())
        if not inside and not path.parent.is_dir():
            raise MienError("bad_output", f"the folder {path.parent} does not exist")
        return Target.at("summary", path, [], in_folder=inside)

    def _target(self, kind: Kind, ending: Path, source: Source) -> Target:
        if ending.name != str(ending):
            raise MienError("bad_output", f"with --out-dir, give the ending of each output's name, not {ending}")
        usual, other = (_named(stem, ending.name.lstrip("."), kind, source) for stem in self.stems[source])
        # A second output would count the file twice in a study.
        return Target.at(kind, other if _is_named_for(other, source) else usual, [source], in_folder=True)


def _mirrored(folder: Path, given: list[Path], sources: list[Source]) -> dict[Source, _Stems]:
    """Each input's place in `folder`, which mirrors the inputs' folders. Namesakes keep their own suffixes."""
    paths = [source.path for source in sources]
    whole = {path: Path(os.path.abspath(path)) for path in (*given, *paths)}  # noqa: PTH100 (links must stay)
    if len({whole[path].drive.casefold() for path in given}) > 1:
        raise MienError("bad_output", "--out-dir mirrors the inputs' folders, so they must be on one drive")
    root = os.path.commonpath([*(whole[one] for one in given if one.is_dir()), *(whole[one].parent for one in paths)])
    long = {source: folder / whole[source.path].relative_to(root) for source in sources}
    short = {source: place if source.path.is_dir() else place.with_suffix("") for source, place in long.items()}
    namesakes = collections.Counter(map(_alike, short.values()))
    return {
        source: _Stems(long[source], stem) if namesakes[_alike(stem)] > 1 else _Stems(stem, long[source])
        for source, stem in short.items()
    }


def _possible_stems(output: Path) -> list[Path]:
    """The longest first. An ending may have dots of its own."""
    parts = output.name.split(".")
    return [output.parent / ".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)]


def _named(stem: Path, ending: str, kind: Kind, source: Source) -> Path:
    if kind == "episodes" and ending.lower() == "csv":  # That name is the frame table's.
        ending = f"episodes.{ending}"
    path = stem.with_name(f"{stem.name}.{ending}")
    check_suffix(path, _SUFFIXES[kind])
    if kind == "overlay" and path.suffix.lower() not in _overlay_suffixes(source):
        return path.with_suffix(_overlay_suffixes(source)[0])
    return path


def _is_named_for(output: Path, source: Source) -> bool:
    found = record.read(output)
    return bool(found and [Path(one.source).name for one in found.inputs] == [source.name] and output.exists())


def _alike(path: Path) -> str:
    return os.path.abspath(path).casefold()  # noqa: PTH100 (as on the disks of macOS and Windows)


def _check_distinct(targets: Iterable[Target]) -> None:
    def held(target: Target) -> str:
        return f"the {target.kind} of {target.sources[0] if len(target.sources) == 1 else 'all the inputs'}"

    taken: dict[str, Target] = {}
    for target in targets:
        if target.path and (other := taken.setdefault(_alike(target.path), target)) is not target:
            raise MienError("bad_output", f"{held(other)} and {held(target)} would both be written to {target.path}")


def _overlay_suffixes(source: Source) -> tuple[str, ...]:
    return _PICTURE_OVERLAYS if source.is_still else _VIDEO_OVERLAYS


def _is_finished(target: Target, made_with: Provenance) -> bool:
    """Raises if it was made in another way: a folder of mixed results would spoil a study in silence."""
    output, (source,) = target.path, target.sources
    if output is None or (found := record.read(output)) is None or not output.exists():
        return False
    if differing := made_with.differences(found.made_with):
        raise MienError("bad_output", f"{output} was made with other settings ({', '.join(differing)}); {REPLACE}")
    if len(found.inputs) == 1:
        (made_from,) = found.inputs
        if made_from.file and made_from.file.matches(source.files):
            return found.complete and output.stat().st_size > 0  # A run may have ended just as it emptied the file.
        if not made_from.file and made_from.status != "done":  # The run was killed before it knew the file.
            return False
        # A broken file may have been mended since, and a recording or a copy may have gone on.
        if made_from.source == str(source) and (
            made_from.status != "done" or (made_from.file and made_from.file.has_grown_into(source.files))
        ):
            return False
    raise MienError("bad_output", f"{output} was not made from {source} as it is now; {REPLACE}")
