"""The real server, as a process of its own on a free loopback port."""

import contextlib
import json
import math
import os
import re
import select
import socket
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import mien
from media import encoded, png_claiming, write_video
from mien.frames.header import MAX_BYTES
from mien.video import read_video
from motion import turned

ROOT = Path(__file__).parents[1]
FRIEND, STRANGER = "https://friend.example", "https://stranger.example"
PATIENCE = 120  # seconds; only so that a hang ends


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port))

    def stream(self, query="mode=lossless", host="127.0.0.1", **options):
        """`host` is only named in the request: the socket always leads to this server."""
        return connect(f"ws://{host}:{self.port}/v1/stream?{query}", sock=self.socket(), **options)

    def request(self, method="POST", path="/v1/analyze", **options):
        url = f"http://127.0.0.1:{self.port}{path}"
        return httpx.request(method, url, trust_env=False, timeout=PATIENCE, **options)


@contextlib.contextmanager
def serving(folder, *flags, workers=1, **variables):
    """Whatever the tests do to it, the server must stop on SIGTERM and log no traceback."""
    log = folder / "server.log"
    command = [sys.executable, "-m", "mien", "serve", "--host=127.0.0.1", "--port=0", f"--workers={workers}", *flags]
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | variables)
    try:
        deadline = time.monotonic() + PATIENCE
        while (text := log.read_text()).count("startup complete") < workers or "running on" not in text:
            assert process.poll() is None and time.monotonic() < deadline, text
            time.sleep(0.05)
        yield Server(process, int(re.search(r"127\.0\.0\.1:(\d+)", text)[1]))
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), MIEN_ALLOW_ORIGIN=f"{FRIEND}/") as running:
        yield running


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


def framed(image, number, t):
    return struct.pack("<4sId", b"MIEN", number, t) + image


def receive(stream):
    return json.loads(stream.recv(PATIENCE))


def ask(stream, message):
    stream.send(message)
    return receive(stream)


def closing_code(stream):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            stream.recv(PATIENCE)
    return closed.value.rcvd.code


def assert_problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    document = response.json()
    assert (document["status"], document["code"]) == (status, code)
    assert document["title"] and document["detail"]


def assert_a_nod_and_then_a_shake(server, pictures):
    """Streams the pictures at 25 a second; then the last one rests, nods, rests and shakes, at 2 Hz."""
    rest, swings = [0.0] * 25, 10 * np.sin(2 * np.pi * 2 * np.arange(38) / 25)
    turns = [(0, pitch) for pitch in [*rest, *swings]] + [(yaw, 0) for yaw in [*rest, *swings, *rest]]
    clip = [*pictures, *(turned(pictures[-1], *turn) for turn in turns)]
    with server.stream() as stream:
        results = [ask(stream, framed(encoded(picture), index, index / 25)) for index, picture in enumerate(clip)]
    assert sum([face["id"] for face in result["faces"]] == [0] for result in results) >= 0.95 * len(clip)
    gestures = [
        (event["type"], result["id"] - len(pictures))
        for result in results
        for event in result["events"]
        if event["type"] in ("nod", "shake")
    ]
    assert [name for name, _ in gestures] == ["nod", "shake"]
    (_, nod_at), (_, shake_at) = gestures
    assert turns[nod_at][1] and turns[shake_at][0]
    assert {"agreeing", "disagreeing"} <= {face["state"]["label"] for result in results for face in result["faces"]}


def test_a_real_clip_gives_faces_a_nod_and_a_shake(server, data):
    assert_a_nod_and_then_a_shake(server, [frame.colour() for frame in read_video(data / "video" / "speaker-02.mp4")])


def test_a_real_portrait_gives_faces_a_nod_and_a_shake(server, portrait):
    assert_a_nod_and_then_a_shake(server, [portrait])


