"""examples/robot.mjs against the real server, through a proxy that makes trouble."""

import contextlib
import http.server
import itertools
import json
import os
import subprocess
import threading

import cv2
import pytest

from mien.frames.video import read_video
from support import ROOT
from support.serving import PATIENCE, program, serving

EXAMPLES = ROOT / "examples"
TOKEN = "open-sesame"
AUTHORIZED = {"authorization": f"Bearer {TOKEN}"}
NOD, SHAKE = slice(0, 60), slice(85, 125)  # frames of the demo clip


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--max-sessions=1", MIEN_TOKEN=TOKEN) as running:
        yield running


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """The head is right of the middle, and below it."""
    folder = tmp_path_factory.mktemp("pictures")
    for index, frame in enumerate(itertools.islice(read_video(EXAMPLES / "demo.mp4"), SHAKE.stop)):
        moved = cv2.copyMakeBorder(frame.grey(), 120, 0, 160, 0, cv2.BORDER_REPLICATE)
        cv2.imwrite(str(folder / f"frame {index:03}.jpg"), moved)
    return sorted(folder.iterdir())


@contextlib.contextmanager
def troubled(server, troubles):
    """A proxy's address, and the server's responses to it. `troubles` are by the number of the request."""
    responses = []

    class Proxy(http.server.BaseHTTPRequestHandler):
        def forward(self):
            trouble = troubles.get(len(responses))
            if trouble == "busy":
                rival = server.request("POST", "/v1/sessions", headers=AUTHORIZED).json()["id"]
            if trouble == "expired":
                server.request("DELETE", self.path.partition("/frames")[0], headers=AUTHORIZED)
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            response = server.request(self.command, self.path, content=body, headers=AUTHORIZED)
            responses.append(response)
            if trouble == "busy":
                server.request("DELETE", f"/v1/sessions/{rival}", headers=AUTHORIZED)
            if trouble != "lost":
                self.send_response_only(response.status_code)
                for name, value in response.headers.items():
                    self.send_header(name, value)
                self.send_header("connection", "close")
                self.end_headers()
                self.wfile.write(response.content)

        do_GET = do_POST = do_PUT = do_DELETE = forward  # noqa: N815

    with http.server.HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", responses
        finally:
            proxy.shutdown()


def robot(url, folder, pictures, token=TOKEN):
    variables = os.environ | {"MIEN_URL": url, "MIEN_TOKEN": token}
    command = [program("node"), EXAMPLES / "robot.mjs", *pictures]
    return subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, text=True, timeout=PATIENCE, check=False
    )


def test_it_gets_its_answer_through_a_busy_server_a_lost_reply_and_an_expired_session(server, pictures, tmp_path):
    with troubled(server, {0: "busy", 4: "expired", 9: "lost"}) as (url, responses):
        ran = robot(url, tmp_path, pictures[NOD])
    said = ran.stdout.splitlines()
    assert (ran.returncode, said[-1]) == (0, "You said yes."), ran.stderr
    assert [response.json()["code"] for response in responses if response.is_error] == [
        "at_capacity",
        "no_such_session",
    ]
    assert responses[10].content == responses[9].content
    assert (responses[-1].request.method, responses[-1].status_code) == ("DELETE", 204)
    _, _, right, _, up = said[0].split()
    assert float(right) == pytest.approx(8, abs=2) and float(up) < -5

    kept = json.loads((tmp_path / "baseline.json").read_text())
    with troubled(server, {}) as (url, next_day):
        assert robot(url, tmp_path, pictures[SHAKE]).stdout.endswith("You said no.\n")
    assert json.loads(next_day[1].request.content) == kept
    assert next_day[2].json()["faces"][0]["baseline"] == "learnt"


def test_it_tells_no_answer_from_a_refusal(server, pictures, tmp_path):
    brief = robot(server.url, tmp_path, pictures[:3])
    assert (brief.returncode, brief.stdout.splitlines()[-1]) == (0, "No answer.")
    assert not list(tmp_path.iterdir())
    stranger = robot(server.url, tmp_path, pictures[:3], token="guess")
    assert stranger.returncode == 1 and "token" in stranger.stderr
