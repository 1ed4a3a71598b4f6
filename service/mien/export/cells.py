"""CSV text that a spreadsheet opens as it is meant."""

import re
from collections.abc import Iterable

_FORMULA = re.compile(r"[=+\-@\s]")  # what a spreadsheet takes for the start of one


def path_cell(path: object) -> str:
    text = f"./{path}" if _FORMULA.match(str(path)) else str(path)  # Still the same file.
    return '"' + text.replace('"', '""') + '"'


def line(cells: Iterable[object]) -> str:
    """Of numbers, plain words, None and `path_cell`s."""
    return ",".join("" if cell is None else str(cell) for cell in cells) + "\n"


def byte_order_mark(texts: Iterable[object]) -> str:
    """Excel needs it to read UTF-8. Plain readers trip over it, so an ASCII file goes without."""
    return "" if all(str(text).isascii() for text in texts) else "\ufeff"
