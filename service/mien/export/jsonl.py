"""One result a line, with the file that it came from."""

import json
from pathlib import Path

from mien.results import FrameResult


def json_line(result: FrameResult, source: Path) -> str:
    return f'{result.to_json()[:-1]},"source":{json.dumps(str(source))}}}\n'
