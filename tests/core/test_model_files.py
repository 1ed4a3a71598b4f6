import hashlib
import json
import re
import shutil
import subprocess
import sys

import pytest

import mien
from mien.core import model_files
from mien.session import load_models

NEEDED = [
    model_files.MANIFEST,
    model_files.PROPOSALS,
    model_files.LANDMARKS,
    model_files.NEUTRAL_FACE,
    model_files.GATE,
]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(model_files.SHIPPED, tmp_path / "my modèles 顔")


def assert_refused(path):
    with pytest.raises(mien.MienError, match=re.escape(str(path))) as caught:
        mien.Session(models=path.parent)
    assert caught.value.code == "bad_model"


def test_a_folder_of_models_is_loaded_once_and_gives_the_same_results(folder, portrait):
    assert load_models(folder) is load_models(str(folder))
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
    (folder / model_files.MANIFEST).write_text(text)
    assert_refused(folder / model_files.MANIFEST)


@pytest.mark.parametrize("name", [model_files.LANDMARKS, model_files.STUMPS])
def test_a_listed_file_that_is_no_model_is_named_and_nothing_is_printed(folder, name, capsys):
    manifest = model_files.read_manifest(folder)
    (folder / name).write_bytes(content := b"version https://git-lfs.github.com/spec/v1")
    manifest["files"][name]["sha256"] = hashlib.sha256(content).hexdigest()
    (folder / model_files.MANIFEST).write_text(json.dumps(manifest))
    assert_refused(folder / name)
    assert capsys.readouterr().out == ""


def test_a_point_tracker_needs_none_of_the_networks(folder, portrait):
    for network in folder.glob("*.onnx"):
        network.unlink()
    assert mien.analyze(portrait, tracker="tree", models=folder) == mien.analyze(portrait, tracker="tree")


def test_the_server_does_not_start_on_an_altered_model(folder):
    (folder / model_files.LANDMARKS).write_bytes(b"other weights")
    command = [sys.executable, "-m", "mien", "serve", "--port", "0", "--workers", "2", "--models", folder]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 1
    assert model_files.LANDMARKS in done.stderr
    assert "Traceback" not in done.stderr
