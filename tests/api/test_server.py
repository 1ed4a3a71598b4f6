"""Streams, stills and pages, on the real server."""

import contextlib
import json
import math
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urljoin

import numpy as np
import pytest

import mien
from mien.frames.header import MAX_BYTES
from mien.frames.video import read_video
from support import ROOT
from support.media import encoded, png_claiming, write_video
from support.motion import turned
from support.serving import (
    PATIENCE,
    ask,
    assert_problem,
    assert_refused,
    closing_code,
    framed,
    receive,
    serving,
    upload_begun,
)

FRIEND, STRANGER = "https://friend.example", "https://stranger.example"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), MIEN_ALLOW_ORIGIN=f"{FRIEND}/") as running:
        yield running


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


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


def test_a_calibrated_baseline_is_handed_out_and_used_by_a_later_stream(server, jpeg):
    with server.stream() as stream:
        stream.send('{"type": "calibrate"}')
        replies = [ask(stream, framed(jpeg, index, index / 25)) for index in range(40)]
        kept = ask(stream, {"type": "baseline"})
    assert "calibrated" in [event["type"] for reply in replies for event in reply["events"]]
    with server.stream() as stream:
        stream.send(json.dumps(kept))
        assert ask(stream, jpeg)["faces"][0]["baseline"] == "calibrated"


def test_a_token_is_harmless_where_none_is_needed(server, jpeg):
    with server.stream() as stream:
        stream.send('{"type": "auth", "token": "any"}')
        assert ask(stream, jpeg)["faces"]


def test_rules_take_effect_in_order_with_frames_and_a_ping_is_answered_after_both(server, jpeg):
    with server.stream() as stream:
        stream.send(json.dumps({"type": "rules", "rules": [{"label": "still", "none": ["nod"], "dwell": 0}]}))
        stream.send(jpeg)
        stream.send('{"type": "ping"}')
        assert receive(stream)["faces"][0]["state"]["label"] == "still"
        assert receive(stream) == {"type": "pong"}


def test_a_message_may_come_in_fragments(server, jpeg):
    with server.stream() as stream:
        assert ask(stream, [jpeg[:1000], b"", jpeg[1000:]])["faces"]
        assert ask(stream, ['{"type": ', '"ping"}']) == {"type": "pong"}


def test_text_that_is_not_utf8_closes_the_stream_with_1007(server):
    with server.stream() as stream:
        stream.send(b"\xff", text=True)
        assert closing_code(stream) == 1007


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
    "unknown field": (lambda jpeg: '{"type": "reset", "hard": true}', None, "bad_message"),
    "endless text": (lambda jpeg: '{"type": "reset"}'.ljust(300_000), None, "bad_message"),
    "another face": (lambda jpeg: '{"type": "calibrate", "face": 9}', None, "no_such_face"),
    "no baseline yet": (lambda jpeg: '{"type": "baseline"}', None, "no_baseline"),
    "not a baseline": (lambda jpeg: '{"type": "baseline", "baseline": {}}', None, "bad_baseline"),
    "not rules": (lambda jpeg: '{"type": "rules", "rules": 7}', None, "bad_rules"),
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
        assert_refused(stream, code, 1008)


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


@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_that_offers_http2_as_javas_client_does_keeps_its_body(server, jpeg, chunked):
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": "AAMAAABkAAQCAAAAAAIAAAAA"}
    assert server.request(content=iter([jpeg]) if chunked else jpeg, headers=offer).json()["faces"]
    with server.socket() as client:  # and in one packet with its head
        head = "".join(f"{name}: {value}\r\n" for name, value in offer.items())
        client.sendall(f"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\n{head}Content-Length: 1\r\n\r\n?".encode())
        assert client.recv(1000).startswith(b"HTTP/1.1 400")


def test_an_allowed_public_page_may_call_a_local_service(server):
    asked = {"access-control-request-method": "POST", "access-control-request-private-network": "true"}
    answers = [server.request("OPTIONS", headers=asked | {"origin": origin}) for origin in (FRIEND, STRANGER)]
    assert [answer.status_code for answer in answers] == [200, 400]


def test_a_refused_page_is_told_the_flag_that_allows_it(server):
    def advice(origin):
        return server.request(headers={"origin": origin}).json()["detail"]

    assert advice("http://localhost:8080").endswith("--allow-origin http://localhost:8080")
    assert advice("http://a; echo b").endswith("--allow-origin ORIGIN")
    assert "--allow-origin" not in advice("null")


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


def test_a_body_stated_to_be_too_long_is_refused_before_it_is_sent(server):
    with upload_begun(server, MAX_BYTES + 1) as client:
        assert client.recv(1000).startswith(b"HTTP/1.1 413")


def test_the_probes_answer_under_any_host_name(server):
    for path, status in (("/healthz", "ok"), ("/readyz", "ready")):
        response = server.request("GET", path, headers={"host": "mien.example"})
        assert (response.status_code, response.json()) == (200, {"status": status})


def test_any_page_may_import_the_browser_client(server):
    response = server.request("GET", "/mien.js", headers={"origin": STRANGER})
    assert (response.status_code, response.headers["access-control-allow-origin"]) == (200, "*")
    assert response.headers["content-type"].startswith("text/javascript")


@pytest.mark.parametrize("page", ["/", "/docs"])
def test_a_page_loads_everything_from_the_service(server, page):
    html = server.request("GET", page).text
    sources = re.findall(r'<(?:script|link|img)\b[^>]*(?:src|href)="(?!data:)([^"]+)"', html)
    assert sources
    for source in sources:
        assert "//" not in source
        assert server.request("GET", urljoin(page, source)).status_code == 200


def test_the_docs_page_is_found_with_a_slash_after_it(server):
    response = server.request("GET", "/docs/", follow_redirects=True)
    assert (response.status_code, response.url.path) == (200, "/docs")


def test_a_proxy_on_this_machine_may_pass_on_an_allowed_origins_name(server, jpeg):
    assert server.request(content=jpeg, headers={"host": "friend.example"}).status_code == 200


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
