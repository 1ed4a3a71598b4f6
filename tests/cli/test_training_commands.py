"""What `mien train`, `evaluate` and `render` say to someone who has only installed the package."""

import importlib.util
import subprocess
import sys

import pytest

from mien.cli.evaluate import evaluate
from mien.cli.render import render
from mien.cli.train import Step, train
from mien.errors import MienError


@pytest.fixture
def flags(tmp_path):
    return {name: tmp_path / name for name in ("data", "work", "models", "mediapipe_python")}


@pytest.mark.parametrize("step", [Step.CASCADE, Step.TREE, Step.AAM, Step.PARTICLES])
def test_no_folder_of_models_is_replaced_unless_it_is_named(flags, step):
    with pytest.raises(MienError, match="give --models"):
        train(step, **flags | {"models": None})


@pytest.mark.parametrize("missing", ["torch", "onnxscript"])
def test_a_network_asks_for_the_train_extra_before_any_work(flags, monkeypatch, missing):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: name != missing)
    with pytest.raises(MienError, match="needs the train extra"):
        train(Step.ALL, **flags)


@pytest.mark.parametrize(
    "arguments",
    ["train aam --video me.mp4 --models mine", "evaluate all", "render out"],
    ids=lambda line: line.split()[0],
)
def test_without_numba_each_command_names_the_extra(arguments, tmp_path):
    program = "import sys; sys.modules['numba'] = None; from mien.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments.split()], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert done.stderr.startswith("mien: ")
    assert "needs the `classic` extra" in done.stderr


def test_only_the_networks_need_torch():
    imports = "import mien.training.steps, mien.evaluation.rendered_units, mien.cli.evaluate"
    subprocess.run([sys.executable, "-c", f"import sys; sys.modules['torch'] = None; {imports}"], check=True)


def test_a_missing_set_is_named_before_the_others_are_labelled(flags):
    for name in ("fairface", "pointing04"):
        (flags["data"] / name).mkdir(parents=True)
    with pytest.raises(MienError, match=r"scenes\.zip.*--data"):
        train(Step.CASCADE, **flags)
    assert not flags["work"].exists()


def test_the_action_units_need_no_teacher(flags, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", bool)
    with pytest.raises(MienError, match=r"fairface\.zip"):
        train(Step.ACTIONS, **flags | {"mediapipe_python": None})


def test_a_licensed_set_is_not_passed_over_in_silence(flags, tmp_path):
    with pytest.raises(MienError, match="--disfa are for `mien train actions`"):
        train(Step.TREE, disfa=tmp_path, **flags)


def test_a_missing_set_is_named_before_the_others_are_scored(tmp_path):
    (tmp_path / "eval" / "genki").mkdir(parents=True)
    with pytest.raises(MienError, match=r"london\.zip.*--data"):
        evaluate(["genki", "london"], data=tmp_path)


def test_rendering_without_heads_says_so_and_writes_nothing(tmp_path):
    with pytest.raises(MienError, match=r"heads\.zip.*--data"):
        render(tmp_path / "out", data=tmp_path)
    (tmp_path / "train" / "heads").mkdir(parents=True)
    with pytest.raises(MienError, match=r"holds no X_\* heads"):
        render(tmp_path / "out", data=tmp_path)
    assert not (tmp_path / "out").exists()
