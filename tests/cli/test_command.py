"""What all the commands share."""

import os
import subprocess
import sys

from mien.core.version import VERSION


def mien(*arguments, before="", after="pass", env=None):
    script = f"import sys\n{before}\nfrom mien.cli import main\ntry: main()\nfinally: {after}"
    return subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, env=env, check=False
    )


def test_the_version_is_printed_without_loading_the_models_libraries():
    ended = mien("--version", after="print({'cv2', 'onnxruntime', 'fastapi'} & set(sys.modules))")
    assert (ended.returncode, ended.stdout.splitlines()) == (0, [f"mien {VERSION}", "set()"])


def test_help_lists_every_command_without_an_extra_or_a_home():
    bare = "sys.modules.update(numba=None, torch=None); import os; os.getuid = lambda: 987654"
    ended = mien("--help", before=bare, env={name: value for name, value in os.environ.items() if name != "HOME"})
    assert ended.returncode == 0, ended.stderr
    assert all(name in ended.stdout for name in ("serve", "analyze", "live", "train", "evaluate", "render"))


def test_a_command_that_needs_numba_names_the_extra(tmp_path):
    ended = mien("render", str(tmp_path), before="sys.modules['numba'] = None")
    assert ended.returncode == 1
    assert "`classic` extra" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_an_older_opencv_in_the_place_of_ours_is_named():
    ended = mien("analyze", "clip.mp4", before="import cv2; cv2.__version__ = '4.11.0'")
    assert ended.returncode == 1
    assert ended.stderr.startswith("mien: needs OpenCV 5, but another package has put 4.11.0 in its place")
