"""Clients that send too much, too fast or too slowly, and a server that is full."""

import contextlib
import json
import re
import resource
import select
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from support.media import encoded, png_claiming
from support.serving import (
    PATIENCE,
    ask,
    assert_problem,
    assert_refused,
    closing_code,
    framed,
    program,
    receive,
    serving,
    until,
    upload_begun,
)

HANDSHAKE = (
    b"GET /v1/stream?mode=lossless HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    limits = ["--max-streams=2", "--max-image-bytes=100000", "--max-pixels=400000", "--max-fps=5", "--idle-timeout=3"]
    with serving(tmp_path_factory.mktemp("server"), *limits) as running:
        yield running


@pytest.fixture
def server(small):
    until(lambda: small.metric("mien_streams") == 0)
    return small


@pytest.fixture(scope="module")
def impatient(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--client-timeout=2") as running:
        yield running


def test_the_operators_limits_on_an_image_hold_on_every_route(server, jpeg):
    session = server.session()
    with server.stream() as stream:
        for image in (jpeg.ljust(100_001), png_claiming(1000, 401), encoded(np.zeros((401, 1000), np.uint8))):
            assert ask(stream, image)["code"] == "image_too_large"
            assert_problem(server.request(content=image), 413, "image_too_large")
            assert_problem(server.request(files={"file": image}), 413, "image_too_large")
            assert_problem(server.frame(session, image, 0), 413, "image_too_large")
        assert ask(stream, jpeg.ljust(100_000))["faces"]


def test_a_stream_past_the_limit_is_told_to_try_later_and_the_others_go_on(server, jpeg):
    with server.stream() as first, server.stream() as second:
        assert ask(first, jpeg)["faces"] and ask(second, jpeg)["faces"]
        with server.stream() as third:
            assert_refused(third, "at_capacity", 1013)
        assert ask(first, jpeg)["faces"]
    until(lambda: server.metric("mien_streams") == 0)
    with server.stream() as later:
        assert ask(later, jpeg)["faces"]


def test_an_idle_stream_is_told_so_and_closed(server, jpeg):
    with server.stream() as stream:
        ask(stream, jpeg)
        assert_refused(stream, "idle_timeout", 1000)


def test_a_session_past_its_frames_a_second_is_refused_until_it_slows_down(server, jpeg):
    session = server.session()
    responses = (server.frame(session, jpeg, t) for t in range(1000))
    assert_problem(next(response for response in responses if response.status_code != 200), 429, "too_many_frames")
    time.sleep(0.25)
    assert server.frame(session, jpeg, 1000).status_code == 200


def test_a_stream_past_its_frames_a_second_is_slowed_and_loses_none(server, jpeg):
    with server.stream() as stream:
        # The server stamps each frame's arrival, and the next is sent only after the reply.
        times = [ask(stream, jpeg)["t"] for _ in range(13)]
    assert times[-1] >= 1  # A second's burst, and then five a second.


def test_streams_that_arrive_together_but_send_little_are_all_admitted(tmp_path, jpeg):
    with serving(tmp_path, "--max-wait=0.033") as server, contextlib.ExitStack() as stack:
        *quiet, last = (stack.enter_context(server.stream(close_timeout=0)) for _ in range(60))
        assert ask(last, jpeg.ljust(5 * 2**20))["faces"]  # more than a stream may hold before its admission
        assert [ask(stream, {"type": "ping"}) for stream in quiet] == [{"type": "pong"}] * 59


def test_newcomers_are_turned_away_while_frames_wait_too_long(tmp_path, jpeg):
    heavy, stop = encoded(np.zeros((3000, 3000), np.uint8), "PNG"), threading.Event()

    def load(stream):
        while not stop.is_set():
            assert ask(stream, heavy)["type"] == "frame"

    with serving(tmp_path, "--max-wait=0.01") as server, contextlib.ExitStack() as stack:
        streams = [stack.enter_context(server.stream()) for _ in range(8)]
        clients = stack.enter_context(ThreadPoolExecutor(len(streams)))
        stack.callback(stop.set)
        loads = [clients.submit(load, stream) for stream in streams]

        def first_reply():
            with server.stream() as stream, contextlib.suppress(ConnectionClosed):
                stream.send(jpeg)
                return receive(stream)
            return receive(stream)

        until(lambda: first_reply().get("code") == "at_capacity")
        until(lambda: server.request("POST", "/v1/sessions").status_code == 503)
        stop.set()
        assert [each.result() for each in loads] == [None] * len(streams)
        until(lambda: first_reply().get("faces"))


def test_probes_pings_and_streams_are_served_while_a_long_job_runs(impatient, jpeg):
    """Not by the clock: each of them is answered many times before the one large still is."""
    large = encoded(np.zeros((8000, 8000), np.uint8), "PNG")
    with impatient.stream() as stream, ThreadPoolExecutor(2) as clients:
        ask(stream, jpeg)
        stills, rounds = [clients.submit(impatient.request, content=large) for _ in range(2)], 0
        while not all(still.done() for still in stills):
            assert impatient.request("GET", "/healthz").status_code == 200
            assert stream.ping().wait(PATIENCE) and ask(stream, jpeg)["faces"]
            rounds += 1
    assert [still.result().status_code for still in stills] == [200, 200]
    assert rounds >= 8


def test_a_flood_on_one_stream_does_not_queue_in_front_of_another(impatient, jpeg):
    with impatient.stream(max_queue=None) as greedy, impatient.stream() as modest, ThreadPoolExecutor(1) as sender:
        for index in range(400):
            sender.submit(greedy.send, framed(jpeg, index, index))
        receive(greedy)
        before = impatient.metric("mien_frames_total", source="stream")
        ask(modest, jpeg)
        assert impatient.metric("mien_frames_total", source="stream") - before < 100
        assert [receive(greedy)["id"] for _ in range(399)][-1] == 399


def test_a_lossless_stream_lives_while_its_pongs_wait_behind_its_frames(tmp_path, jpeg):
    with (
        serving(tmp_path, "--client-timeout=1", "--max-fps=10") as server,
        server.stream(max_queue=None) as stream,
        ThreadPoolExecutor(1) as sender,
    ):
        for index in range(50):
            sender.submit(stream.send, framed(jpeg, index, index))
        assert [receive(stream)["id"] for _ in range(50)] == list(range(50))


def trickle(client, text):
    """Sends a byte every quarter of a second; true if the server answers or hangs up before the end."""
    with contextlib.suppress(ConnectionError):
        for byte in text:
            if select.select([client], [], [], 0.25)[0]:
                return True
            client.send(bytes([byte]))
        return False
    return True


def test_a_body_that_trickles_is_refused_in_time(impatient):
    with upload_begun(impatient, 1000) as client:
        assert trickle(client, bytes(100))
    assert impatient.metric("mien_errors_total", code="too_slow") == 1


def test_a_head_that_trickles_or_never_comes_is_closed_in_time(impatient):
    with impatient.socket() as silent, impatient.socket() as slow:
        assert trickle(slow, b"GET /healthz HTTP/1.1\r\nCookie: " + b"x" * 100)
        assert (silent.recv(1000), slow.recv(1000)) == (b"", b"")


def begin(client, start):
    """Frames that are sent before the handshake's answer may be lost."""
    if start.startswith(HANDSHAKE):
        client.sendall(HANDSHAKE)
        assert client.recv(1000).startswith(b"HTTP/1.1 101")
    client.sendall(start.removeprefix(HANDSHAKE))


def test_a_frame_that_trickles_is_closed_in_time(impatient):
    with impatient.socket() as client:
        begin(client, HANDSHAKE + b"\x82\xfe\xff\xff")
        until(lambda: impatient.metric("mien_streams") == 1)
        with pytest.raises(ConnectionError):
            for _ in range(100):
                client.send(b"\0")
                time.sleep(0.25)
    until(lambda: impatient.metric("mien_streams") == 0)


ENDLESS = {
    "a header": (b"GET /healthz HTTP/1.1\r\nCookie: ", b"x"),
    "a trailer": (b"POST /v1/analyze HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nA: ", b"x"),
    "empty fragments": (HANDSHAKE + b"\x02\x80\0\0\0\0", b"\x00\x80\0\0\0\0"),
    "pings, unread": (HANDSHAKE, b"\x89\xfd\0\0\0\0" + bytes(125)),
    "messages, unread": (HANDSHAKE, b"\x81\x81\0\0\0\0?"),
    "requests, unread": (b"", b"GET /openapi.json HTTP/1.1\r\nHost: localhost\r\n\r\n"),
}


@pytest.mark.parametrize("name", ENDLESS)
def test_a_client_that_sends_without_end_is_dropped_and_takes_little_memory(impatient, jpeg, name):
    (start, piece), (worker,) = ENDLESS[name], impatient.workers()
    before = most = worker.memory_info().rss
    with impatient.socket() as client, pytest.raises(ConnectionError):
        begin(client, start)
        for _ in range(2000):
            client.sendall(piece * (65_536 // len(piece)))
            most = max(most, worker.memory_info().rss)
    assert most - before < 64 * 2**20
    assert impatient.request(content=jpeg).json()["faces"]
    until(lambda: impatient.metric("mien_streams") == 0)


def statuses(client, count):
    answers = b""
    while answers.count(b"HTTP/1.1 ") < count:
        data = client.recv(65_536)
        assert data, answers
        answers += data
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", answers)]


PIPELINE = [
    (b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n", 200),
    (b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: 6\r\n\r\n{\r\n\r\n}", 201),
    (b"POST /v1/nothing HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\nupgrade:\n", 404),
    (
        b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
        b"Transfer-Encoding: chunked\r\n\r\n4\r\n{\n\r\n\r\n1\r\n}\r\n0\r\n\r\n",
        201,
    ),
    (b"GET /v1/analyze HTTP/1.1\r\nHost: localhost\r\n\r\n", 405),
]


@pytest.mark.parametrize("size", [1, 7, 100_000])
def test_pipelined_requests_are_answered_in_order_however_their_bytes_are_split(impatient, size):
    requests, expected = zip(*PIPELINE * (20 if size > 1000 else 1), strict=True)
    data = b"".join(requests)
    with impatient.socket() as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for start in range(0, len(data), size):
            client.sendall(data[start : start + size])
            time.sleep(0.001)
        assert statuses(client, len(expected)) == list(expected)


@pytest.mark.parametrize(("length", "status"), [(65_536, 200), (65_537, 400)])
def test_a_head_may_have_64_kib(impatient, length, status):
    with impatient.socket() as client:
        client.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(length - 4, b"x") + b"\r\n\r\n")
        assert statuses(client, 1) == [status]


@pytest.mark.parametrize(("word", "status"), [(b"lossless", 414), (b"localhost", 431)])
def test_a_line_of_a_streams_head_may_not_pass_8_kib(impatient, word, status):
    with impatient.socket() as client:
        client.sendall(HANDSHAKE.replace(word, b"x" * 8192))
        assert statuses(client, 1) == [status]


@pytest.mark.parametrize(("open_files", "kept"), [("256:", 300), ("256:256", 126)], ids=["soft limit", "hard limit"])
def test_more_idle_connections_than_descriptors_keep_neither_a_probe_nor_a_stream_out(tmp_path, jpeg, open_files, kept):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 512:
        pytest.skip("needs 512 open files")
    limited = [program("prlimit"), f"--nofile={open_files}"]
    with serving(tmp_path, "--client-timeout=100", launcher=limited) as server, contextlib.ExitStack() as stack:
        stream = stack.enter_context(server.stream())
        idle = [stack.enter_context(server.socket()) for _ in range(300)]
        assert server.request("GET", "/healthz").status_code == 200
        assert select.select(idle, [], [], 0)[0] == idle[: len(idle) - kept]  # Those that are dropped can be read.
        assert ask(stream, jpeg)["faces"]
    warnings = [line["connections"] for line in server.lines() if line["level"] == "warning"]
    assert warnings == ([] if kept == len(idle) else [128, 128])  # at the start, and when the limit is reached


def test_a_message_far_too_large_closes_the_stream_with_1009_even_while_it_is_still_being_sent(server):
    with server.stream() as stream:
        with contextlib.suppress(ConnectionClosed):
            stream.send(bytes(30_000_000))
        assert closing_code(stream) == 1009


def test_idle_streams_keep_none_of_their_last_message(tmp_path):
    with serving(tmp_path) as server, contextlib.ExitStack() as stack:
        (worker,) = server.workers()
        before = worker.memory_info().rss
        for message, code in ((bytes(40_000_000), "bad_image"), ("?" * 40_000_000, "bad_message")):
            assert ask(stack.enter_context(server.stream()), message)["code"] == code
        assert worker.memory_info().rss - before < 20_000_000


def test_streams_share_one_budget_for_large_messages_and_small_frames_go_on(tmp_path, jpeg):
    size = 60 * 2**20
    all_but_a_byte = b"\x82\xff" + (size + 1).to_bytes(8) + bytes(4 + size)
    with serving(tmp_path) as server, contextlib.ExitStack() as stack:
        *held, refused, camera = (stack.enter_context(server.stream(close_timeout=0)) for _ in range(6))
        for stream in (*held, refused):
            assert ask(stream, {"type": "ping"}) == {"type": "pong"}
            with contextlib.suppress(OSError):
                stream.socket.sendall(all_but_a_byte)
        assert_refused(refused, "at_capacity", 1013)
        assert ask(camera, jpeg)["faces"]
        for stream in held:
            stream.socket.sendall(b"\0")
            assert receive(stream)["code"] == "bad_image"


def test_a_stream_of_large_frames_is_not_read_far_ahead(tmp_path):
    """With five of them waiting, it would be past the budget and closed. The empty ones use up its burst."""
    large = bytes(60 * 2**20)
    with serving(tmp_path, "--max-fps=2") as server, server.stream() as stream, ThreadPoolExecutor(1) as sender:
        for message in (*[b""] * 3, *[large] * 5):
            sender.submit(stream.send, message)
        assert [receive(stream)["code"] for _ in range(8)][3:] == ["bad_image"] * 5


def test_little_is_written_ahead_of_a_reader_so_that_a_slow_one_is_seen_to_read(impatient):
    """The system tells of room only when a third of its buffer is free, and that must come within the time-out."""
    with impatient.stream() as stream:
        reply = json.dumps(ask(stream, "?"))
    before = impatient.metric("mien_errors_total", code="bad_message")
    with impatient.socket() as client, pytest.raises(ConnectionError):
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65_536)
        begin(client, HANDSHAKE)
        while True:
            client.sendall(ENDLESS["messages, unread"][1] * 1000)
    assert 0 < (impatient.metric("mien_errors_total", code="bad_message") - before) * len(reply) < 2**20
