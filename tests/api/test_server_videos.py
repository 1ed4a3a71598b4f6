"""POST /v1/videos."""

import json
import os
import select
import socket

import numpy as np
import psutil
import pytest

import mien
from support.media import cut_in_half, noise, write_video
from support.serving import assert_problem, closing_code, serving, until, upload_begun


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = ["--max-videos=1", "--max-video-bytes=1000000", "--max-video-seconds=3", "--max-pixels=400000"]
    with serving(tmp_path_factory.mktemp("server"), *limits) as running:
        yield running


@pytest.fixture(autouse=True)
def _no_video_in_progress(server):
    until(lambda: server.metric("mien_videos") == 0)


def upload(server, **request):
    return server.request("POST", "/v1/videos", **request)


def rows(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "application/jsonl")
    return [json.loads(line) for line in response.text.splitlines()]


@pytest.mark.parametrize("as_form", [False, True])
def test_a_video_gives_the_librarys_rows(server, portrait, tmp_path, as_form):
    path = write_video(tmp_path / "clip.mov", [portrait] * 5 + [np.full_like(portrait, 128)] * 2)
    body = {"files": {"file": ("面接.mov", path.read_bytes())}} if as_form else {"content": path.read_bytes()}
    expected = [json.loads(result.to_json()) for result in mien.analyze_video(path, landmarks=26)]
    assert expected[0]["faces"]
    assert rows(upload(server, params={"landmarks": 26}, **body)) == expected


def test_an_upside_down_video_is_turned_as_the_library_turns_it(server, portrait, tmp_path):
    path = write_video(tmp_path / "clip.mp4", [np.rot90(portrait, 2)] * 5)
    expected = [json.loads(result.to_json()) for result in mien.analyze_video(path)]
    assert all(row["faces"] for row in expected)
    assert rows(upload(server, content=path.read_bytes())) == expected


def test_the_rows_come_as_text_for_the_docs_page_which_asks_for_the_first_type_listed(server, tmp_path):
    video = write_video(tmp_path / "clip.mp4", noise(2)).read_bytes()
    first, *_ = server.request("GET", "/openapi.json").json()["paths"]["/v1/videos"]["post"]["responses"]["200"][
        "content"
    ]
    response = upload(server, content=video, headers={"accept": first})
    assert response.headers["content-type"] == "text/plain; charset=utf-8"
    assert [json.loads(line)["id"] for line in response.text.splitlines()] == [0, 1]


def test_a_video_that_breaks_off_gives_its_rows_and_then_an_error(server, tmp_path):
    *results, last = rows(upload(server, content=cut_in_half(write_video(tmp_path / "a.mp4", noise(70))).read_bytes()))
    assert 20 < len(results) < 50
    assert (last["type"], last["code"]) == ("error", "broken_video")


def test_a_video_past_a_limit_is_refused_by_name(server, tmp_path):
    long, wide = noise(100), [np.zeros((800, 800, 3), np.uint8)]
    for pictures, code in ((long, "video_too_long"), (wide, "image_too_large")):
        assert_problem(upload(server, content=write_video(tmp_path / "a.mp4", pictures).read_bytes()), 413, code)
    assert_problem(upload(server, content=iter([bytes(1_000_001)])), 413, "video_too_large")
    assert_problem(upload(server, content=b""), 400, "bad_video")
    assert_problem(upload(server, params={"models": "elsewhere"}), 400, "bad_option")


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXTINF:1,\n{file}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile {file}\n",
    ],
    ids=["hls", "concat"],
)
def test_a_playlist_opens_no_file_and_no_address(server, tmp_path, playlist):
    file = write_video(tmp_path / "real.ts", noise(25))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        text = playlist.format(file=file, address=f"http://127.0.0.1:{listener.getsockname()[1]}/real.ts")
        assert_problem(upload(server, files={"file": ("list.m3u8", text.encode())}), 400, "bad_video")
        assert not select.select([listener], [], [], 0)[0]


def test_videos_at_a_time_are_limited_and_a_client_that_leaves_frees_its_place(server):
    (worker,) = server.workers()
    with upload_begun(server, 1000, b"/v1/videos"):
        until(worker.children)
        assert_problem(upload(server, content=b"words"), 503, "at_capacity")
    until(lambda: not worker.children() and server.metric("mien_videos") == 0)


def test_a_video_is_read_under_the_event_loop_that_several_workers_have_on_windows(tmp_path):
    """It is asyncio's selector loop, which there can neither start a process nor serve a pipe."""
    (tmp_path / "uvloop.py").write_text(
        "from asyncio import BaseEventLoop, SelectorEventLoop\n"
        "class new_event_loop(SelectorEventLoop):\n"
        "    _make_subprocess_transport = BaseEventLoop._make_subprocess_transport\n"
        "    _make_read_pipe_transport = BaseEventLoop._make_read_pipe_transport\n"
    )
    with serving(tmp_path, PYTHONPATH=str(tmp_path)) as server:
        assert "uvloop" not in "".join(region.path for region in server.workers()[0].memory_maps())
        assert len(rows(upload(server, content=write_video(tmp_path / "a.mp4", noise(3)).read_bytes()))) == 3
        with server.stream() as stream:
            stream.send(b"\xff", text=True)
            assert closing_code(stream) == 1007


def test_a_reader_that_dies_takes_only_its_own_request_along(server):
    (worker,) = server.workers()
    with upload_begun(server, 8, b"/v1/videos") as client:
        (reader := until(worker.children)[0]).kill()
        until(lambda: reader.status() == psutil.STATUS_ZOMBIE)
        client.sendall(b"more")
        assert client.recv(1000).startswith(b"HTTP/1.1 400")
    assert server.metric("mien_errors_total", code="broken_video") > 0


def test_a_reader_yields_to_the_streams_and_is_out_of_reach_of_ctrl_c(server):
    """Under Linux's autogroups, `nice` counts only within a session."""
    (worker,) = server.workers()
    until(lambda: server.metric("mien_videos") == 0)
    with upload_begun(server, 8, b"/v1/videos"):
        (reader,) = until(worker.children)
        until(lambda: reader.nice() == 19)
        assert os.getsid(reader.pid) == os.getsid(worker.pid)
        assert os.getpgid(reader.pid) != os.getpgid(worker.pid)
