"""One HTML page about some files, with no script and nothing loaded from elsewhere."""

import json
import math
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path

from mien.export.digest import COUNTED, FACIAL_UNITS, Digest, Track
from mien.export.plots import Plots, clock
from mien.export.record import Input, Provenance
from mien.export.titles import TITLES
from mien.geometry.pose import Pose

_MOST_PLOTTED = 8  # faces of one file. The others are only listed.
_MOST_UNFOLDED = 3  # files
_COLOURS = {
    "neutral": "var(--neutral)",
    "agreeing": "#2a9d6f",
    "disagreeing": "#e07b28",
    "concentrating": "#3b78d8",
    "interested": "#e6bb2c",
    "thinking": "#8f6bd1",
    "unsure": "#45b5cf",
    "angry": "#d2434f",
}
_GOLDEN_ANGLE = 137.5  # degrees of hue between the colours of an app's own states
_UPWARDS = {"yaw": "nose to the right", "pitch": "nose up", "roll": "clockwise"}
_BASELINES = {"prior": "the typical face", "learnt": "learnt from this face", "calibrated": "the given neutral face"}


def page(inputs: list[Input], digests: list[Digest | None], made_with: Provenance) -> str:
    # With its folder, since the files of a study's participants often have the same names.
    title = escape("/".join(Path(inputs[0].source).parts[-2:])) if len(inputs) == 1 else f"{len(inputs):,} files"
    labels = {label for digest in digests if digest for track in digest.tracks.values() for label in track.states}
    own = sorted(labels - _COLOURS.keys())
    colours = _COLOURS | {label: f"hsl({320 + _GOLDEN_ANGLE * n:.0f} 55% 52%)" for n, label in enumerate(own)}
    if len(inputs) == 1 and digests[0]:
        body = _file(inputs[0], digests[0], colours)
    else:
        unfolded = " open" * (len(inputs) <= _MOST_UNFOLDED)
        body = _overview(inputs, digests) + "".join(
            f'<details class="file"{unfolded}><summary><h2>{escape(one.source)}</h2></summary>'
            f'<div id="file-{index}">{_file(one, digest, colours)}</div></details>'
            for index, (one, digest) in enumerate(zip(inputs, digests, strict=True))
            if digest and digest.count > 1
        )
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{title} · Mien report</title><style>{style}</style></head><body><main>"
        f'<header><p class="brand">Mien report</p><h1>{title}</h1></header>'
        f"{body}{_method(made_with)}</main></body></html>\n"
    )


def _percent(part: int, whole: int) -> str:
    """Says 0% and 100% only where they are exact."""
    if not whole:
        return "&ndash;"
    return "&lt;1%" if 0 < part < whole / 100 else f"{min(round(100 * part / whole), 99 + (part == whole))}%"


def _counts(tracks: Iterable[Track]) -> list[str]:
    events = [track.events for track in tracks]
    return [f"{sum(each[name].total() for each in events):,}" for name in COUNTED]


def _figures(one: Input, digest: Digest) -> dict[str, str]:
    start, end = digest.span
    seconds = (end - start) * one.frames / max(one.frames - 1, 1)
    return {
        "Length": clock(seconds, fine=seconds < 10) if seconds else "still",
        "Frames": f"{one.frames:,}",
        "Tracked": _percent(one.frames_with_face, one.frames),
        "Faces": f"{len(digest.tracks):,}",
        **dict(zip(("Nods", "Shakes", "Blinks"), _counts(digest.tracks.values()), strict=True)),
    }


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    body = "".join(f"<tr>{''.join(f'<td>{cell}</td>' for cell in row)}</tr>" for row in rows)
    return f'<div class="scroll"><table><tr>{"".join(f"<th>{head}</th>" for head in heads)}</tr>{body}</table></div>'


def _trouble(one: Input) -> str:
    return escape(one.error or "The run was interrupted before the end of this file.") if one.status != "done" else ""


def _overview(inputs: list[Input], digests: list[Digest | None]) -> str:
    figures = [_figures(one, digest) if digest else None for one, digest in zip(inputs, digests, strict=True)]
    heads, rows = list(next(filter(None, figures))), []
    for index, (one, known) in enumerate(zip(inputs, figures, strict=True)):
        name = f'<a href="#file-{index}">{escape(one.source)}</a>' if one.frames > 1 else escape(one.source)
        note = f'<small class="trouble">{trouble}</small>' if (trouble := _trouble(one)) else ""
        rows.append([name + note, *(known.values() if known else ["&ndash;"] * len(heads))])
    return f'<section class="card">{_table(["File", *heads], rows)}</section>'


