"""The tables of interfaces.py for streams, stills and a session's other calls, in milliseconds of wall time."""

import contextlib
import functools
import http.client
import itertools
import json
import shutil
import statistics
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import cv2
import numpy as np

import mien
from browser import RECORD, blank_page, chromium, write_camera
from groups import FPS, SWAY_FRAMES, Group, Studio
from mien.client import Client
from mien.core.wire import HEADER, MAGIC
from mien.datasets.teachers.landmarker import MediaPipe
from mien.options import TRACKER_POINTS
from service_bench import serving

TRACKERS = tuple(TRACKER_POINTS)
SIZES = [Group(160, 120), Group(640, 480), Group(1920, 1080), Group(3840, 2160)]
_SECONDS = 1  # for each cell of a stream
_WARM_UP = 3  # frames, in which the faces are found
_BROWSER_SECONDS = 2.5


class Bench(NamedTuple):
    studio: Studio
    server: serving.Server
    scratch: Path
    mediapipe_python: Path
    peers: Path

    def peer(self, mode, faces):
        return MediaPipe(self.mediapipe_python, self.peers, mode, faces)

    def client(self):
        return Client(self.server.url, timeout=600)

    @contextlib.contextmanager
    def rest(self):
        """Requests on one connection, by the lightest client at hand, which leaves replies unparsed."""

        def request(method, path, body=None, **query):
            connection.request(method, f"{path}?{urlencode(query)}", body)
            response = connection.getresponse()
            assert response.status < 300, response.read()
            return response.read()

        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.server.port)) as connection:
            yield request


def milliseconds(call, *arguments):
    started = time.perf_counter()
    call(*arguments)
    return 1000 * (time.perf_counter() - started)


def decode(frame, _=None):
    return cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_GRAYSCALE)


def beside_count(spent, found, expected):
    """A time means little if faces were missed, so the cell then says how many were found."""
    return spent if round(found, 1) >= expected else f"{spent:.1f} ({round(found, 1):g} found)"


def per_frame(update, frames):
    spent = []
    for number, frame in enumerate(itertools.cycle(frames)):
        spent.append(milliseconds(update, frame, number / FPS))
        if sum(spent[_WARM_UP:]) > 1000 * _SECONDS:
            return statistics.mean(spent[_WARM_UP:])
    raise ValueError("no frames")


def streams(bench):
    yield "Frames", "Tracker", "Decoding", "MediaPipe", "Library", "WebSocket", "REST", "Python client", "`mien.js`"
    cases = [(group, group.faces) for group in (*SIZES, Group(1280, 720, 4), Group(1920, 1080, 32))]
    for group, faces in [*cases, (SIZES[1], "all")]:
        frames = bench.studio.stream(group)
        with bench.peer("video", 32 if faces == "all" else faces) as peer:
            answers = [peer.ask(frame, number / FPS) for number, frame in enumerate(frames)][_WARM_UP:]
        theirs = 1000 * statistics.mean(answer.cpu_seconds for answer in answers)
        shared = per_frame(decode, frames), beside_count(theirs, len(answers[-1].meshes), group.faces)
        camera = write_camera(bench.scratch / "camera.y4m", bench.studio.pictures(group, SWAY_FRAMES))
        for tracker in TRACKERS:
            options = {"tracker": tracker, "faces": faces}
            first = [f"{group}, `faces=all`" if faces == "all" else group, tracker, *shared]
            yield (
                *(first if tracker == TRACKERS[0] else [None, tracker, None, None]),
                *_stream_row(bench, frames, group, options),
                _in_the_browser(bench, camera, group, options),
            )


