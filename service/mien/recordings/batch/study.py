"""The summary and the overview of a folder of outputs. They come from its records, whichever runs made those."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mien.export import files, overview, record, summary
from mien.export.record import Input, Provenance, Record
from mien.recordings.batch.inputs import Notify
from mien.recordings.batch.targets import Target


class Place(NamedTuple):
    """Tells a study's files apart, since the same file has another path from another folder."""

    folder: Path  # of its outputs
    name: str  # of the input


@dataclass(slots=True)
class Entry:
    input: Input
    made_with: Provenance | None = None
    outputs: list[Path] = field(default_factory=list)


def outputs_in(folder: Path) -> dict[Path, int]:
    """Those that may have a record, from the oldest record to the newest, with its time."""
    times = {}
    for path, output in record.all_in(folder):
        with contextlib.suppress(OSError):  # Another run has just moved it.
            times[output] = path.stat().st_mtime_ns
    return dict(sorted(times.items(), key=lambda item: (item[1], item[0])))


def entries(outputs: Iterable[Path]) -> dict[Place, Entry]:
    """Of each file, what the last record says that covers all of it, or else the last record."""
    found: dict[Place, Entry] = {}
    for output in outputs:
        if (made := record.read(output)) and len(made.inputs) == 1 and not made.whole_study and output.exists():
            (one,) = made.inputs
            entry = found.setdefault(Place(output.parent, Path(one.source).name), Entry(one))
            entry.outputs.append(output)
            if made.complete or entry.input.status != "done":
                entry.input, entry.made_with = one, made.made_with
    return found


def write(
    folder: Path, targets: list[Target], given: Mapping[Place, Input], made_with: Provenance, notify: Notify
) -> None:
    """`given` has this run's inputs, so that those without any result are listed too."""
    used, found = None, {}
    # Shards that end together each write the files. One that worked from too few records sees that, and writes again.
    while (outputs := _of_single_files(folder, targets)) != used:
        used, found = outputs, {place: Entry(one) for place, one in given.items()} | entries(outputs)
        ordered = [found[place] for place in sorted(found)]
        for target in targets:
            _write(target, ordered, made_with)
    differing = {name for one in found.values() if one.made_with for name in made_with.differences(one.made_with)}
    if differing:
        notify(f"the files in {folder} were not all made with the same settings ({', '.join(sorted(differing))})")


def _of_single_files(folder: Path, targets: list[Target]) -> dict[Path, int]:
    own = {target.path.name for target in targets if target.path}

    def covers_the_study(output: Path) -> bool:
        return output.name in own and bool((found := record.read(output)) and found.whole_study)

    return {output: time for output, time in outputs_in(folder).items() if not covers_the_study(output)}


def _write(target: Target, found: list[Entry], made_with: Provenance) -> None:
    assert target.path
    inputs = [entry.input for entry in found]
    if target.kind == "summary":
        text = summary.table(inputs)
    else:
        pages = [next((one for one in entry.outputs if one.suffix.lower().startswith(".htm")), None) for entry in found]
        links = [page and page.relative_to(target.path.parent) for page in pages]
        text = overview.page(target.path.parent.resolve().name, inputs, links, made_with)
    brief = [one.model_copy(update={"baselines": {}, "summary": []}) for one in inputs]
    made = Record(complete=False, whole_study=True, made_with=made_with, inputs=brief)
    record.write(target.path, made, hidden=target.in_folder)
    files.replace(target.path, text)
    if all(one.status == "done" for one in inputs):
        record.write(target.path, made.model_copy(update={"complete": True}), hidden=target.in_folder)
