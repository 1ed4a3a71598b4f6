"""REST sessions, in one worker, in the file of two, and on a real Valkey or Redis under two replicas."""

import asyncio
import contextlib
import itertools
import json
import signal
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pydantic_core
import pytest

import mien
from mien.api import sessions
from mien.api.access import digest
from mien.api.sessions import Record
from mien.api.settings import Settings
from mien.api.stores import MemoryStore, SqliteStore
from mien.api.worker import Worker
from mien.core import snapshots
from mien.options import Options
from support.media import encoded
from support.motion import turned
from support.serving import ask, assert_problem, assert_refused, free_port, serving, storing, until


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with storing(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(scope="module")
def workers(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("workers"), workers=2) as server:
        yield [server]


@pytest.fixture(scope="module")
def replicas(tmp_path_factory, store):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(serving(tmp_path_factory.mktemp("replica"), "--store", store.url)) for _ in range(2)]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("alone")) as server:
        yield [server]


@pytest.fixture(params=["alone", "workers", "replicas"])
def any_server(request):
    """Gives the next server in turn, as a proxy would."""
    return itertools.cycle(request.getfixturevalue(request.param)).__next__


@pytest.fixture(scope="module")
def nodding(portrait):
    pitches = [*[0] * 15, *10 * np.sin(2 * np.pi * 2 * np.arange(25) / 25)]
    return [encoded(turned(portrait, 0, pitch)) for pitch in pitches]


def library_results(images, session=None):
    session = session or mien.Session()
    return [json.loads(session.update(image, index / 25).to_json()) for index, image in enumerate(images)]


def test_a_session_gives_the_librarys_results_and_summary_whoever_takes_each_frame(any_server, nodding):
    session, library = any_server().session(landmarks="23"), mien.Session(landmarks="23")
    replies = [any_server().frame(session, image, index / 25).json() for index, image in enumerate(nodding)]
    assert replies == library_results(nodding, library)
    assert "nod" in [event["type"] for reply in replies for event in reply["events"]]
    assert any_server().request("GET", session).json() == pydantic_core.to_jsonable_python(library.summary())


