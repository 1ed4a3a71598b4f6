"""Two replicas and a store behind a real nginx, with the configuration in docker/."""

import contextlib
import json
import re
import ssl

import httpx
import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

import mien
from support import ROOT
from support.media import encoded, write_video
from support.serving import (
    PATIENCE,
    ask,
    assert_problem,
    assert_refused,
    closing_code,
    free_port,
    make_certificate,
    program,
    running,
    serving,
    storing,
)

CONFIGURATION = ROOT / "docker" / "nginx.conf"
PAGE = "https://app.example"


@contextlib.contextmanager
def deployed(folder, *flags, tls_port=None):
    nginx = program("nginx")
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(storing(folder))
        replicas = [stack.enter_context(serving(folder / name, "--store", store.url, *flags)) for name in "ab"]
        port = free_port()
        addresses = {"8080": port, "8443": tls_port, "mien-1:8000": replicas[0].port, "mien-2:8000": replicas[1].port}
        text = re.sub("|".join(addresses), lambda found: f"127.0.0.1:{addresses[found[0]]}", CONFIGURATION.read_text())
        text = re.sub("/tmp/|/etc/nginx/tls/", f"{folder}/", text)
        (folder / "nginx.conf").write_text(text.replace("#~ ", "") if tls_port else text)
        process = stack.enter_context(running([nginx, "-c", folder / "nginx.conf", "-g", "daemon off;"], port))
        yield replicas[0]._replace(process=process, port=port), replicas


@pytest.fixture
def deployment(tmp_path):
    with deployed(tmp_path) as started:
        yield started


def test_a_ticket_opens_one_stream_on_either_replica_through_tls(tmp_path, portrait):
    (_, certificate), port = make_certificate(tmp_path), free_port()
    trust, operator = ssl.create_default_context(cafile=certificate), {"authorization": "Bearer operator"}
    with (
        deployed(tmp_path, "--token=operator", f"--allow-origin={PAGE}", tls_port=port) as (proxy, replicas),
        httpx.Client(base_url=f"https://localhost:{port}", verify=trust, trust_env=False, timeout=PATIENCE) as backend,
        contextlib.ExitStack() as stack,
    ):

        def opened(ticket, origin):
            client = proxy._replace(port=port).socket()
            stream = stack.enter_context(
                connect(f"wss://localhost:{port}/v1/stream", sock=client, ssl=trust, origin=origin)
            )
            with contextlib.suppress(ConnectionClosed):
                stream.send(json.dumps({"type": "auth", "token": ticket}))
            return stream

        assert_problem(backend.post("/v1/tickets"), 401, "unauthorized")
        # One replica issues them all, and the proxy sends each stream to the replica that has fewer.
        tickets = [replicas[0].request("POST", "/v1/tickets", headers=operator).json()["ticket"] for _ in range(2)]
        tickets.append(backend.post("/v1/tickets", headers=operator).json()["ticket"])
        assert_refused(opened(tickets[0], "https://stranger.example"), "forbidden_origin", 1008)
        for ticket, origin in zip(tickets, (PAGE, PAGE, f"https://localhost:{port}"), strict=True):
            assert ask(opened(ticket, origin), encoded(portrait))["faces"]
        for replica in replicas:
            assert "mien_streams 0.0" not in replica.request("GET", "/metrics", headers=operator).text
        assert_refused(opened(tickets[0], PAGE), "unauthorized", 1008)


def test_sessions_go_on_and_streams_reconnect_when_a_replica_is_killed(capfd, deployment, portrait, tmp_path):
    (proxy, replicas), images = deployment, [encoded(np.roll(portrait, shift, axis=1)) for shift in range(30)]
    session, library = proxy.session(), mien.Session()
    replies = [proxy.frame(session, image, index / 30).json() for index, image in enumerate(images[:15])]
    assert [reply["type"] for reply in replies] == ["frame"] * 15, replies
    assert all(replica.metric("mien_frames_total", source="session") for replica in replicas)

    with proxy.stream(origin=proxy.url) as stream:
        assert ask(stream, images[0])["faces"]
        next(replica for replica in replicas if replica.metric("mien_streams")).process.kill()
        assert closing_code(stream) is None
    replies += [proxy.frame(session, images[index], index / 30).json() for index in range(15, 30)]
    assert session not in capfd.readouterr().err  # nginx's log
    with proxy.stream() as stream:
        assert ask(stream, images[0])["faces"]
    assert replies == [json.loads(library.update(image, index / 30).to_json()) for index, image in enumerate(images)]

    video = write_video(tmp_path / "clip.mp4", [portrait] * 3).read_bytes()
    assert proxy.request("POST", "/v1/videos", content=video).text.count('"landmarks"') == 3
    assert proxy.request(content=images[0].ljust(5_000_000)).json()["faces"]
    assert_problem(proxy.request(headers={"origin": "https://stranger.example"}), 403, "forbidden_origin")