def _stream_row(bench, frames, group, options):
    session, found = mien.Session(**options), []
    spent = per_frame(lambda frame, t: found.append(len(session.update(frame, t).faces)), frames)
    yield beside_count(spent, found[-1], group.faces)
    with bench.server.stream(urlencode(options), compression=None) as socket:

        def send(frame, t):
            socket.send(HEADER.pack(MAGIC, 0, t) + frame)
            assert '"landmarks"' in socket.recv()

        yield per_frame(send, frames)
    if options["tracker"] == "particles":  # REST sessions refuse it.
        yield None
    else:
        with bench.rest() as request:
            path = f"{bench.server.session(**options)}/frames"
            yield per_frame(lambda frame, t: request("POST", path, frame, t=t), frames)
    with bench.client() as client, client.stream(**options) as stream:
        yield per_frame(stream.update, frames)


def _in_the_browser(bench, camera, group, options):
    """The median delay from capture to result."""
    with chromium(shutil.which("chromium"), camera) as browser, blank_page(browser, bench.server) as page:
        log = page.evaluate(RECORD, ["/", options, _BROWSER_SECONDS, group.width, group.height])
    last = log[len(log) // 2 :]
    return beside_count(statistics.median(result["delay"] for result in last), last[-1]["faces"], group.faces)


def stills(bench):
    yield "Picture", "Tracker", "Decoding", "MediaPipe", "Library, `faces` given", "Library", "REST", "Python client"
    for group in (*SIZES, Group(6000, 4000), Group(1280, 720, 4), Group(6000, 4000, 32)):
        pictures = bench.studio.stills(group, 16 if group.width < 3000 else 4)
        with bench.peer("crowd", group.faces) as peer:
            answers = [peer.ask(picture) for picture in pictures[:1] + pictures][1:]
        theirs = np.mean([(1000 * answer.cpu_seconds, len(answer.meshes)) for answer in answers], axis=0).tolist()
        first = [group, TRACKERS[0], _per_picture(decode, pictures), beside_count(*theirs, group.faces)]
        for tracker in TRACKERS:
            yield (
                *(first if tracker == TRACKERS[0] else [None, tracker, None, None]),
                *_still_row(bench, pictures, group, tracker),
            )


def _per_picture(call, pictures):
    return statistics.mean([milliseconds(call, picture) for picture in pictures[:1] + pictures][1:])


def _still_row(bench, pictures, group, tracker):
    def in_the_library(faces):
        found = []
        analyze = functools.partial(mien.analyze, tracker=tracker, faces=faces)
        spent = _per_picture(lambda picture: found.append(len(analyze(picture).faces)), pictures)
        return beside_count(spent, statistics.mean(found[1:]), group.faces)

    yield from map(in_the_library, (group.faces, "all"))
    with bench.rest() as request, bench.client() as client:
        yield _per_picture(lambda picture: request("POST", "/v1/analyze", picture, tracker=tracker), pictures)
        yield _per_picture(functools.partial(client.analyze, tracker=tracker), pictures)


def calls(bench):
    """Through the Python client, on a session that has followed one face for three seconds."""
    yield "Call", "Library", "WebSocket", "REST"
    frames = bench.studio.stream(SIZES[1])
    with bench.client() as client, client.stream() as stream, client.session() as rest:
        sessions = mien.Session(), stream, rest
        for session in sessions:
            session.calibrate()
            for number in range(3 * FPS):
                session.update(frames[0], number / FPS)
        kept = json.loads(stream.baseline().model_dump_json())
        openers = (lambda: contextlib.nullcontext(mien.Session())), client.stream, client.session
        yield "Start and end a session", *(_median(_open_and_close, opener) for opener in openers)
        every = {"baseline": (), "set_baseline": (kept,), "set_rules": (["agreeing", "disagreeing"],)}
        for name, arguments in (every | {"summary": (), "calibrate": (), "reset": ()}).items():
            methods = (getattr(session, name, None) for session in sessions)
            yield f"`{name}`", *(method and _median(method, *arguments) for method in methods)
        yield "`ticket`", None, None, _median(client.ticket)


def _open_and_close(opener):
    with opener():
        pass


def _median(call, *arguments):
    return statistics.median(milliseconds(call, *arguments) for _ in range(21))
