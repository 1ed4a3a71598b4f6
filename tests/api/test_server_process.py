"""The server as a process: how it starts, what it holds and touches, and how it stops."""

import contextlib
import json
import os
import re
import select
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from mien.core import model_files
from support.media import encoded, noise, write_video
from support.serving import (
    PATIENCE,
    SERVE,
    ask,
    assert_problem,
    assert_refused,
    closing_code,
    listens,
    program,
    receive,
    serving,
    until,
    upload_begun,
)


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


@pytest.mark.parametrize(("name", "fault"), [(model_files.LANDMARKS, "missing"), (model_files.CASCADE, "altered")])
def test_a_bad_model_file_stops_the_start_and_is_named(tmp_path, name, fault):
    path = shutil.copytree(model_files.SHIPPED, tmp_path / "models") / name
    path.unlink() if fault == "missing" else path.write_bytes(path.read_bytes() + b"!")
    command = [*SERVE, "--port=0", "--workers=2", f"--models={path.parent}"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert ended.returncode == 1
    assert str(path) in ended.stderr and "Traceback" not in ended.stderr


def test_a_port_in_use_is_named_and_ctrl_c_stops_the_server_with_status_0(tmp_path):
    with serving(tmp_path) as server:
        command = [*SERVE, f"--port={server.port}"]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, check=False)
        assert ended.returncode == 1
        assert str(server.port) in ended.stderr and "in use" in ended.stderr and "Traceback" not in ended.stderr
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0


def test_a_fault_in_the_service_is_logged_and_named_to_the_client_and_the_others_go_on(tmp_path, jpeg):
    (tmp_path / "numba.py").write_text("raise RuntimeError('a broken install')")
    with serving(tmp_path, PYTHONPATH=str(tmp_path)) as server:
        with server.stream("tracker=tree") as stream:
            assert_refused(stream, "internal_error", 1011)
        assert_problem(server.request(content=jpeg, params={"tracker": "tree"}), 500, "internal_error")
        assert server.request(content=jpeg).json()["faces"]
        assert sum("a broken install" in line.get("exception", "") for line in server.lines()) == 2
        server.log.write_text("")  # `serving` allows no traceback.


def test_threads_and_memory_do_not_grow_with_frames_streams_and_sessions(tmp_path, jpeg, portrait, monkeypatch):
    """benchmarks/service_memory.py does the same for 100,000 frames."""
    webp = encoded(portrait, "WEBP")

    def visit(server, frames):
        with server.stream() as stream:
            for image in (*[jpeg] * frames, webp):
                assert ask(stream, image)["faces"]
        assert server.frame(server.session(), jpeg, 0).json()["faces"]

    monkeypatch.delenv("OPENBLAS_NUM_THREADS", raising=False)
    with serving(tmp_path, "--idle-timeout=3") as server, ThreadPoolExecutor(8) as clients:
        (worker,) = server.workers()

        def after(visits, frames):
            list(clients.map(visit, [server] * visits, [frames] * visits))
            assert server.request(content=jpeg).json()["faces"]
            until(lambda: server.metric("mien_sessions") == 0)
            return worker.memory_info().rss

        assert worker.num_threads() == 1  # No library has a pool that follows the host's cores.
        warm = after(16, 5)
        assert after(60, 15) < 1.05 * warm
        assert worker.num_threads() <= 4  # the loop, two for large frames and one for stills


def test_it_calls_nobody_and_writes_no_file(tmp_path, jpeg):
    """So it needs no network and nothing that is writable."""
    trace, video = tmp_path / "trace", write_video(tmp_path / "clip.mp4", noise(3)).read_bytes()
    calls = "connect,sendto,sendmsg,sendmmsg,open,openat,creat,mkdir,mkdirat"
    # -D makes the tracer a grandchild, so the server is still the process that is started and stopped here.
    tracer = [program("strace"), "-D", "-f", "--seccomp-bpf", "-e", f"trace={calls}", "-o", trace]
    with serving(tmp_path, launcher=tracer, PYTHONDONTWRITEBYTECODE="1", HOME="/nonexistent") as server:
        with server.stream() as stream:
            assert ask(stream, jpeg)["faces"]
        assert server.request(files={"file": jpeg.ljust(3_000_000)}).json()["faces"]
        assert server.frame(server.session(), jpeg, 0).json()["faces"]
        assert server.request("POST", "/v1/videos", files={"file": video}).text.count("\n") == 3
    lines = trace.read_text().splitlines()
    assert any(model_files.LANDMARKS in line for line in lines)
    outward_or_writing = re.compile(r"AF_INET|O_WRONLY|O_RDWR|O_CREAT|mkdir|creat\(")
    assert [line for line in lines if outward_or_writing.search(line) and '"/dev/null"' not in line] == []


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_sends_close_frames_and_ends_cleanly_whatever_the_clients_do(tmp_path, jpeg, workers):
    """benchmarks/service_stop.py takes the time."""
    heavy = encoded(np.zeros((3000, 3000), np.uint8), "PNG")

    def flood(stream):
        with pytest.raises(ConnectionClosed):
            while True:
                stream.send(heavy)

    (scratch := tmp_path / "scratch").mkdir()
    with (
        serving(tmp_path, "--client-timeout=100", workers=workers, TMPDIR=str(scratch)) as server,
        ThreadPoolExecutor(1) as sender,
        upload_begun(server, 1000) as uploading,
        upload_begun(server, 1000, b"/v1/videos") as uploading_video,
        server.stream() as idle,
        server.stream(max_queue=1, close_timeout=0, ping_interval=None) as deaf,
        server.stream(max_queue=None) as busy,
    ):
        ask(idle, jpeg)
        deaf.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        # Until the replies have filled every buffer, and the server has stopped taking messages.
        while select.select([], [deaf.socket], [], 1)[1]:
            deaf.send(json.dumps({"type": "reset", **dict.fromkeys((letter * 50 for letter in "abc"), "?" * 100)}))
        sender.submit(flood, busy)
        receive(busy)
        family = psutil.Process(server.process.pid).children(recursive=True)
        server.process.terminate()
        assert (closing_code(idle), closing_code(busy)) == (1012, 1012)
        for client in (uploading, uploading_video):
            assert client.recv(1000).startswith(b"HTTP/1.1 503")
        assert server.process.wait(PATIENCE) == 0
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))
    assert list(scratch.iterdir()) == []


def test_workers_close_their_streams_and_free_the_port_when_their_parent_is_killed(tmp_path, jpeg):
    with serving(tmp_path, workers=2, TMPDIR=str(tmp_path)) as server, server.stream() as stream:
        workers = server.workers()
        ask(stream, jpeg)
        server.process.kill()
        try:
            assert closing_code(stream) == 1012
            until(lambda: not listens(server.port))
        finally:
            for worker in workers:
                with contextlib.suppress(psutil.NoSuchProcess):
                    worker.kill()


def test_killing_every_worker_and_their_parent_at_once_leaves_no_session_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    with serving(tmp_path, workers=2, launcher=[program("setsid")], TMPDIR=str(scratch)) as server:
        server.session()
        assert list(scratch.glob("*/sessions.sqlite"))
        os.killpg(server.process.pid, signal.SIGKILL)
        until(lambda: not list(scratch.iterdir()))
