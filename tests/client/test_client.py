"""mien.client against the real server. Each test runs once with the plain client and once with the asyncio one."""

import asyncio
import contextlib
import dataclasses
import functools
import inspect
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from typing import get_args

import cv2
import numpy as np
import pytest

import mien
from mien.client import AsyncClient, Client, Stream, calls, replies
from mien.client.stream_messages import StreamMessages
from mien.frames.video import read_video
from mien.results import Extra, FaceEvent, FrameResult, Summary
from support import ROOT
from support.browsing import site
from support.media import write_video
from support.relay import Relay
from support.serving import PATIENCE, program, serving, until

EXAMPLES = ROOT / "examples"
TOKEN = "open-sesame"


class Awaited:
    """Lets a plain test drive an asyncio object."""

    def __init__(self, target, run):
        self._target, self._run = target, run

    def _finish(self, value):
        async def awaited():
            return await value

        return self._run(awaited())

    def _each(self, generator):
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield self._finish(anext(generator))

    def __enter__(self):
        return Awaited(self._finish(self._target.__aenter__()), self._run)

    def __exit__(self, *fault):
        return self._finish(self._target.__aexit__(*fault))

    def __getattr__(self, name):
        def call(*arguments, **keywords):
            value = member(*arguments, **keywords)
            if inspect.isasyncgen(value):
                return self._each(value)
            return self._finish(value) if inspect.isawaitable(value) else Awaited(value, self._run)

        return call if callable(member := getattr(self._target, name)) else member


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), MIEN_TOKEN=TOKEN) as running:
        yield running


@pytest.fixture(params=["plain", "asyncio"])
def client_for(request):
    defaults = {"token": TOKEN, "timeout": PATIENCE}
    if request.param == "plain":
        yield functools.partial(Client, **defaults)
        return
    with asyncio.Runner() as runner:
        yield lambda url, **settings: Awaited(AsyncClient(url, **defaults | settings), runner.run)


