"""One HTML page that plots what each face of some files did."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import NamedTuple

from mien.actions import units
from mien.affect import cues
from mien.export import markup, overview
from mien.export.digest import Digest, Track
from mien.export.markup import clock, percent
from mien.export.plots import Plots
from mien.export.record import Input, Provenance
from mien.export.summary import NEEDS, SMILE, Row

_MOST_PLOTTED = 32  # faces of one file. The others are only listed.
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
_BASELINES = {"prior": "the typical face", "learnt": "learnt from this face", "calibrated": "the given neutral face"}
_GESTURES = ("nod", "shake")


class _Signal(NamedTuple):
    name: str  # in the digest
    title: str
    note: str = ""


class _SignalGroup(NamedTuple):
    """Signals that share a scale."""

    title: str
    signals: tuple[_Signal, ...]
    angles: bool = True


_SIGNAL_GROUPS = (
    _SignalGroup(
        "Head pose",
        (
            _Signal("yaw", "Yaw", "+ is nose to the right"),
            _Signal("pitch", "Pitch", "+ is nose up"),
            _Signal("roll", "Roll", "+ is clockwise"),
        ),
    ),
    _SignalGroup("Gaze", (_Signal("gaze yaw", "Yaw", "+ is to the right"), _Signal("gaze pitch", "Pitch", "+ is up"))),
    _SignalGroup(
        "Eye openness",
        (_Signal("left eye", "Their left", "1 is usual"), _Signal("right eye", "Their right", "1 is usual")),
        angles=False,
    ),
)


def page(inputs: list[Input], digests: list[Digest | None], made_with: Provenance) -> str:
    # With its folder, since the files of a study's participants often have the same names.
    title = "/".join(Path(inputs[0].source).parts[-2:]) if len(inputs) == 1 else f"{len(inputs):,} files"
    own = [rule["label"] for rule in made_with.options["rules"] or () if rule["label"] not in _COLOURS]
    colours = _COLOURS | {label: f"hsl({320 + _GOLDEN_ANGLE * n:.0f} 55% 52%)" for n, label in enumerate(own)}
    if len(inputs) == 1 and digests[0]:
        return markup.document("report", title, _file(inputs[0], digests[0], colours), made_with)
    plotted = {index: digest for index, digest in enumerate(digests) if digest and inputs[index].frames > 1}
    body = overview.sections(inputs, [f"#file-{index}" if index in plotted else None for index in range(len(inputs))])
    for index, digest in plotted.items():
        heading = f"<h2>{escape(inputs[index].source)}</h2>"
        body += f'<section class="file" id="file-{index}">{heading}{_file(inputs[index], digest, colours)}</section>'
    return markup.document("report", title, body, made_with)


def _file(one: Input, digest: Digest, colours: Mapping[str, str]) -> str:
    plots = Plots(digest)
    faces = [_Face(row, digest.tracks[int(row["face_id"] or 0)], plots) for row in one.summary]
    banner = f'<p class="trouble banner">{overview.trouble(one)}</p>' * (one.status != "done")
    tracked = _row("Face in view", plots.tracked(), percent(one.frames_with_face / one.frames), "strip")
    tracking = f'<div class="block"><h3>Tracking</h3>{tracked}{_axis(plots)}</div>{_faces(faces, digest.aspect)}'
    longest = sorted(faces, key=lambda face: -face.number("frames"))[:_MOST_PLOTTED]
    cards = "".join(face.card(digest.aspect, colours) for face in sorted(longest, key=lambda face: face.id))
    return f'{banner}{markup.tiles(overview.figures([one]))}<section class="card">{tracking}</section>{cards}'


def _faces(faces: Sequence["_Face"], aspect: float) -> str:
    if len(faces) < 2:
        return "" if faces else '<p class="note">No face was found.</p>'
    rows = [
        {
            "Face": f"Face {face.id}",
            "From": clock(face.number("start"), fine=True),
            "To": clock(face.number("end"), fine=True),
            "Frames": markup.count(face.number("frames")),
            **overview.counts([face.row]),
            **overview.shares([face.row]),
        }
        for face in faces
    ]
    more = f" The {_MOST_PLOTTED} longest are plotted." * (len(faces) > _MOST_PLOTTED)
    return (
        _picture(faces, aspect, "all")
        + markup.table(list(rows[0]), map(dict.values, rows), "wide")
        + '<p class="note">The picture shows where each face is on average. '
        + f"A face is a track: someone who leaves and returns gets a new number.{more}</p>"
    )


def _picture(faces: Iterable["_Face"], aspect: float, style: str) -> str:
    boxes = "".join(
        f'<span style="left:{face.number("x"):.1%};top:{face.number("y"):.1%};'
        f'width:{face.track.width / face.number("frames"):.1%};height:{face.track.height / face.number("frames"):.1%}">'
        f"{face.id if style == 'all' else ''}</span>"
        for face in faces
    )
    label = 'role="img" aria-label="Where in the picture"'
    return f'<div class="picture {style}" style="--aspect:{aspect:.3f}" {label}>{boxes}</div>'


def _row(label: str, plot: str, figure: str, style: str) -> str:
    return f'<div class="row {style}"><div>{label}</div><div class="plot">{plot}</div><div>{figure}</div></div>'


def _axis(plots: Plots) -> str:
    return f'<div class="row axis"><div></div><div>{plots.axis()}</div><div></div></div>'


@dataclass(frozen=True, slots=True)
class _Face:
    row: Row  # of the summary
    track: Track
    plots: Plots

    @property
    def id(self) -> int:
        return int(self.number("face_id"))

    def number(self, column: str) -> float:
        return self.row[column] or 0

    def card(self, aspect: float, colours: Mapping[str, str]) -> str:
        when = f"{clock(self.number('start'))} to {clock(self.number('end'))}"
        about = f"<small>{when} · baseline: {_BASELINES[self.track.baseline]}</small>"
        heading = f'<div class="heading"><h3>Face {self.id} {about}</h3>{_picture([self], aspect, "one")}</div>'
        signals = "".join(map(self._signals, _SIGNAL_GROUPS))
        return (
            f'<section class="card">{heading}{self._timeline(colours)}{self._times()}{signals}{self._units()}</section>'
        )

    def _block(self, title: str, note: str, rows: Iterable[str]) -> str:
        heading = f'<h4 data-face="{self.id}">{title} <small>{note}</small></h4>'
        return f'<div class="block">{heading}{"".join(rows)}{_axis(self.plots)}</div>'

    def _timeline(self, colours: Mapping[str, str]) -> str:
        def strip(title: str, kind: str, label: str, figure: str) -> str:
            needs = NEEDS.get("eyes_closed" if kind == "blink" else label, [])
            return _row(title, self.plots.episodes(self.track, kind, label, needs), figure, "strip")

        states = {label: share for label in colours if (share := self.row.get(f"state_{label}_share"))}
        legend = "".join(
            f'<li><i style="background:{colours[label]}"></i>{escape(label)} <b>{percent(share)}</b></li>'
            for label, share in sorted(states.items(), key=lambda item: -item[1])
        )
        rows = (
            [f'<ul class="legend">{legend}</ul>' + _row("State", self.plots.states(self.track, colours), "", "states")]
            if states
            else []
        )
        for name in (*_GESTURES, "blink"):
            kind = "blink" if name == "blink" else "gesture"
            rows.append(strip(f"{name.title()}s", kind, name, markup.count(self.row[f"{name}s"])))
        rows.append(strip("Smile", "cue", SMILE, percent(self.row["smiling_share"])))
        for cue in cues.NAMES:
            if cue not in (*_GESTURES, SMILE) and ("cue", cue) in self.track.covered:
                rows.append(strip(cue.replace("_", " ").capitalize(), "cue", cue, percent(self.row[f"{cue}_share"])))
        title = "States and gestures" if states else "Gestures"
        return self._block(title, "with each cue that came on", rows)

    def _times(self) -> str:
        items = ""
        for episode in sorted(self.track.listed, key=lambda episode: episode.start):
            name, unit = (episode.label, "°") if episode.kind == "gesture" else ("smile", "")
            items += (
                f'<li><b class="{name}">{name}</b>'
                f"<span>{clock(episode.start, fine=True)} to {clock(episode.end, fine=True)}</span>"
                f"<span>{episode.end - episode.start:.1f} s</span><span>{episode.peak or 0:.1f}{unit}</span></li>"
            )
        if not any(episode.end > episode.start for episode in self.track.listed):  # as in a still
            return ""
        more = f'<p class="note">And {self.track.unlisted:,} more; --episodes lists them all.</p>'
        note = "each one's time, length, and amplitude or greatest intensity"
        return (
            f'<h4>Nods, shakes and smiles <small>{note}</small></h4><ol class="times">{items}</ol>'
            f"{more * bool(self.track.unlisted)}"
        )

    def _signals(self, group: _SignalGroup) -> str:
        extremes = {}
        for signal in group.signals:
            parts = self.track.slices.values()
            if values := [value for part in parts for value in part.ranges.get(signal.name, ())]:
                extremes[signal] = min(values), max(values)
        if not extremes:
            return ""
        farthest = max(abs(value) for ends in extremes.values() for value in ends)
        top = 10 * max(math.ceil(farthest / 10), 2) if group.angles else max(math.ceil(2 * farthest) / 2, 1.5)
        rows = (
            _row(
                f"{signal.title} <small>{signal.note}</small>",
                self.plots.signal(self.track, signal.name, -top if group.angles else 0, top),
                "<br>".join(f"{round(end)}°" if group.angles else f"{end:.2f}" for end in (high, low)).replace(
                    "-", "&minus;"
                ),
                "signal",
            )
            for signal, (low, high) in extremes.items()
        )
        return self._block(
            group.title, f"±{top}°, with the extremes" if group.angles else f"0 to {top:g}, with the extremes", rows
        )

    def _units(self) -> str:
        def row(name: str) -> str:
            label = f"{name} <small>{units.TITLES[name]}</small>"
            return _row(label, self.plots.unit(self.track, name), percent(self.row[f"{name}_share"]), "intensity")

        note = "intensity from 0 to 5, pale below 1, with the share of frames in which each is present"
        lower = [name for name in overview.FACIAL_UNITS if name in units.LOWER_FACE]
        upper = [name for name in overview.FACIAL_UNITS if name not in lower]
        return self._block("Action units of the upper face", note, map(row, upper)) + self._block(
            "Action units of the lower face", note, map(row, lower)
        )
