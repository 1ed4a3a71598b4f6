"""Runs `mien analyze` or `mien live` in the test's own process. Test modules import these fixtures by name."""

import json
import sys
from pathlib import Path

import pytest

from mien.cli import main
from support.media import encoded


@pytest.fixture
def analyze(monkeypatch, capsys, tmp_path):
    return _runner("analyze", monkeypatch, capsys, tmp_path)


@pytest.fixture
def live(monkeypatch, capsys, tmp_path):
    return _runner("live", monkeypatch, capsys, tmp_path)


def _runner(command, monkeypatch, capsys, tmp_path):
    """Runs the command in an empty folder. Gives whether it succeeded, its rows and its messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["mien", command, *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return not ended.value.code, rows_of(out), f"{err}{ended.value.code or ''}"

    return run


@pytest.fixture
def still(portrait, tmp_path):
    (tmp_path / "still.jpg").write_bytes(encoded(portrait))
    return tmp_path / "still.jpg"


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def record_of(output):
    return json.loads(Path(f"{output}.json").read_bytes())


def record_in_folder(output):
    return record_of(Path(output).parent / ".mien" / Path(output).name)
