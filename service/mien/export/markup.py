"""The parts of HTML that a report and an overview share. A page has no script, and loads nothing from elsewhere."""

import json
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path

from mien.export.record import Provenance

UNKNOWN = "&ndash;"


def document(kind: str, title: str, body: str, made_with: Provenance) -> str:
    style = Path(__file__).with_name("report.css").read_text("utf-8")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">'
        f"<title>{escape(title)} · Mien {kind}</title><style>{style}</style></head><body><main>"
        f'<header><p class="brand">Mien {kind}</p><h1>{escape(title)}</h1></header>'
        f"{body}{_method(made_with)}</main></body></html>\n"
    )


def clock(seconds: float, *, fine: bool = False) -> str:
    minutes, rest = divmod(round(abs(seconds), 1 if fine else 0), 60)
    lead = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
    return f"{'-' * (seconds < 0)}{lead}:{f'{rest:04.1f}' if fine else f'{rest:02.0f}'}"


def percent(share: float | None) -> str:
    """Says 0% and 100% only where they are exact."""
    if share is None:
        return UNKNOWN
    return "&lt;1%" if 0 < share < 0.01 else f"{min(round(100 * share), 99 + (share == 1))}%"


def count(number: float | None) -> str:
    return UNKNOWN if number is None else f"{number:,.0f}"


def tiles(figures: Mapping[str, str]) -> str:
    items = "".join(f"<div><dt>{name}</dt><dd>{value}</dd></div>" for name, value in figures.items())
    return f'<dl class="tiles">{items}</dl>'


def table(heads: Sequence[str], rows: Iterable[Iterable[str]], style: str) -> str:
    """Each cell knows its heading, for a screen that is too narrow for the columns."""
    body = "".join(
        "<tr>" + "".join(f'<td data-head="{head}">{cell}</td>' for head, cell in zip(heads, row, strict=True)) + "</tr>"
        for row in rows
    )
    head = "".join(f"<th>{head}</th>" for head in heads)
    return f'<table class="{style}"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _method(made_with: Provenance) -> str:
    def facts(values: Mapping[str, object]) -> str:
        shown = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
        items = "".join(f"<dt>{escape(name)}</dt><dd>{escape(value)}</dd>" for name, value in shown.items())
        return f'<dl class="facts">{items}</dl>'

    states = " A state is a reading of a display by fixed rules, not of a feeling." * made_with.options["states"]
    return (
        "<footer><p>A dash or hatching marks the unknown: no face, or a hidden part of one. A share is of the frames "
        f"in which it is known. Action units are a model's estimates.{states}</p><details><summary>Made with Mien "
        f"{escape(made_with.version)}: options and model checksums</summary>"
        f"{facts(made_with.options)}{facts(made_with.models)}</details></footer>"
    )
