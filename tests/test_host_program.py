"""What the library does to the program that imports it, and what it needs of it."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mien
from support.acting import Actor
from support.media import encoded
from support.stage import play


def run(program, given=b""):
    done = subprocess.run([sys.executable, "-c", program], input=given, capture_output=True, timeout=60, check=False)
    assert done.returncode == 0, done.stderr.decode()
    return done


def test_importing_mien_loads_no_library():
    assert run("import sys, mien; print({'numpy', 'pydantic'} & sys.modules.keys())").stdout.strip() == b"set()"


def test_the_hosts_opencv_threads_are_left_alone_and_pillow_is_not_needed(portrait):
    program = """
import sys, cv2
sys.modules["PIL"] = None
cv2.setNumThreads(3)
import mien
assert mien.analyze(sys.stdin.buffer.read()).faces
assert cv2.getNumThreads() == 3
"""
    done = run(program, encoded(portrait, "BMP"))
    assert done.stdout == done.stderr == b""


def test_our_own_processes_do_not_log_a_damaged_image():
    program = """
import contextlib, mien, mien.frames.frame, mien.core.process
mien.core.process.set_up_process()
with contextlib.suppress(mien.MienError):
    mien.frames.frame.Frame(b"P5 640 480 255 and no more")
"""
    assert run(program).stderr == b""


def test_telemetry_is_switched_off_even_if_the_host_imported_the_runtime_first(monkeypatch):
    import onnxruntime

    from mien.core import inference, model_files

    calls = []
    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", lambda: calls.append("off"))
    inference.Network(model_files.read(model_files.SHIPPED, model_files.PROPOSALS))
    assert calls == ["off"]


@pytest.mark.parametrize("tracker", ["tree", "particles", "aam"])
def test_without_numba_a_tracker_that_needs_it_says_what_to_install(monkeypatch, tmp_path, tracker):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(mien.MienError, match=f"{tracker} needs the `classic` extra.*pip install numba") as caught:
        mien.Session(tracker=tracker, models=tmp_path)
    assert caught.value.code == "bad_option"


def test_a_kernel_compiles_where_numba_has_nowhere_to_keep_it():
    from mien.detection.kernel import compiled

    assert compiled(eval("lambda x: x + 1"))(1) == 2  # With no source file, as with no folder that it may write to.


def test_calibrating_with_a_hidden_mouth_neither_warns_nor_touches_the_warning_filters(monkeypatch):
    actor = Actor().play(1)
    actor.session.calibrate()
    with warnings.catch_warnings(action="error"), monkeypatch.context() as patched:
        patched.delattr(warnings, "catch_warnings")  # It swaps the filters of every thread.
        actor.play(1.2, hidden=["mouth"])
    assert actor.sent("calibrated")


@pytest.mark.parametrize("tracker", ["neural", "tree"])
def test_sessions_in_several_threads_each_equal_a_run_alone(portrait, tracker):
    def results(speed):
        return play(mien.Session(tracker=tracker), [np.roll(portrait, speed * frame, axis=1) for frame in range(10)])

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(results, range(4)))
    assert together == [results(speed) for speed in range(4)]
    assert all(one[-1].faces for one in together)