@pytest.fixture
def client(server, client_for):
    with client_for(server.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def nodding():
    """Three seconds of pictures and their times: a rest, then a nod."""
    return [(frame.colour(), frame.t) for frame in itertools.islice(read_video(EXAMPLES / "demo.mp4"), 0, 75, 2)]


@contextlib.contextmanager
def refused(code):
    with pytest.raises(mien.MienError) as raised:
        yield
    assert raised.value.code == code, raised.value


def kinds(results):
    return [event.type for result in results for event in result.events]


def test_importing_it_loads_no_model_library():
    heavy = "{'cv2', 'onnxruntime', 'av', 'numba', 'fastapi', 'mien.session'}"
    script = f"import sys, mien.client; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("way", ["stream", "session"])
def test_frames_give_the_librarys_own_results(client, nodding, way):
    options = {"landmarks": 23, "mirrored": True, "region": (20, 0, 440, 360), "rules": ["agreeing", "thinking"]}
    local = mien.Session(**options)
    with getattr(client, way)(**options) as remote:
        results = [remote.update(picture, t) for picture, t in nodding]
        assert results == [local.update(picture, t) for picture, t in nodding]
        assert remote.baseline() == local.baseline()
    assert kinds(results).count("nod") == 1


@pytest.mark.parametrize("way", ["stream", "session"])
def test_eyes_gaze_position_and_what_is_included_arrive(client, portrait, way):
    options = {"include": get_args(Extra), "fov": 40}
    with getattr(client, way)(**options) as remote:
        result = remote.update(portrait, 0)
    expected = mien.Session(**options).update(portrait, 0)
    assert result == expected and result.to_json() == expected.to_json()
    (face,) = result.faces
    assert face.eyes.left and face.gaze and face.position and face.landmarks_3d


def test_a_still_gives_the_librarys_result_in_each_form(client, portrait):
    grey, jpeg = cv2.cvtColor(portrait, cv2.COLOR_BGR2GRAY), cv2.imencode(".jpg", portrait)[1]
    bgra, deep = cv2.cvtColor(portrait, cv2.COLOR_BGR2BGRA), grey.astype(np.uint16) << 2
    for image in (jpeg, bytes(jpeg), jpeg.data, portrait, portrait[:, ::-1], grey, grey[..., None], bgra, deep):
        result = client.analyze(image, landmarks=26)
        assert result.faces and result == mien.analyze(image, landmarks=26)


def test_options_take_the_librarys_forms(client, portrait):
    options = {"rules": "agreeing,thinking", "region": np.array([20, 0, 600, 480]), "faces": np.int64(2)}
    assert client.analyze(portrait, **options) == mien.analyze(portrait, **options)
    for way in (client.stream, client.session):
        with way(**options) as remote:
            assert remote.update(portrait, 0) == mien.Session(**options).update(portrait, 0)
    with refused("bad_option"), client.session(faces=object()):
        pass


def test_a_video_gives_the_librarys_results(client, portrait, tmp_path):
    path = write_video(tmp_path / "clip é.mp4", [portrait] * 3)
    results = list(client.analyze_video(path, faces=1))
    assert len(results) == 3 and results == list(mien.analyze_video(path, faces=1))
    for bad in (tmp_path / "missing.mp4", __file__):
        with refused("bad_video"):
            list(client.analyze_video(bad))


@pytest.mark.parametrize("way", ["stream", "session"])
def test_a_calibration_is_kept_and_used_after_a_reset(client, portrait, way):
    with getattr(client, way)() as remote:
        remote.calibrate()
        assert "calibrated" in kinds(remote.update(portrait, t / 8) for t in range(11))
        kept = remote.baseline(face=0)
        for given in (kept, json.loads(kept.model_dump_json())):
            remote.reset()
            remote.set_baseline(given)
            assert remote.update(portrait, 0).faces[0].baseline == "calibrated"


@pytest.mark.parametrize("way", ["stream", "session"])
def test_a_refused_call_raises_its_own_error_and_the_session_goes_on(client, portrait, way):
    with getattr(client, way)() as remote:
        remote.update(portrait, 1)
        for code, call in [
            ("stale_time", lambda: remote.update(portrait, 0.5)),
            ("bad_time", lambda: remote.update(portrait, float("nan"))),
            ("bad_time", lambda: remote.update(portrait, None)),
            ("bad_image", lambda: remote.update(b"no picture", 2)),
            ("bad_image", lambda: remote.update("face.jpg", 2)),
            ("bad_image", lambda: remote.update(portrait / 255, 2)),
            ("bad_image", lambda: remote.update(portrait.transpose(2, 0, 1), 2)),
            ("no_such_face", lambda: remote.calibrate(face=9)),
            ("no_baseline", remote.baseline),
            ("bad_baseline", lambda: remote.set_baseline({"format_version": 99})),
        ]:
            with refused(code):
                call()
        assert remote.update(portrait, 1.1).faces[0].id == 0


@pytest.mark.parametrize("way", ["stream", "session"])
def test_a_wrong_token_or_option_is_refused_at_the_start(server, client_for, client, way):
    with client_for(server.url, token="guess") as stranger, refused("unauthorized"), getattr(stranger, way)():
        pass
    with refused("bad_option"), getattr(client, way)(colour="red"):
        pass
    with refused("bad_rules"), getattr(client, way)(rules=["bored"]):
        pass


def test_a_refusal_is_named_even_if_the_stream_is_closed_before_its_first_use(server):
    with server.stream(additional_headers={"authorization": "Bearer guess"}) as closed:
        until(lambda: closed.socket.fileno() < 0)
        with refused("unauthorized"):
            Stream(closed, calls.Endpoint(server.url, None, PATIENCE)).flush()


def test_results_of_frames_sent_ahead_outlast_a_command(client, portrait):
    with client.stream(mode="lossless") as stream:
        sent = [stream.send(portrait, t / 30) for t in range(3)]
        stream.calibrate()
        assert stream.update(portrait, 0.2).id == 3
        assert [stream.receive().id for _ in sent] == sent == [0, 1, 2]


def test_a_stream_with_many_unread_results_closes_cleanly(client):
    with client.stream(mode="lossless") as stream:
        for t in range(40):
            stream.send(np.zeros((16, 16), np.uint8), t)
        time.sleep(0.5)  # for them to arrive
    assert stream._socket.close_code == 1000


def test_a_rest_session_has_a_summary_and_ends_with_its_block(client, portrait):
    with client.session() as session:
        session.update(portrait, 0)
        summary = session.summary()
    assert isinstance(summary, Summary) and (summary.frames, summary.events["face_found"]) == (1, 1)
    with refused("no_such_session"):
        session.summary()


def test_a_ticket_opens_a_stream(server, client_for, client, portrait):
    with client_for(server.url, token=client.ticket()) as visitor, visitor.stream() as stream:
        assert stream.update(portrait, 0).faces


def test_a_service_that_is_gone_or_silent_is_named(server, client_for, portrait):
    with Relay(server.port) as relay, client_for(relay.url, timeout=2) as client:
        with client.stream() as stream, refused("disconnected"):
            relay.cut()
            stream.update(portrait, 0)
        with client.stream() as stream:
            relay.mute = True
            with refused("disconnected"):
                stream.update(portrait, 0)
            relay.cut()
        relay.down = True
        with refused("disconnected"):
            client.analyze(portrait)
        with refused("disconnected"), client.stream():
            pass


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_the_timeout_spares_an_idle_stream_and_ends_a_frame_that_is_not_taken(server, client_for):
    with client_for(server.url, timeout=1.5) as client, client.stream() as stream:
        time.sleep(1.6)
        stream.flush()
        server.process.send_signal(signal.SIGSTOP)
        try:
            with refused("disconnected"):
                stream.send(bytes(2**25), 0)  # more than the sockets' buffers hold
        finally:
            server.process.send_signal(signal.SIGCONT)


def test_another_program_at_the_address_is_named(client_for, tmp_path):
    with site(tmp_path) as url, client_for(url) as client:
        with refused("bad_reply"):
            client.ticket()
        with refused("bad_reply"), client.stream():
            pass


def test_an_address_or_token_that_cannot_work_is_refused_unquoted(client_for):
    for url in ("127.0.0.1:8000", "http://127.0.0.1:80OO", "http://127.0.0.1:80000", "http://[::1"):
        with refused("bad_option"):
            client_for(url)
    with pytest.raises(mien.MienError, match="line break") as raised:
        client_for("http://127.0.0.1:1", token=f"{TOKEN}\n")
    assert TOKEN not in str(raised.value)


def test_pictures_for_this_machine_avoid_the_users_proxy(server, client_for, portrait, monkeypatch):
    with socket.socket() as proxy:  # It never listens, so whatever is sent through it is refused.
        proxy.bind(("127.0.0.1", 0))
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        with client_for(server.url) as client, client.stream() as stream:
            assert client.analyze(portrait).faces and stream.update(portrait, 0).faces


def test_what_a_newer_service_adds_is_ignored(portrait):
    session = mien.Session()
    result = session.update(portrait, 0)
    newer = json.loads(result.to_json()) | {"weather": "fine"}
    newer["events"] = [{"type": "wink", "face": 0}, {"type": "face_found", "face": 0, "age": 3}]
    newer["faces"][0] |= {"pulse": [1, 2], "baseline": "remembered"}
    newer["faces"][0]["pose"]["depth"] = 60
    messages = StreamMessages()
    messages.add('{"type": "announcement", "id": 0}')
    messages.add(json.dumps(newer))
    face = dataclasses.replace(result.faces[0], baseline="remembered")
    assert messages.result(None) == dataclasses.replace(result, faces=[face], events=[FaceEvent("face_found", 0)])
    assert messages.result(None) is None

    for t in range(1, 20):
        session.update(portrait, t / 8)
    assert replies.baseline(session.baseline().model_dump(mode="json") | {"note": 1}) == session.baseline()
    with refused("bad_reply"):
        replies.result(FrameResult, {"type": "frame"})


def test_the_curl_example_finds_the_nod_and_ends_its_session(server, nodding, tmp_path):
    program("curl")
    paths = [tmp_path / f"frame {index:02}.jpg" for index in range(len(nodding))]
    for path, (picture, _) in zip(paths, nodding, strict=True):
        cv2.imwrite(str(path), picture)

    def run(token, *pictures):
        variables = os.environ | {"MIEN_URL": server.url, "MIEN_TOKEN": token, "FPS": "11.99"}
        return subprocess.run(
            ["sh", EXAMPLES / "rest.sh", *pictures], env=variables, capture_output=True, text=True, check=False
        )

    def sessions():
        metrics = server.request("GET", "/metrics", headers={"authorization": f"Bearer {TOKEN}"}).text
        return [line for line in metrics.splitlines() if line.startswith("mien_sessions")]

    before = sessions()
    *results, summary = map(json.loads, run(TOKEN, *paths).stdout.splitlines())
    assert [result["t"] for result in results[:3]] == [0, 0.0834, 0.1668]
    assert (summary["frames"], summary["events"]["nod"]) == (len(paths), 1)
    assert before and sessions() == before
    stranger = run("guess", *paths)
    assert stranger.returncode and "unauthorized" in stranger.stderr