def test_lossless_answers_every_frame_of_a_flood_as_the_library_would(server, portrait):
    images = [encoded(np.roll(portrait, shift, axis=1)) for shift in range(60)]
    with server.stream("mode=lossless&landmarks=23") as stream, ThreadPoolExecutor(1) as sender:
        for index, image in enumerate(images):
            sender.submit(stream.send, framed(image, index, index / 30))
        replies = [receive(stream) for _ in images]
    session = mien.Session(landmarks=23)
    assert replies == [json.loads(session.update(image, index / 30).to_json()) for index, image in enumerate(images)]


def test_lossless_results_are_the_same_at_half_and_at_four_times_speed(server, portrait):
    pitches = [*[0] * 15, *10 * np.sin(2 * np.pi * 2 * np.arange(30) / 25)]
    frames = [framed(encoded(turned(portrait, 0, pitch)), index, index / 25) for index, pitch in enumerate(pitches)]

    def played(speed):
        with server.stream(max_queue=None) as stream:
            for frame in frames:
                stream.send(frame)
                time.sleep(1 / 25 / speed)
            return [receive(stream) for _ in frames]

    slow = played(0.5)
    assert "nod" in [event["type"] for result in slow for event in result["events"]]
    assert played(4) == slow


def test_live_skips_to_the_newest_frame_and_counts_the_drops(server):
    # A few kilobytes to send and nine megapixels to decode, so the client is far the faster.
    heavy, count = encoded(np.zeros((3000, 3000), np.uint8), "PNG"), 100
    with server.stream("") as stream:
        for index in range(count):
            stream.send(framed(heavy, index, index / 30))
        replies = [receive(stream)]
        while replies[-1]["id"] < count - 1:
            replies.append(receive(stream))
    assert len(replies) < count
    assert [reply["dropped"] + 1 for reply in replies] == np.diff([-1, *(reply["id"] for reply in replies)]).tolist()


def test_the_header_gives_the_id_and_the_time(server, jpeg):
    with server.stream() as stream:
        reply = ask(stream, framed(jpeg, 2**32 - 1, 1_800_000_000.125))
    assert (reply["id"], reply["t"], len(reply["faces"])) == (2**32 - 1, 1_800_000_000.125, 1)


def test_without_a_header_the_server_counts_and_stamps(server, jpeg):
    with server.stream("mode=live") as stream:
        replies = [ask(stream, image) for image in (jpeg, b"junk", jpeg)]
    assert [(reply["type"], reply["id"]) for reply in replies] == [("frame", 0), ("error", 1), ("frame", 2)]
    assert replies[0]["t"] < replies[2]["t"]


@pytest.mark.parametrize("mode", ["live", "lossless"])
def test_reset_starts_afresh_and_is_never_dropped(server, jpeg, mode):
    with server.stream(f"mode={mode}") as stream:
        first = ask(stream, framed(jpeg, 0, 0.0))
        stream.send(framed(jpeg, 1, 0.04))
        stream.send('{"type": "reset"}')
        assert ask(stream, framed(jpeg, 0, 0.0))["id"] == 1
        assert receive(stream) == first


# The times are negative so that a message without a header, which the server stamps from 0, is not stale.
BAD_MESSAGES = {
    "empty": (lambda jpeg: framed(b"", 7, -0.98), 7, "empty_image"),
    "no bytes at all": (lambda jpeg: b"", 1, "empty_image"),
    "half a header": (lambda jpeg: b"MIEN1234", 1, "bad_image"),
    "not an image": (lambda jpeg: framed(b"words", 7, -0.98), 7, "bad_image"),
    "cut off": (lambda jpeg: framed(jpeg[:5000], 7, -0.98), 7, "bad_image"),
    "1x1": (lambda jpeg: framed(png_claiming(1, 1), 7, -0.98), 7, "image_too_small"),
    "too many pixels": (lambda jpeg: framed(png_claiming(10_000, 10_000), 7, -0.98), 7, "image_too_large"),
    "too many bytes": (lambda jpeg: framed(jpeg.ljust(MAX_BYTES + 1), 7, -0.98), 7, "image_too_large"),
    "repeated time": (lambda jpeg: framed(jpeg, 7, -1.0), 7, "stale_time"),
    "earlier time": (lambda jpeg: framed(jpeg, 7, -1.5), 7, "stale_time"),
    "NaN time": (lambda jpeg: framed(jpeg, 7, math.nan), 7, "bad_time"),
    "endless time": (lambda jpeg: framed(jpeg, 7, math.inf), 7, "bad_time"),
    "empty text": (lambda jpeg: "", None, "bad_message"),
    "unknown command": (lambda jpeg: '{"type": "dance"}', None, "bad_message"),
}


