"""Writes episodes as a table, as an ELAN file (EAF 3.0) or as a Praat TextGrid."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from typing import NamedTuple, Self

from mien.export import cells
from mien.export.episodes import Episode

SUFFIXES = (".csv", ".eaf", ".TextGrid")
CSV_HEADER = cells.line(["source", *Episode._fields])

_KINDS = ("gesture", "blink", "state", "cue", "unit")  # in the order of a face's tiers
_NO_TIER = "no face"  # Praat opens no file without a tier.


class Media(NamedTuple):
    path: Path
    origin: float  # the time stamp that a player shows as zero
    end: float


class _Interval(NamedTuple):
    start: int  # milliseconds on the player's clock
    end: int
    text: str


class Annotations:
    """Episodes come in the order of their ends. SQLite sorts them in a nameless file, so memory does not grow."""

    def __init__(self) -> None:
        self._store = sqlite3.connect("")
        self._store.execute(f"CREATE TABLE episodes (place, tier, {', '.join(Episode._fields)})")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def add(self, episodes: Iterable[Episode]) -> None:
        rows = ((_KINDS.index(episode.kind), _tier(episode), *episode) for episode in episodes)
        self._store.executemany("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def text(self, suffix: str, media: Media) -> Iterator[str]:
        """In pieces. A CSV comes without its header, since several videos may share it."""
        return {".csv": self._csv, ".eaf": self._eaf, ".textgrid": self._textgrid}[suffix.lower()](media)

    def _csv(self, media: Media) -> Iterator[str]:
        source = cells.path_cell(media.path)
        query = f"SELECT {', '.join(Episode._fields)} FROM episodes ORDER BY start, face_id, place, label"
        for *names, start, end, peak in self._store.execute(query):
            yield cells.line([source, *names, round(start, 6), round(end, 6), peak])

    def _tiers(self, media: Media) -> Iterator[tuple[str, Iterator[_Interval]]]:
        query = "SELECT tier, label, side, start, end FROM episodes ORDER BY face_id, place, tier, start"
        for tier, rows in itertools.groupby(self._store.execute(query), lambda row: row[0]):
            yield tier, _intervals(rows, media.origin)

    def _eaf(self, media: Media) -> Iterator[str]:
        yield (
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            f'<ANNOTATION_DOCUMENT AUTHOR="Mien" DATE="{datetime.now(UTC).isoformat(timespec="seconds")}" FORMAT="3.0" '
            'VERSION="3.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
            'xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">\n'
            '<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">\n'
        )
        if media.path.is_file():
            yield f'<MEDIA_DESCRIPTOR MEDIA_URL="{escape(media.path.resolve().as_uri())}" MIME_TYPE="video/*"/>\n'
        yield "</HEADER>\n<TIME_ORDER>\n"
        for number, (start, end, _) in enumerate(one for _, tier in self._tiers(media) for one in tier):
            yield f'<TIME_SLOT TIME_SLOT_ID="ts{2 * number + 1}" TIME_VALUE="{start}"/>\n'
            yield f'<TIME_SLOT TIME_SLOT_ID="ts{2 * number + 2}" TIME_VALUE="{end}"/>\n'
        yield "</TIME_ORDER>\n"
        numbers = itertools.count()
        for name, intervals in self._tiers(media):
            yield f'<TIER LINGUISTIC_TYPE_REF="default-lt" TIER_ID="{escape(name)}">\n'
            for interval, number in zip(intervals, numbers, strict=False):
                yield (
                    f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{number + 1}" '
                    f'TIME_SLOT_REF1="ts{2 * number + 1}" TIME_SLOT_REF2="ts{2 * number + 2}">'
                    f"<ANNOTATION_VALUE>{escape(interval.text)}</ANNOTATION_VALUE></ALIGNABLE_ANNOTATION></ANNOTATION>\n"
                )
            yield "</TIER>\n"
        yield (
            '<LINGUISTIC_TYPE GRAPHIC_REFERENCES="false" LINGUISTIC_TYPE_ID="default-lt" TIME_ALIGNABLE="true"/>\n'
            "</ANNOTATION_DOCUMENT>\n"
        )

    def _textgrid(self, media: Media) -> Iterator[str]:
        ends = (interval.end for _, tier in self._tiers(media) for interval in tier)
        length = max(_milliseconds(media.end, media.origin), max(ends, default=1))
        # Each count comes before what it counts.
        counts = [sum(1 for _ in _filled(tier, length)) for _, tier in self._tiers(media)]
        tiers = self._tiers(media) if counts else [(_NO_TIER, iter(()))]
        span = f"xmin = 0\nxmax = {length / 1000}\n"
        yield f'File type = "ooTextFile"\nObject class = "TextGrid"\n\n{span}tiers? <exists>\n'
        yield f"size = {len(counts) or 1}\nitem []:\n"
        for place, ((name, intervals), count) in enumerate(zip(tiers, counts or [1], strict=True), 1):
            yield f'item [{place}]:\nclass = "IntervalTier"\nname = "{name}"\n{span}intervals: size = {count}\n'
            for number, (start, end, text) in enumerate(_filled(intervals, length), 1):
                yield f'intervals [{number}]:\nxmin = {start / 1000}\nxmax = {end / 1000}\ntext = "{text}"\n'


def _tier(episode: Episode) -> str:
    """A tier's intervals must not overlap, so only the states share one."""
    name = episode.kind if episode.kind in ("state", "blink") else f"{episode.kind} {episode.label}"
    return f"face {episode.face_id} {name}"


def _milliseconds(t: float, origin: float) -> int:
    return round((t - origin) * 1000)


def _intervals(rows: Iterable[tuple[str, str, str | None, float, float]], origin: float) -> Iterator[_Interval]:
    reached = 0
    for _, label, side, start, end in rows:
        # A gesture's first stroke can be the last of the one before. Neither program takes an empty interval.
        begin = max(_milliseconds(start, origin), reached)
        reached = max(_milliseconds(end, origin), begin + 1)
        yield _Interval(begin, reached, f"{label} {side}" if side else label)


def _filled(intervals: Iterable[_Interval], length: int) -> Iterator[_Interval]:
    """A TextGrid has blank intervals between the others."""
    reached = 0
    for interval in intervals:
        if interval.start > reached:
            yield _Interval(reached, interval.start, "")
        yield interval
        reached = interval.end
    if reached < length:
        yield _Interval(reached, length, "")
