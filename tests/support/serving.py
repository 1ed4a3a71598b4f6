"""Starts the real server, and a real store, as processes of their own on free loopback ports."""

import contextlib
import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import httpx
import jsonschema_rs
import psutil
import pytest
import valkey
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

PATIENCE = 120  # seconds; only so that a hang ends
SERVE = [sys.executable, "-m", "mien", "serve"]
# A connection for each request, so that they spread over the workers.
_CLIENT = httpx.Client(trust_env=False, timeout=PATIENCE, limits=httpx.Limits(max_keepalive_connections=0))
# Shuffled, so that two runs on one machine do not reach for the same one.
_SPARE_PORTS = iter(random.sample(range(20_000, 30_000), 10_000))


class Server(NamedTuple):
    process: subprocess.Popen
    port: int
    log: Path

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def socket(self):
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def stream(self, query="mode=lossless", host="127.0.0.1", **options):
        """`host` is only named in the request: the socket always leads to this server."""
        client = self.socket()
        client.settimeout(None)
        return connect(f"ws://{host}:{self.port}/v1/stream?{query}", sock=client, open_timeout=PATIENCE, **options)

    def request(self, method="POST", path="/v1/analyze", **options):
        return _CLIENT.request(method, self.url + path, **options)

    def session(self, **options):
        """The path of a new REST session."""
        response = self.request("POST", "/v1/sessions", json=options)
        assert response.status_code == 201, response.text
        return f"/v1/sessions/{response.json()['id']}"

    def frame(self, session, image, t):
        return self.request("POST", f"{session}/frames", params={"t": t}, content=image)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.request("GET", "/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return sum(
            sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()
        )

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line.startswith("{")]

    def workers(self):
        started = [line["pid"] for line in self.lines() if "startup complete" in line["message"]]
        return [psutil.Process(pid) for pid in started if psutil.pid_exists(pid)]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.05)
    return value


@contextlib.contextmanager
def serving(folder, *flags, workers=1, launcher=(), **variables):
    """Whatever the tests do to it, the server must stop on SIGTERM and log no traceback."""
    folder.mkdir(exist_ok=True)
    log = folder / "server.log"
    command = [*launcher, *SERVE, "--host=127.0.0.1", "--port=0", f"--workers={workers}", *flags]
    # On a busy machine frames wait longer, and that must not turn a test's streams away.
    environment = os.environ | {"MIEN_MAX_WAIT": "1000"} | variables
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)

    def ready():
        assert process.poll() is None, log.read_text()
        return log.read_text().count("startup complete") >= workers

    try:
        until(ready)
        yield Server(process, int(re.search(r"running on http://127\.0\.0\.1:(\d+)", log.read_text())[1]), log)
    finally:
        process.terminate()
        try:
            process.wait(PATIENCE)
        finally:
            process.kill()
    assert "Traceback" not in log.read_text(), log.read_text()


def listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def free_port():
    """Below those that the system hands out for port 0: it could give one of them to another server meanwhile."""
    for port in _SPARE_PORTS:
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no spare port is free")


def program(*names):
    """The first that is installed. CI installs them, so there a missing one is a failure."""
    found = next(filter(None, map(shutil.which, names)), None)
    if not found:
        assert not os.environ.get("CI"), f"{names[0]} is not installed"
        pytest.skip(f"needs {' or '.join(names)}")
    return found


@contextlib.contextmanager
def running(command, port):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            until(lambda: process.poll() is not None or listens(port))
            assert process.poll() is None, f"{command[0]} did not start"
            yield process
        finally:
            process.terminate()


def make_certificate(folder):
    """Writes key.pem and certificate.pem, which is for localhost and signed by itself."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return key, certificate


class Store(NamedTuple):
    process: subprocess.Popen
    url: str

    def client(self):
        return valkey.from_url(self.url)


@contextlib.contextmanager
def storing(folder, port=None):
    port = port or free_port()
    settings = ["--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder, "--requirepass", "hush-hush"]
    with running([program("valkey-server", "redis-server"), *settings], port) as process:
        yield Store(process, f"valkey://:hush-hush@127.0.0.1:{port}")


def framed(image, number, t):
    return struct.pack("<4sId", b"MIEN", number, t) + image


def receive(stream):
    return json.loads(stream.recv(PATIENCE))


def ask(stream, message):
    stream.send(json.dumps(message) if isinstance(message, dict) else message)
    return receive(stream)


def closing_code(stream):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            stream.recv(PATIENCE)
    return closed.value.rcvd and closed.value.rcvd.code


def assert_refused(stream, code, closing):
    assert (receive(stream)["code"], closing_code(stream)) == (code, closing)


def assert_problem(response, status, code):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    document = response.json()
    assert (document["status"], document["code"]) == (status, code)
    assert document["title"] and document["detail"]
    assert ("retry-after" in response.headers) == (status in (429, 503))


def validate(document, name, instance):
    """Against the schema of that name in an OpenAPI or AsyncAPI document."""
    jsonschema_rs.validate({"$ref": f"#/components/schemas/{name}", "components": document["components"]}, instance)


def upload_begun(server, length, path=b"/v1/analyze"):
    client = server.socket()
    client.sendall(b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\nsome" % (path, length))
    return client