def test_twin_sessions_stay_apart_while_their_frames_stay_with_a_replica_and_move_on(replicas, nodding):
    twins, replies = [replicas[0].session() for _ in range(2)], ([], [])
    films = nodding, nodding[:20] + nodding[:20]  # Their states are equal, until one stops nodding.
    for index, images in enumerate(zip(*films, strict=True)):
        for session, image, answers in zip(twins, images, replies, strict=True):
            answers.append(replicas[index // 3 % 2].frame(session, image, index / 25).json())
    assert replies == tuple(map(library_results, films))


def test_a_worker_restores_a_session_only_once_it_has_forgotten_it(nodding, monkeypatch):
    restored, restore = [], mien.Session.from_snapshot
    monkeypatch.setattr(mien.Session, "from_snapshot", lambda *given: restored.append(restore(*given)) or restored[-1])

    async def counts():
        worker = Worker(Settings(), SqliteStore(":memory:"))
        name = await worker.sessions.create({})
        for index in range(5):
            await worker.sessions.analyze(name, nodding[index], index / 25)
        before = len(restored)
        housekeeping = asyncio.create_task(worker.run_housekeeping())
        await asyncio.sleep(0)  # Its timer is now set, and so fires before ours.
        await asyncio.sleep(0.6)
        housekeeping.cancel()
        await worker.sessions.analyze(name, nodding[5], 1)
        await worker.close()
        return before, len(restored)

    assert asyncio.run(counts()) == (1, 2)


def test_a_lone_worker_packs_a_session_only_once_it_is_idle_and_goes_on_from_there(nodding, monkeypatch):
    async def replies_and_states():
        worker, replies, states = Worker(Settings(), store := MemoryStore()), [], []
        name = await worker.sessions.create({})
        for index, image in enumerate(nodding):
            replies.append(json.loads(await worker.sessions.analyze(name, image, index / 25)))
            monkeypatch.setattr(sessions, "_UNPACKED_SECONDS", -1 if index == 20 else 1000)
            await worker.sessions.tidy()
            states.append(type((await store.read("session", digest(name))).value.state))
        return replies, states

    replies, states = asyncio.run(replies_and_states())
    assert replies == library_results(nodding)
    assert states == [bytes if index == 20 else mien.Session for index in range(len(nodding))]


def test_a_lone_worker_packs_the_sessions_of_a_crowd_at_once_and_gives_the_same_results(nodding, monkeypatch):
    monkeypatch.setattr(sessions, "_MOST_UNPACKED", 2)

    async def replies_and_values():
        worker = Worker(Settings(), store := MemoryStore())
        replies = {await worker.sessions.create({}): [] for _ in range(3)}
        for index, image in enumerate(nodding):
            for name, own in replies.items():
                own.append(json.loads(await worker.sessions.analyze(name, image, index / 25)))
        return [*replies.values()], [type((await store.read("session", digest(name))).value) for name in replies]

    replies, values = asyncio.run(replies_and_values())
    assert replies == 3 * [library_results(nodding)]
    assert values == [sessions.Record, sessions.Record, bytes]


def test_a_retry_gets_the_same_result_and_any_other_old_time_is_refused(any_server, nodding):
    session, (first, second, third) = any_server().session(), nodding[16:19]
    any_server().frame(session, first, 0)
    reply = any_server().frame(session, second, 0.04)
    assert any_server().frame(session, second, 0.04).content == reply.content
    assert_problem(any_server().frame(session, third, 0.04), 409, "stale_time")
    assert_problem(any_server().frame(session, first, 0), 409, "stale_time")
    for t in ("nan", "inf", "soon", ""):
        assert_problem(any_server().frame(session, third, t), 400, "bad_time")
    assert_problem(any_server().frame(session, third[:5000], 0.08), 400, "bad_image")
    assert any_server().frame(session, second, 0.04).content == reply.content
    assert any_server().frame(session, third, 0.08).json() == library_results([first, second, third])[-1]


def test_frames_that_race_leave_the_state_of_those_that_were_accepted(any_server, nodding):
    session, servers = any_server().session(), [any_server() for _ in nodding]
    with ThreadPoolExecutor(8) as clients:
        # Each frame twice, as from a client that retries too soon.
        sends = [
            (index, clients.submit(servers[index - copy].frame, session, image, index / 25))
            for index, image in enumerate(nodding)
            for copy in range(2)
        ]
    accepted = {}
    for index, send in sends:
        if (response := send.result()).status_code == 200:
            assert accepted.setdefault(index, response.json()) == response.json()
        else:
            assert (response.status_code, response.json()["code"]) in {(409, "stale_time"), (409, "session_busy")}
    library = mien.Session()
    assert len(accepted) > 1
    assert accepted == {index: json.loads(library.update(nodding[index], index / 25).to_json()) for index in accepted}
    assert any_server().request("GET", session).json()["frames"] == len(accepted)


def test_a_calibrated_baseline_carries_over_to_a_later_session(any_server, nodding):
    first, later = any_server().session(), any_server().session()
    any_server().frame(first, nodding[0], 0)
    assert_problem(any_server().request("GET", f"{first}/baseline"), 409, "no_baseline")
    assert_problem(any_server().request("POST", f"{first}/calibrate", json={"face": 5}), 409, "no_such_face")
    assert any_server().request("POST", f"{first}/calibrate").status_code == 202
    replies = [any_server().frame(first, nodding[0], index / 25).json() for index in range(1, 35)]
    assert "calibrated" in [event["type"] for reply in replies for event in reply["events"]]
    baseline = any_server().request("GET", f"{first}/baseline", params={"face": 0}).json()
    assert_problem(any_server().request("PUT", f"{later}/baseline", json={"a": 1}), 400, "bad_baseline")
    assert any_server().request("PUT", f"{later}/baseline", json=baseline).status_code == 204
    assert any_server().frame(later, nodding[0], 0).json()["faces"][0]["baseline"] == "calibrated"


def test_a_session_starts_afresh_after_reset_and_is_gone_after_delete(any_server, nodding):
    session = any_server().session()
    first = any_server().frame(session, nodding[0], 0).json()
    any_server().frame(session, nodding[20], 1)
    assert any_server().request("POST", f"{session}/reset").status_code == 204
    assert any_server().frame(session, nodding[0], 0).json() == first
    assert any_server().request("DELETE", session).status_code == 204
    for method, path in (
        ("GET", ""),
        ("DELETE", ""),
        ("POST", "/frames?t=5"),
        ("POST", "/reset"),
        ("GET", "/baseline"),
    ):
        assert_problem(any_server().request(method, session + path), 404, "no_such_session")


def test_a_session_needs_no_body_and_its_frames_no_time(workers, nodding):
    (server,) = workers
    created = server.request("POST", "/v1/sessions").json()
    assert (created["idle_timeout"], len(created["id"])) == (300, 32)
    path = f"/v1/sessions/{created['id']}/frames"
    first, second = (server.request("POST", path, files={"file": nodding[0]}).json() for _ in range(2))
    assert (first["id"], second["id"]) == (0, 1)
    assert 0 < first["t"] < second["t"]


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        (b'{"colour": "red"}', 400, "bad_option"),
        (b'{"mode": "live"}', 400, "bad_option"),
        (b'{"models": "elsewhere"}', 400, "bad_option"),
        (b"[1]", 400, "bad_request"),
        (b"{", 400, "bad_request"),
        (b" " * 300_000, 413, "request_too_large"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_a_faulty_body_creates_no_session(workers, body, status, code):
    assert_problem(workers[0].request("POST", "/v1/sessions", content=body), status, code)


@pytest.mark.parametrize("tracker", get_args(Options.model_fields["tracker"].annotation))
def test_the_store_holds_small_plain_arrays_and_no_id_or_picture(replicas, store, portrait, tracker):
    (client := store.client()).flushall()
    if tracker == "particles":
        refused = replicas[0].request("POST", "/v1/sessions", json={"tracker": tracker})
        assert_problem(refused, 400, "bad_option")
        assert tracker in refused.json()["detail"] and client.keys() == []
        return
    session, image = replicas[0].session(tracker=tracker), encoded(portrait, "BMP")
    replicas[0].frame(session, image, 0)
    (key,) = client.keys("mien:session:*")
    value = client.hget(key, "value")
    assert session.rpartition("/")[2].encode() not in key + value
    assert len(value) < 40_000 < len(image)
    assert 0 < client.ttl(key) <= 300
    snapshot = snapshots.from_bytes(Record.from_bytes(value).state)
    assert mien.Session.from_snapshot(snapshot).summary().events["face_found"] == 1
    assert max(array.size for array in snapshot.values() if array.dtype == np.uint8) <= 12 * 9


@pytest.mark.parametrize(
    "damage",
    [lambda value: b"MIEN\x09" + value[5:], lambda value: value[:-100], lambda value: value[:-100] + b"\x55" * 100],
    ids=["another version", "cut off", "altered"],
)
def test_a_stored_session_that_cannot_be_read_is_gone(replicas, store, nodding, damage):
    (client := store.client()).flushall()
    session = replicas[0].session()
    replicas[0].frame(session, nodding[0], 0)
    (key,) = client.keys("mien:session:*")
    client.hset(key, "value", damage(client.hget(key, "value")))
    assert_problem(replicas[0].frame(session, nodding[0], 1), 410, "bad_snapshot")


def test_metrics_add_up_over_workers_and_sessions_outlive_them(tmp_path, nodding):
    with serving(tmp_path, workers=2) as server, contextlib.ExitStack() as stack:
        session = server.session()
        replies = [server.frame(session, image, index / 25).json() for index, image in enumerate(nodding[:20])]
        for _ in range(6):
            ask(stack.enter_context(server.stream(close_timeout=0)), nodding[0])
        assert (server.metric("mien_streams"), server.metric("mien_sessions")) == (6, 1)
        for worker in server.workers():
            worker.kill()
        replies += [server.frame(session, nodding[index], index / 25).json() for index in range(20, len(nodding))]
        assert replies == library_results(nodding)
        until(lambda: server.metric("mien_streams") == 0)
        assert server.metric("mien_frames_total", source="session") == len(nodding)
        assert server.metric("mien_frames_total", source="stream") == 6
        with server.stream() as stream:
            assert ask(stream, nodding[0])["faces"]


def test_without_the_store_sessions_get_503_and_streams_go_on(tmp_path, nodding):
    port, token = free_port(), {"authorization": "Bearer operator"}
    with serving(tmp_path, "--token=operator", f"--store=valkey://:hush-hush@127.0.0.1:{port}") as server:

        def create():
            return server.request("POST", "/v1/sessions", headers=token)

        assert_problem(create(), 503, "store_unavailable")
        assert "mien_store_up 0.0" in server.request("GET", "/metrics", headers=token).text
        with server.stream(additional_headers=token) as stream:
            assert ask(stream, nodding[0])["faces"]
        with server.stream(additional_headers={"authorization": "Bearer a-ticket"}) as stream:
            assert_refused(stream, "store_unavailable", 1013)
        with storing(tmp_path, port) as store:
            assert create().status_code == 201
            store.process.send_signal(signal.SIGSTOP)
            hung = create()
            store.process.send_signal(signal.SIGCONT)
            assert_problem(hung, 503, "store_unavailable")
            assert create().status_code == 201
        with storing(tmp_path, port):
            assert create().status_code == 201
        assert "hush-hush" not in server.log.read_text()


@pytest.mark.parametrize("shared", [False, True], ids=["embedded", "valkey"])
def test_sessions_and_tickets_are_limited_and_idle_ones_expire(tmp_path, request, shared):
    flags = ["--max-sessions=2", "--idle-timeout=2", "--ticket-timeout=2"]
    if shared:
        (store := request.getfixturevalue("store")).client().flushall()
        flags += ["--store", store.url]
    with serving(tmp_path, *flags) as server:
        for path in ("/v1/tickets", "/v1/sessions"):
            responses = [server.request("POST", path) for _ in range(3)]
            assert_problem(responses[-1], 503, "at_capacity")
        used, abandoned = (f"/v1/sessions/{response.json()['id']}" for response in responses[:2])
        until(lambda: server.request("POST", f"{used}/reset") and server.metric("mien_sessions") == 1)
        assert server.request("GET", used).status_code == 200
        assert_problem(server.request("GET", abandoned), 404, "no_such_session")
        assert [server.request("POST", path).status_code for path in ("/v1/tickets", "/v1/sessions")] == [201, 201]
