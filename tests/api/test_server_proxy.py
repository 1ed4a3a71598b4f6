"""Two replicas and a store behind a real nginx, with the configuration in docker/."""

import contextlib
import json

import numpy as np
import pytest

import mien
from support import ROOT
from support.media import encoded, write_video
from support.serving import ask, assert_problem, closing_code, free_port, program, running, serving, storing

CONFIGURATION = ROOT / "docker" / "nginx.conf"


@pytest.fixture
def deployment(tmp_path):
    nginx = program("nginx")
    with contextlib.ExitStack() as stack:
        store = stack.enter_context(storing(tmp_path))
        replicas = [stack.enter_context(serving(tmp_path / name, "--store", store.url)) for name in "ab"]
        port = free_port()
        text = CONFIGURATION.read_text().replace("/tmp/", f"{tmp_path}/").replace("8080", f"127.0.0.1:{port}")
        for number, replica in enumerate(replicas, 1):
            text = text.replace(f"mien-{number}:8000", f"127.0.0.1:{replica.port}")
        (tmp_path / "nginx.conf").write_text(text)
        process = stack.enter_context(running([nginx, "-c", tmp_path / "nginx.conf", "-g", "daemon off;"], port))
        yield replicas[0]._replace(process=process, port=port), replicas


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
