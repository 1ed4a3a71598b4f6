import re
import shutil
import subprocess
import sys

import pytest

import mien
from mien import artifacts

NEEDED = [artifacts.MANIFEST, artifacts.PROPOSALS, artifacts.LANDMARKS, artifacts.NEUTRAL_FACE]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(artifacts.SHIPPED, tmp_path / "my models")


def assert_refused(path):
    with pytest.raises(mien.MienError, match=re.escape(str(path))) as caught:
        mien.Session(models=path.parent)
    assert caught.value.code == "bad_model"


def test_a_folder_of_models_is_loaded_once_and_gives_the_same_results(folder, portrait):
    assert artifacts.load(folder) is artifacts.load(str(folder))
    assert mien.analyze(portrait, models=folder) == mien.analyze(portrait)


@pytest.mark.parametrize("name", NEEDED)
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    assert_refused(folder / name)


@pytest.mark.parametrize("name", NEEDED)
def test_an_altered_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes() + b"!")
    assert_refused(folder / name)


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"format_version": 99, "files": {}}',
        '{"format_version": 1}',
        '{"format_version": 1, "files": []}',
        '{"format_version": 1, "files": {"proposals.onnx": {}}}',
    ],
)
def test_a_manifest_of_another_form_is_named(folder, text):
    (folder / artifacts.MANIFEST).write_text(text)
    assert_refused(folder / artifacts.MANIFEST)


def test_the_server_does_not_start_on_an_altered_model(folder):
    (folder / artifacts.LANDMARKS).write_bytes(b"other weights")
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--workers", "2", "--models", folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1
    assert artifacts.LANDMARKS in done.stderr
    assert "Traceback" not in done.stderr
