"""Writes CSV rows. What is in them is decided in `columns`."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import pydantic_core

from mien.export import cells
from mien.export.columns import Row, table_of
from mien.options import Options
from mien.results import CueEvent, Event, FrameResult, StateEvent


def columns(options: Options) -> list[str]:
    return [name for group in table_of(options) for name in group.names]


def header(options: Options, sources: Iterable[Path]) -> str:
    labels = [rule.label for rule in options.rules or ()]
    return cells.byte_order_mark([*sources, *labels]) + cells.line(columns(options))


def _event_name(event: Event) -> str:
    if isinstance(event, CueEvent):
        return ":".join(filter(None, (event.type, event.cue, event.side)))
    return f"state:{event.label}" if isinstance(event, StateEvent) else event.type


def _cells(values: list[object]) -> str:
    """Of numbers, plain words and None. The JSON writer formats them far faster than the csv module."""
    return pydantic_core.to_json(values, inf_nan_mode="null")[1:-1].replace(b"null", b"").replace(b'"', b"").decode()


class Table:
    def __init__(self, source: Path, options: Options) -> None:
        self._source, self._columns = cells.path_cell(source), columns(options)
        runs = itertools.groupby(table_of(options), lambda group: group.text)
        self._runs = [(text, [group.values for group in run]) for text, run in runs]

    def rows(self, result: FrameResult) -> str:
        """One for each face, or one without. An event of a face that is not in the frame goes on the first."""
        frame, t, seen = result.id + 1, round(result.t, 6), [face.id for face in result.faces]
        others = [f"{_event_name(event)}@{event.face}" for event in result.events if event.face not in seen]
        if not seen:
            known = {"frame": frame, "timestamp": t, "success": 0, "source": self._source, "events": "|".join(others)}
            return ",".join([str(known.get(name, "")) for name in self._columns]) + "\n"
        rows = ""
        for face in result.faces:
            events = [event for event in result.events if event.face == face.id]
            names, others = [*map(_event_name, events), *others], []
            rows += self._line(Row(frame, t, face, events, self._source, "|".join(names)))
        return rows

    def _line(self, row: Row) -> str:
        parts = []
        for text, getters in self._runs:
            values: list[object] = []
            for get in getters:
                values += get(row)
            parts.append(",".join(map(str, values)) if text else _cells(values))
        return ",".join(parts) + "\n"
