"""Tokens, tickets and what the command refuses to start with."""

import contextlib
import json
import struct
import subprocess
import time

import pytest
from websockets.exceptions import ConnectionClosed

import mien
from mien.api.settings import parse_settings
from mien.api.spec import openapi
from support.media import encoded
from support.serving import PATIENCE, SERVE, ask, assert_problem, assert_refused, closing_code, serving, until

TOKEN, OLD_TOKEN = "s3cret-of-today", "s3cret-of-yesterday"


def bearing(token):
    return {"authorization": f"Bearer {token}"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ["--ticket-timeout=3", "--client-timeout=3", "--allow-origin=https://friend.example"]
    with serving(tmp_path_factory.mktemp("server"), *flags, MIEN_TOKEN=f"{TOKEN} {OLD_TOKEN}") as running:
        yield running
    assert "s3cret" not in running.log.read_text()


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


def ticket_from(server):
    response = server.request("POST", "/v1/tickets", headers=bearing(TOKEN))
    assert (response.status_code, response.json()["expires_in"]) == (201, 3)
    return response.json()["ticket"]


def test_every_route_but_the_probes_needs_the_token(server):
    routes = [(method, path) for path, methods in openapi()["paths"].items() for method in methods]
    answers = {path: server.request(method, path).status_code for method, path in routes}
    assert {path for path, status in answers.items() if status != 401} == {"/healthz", "/readyz"}


@pytest.mark.parametrize(
    "header", ["Bearer", "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", TOKEN, b"Bearer \xe9"]
)
def test_a_wrong_token_is_refused(server, header):
    response = server.request(headers={"authorization": header})
    assert_problem(response, 401, "unauthorized")
    assert response.headers["www-authenticate"] == "Bearer"


def test_an_allowed_page_can_read_that_its_token_is_wrong(server):
    origin = {"origin": "https://friend.example"}
    asked = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    assert server.request("OPTIONS", headers=origin | asked).status_code == 200
    assert server.request(headers=origin).headers["access-control-allow-origin"] == origin["origin"]


def test_a_token_in_a_url_is_neither_taken_nor_logged(server, jpeg):
    assert_problem(server.request(params={"token": TOKEN}, content=jpeg), 401, "unauthorized")
    with server.stream(f"token={TOKEN}") as stream:
        stream.send(jpeg)
        assert_refused(stream, "unauthorized", 1008)
    assert TOKEN not in server.log.read_text()


@pytest.mark.parametrize("token", [TOKEN, OLD_TOKEN])
def test_each_token_opens_requests_and_streams(server, jpeg, token):
    assert server.request(content=jpeg, headers=bearing(token)).json()["faces"]
    with server.stream(additional_headers=bearing(token)) as stream:
        assert ask(stream, jpeg)["faces"]
    with server.stream() as stream:
        stream.send(json.dumps({"type": "auth", "token": token}))
        assert ask(stream, jpeg)["faces"]


@pytest.mark.parametrize("first", ['{"type": "auth", "token": "wrong"}', '{"type": "reset"}', "words", b"bytes", None])
def test_a_stream_that_does_not_begin_with_a_token_is_refused(server, first):
    with server.stream() as stream:
        if first:
            stream.send(first)
        assert_refused(stream, "unauthorized", 1008)


def test_a_stranger_cannot_make_the_server_hold_a_large_message(server):
    with server.stream() as stream, pytest.raises(ConnectionClosed) as closed:
        stream.send(bytes(50_000_000))
        stream.recv(PATIENCE)
    assert closed.value.rcvd is None


def test_strangers_together_cannot_fill_the_memory_or_keep_a_bearer_out(tmp_path, jpeg):
    most_of_a_message = struct.pack(">BBQ4x", 0x82, 0xFF, 4_100_000) + bytes(4_000_000)
    with serving(tmp_path, "--client-timeout=6", MIEN_TOKEN=TOKEN) as server, contextlib.ExitStack() as stack:
        strangers = [stack.enter_context(server.stream(close_timeout=0.1)) for _ in range(24)]
        for stranger in strangers:
            with contextlib.suppress(OSError):
                stranger.socket.sendall(most_of_a_message)
        with server.stream(additional_headers=bearing(TOKEN)) as stream:
            assert ask(stream, jpeg.ljust(1_000_000))["faces"]
        assert [closing_code(stranger) for stranger in strangers].count(None) >= 24 - 2**26 // 4_000_000


def test_a_ticket_is_kept_when_another_stream_takes_the_last_place_first(tmp_path):
    with serving(tmp_path, "--max-streams=1", MIEN_TOKEN=TOKEN) as server:
        ticket = server.request("POST", "/v1/tickets", headers=bearing(TOKEN)).json()["ticket"]
        with server.stream() as slower, server.stream(additional_headers=bearing(TOKEN)) as faster:
            assert ask(faster, {"type": "ping"}) == {"type": "pong"}
            slower.send(json.dumps({"type": "auth", "token": ticket}))
            assert_refused(slower, "at_capacity", 1013)
        until(lambda: "mien_streams 0.0" in server.request("GET", "/metrics", headers=bearing(TOKEN)).text)
        with server.stream(additional_headers=bearing(ticket)) as stream:
            assert ask(stream, {"type": "ping"}) == {"type": "pong"}


def test_a_ticket_opens_one_stream_and_nothing_else(server, jpeg):
    ticket = ticket_from(server)
    for path in ("/v1/analyze", "/v1/tickets", "/v1/sessions"):
        assert_problem(server.request("POST", path, headers=bearing(ticket)), 401, "unauthorized")
    with server.stream() as stream, server.stream() as second:
        stream.send(json.dumps({"type": "auth", "token": ticket}))
        assert ask(stream, jpeg)["faces"]
        second.send(json.dumps({"type": "auth", "token": ticket}))
        assert_refused(second, "unauthorized", 1008)


def test_a_ticket_expires(server):
    ticket = ticket_from(server)
    time.sleep(3.1)
    with server.stream(additional_headers=bearing(ticket)) as stream:
        assert_refused(stream, "unauthorized", 1008)


def test_each_line_of_the_log_is_json_and_none_names_a_session(server):
    name = server.request("POST", "/v1/sessions", headers=bearing(TOKEN)).json()["id"]
    server.request("POST", f"/v1/sessions/{name}/frames?t=1", headers=bearing(TOKEN), content=b"private words")
    text = server.log.read_text()
    lines = [json.loads(line) for line in text.splitlines()]
    assert all({"time", "level", "pid", "message"} <= line.keys() for line in lines)
    assert any((line.get("route"), line.get("code")) == ("/v1/sessions/{id}/frames", "bad_image") for line in lines)
    assert name not in text and "private" not in text


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"host": "0.0.0.0"}, "--no-auth"),
        ({"host": ""}, "--no-auth"),
        ({"host": "::"}, "--no-auth"),
        ({"token": [""]}, "--token"),
        ({"token": ["s3cret with spaces"]}, "--token"),
        ({"token": ["s3cret"], "no_auth": True}, "contradict"),
        ({"store": "postgres://:s3cret@127.0.0.1"}, "--store"),
        ({"allow_origin": ["app.example"]}, "--allow-origin"),
        ({"max_streams": 0}, "--max-streams"),
    ],
)
def test_an_unsafe_or_faulty_setting_is_refused_by_name(given, cause):
    with pytest.raises(mien.MienError) as caught:
        parse_settings(given)
    assert caught.value.code == "bad_setting"
    assert cause in caught.value.detail and "s3cret" not in caught.value.detail


def test_a_token_or_an_explicit_flag_allows_any_address():
    for given in ({"token": ["s3cret"]}, {"no_auth": True}):
        assert parse_settings({"host": "0.0.0.0", **given}).host == "0.0.0.0"


def test_origins_are_compared_as_browsers_send_them():
    given = ["HTTPS://App.Example:443/", "http://app.example:80", "http://app.example:8080"]
    expected = ["https://app.example", "http://app.example", "http://app.example:8080"]
    assert parse_settings({"allow_origin": given}).allow_origin == expected


@pytest.mark.parametrize("ending", [":port", "?time_out=3"])
def test_a_malformed_store_url_stops_the_command(ending):
    flags = ["--port=0", f"--store=valkey://:s3cret@127.0.0.1{ending}"]
    ended = subprocess.run([*SERVE, *flags], capture_output=True, text=True, timeout=PATIENCE, check=False)
    assert (ended.returncode, ended.stderr) == (1, "mien: --store: the URL is malformed (bad_setting)\n")
