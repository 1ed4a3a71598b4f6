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
from service_bench import serving

SIZES = [Group(160, 120), Group(640, 480), Group(1920, 1080), Group(3840, 2160)]
SMALL_AND_LARGE = SIZES[0], Group(1920, 1080, 4)
CONDITIONS = [
    {"label": "too close", "all": [{"signal": "position.z", "below": 350}]},
    {"label": "drowsy", "all": [{"signal": "eyes.left", "below": 0.4}, {"signal": "eyes.right", "below": 0.4}]},
    {"label": "yawning", "all": [{"signal": "AU26", "above": 3}], "none": ["speaking"]},
]
EVERY_INCLUDE = "blendshapes,landmarks_3d,sides"
OPTIONS = {
    "Default": {},
    **{f"`include={name}`": {"include": name} for name in EVERY_INCLUDE.split(",")},
    "All of `include`": {"include": EVERY_INCLUDE},
    "`fov=90`": {"fov": 90},
    "Rules with conditions": {"rules": CONDITIONS},
}
_INTERFACES = "Library", "WebSocket", "REST", "Python client", "`mien.js`"
_SECONDS = 0.3  # for each cell of a stream
_WARM_UP = 3  # frames, in which the faces are found
_BROWSER_SECONDS = 1.5


class Bench(NamedTuple):
    studio: Studio
    server: serving.Server
    scratch: Path
    mediapipe_python: Path
    peers: Path
    tracker: str

    def peer(self, mode, faces):
        return MediaPipe(self.mediapipe_python, self.peers, mode, faces)

    def features(self):
        """Options by their titles. Only the default tracker has what `include` adds."""
        return {
            title: options for title, options in OPTIONS.items() if self.tracker == "neural" or "include" not in options
        }

    @contextlib.contextmanager
    def browser(self, group):
        """Chromium, whose camera shows the group."""
        camera = write_camera(self.scratch / "camera.y4m", self.studio.pictures(group, SWAY_FRAMES))
        with chromium(shutil.which("chromium"), camera) as browser:
            yield browser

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
    yield "Frames", "Decoding", "MediaPipe", *_INTERFACES
    cases = [(group, group.faces) for group in (*SIZES, SMALL_AND_LARGE[1], Group(1920, 1080, 32))]
    for group, faces in [*cases, (SIZES[1], "all")]:
        frames = bench.studio.stream(group)
        with bench.peer("video", 32 if faces == "all" else faces) as peer:
            answers = [peer.ask(frame, number / FPS) for number, frame in enumerate(frames)][_WARM_UP:]
        theirs = 1000 * statistics.mean(answer.cpu_seconds for answer in answers)
        with bench.browser(group) as browser:
            ours = _every_interface(bench, browser, group, {"faces": faces})
        title = f"{group}, `faces=all`" if faces == "all" else group
        yield title, per_frame(decode, frames), beside_count(theirs, len(answers[-1].meshes), group.faces), *ours


def options(bench):
    """What each option costs a stream."""
    yield "Frames", "Options", *_INTERFACES
    for group in SMALL_AND_LARGE:
        with bench.browser(group) as browser:
            for title, chosen in bench.features().items():
                cells = _every_interface(bench, browser, group, chosen | {"faces": group.faces})
                yield None if chosen else group, title, *cells


def _every_interface(bench, browser, group, chosen):
    chosen = chosen | {"tracker": bench.tracker}
    return *_without_a_browser(bench, group, chosen), _in_the_browser(bench, browser, group, chosen)


def _without_a_browser(bench, group, chosen):
    frames, session, found = bench.studio.stream(group), mien.Session(**chosen), []
    spent = per_frame(lambda frame, t: found.append(len(session.update(frame, t).faces)), frames)
    yield beside_count(spent, found[-1], group.faces)
    query = urlencode({name: value for name, value in chosen.items() if name != "rules"})
    with bench.server.stream(query, compression=None) as socket:

        def send(frame, t):
            socket.send(HEADER.pack(MAGIC, 0, t) + frame)
            assert '"landmarks"' in socket.recv()

        if "rules" in chosen:
            socket.send(json.dumps({"type": "rules", "rules": chosen["rules"]}))
        yield per_frame(send, frames)
    if bench.tracker == "particles":  # REST sessions refuse it.
        yield None
    else:
        with bench.rest() as request:
            path = f"{bench.server.session(**chosen)}/frames"
            yield per_frame(lambda frame, t: request("POST", path, frame, t=t), frames)
    with bench.client() as client, client.stream(**chosen) as stream:
        yield per_frame(stream.update, frames)


def _in_the_browser(bench, browser, group, chosen):
    """The median delay from capture to result."""
    with blank_page(browser, bench.server) as page:
        log = page.evaluate(RECORD, ["/", chosen, _BROWSER_SECONDS, group.width, group.height])
    if not (last := log[len(log) // 2 :]):
        return "no result"
    return beside_count(statistics.median(result["delay"] for result in last), last[-1]["faces"], group.faces)


def stills(bench):
    titles = "Library, `faces` given", "Library", "With all of `include`", "REST", "Python client"
    yield "Picture", "Decoding", "MediaPipe", *titles
    for group in (*SIZES, Group(6000, 4000), Group(1280, 720, 4), Group(6000, 4000, 32)):
        pictures = bench.studio.stills(group, 16 if group.width < 3000 else 3)
        with bench.peer("crowd", group.faces) as peer:
            answers = [peer.ask(picture) for picture in pictures[:1] + pictures][1:]
        theirs = np.mean([(1000 * answer.cpu_seconds, len(answer.meshes)) for answer in answers], axis=0).tolist()
        shared = _per_picture(decode, pictures), beside_count(*theirs, group.faces)
        yield group, *shared, *_still_row(bench, pictures, group)


def _per_picture(call, pictures):
    return statistics.mean([milliseconds(call, picture) for picture in pictures[:1] + pictures][1:])


def _still_row(bench, pictures, group):
    def in_the_library(**chosen):
        found = []
        analyze = functools.partial(mien.analyze, tracker=bench.tracker, **chosen)
        spent = _per_picture(lambda picture: found.append(len(analyze(picture).faces)), pictures)
        return beside_count(spent, statistics.mean(found[1:]), group.faces)

    yield in_the_library(faces=group.faces)
    yield in_the_library()
    yield in_the_library(include=EVERY_INCLUDE) if bench.tracker == "neural" else None
    with bench.rest() as request, bench.client() as client:
        yield _per_picture(lambda picture: request("POST", "/v1/analyze", picture, tracker=bench.tracker), pictures)
        yield _per_picture(functools.partial(client.analyze, tracker=bench.tracker), pictures)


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
        every = {"baseline": (), "set_baseline": (kept,), "set_rules": (CONDITIONS,)}
        for name, arguments in (every | {"summary": (), "calibrate": (), "reset": ()}).items():
            methods = (getattr(session, name, None) for session in sessions)
            yield f"`{name}`", *(method and _median(method, *arguments) for method in methods)
        yield "`ticket`", None, None, _median(client.ticket)


def _open_and_close(opener):
    with opener():
        pass


def _median(call, *arguments):
    return statistics.median(milliseconds(call, *arguments) for _ in range(21))
