"""Seeded malformed input, against the real server under a memory cap: never a 500, a crash or a hang."""

import contextlib
import http.client
import io
import json
import math
import random
import socket
import struct
from urllib.parse import urlencode

import cv2
import pytest

import mien
from mien.api import examples
from mien.frames.video import read_video
from mien.options import Options
from support.media import encoded, noise, write_video
from support.serving import PATIENCE, ask, framed, program, serving

MEMORY_CAP = 3 * 2**30  # of address space, of which the idle server maps about a third
ODD_VALUES = [
    *(None, True, -1, 0, 0.5, 33, 2**31, 2**64, 10**400, -1e308, 1e308, 5e-324, math.nan, math.inf),
    *("", "all", "\0", "\ud800", "面接", "x" * 3000, "1,2,3", "-1e308,-1e308,1e308,1e308", "1e308,0,1e308,5e-324"),
    *("0,0,0.001,0.001", "9999,9999,5,5", "[" * 2000, [], [[]], [0] * 4, {}, {"type": {}}),
]
ODD_TIMES = [math.nan, math.inf, -math.inf, 0, -1e308, 1e308, 5e-324, 1e-300, 9e11, -9e10]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    capped = [program("prlimit"), f"--as={MEMORY_CAP}"]
    with serving(tmp_path_factory.mktemp("server"), "--max-fps=1e9", launcher=capped) as running:
        yield running
        assert running.process.poll() is None
    assert len(running.lines()) == len(running.log.read_text().splitlines())


@pytest.fixture(scope="module")
def images(portrait):
    small = cv2.resize(portrait[20:340, 160:480], (96, 96), interpolation=cv2.INTER_AREA)
    kinds = [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {}), ("BMP", {}), ("PPM", {})]
    return [encoded(small, kind, **options) for kind, options in kinds]


def damaged(data, chance):
    """Mostly near the start, where the headers are."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(min(len(data), chance.choice([32, 256, len(data)])) + 1)
        match chance.randrange(6):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + chance.randrange(1, 20)]
            case 2:
                data[at:at] = chance.randbytes(chance.randrange(1, 20))
            case 3:
                data[at : at + 4] = chance.choice([b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x7f\xff\xff\xff", b"9999"])
            case _:
                data[at : at + 1] = chance.randbytes(1)
    return bytes(data)


def altered(value, chance):
    """With one value somewhere in it replaced."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    copy, key = value.copy(), chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy[key] = altered(value[key], chance)
    return copy


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON: {text[:300]}"))


def test_5000_damaged_frames_on_a_stream_each_get_a_reply(server, images):
    chance = random.Random(1)
    with server.stream() as stream:
        replies = [ask(stream, framed(damaged(chance.choice(images), chance), n, n / 30)) for n in range(5000)]
    assert [reply["id"] for reply in replies] == list(range(5000))
    assert {"bad_image", "image_too_large", "image_too_small", None} <= {reply.get("code") for reply in replies}


def test_2500_damaged_commands_and_frame_headers_leave_the_stream_working(server, images):
    chance, commands = random.Random(2), [example for name, example in examples.BY_SCHEMA.items() if "Command" in name]
    with server.stream() as stream:
        for index in range(2500):
            if index % 5 == 0:
                header = struct.pack("<4sId", b"MIEN", index, chance.choice([*ODD_TIMES, index / 30]))
                stream.send(chance.choice([header, header, damaged(header, chance)]) + images[0])
            elif index % 5 == 1:
                stream.send(damaged(json.dumps(chance.choice(commands)).encode(), chance).decode("latin-1"))
            else:
                stream.send(json.dumps(altered(chance.choice(commands), chance)))
            if index % 50 == 49:
                stream.send('{"type": "reset"}')
                stream.send(framed(images[0], 2**32 - 1, -1e11))
                while (reply := strict_json(stream.recv(PATIENCE))).get("id") != 2**32 - 1:
                    pass
                assert reply["faces"]


def test_1500_requests_with_odd_options_times_and_documents_get_an_answer(server, images):
    chance, connection = random.Random(3), http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)

    def request(method, path, body=None):
        connection.request(method, path, body)
        response = connection.getresponse()
        text = response.read()
        assert response.status < 500, (path, body)
        return strict_json(text) if text else None

    def odd_option():
        return {chance.choice(list(Options.model_fields)): chance.choice(ODD_VALUES)}

    with contextlib.closing(connection):
        for _ in range(150):
            name = request("POST", "/v1/sessions", json.dumps(odd_option())).get("id")
            session = f"/v1/sessions/{name or request('POST', '/v1/sessions')['id']}"
            request("POST", f"/v1/analyze?{urlencode(odd_option(), errors='surrogatepass')}", images[0])
            request("POST", "/v1/analyze", damaged(chance.choice(images), chance))
            request("PUT", f"{session}/baseline", json.dumps(altered(examples.BY_SCHEMA["Baseline"], chance)))
            request("POST", f"{session}/calibrate", json.dumps(altered({"face": 0}, chance)))
            for t in sorted(chance.sample(ODD_TIMES, 3)):
                request("POST", f"{session}/frames?{urlencode({'t': t})}", images[0])
            request("GET", f"{session}/baseline")
            request("GET", session)


def test_1000_damaged_http_requests_get_no_500(server, images):
    form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n%s\r\n--b--\r\n' % images[0][:300]
    heads = [
        b"POST /v1/analyze?faces=1 HTTP/1.1\r\nContent-Type: multipart/form-data; boundary=b\r\n%s\r\n%s"
        % (b"Host: localhost\r\nContent-Length: %d\r\n" % len(form), form),
        b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n",
        b"GET /static/mien.js HTTP/1.1\r\nHost: localhost\r\nRange: bytes=0-9\r\nOrigin: http://localhost\r\n\r\n",
        b"GET /v1/stream?faces=1 HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n",
    ]
    chance, statuses = random.Random(4), set()
    for _ in range(1000):
        with server.socket() as client, contextlib.suppress(ConnectionError, TimeoutError):
            client.sendall(damaged(chance.choice(heads), chance))
            client.settimeout(0.02)  # A request that is cut off rightly gets no answer yet.
            statuses.add(client.recv(12)[9:])
            client.shutdown(socket.SHUT_WR)
    assert b"400" in statuses and b"500" not in statuses
    assert server.metric("mien_errors_total", code="internal_error") == 0
    assert server.request(content=images[0]).json()["faces"]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.webm", "libvpx"), ("a.avi", "mpeg4")])
def test_a_damaged_video_gives_frames_or_a_named_error(tmp_path, name, codec):
    chance, video, outcomes = random.Random(5), write_video(tmp_path / name, noise(3), codec=codec).read_bytes(), set()
    for _ in range(300):
        try:
            outcomes.add(bool([frame.grey() for frame in read_video(io.BytesIO(damaged(video, chance)))]))
        except mien.MienError as error:
            outcomes.add(error.code)
    assert {True, "bad_video"} <= outcomes
