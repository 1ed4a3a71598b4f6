"""One HTML page with a line for each file of a study."""

from collections.abc import Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote

from mien.actions import units
from mien.export import markup
from mien.export.record import Input, Provenance
from mien.export.summary import SHARES, Row

FACIAL_UNITS = [name for name in units.NAMES if name not in units.HEAD]
_COUNTS = ("nods", "shakes", "blinks")


def page(title: str, inputs: Sequence[Input], reports: Sequence[Path | None], made_with: Provenance) -> str:
    """`reports` are the files' own pages, relative to this one."""
    links = [quote(report.as_posix(), errors="surrogateescape") if report else None for report in reports]
    return markup.document("overview", title, sections(inputs, links), made_with)


def sections(inputs: Sequence[Input], links: Sequence[str | None]) -> str:
    names = [
        f'<a href="{link}">{escape(one.source)}</a>' if link else escape(one.source)
        for one, link in zip(inputs, links, strict=True)
    ]
    unfinished = sum(one.status != "done" for one in inputs)
    totals = {"Files": markup.count(len(inputs)), "Unfinished": markup.count(unfinished), **figures(inputs)}
    return markup.tiles(totals) + _files(inputs, names) + _units(inputs, names)


def trouble(one: Input) -> str:
    if one.status == "done":
        return ""
    unfinished = "The run was interrupted before the end of this file." if one.frames else "It has no results yet."
    return escape(one.error or unfinished)


def figures(inputs: Sequence[Input]) -> dict[str, str]:
    """Of the files together."""
    frames, seconds = sum(one.frames for one in inputs), sum(one.seconds for one in inputs)
    faces = [row for one in inputs for row in one.summary]
    length = markup.clock(seconds, fine=seconds < 10) if seconds else "still"
    return {
        "Length": length if frames else markup.UNKNOWN,
        "Frames": markup.count(frames or None),
        "Tracked": markup.percent(sum(one.frames_with_face for one in inputs) / frames if frames else None),
        "Faces": markup.count(len(faces) if frames else None),
        **counts(faces),
    }


def counts(faces: Sequence[Row]) -> dict[str, str]:
    known = {name: [value for row in faces if (value := row.get(name)) is not None] for name in _COUNTS}
    return {name.title(): markup.count(sum(values) if values else None) for name, values in known.items()}


def shares(faces: Sequence[Row]) -> dict[str, str]:
    return {name.replace("_", " ").capitalize(): markup.percent(_share(faces, name)) for name in SHARES}


def _share(faces: Sequence[Row], name: str) -> float | None:
    """Each face counts by its frames."""
    known = [(share, row["frames"] or 0) for row in faces if (share := row.get(f"{name}_share")) is not None]
    return sum(share * frames for share, frames in known) / sum(frames for _, frames in known) if known else None


def _files(inputs: Sequence[Input], names: Sequence[str]) -> str:
    rows = [
        {"File": name + f'<small class="trouble">{trouble(one)}</small>' * (one.status != "done")}
        | figures([one])
        | shares(one.summary)
        for one, name in zip(inputs, names, strict=True)
    ]
    return (
        f'<section class="card"><h3>Files</h3>{markup.table(list(rows[0]), map(dict.values, rows), "wide")}</section>'
    )


def _units(inputs: Sequence[Input], names: Sequence[str]) -> str:
    def shaded(share: float | None) -> str:
        if share is None:
            return markup.UNKNOWN
        return f'<span style="--share:{share:.0%}">{markup.percent(share).removesuffix("%")}</span>'

    rows = [
        [name, *(shaded(_share(one.summary, unit)) for unit in FACIAL_UNITS)]
        for one, name in zip(inputs, names, strict=True)
        if one.summary
    ]
    if not rows:
        return ""
    key = ", ".join(f"{name[2:]} {units.TITLES[name]}" for name in FACIAL_UNITS)
    return (
        '<section class="card"><h3>Action units <small>the percentage of frames in which each is present</small></h3>'
        f"{markup.table(['File', *(name[2:] for name in FACIAL_UNITS)], rows, 'wide shaded')}"
        f'<p class="note">{key}.</p></section>'
    )