@pytest.mark.parametrize("name", BAD_MESSAGES)
def test_a_bad_message_gets_a_named_error_and_the_stream_goes_on_unchanged(server, jpeg, name):
    message, number, code = BAD_MESSAGES[name]
    with server.stream() as stream:
        ask(stream, framed(jpeg, 0, -1.0))
        error = ask(stream, message(jpeg))
        after = ask(stream, framed(jpeg, 1, -0.96))
    assert error.pop("detail")
    assert error == {"type": "error", "id": number, "code": code}
    undisturbed = mien.Session()
    undisturbed.update(jpeg, -1.0)
    assert after == json.loads(undisturbed.update(jpeg, -0.96).to_json())


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"query": "colour=red"}, "bad_option"),
        ({"query": "models=elsewhere"}, "bad_option"),
        ({"query": "faces=0"}, "bad_option"),
        ({"query": "mode=fast"}, "bad_option"),
        ({"origin": STRANGER}, "forbidden_origin"),
        ({"origin": "null"}, "forbidden_origin"),
        ({"origin": "http://127.0.0.1:1"}, "forbidden_origin"),
        ({"host": "stranger.example"}, "forbidden_host"),
    ],
)
def test_a_refused_stream_is_told_why_and_closed_with_1008(server, request_, code):
    with server.stream(**request_) as stream:
        assert receive(stream)["code"] == code
        assert closing_code(stream) == 1008


def test_its_own_origin_and_an_allowed_one_may_stream(server, jpeg):
    for origin in (f"http://localhost:{server.port}", FRIEND):
        with server.stream(host="localhost", origin=origin) as stream:
            assert ask(stream, jpeg)["faces"]


def test_a_still_gives_the_librarys_result_raw_or_in_a_form(server, portrait):
    image = encoded(np.hstack([portrait, portrait]), "BMP")
    expected = json.loads(mien.analyze(image, landmarks=26).to_json())
    assert len(expected["faces"]) >= 2
    for body in ({"content": image}, {"files": {"file": ("面接.bmp", image)}}):
        assert server.request(params={"landmarks": 26}, **body).json() == expected


def test_an_allowed_page_may_read_the_answer(server, jpeg):
    preflight = server.request("OPTIONS", headers={"origin": FRIEND, "access-control-request-method": "POST"})
    for response in (preflight, server.request(content=jpeg, headers={"origin": FRIEND})):
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, FRIEND)