def _file(one: Input, digest: Digest, colours: Mapping[str, str]) -> str:
    tiles = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in _figures(one, digest).items())
    parts = [f'<p class="trouble banner">{trouble}</p>' if (trouble := _trouble(one)) else ""]
    parts.append(f'<dl class="tiles">{tiles}</dl>')
    plots, tracks = Plots(digest), digest.tracks
    tracked = _row("Face in view", plots.tracked(), _percent(one.frames_with_face, one.frames), "strip")
    parts.append(f'<section class="card"><h3>Tracking</h3>{tracked}{_axis(plots)}{_faces(digest)}</section>')
    longest = sorted(tracks, key=lambda key: -tracks[key].frames)[:_MOST_PLOTTED]
    parts += [_face(key, tracks[key], plots, colours) for key in sorted(longest)]
    return "".join(parts)


def _faces(digest: Digest) -> str:
    if len(digest.tracks) < 2:
        return "" if digest.tracks else '<p class="note">No face was found.</p>'
    rows = (
        [str(key), clock(track.start, fine=True), clock(track.end, fine=True), f"{track.frames:,}", *_counts([track])]
        for key, track in digest.tracks.items()
    )
    more = f" The {_MOST_PLOTTED} longest are plotted." * (len(digest.tracks) > _MOST_PLOTTED)
    return (
        _table(["Face", "From", "To", "Frames", "Nods", "Shakes", "Blinks"], rows)
        + f'<p class="note">A face is a track: someone who leaves and returns gets a new number.{more}</p>'
    )


def _row(label: str, plot: str, figure: str, style: str) -> str:
    return f'<div class="row {style}"><div>{label}</div><div class="plot">{plot}</div><div>{figure}</div></div>'


def _axis(plots: Plots) -> str:
    return f'<div class="row axis"><div></div><div>{plots.axis()}</div><div></div></div>'


def _face(key: int, track: Track, plots: Plots, colours: Mapping[str, str]) -> str:
    return (
        f'<section class="card"><h3>Face {key} <small>{clock(track.start)} to {clock(track.end)} · '
        f"baseline: {_BASELINES[track.baseline]}</small></h3>"
        f"{_timeline(track, plots, colours)}{_pose(track, plots)}{_units(track, plots)}</section>"
    )


def _timeline(track: Track, plots: Plots, colours: Mapping[str, str]) -> str:
    rows = [_row("State", plots.states(track, colours), "", "states")] if track.states else []
    for name, count in zip(COUNTED, _counts([track]), strict=True):
        rows.append(_row(f"{name.title()}s", plots.events(track, name), count, "strip"))
    legend = "".join(
        f'<li><i style="background:{colours[label]}"></i>{escape(label)} <b>{_percent(frames, track.frames)}</b></li>'
        for label, frames in track.states.most_common()
    )
    title = "States and gestures" if track.states else "Gestures"
    return f'<h4>{title}</h4><ul class="legend">{legend}</ul>{"".join(rows)}{_axis(plots)}'


def _pose(track: Track, plots: Plots) -> str:
    parts = track.slices.values()
    ranges = [(min(part.lowest[n] for part in parts), max(part.highest[n] for part in parts)) for n in range(3)]
    reach = 10 * max(math.ceil(max(abs(angle) for ends in ranges for angle in ends) / 10), 2)
    rows = (
        _row(
            f"{name.title()} <small>+ is {_UPWARDS[name]}</small>",
            plots.angle(track, axis, reach, name),
            f"{round(high)}°<br>{round(low)}°".replace("-", "&minus;"),
            "angle",
        )
        for axis, (name, (low, high)) in enumerate(zip(Pose._fields, ranges, strict=True))
    )
    return f"<h4>Head pose <small>±{reach}°, with each angle's extremes</small></h4>{''.join(rows)}{_axis(plots)}"


def _units(track: Track, plots: Plots) -> str:
    rows = (
        _row(
            f"{name} <small>{TITLES[name]}</small>",
            plots.unit(track, place, name),
            _percent(track.present[place], track.seen[place]),
            "intensity",
        )
        for place, name in enumerate(FACIAL_UNITS)
    )
    note = "intensity from 0 to 5, pale below 1, with the share of frames in which each is present"
    return f"<h4>Action units <small>{note}</small></h4>{''.join(rows)}{_axis(plots)}"


def _method(made_with: Provenance) -> str:
    def facts(values: Mapping[str, object]) -> str:
        shown = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        items = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in shown.items())
        return f'<dl class="facts">{items}</dl>'

    states = " A state is a reading of a display by fixed rules, not of a feeling." * made_with.options["states"]
    return (
        "<footer><p>Hatching marks the unknown: no face, or a hidden part of one. Where a plot has more frames than "
        "room, it shows their extremes. Action units are a model's estimates."
        f"{states}</p><details><summary>Made with Mien {escape(made_with.version)}: options and "
        f"model checksums</summary>{facts(made_with.options)}{facts(made_with.models)}</details></footer>"
    )