FORM = {"content-type": "multipart/form-data; boundary=b"}
PROBLEMS = {
    "empty": ({}, 400, "empty_image"),
    "not an image": ({"content": b"words"}, 400, "bad_image"),
    "too many pixels": ({"content": png_claiming(9000, 9000)}, 413, "image_too_large"),
    "unknown option": ({"params": {"mode": "live"}}, 400, "bad_option"),
    "two files": ({"files": {"a": b"1", "b": b"2"}}, 400, "bad_request"),
    "an option in the form": ({"files": {"a": b"1"}, "data": {"faces": "1"}}, 400, "bad_request"),
    "no boundary": ({"content": b"words", "headers": {"content-type": "multipart/form-data"}}, 400, "bad_request"),
    "not a form": ({"content": b"words", "headers": FORM}, 400, "bad_request"),
    "a form cut off": ({"content": b"--b\r\nContent-Disp", "headers": FORM}, 400, "bad_request"),
    "another origin": ({"headers": {"origin": STRANGER}}, 403, "forbidden_origin"),
    "another host": ({"headers": {"host": "stranger.example"}}, 403, "forbidden_host"),
    "no such route": ({"path": "/v1/nothing"}, 404, "not_found"),
    "no such method": ({"method": "GET"}, 405, "method_not_allowed"),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_http_errors_are_problem_documents(server, name):
    request, status, code = PROBLEMS[name]
    assert_problem(server.request(**request), status, code)


def test_a_body_of_unstated_length_is_limited(server):
    assert_problem(server.request(content=iter([bytes(MAX_BYTES), b"!"])), 413, "image_too_large")


def upload_begun(server, length):
    client = server.socket()
    client.settimeout(PATIENCE)
    client.sendall(b"POST /v1/analyze HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\nsome" % length)
    return client


def test_a_body_stated_to_be_too_long_is_refused_before_it_is_sent(server):
    with upload_begun(server, MAX_BYTES + 1) as client:
        assert client.recv(1000).startswith(b"HTTP/1.1 413")


def test_the_probes_answer_under_any_host_name(server):
    for path, status in (("/healthz", "ok"), ("/readyz", "ready")):
        response = server.request("GET", path, headers={"host": "mien.example"})
        assert (response.status_code, response.json()) == (200, {"status": status})


def test_two_workers_serve_streams_with_the_commands_settings(tmp_path, jpeg):
    with serving(tmp_path, "--allow-origin", FRIEND, workers=2) as server, contextlib.ExitStack() as stack:
        streams = [stack.enter_context(server.stream(origin=FRIEND)) for _ in range(8)]
        assert all(ask(stream, jpeg)["faces"] for stream in streams)


def test_clients_that_vanish_leave_no_traceback(tmp_path, jpeg):
    with serving(tmp_path) as server:
        upload_begun(server, 1000).close()
        for mode in ("live", "lossless"):
            with server.stream(f"mode={mode}") as stream:
                for _ in range(20):
                    stream.send(jpeg)
                stream.socket.shutdown(socket.SHUT_RDWR)
        assert server.request(content=jpeg).json()["faces"]


def test_sigterm_with_a_client_that_never_reads_leaves_no_traceback(tmp_path, jpeg):
    with serving(tmp_path) as server, server.stream(max_queue=1, close_timeout=0, ping_interval=None) as deaf:
        # Until the replies have filled every buffer, and the server has stopped taking frames.
        while select.select([], [deaf.socket], [], 1)[1]:
            deaf.send(jpeg)
        assert server.request(content=jpeg).json()["faces"]
        server.process.terminate()
        server.process.wait(PATIENCE)


def test_sigterm_with_idle_busy_and_uploading_clients_leaves_no_traceback(tmp_path, jpeg):
    heavy = encoded(np.zeros((3000, 3000), np.uint8), "PNG")
    with (
        serving(tmp_path) as server,
        upload_begun(server, 1000) as slow,
        server.stream() as idle,
        server.stream() as busy,
    ):
        ask(idle, jpeg)
        for _ in range(50):
            busy.send(heavy)
        receive(busy)
        server.process.terminate()
        assert closing_code(idle) == 1012
        assert slow.recv(1000).startswith(b"HTTP/1.1 503")
        server.process.wait(PATIENCE)


def test_the_example_prints_results_events_and_counts_without_the_users_proxy(server, portrait, tmp_path):
    path = write_video(tmp_path / "clip.mp4", [portrait] * 3 + [np.full_like(portrait, 128)] * 2)
    command = [sys.executable, ROOT / "examples/stream.py", path, f"--server=ws://127.0.0.1:{server.port}", "--results"]
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with socket.socket() as proxy:  # It never listens, so a stream sent through it would be refused.
        proxy.bind(("127.0.0.1", 0))
        environment["https_proxy"] = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        lines = subprocess.check_output(command, text=True, timeout=PATIENCE, env=environment).splitlines()
    assert [json.loads(line)["t"] for line in lines if line.startswith("{")] == [0, 0.04, 0.08, 0.12, 0.16]
    assert "face_found" in lines[1]
    assert lines[-1] == "5 frames, 3 with a face"
