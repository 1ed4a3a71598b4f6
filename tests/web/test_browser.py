"""mien.js, the demo page and the slide show, in real Chromium against the real server."""

import base64
import contextlib
import itertools
import math
import re

import cv2
import numpy as np
import pytest
import skimage.data
from playwright.sync_api import expect

import mien
from mien.api.routes import STATIC
from mien.frames.video import read_video
from mien.options import Options
from support import ROOT
from support.browsing import chromium, load_clip, replay, site, write_camera, write_clip
from support.relay import Relay
from support.serving import PATIENCE, program, serving

EXAMPLES = ROOT / "examples"
TOKEN = "open-sesame"
INSECURE_HOST = "plain.test"  # Chromium is told that it is 127.0.0.1, but does not trust it as it does localhost.
REST, NOD, SHAKE = slice(0, 15), slice(24, 102), slice(102, 177)  # frames of the sample

expect.set_options(timeout=1000 * PATIENCE)

# Every script can use these.
PRELUDE = """
    const { connect, MienError } = await import("/mien.js");
    const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
    const next = (face, type, fits = () => true) => new Promise((resolve, reject) => {
        face.on(type, (value) => fits(value) && resolve(value));
        setTimeout(reject, 60000, new Error(`no ${type}`));
    });
    const codeOf = (promise) => promise.then(
        () => "resolved", (error) => error instanceof MienError ? error.code : error.name);
"""

# Stands in for the service, where a test must decide which event comes when.
SCRIPTED = """
    let socket;
    window.WebSocket = class {
        constructor() { socket = this; setTimeout(() => this.onopen()); }
        close() {}
        send(data) {
            if (data.buffer) this.frame = new DataView(data.buffer).getUint32(4, true);
            else setTimeout(() => this.onmessage({ data: '{"type":"pong"}' }));
        }
    };
    const say = async (...events) => {
        while (socket.frame === undefined) await sleep(5);
        const id = socket.frame;
        socket.frame = undefined;
        socket.onmessage({ data: JSON.stringify({ type: "frame", id, t: id, faces: [], events }) });
    };
    const now = () => performance.now() / 1000;
"""


@pytest.fixture(scope="module")
def sample():
    return [frame.colour()[:, 64:-64] for frame in itertools.islice(read_video(STATIC / "sample.mp4"), SHAKE.stop)]


@pytest.fixture(scope="module")
def browser(sample, tmp_path_factory):
    """Its camera shows a head that nods again and again."""
    executable = program("chromium", "chromium-browser", "google-chrome")
    camera = write_camera(tmp_path_factory.mktemp("camera") / "nod.y4m", sample[NOD])
    with chromium(executable, camera, f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1") as launched:
        yield launched
    camera.unlink()


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--allow-origin=*") as running:
        yield running


@pytest.fixture(scope="module")
def guarded(browser, tmp_path_factory):
    flags = [f"--token={TOKEN}", "--allow-origin=*", "--idle-timeout=3"]
    with serving(tmp_path_factory.mktemp("guarded"), *flags) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """An empty page of the server's origin, which may use the camera and must throw nothing."""
    with browser.new_context(permissions=["camera"], viewport={"width": 1024, "height": 700}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        opened, faults = context.new_page(), []
        opened.on("pageerror", lambda fault: faults.append(str(fault)))
        opened.goto(f"{server.url}/healthz")
        yield opened
        assert not faults


@pytest.fixture(scope="module")
def resting(sample, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "rest.mp4", sample[REST][:1] * 30)


def run(page, script, **names):
    return page.evaluate(f"async ({{ {', '.join(names)} }}) => {{ {PRELUDE} {script} }}", names)


def kinds(results):
    return [event["type"] for result in results for event in result["events"]]


@contextlib.contextmanager
def slide_show(service_url, folder):
    example = (EXAMPLES / "slides.html").read_text("utf-8")
    (folder / "index.html").write_text(example.replace("http://127.0.0.1:8000", service_url), "utf-8")
    with site(folder) as url:
        yield url


def test_the_slide_show_on_another_site_goes_on_at_a_nod_and_back_at_a_shake(page, server, sample, tmp_path):
    with slide_show(server.url, tmp_path) as url:
        page.goto(url)
        expect(page.get_by_role("heading")).not_to_have_text("Hands free")
        shaking = write_clip(tmp_path / "shake.mp4", sample[SHAKE])
        page.locator("video").evaluate(
            "(video, src) => Object.assign(video, { srcObject: null, src, loop: true }).play()", shaking.name
        )
        expect(page.get_by_role("heading")).to_have_text("Hands free")
        expect(page.get_by_role("status")).to_have_text("Watching")


def test_the_slide_show_says_what_is_missing_and_still_takes_keys(page, server, tmp_path):
    page.context.clear_permissions()
    with Relay(server.port) as relay, slide_show(relay.url, tmp_path) as url:
        for relay.down, reason in ((True, "start the service"), (False, "camera was denied")):
            page.goto(url)
            expect(page.get_by_role("status")).to_contain_text(reason)
            page.keyboard.press("ArrowRight")
            expect(page.get_by_role("heading")).to_have_text("Going back")


def test_a_shake_is_no_and_a_resting_face_is_no_answer(page, sample, resting, tmp_path):
    script = "await video.play(); const face = await connect('/', { video }); return face.ask({ timeout });"
    load_clip(page, write_clip(tmp_path / "shake.mp4", sample[SHAKE]))
    assert run(page, script, timeout=1000 * PATIENCE) == "no"
    load_clip(page, resting)
    assert run(page, script, timeout=1500) is None


def test_only_a_later_gesture_by_the_asked_face_is_an_answer(page):
    script = """
        const face = await connect("/", { faces: "all" });
        const answers = [];
        const first = face.ask({ timeout: Infinity });
        await say({ type: "face_found", face: 0 }, { type: "a_future_event", face: 0, start: now() });
        await say({ type: "face_found", face: 1 }, { type: "nod", face: 1, start: now() });
        await say({ type: "nod", face: 0, start: 0 }, { type: "blink", face: 0, start: now() });
        await say({ type: "shake", face: 0, start: now() });
        answers.push(await first, await codeOf(face.ask()), await codeOf(face.ask({ face: 7 })));

        const left = face.ask({ face: 0, timeout: Infinity });
        await say({ type: "face_lost", face: 0 }, { type: "nod", face: 1, start: now() });
        answers.push(await left);

        const controller = new AbortController();
        const endings = [codeOf(face.ask({ signal: controller.signal })), codeOf(face.ask())];
        controller.abort();
        face.close();
        return [...answers, ...await Promise.all(endings), await codeOf(face.ask())];
    """
    expected = ["no", "ambiguous_face", "no_such_face", None, "AbortError", "closed", "closed"]
    assert run(page, SCRIPTED + script) == expected


def test_no_event_follows_a_close_by_a_listener(page):
    script = """
        const face = await connect("/");
        const heard = [];
        face.on("nod", () => { heard.push("nod"); face.close(); });
        face.on("state", () => heard.push("state"));
        await say({ type: "nod", face: 0, start: now() }, { type: "state", face: 0 });
        return heard;
    """
    assert run(page, SCRIPTED + script) == ["nod"]


def test_listeners_get_events_in_order_until_they_are_removed_and_close_ends_the_camera(page):
    script = """
        const face = await connect("/");
        const heard = [];
        const [track] = face.video.srcObject.getTracks();
        const remove = face.on("frame", () => { heard.push("frame"); remove(); });
        face.on("face_found", (event, result) => heard.push([event.face, result.faces.length]));
        face.on("status", (status) => heard.push(status));
        const { t } = await next(face, "frame", (result) => result.id > 3);
        const age = performance.now() / 1000 - t;
        face.close();
        return [heard, track.readyState, age > 0 && age < 30];
    """
    assert run(page, script) == [["frame", [0, 1], "closed"], "ended", True]


@pytest.mark.parametrize("options", [{}, {"region": [300, -20, 700, 600]}, {"faces": 2}], ids=str)
def test_small_frames_give_results_in_the_videos_own_pixels(page, portrait, tmp_path, options):
    picture = cv2.resize(portrait, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    last = replay(page, write_clip(tmp_path / "large.mp4", [picture] * 6), options)[-1]
    (face,), exact = last["faces"], mien.analyze(picture).faces[0]
    eyes = math.dist(exact.landmarks[36], exact.landmarks[45])
    assert (last["width"], last["height"]) == (1280, 960)
    assert np.linalg.norm(np.subtract(face["landmarks"], exact.landmarks), axis=1).mean() < 0.015 * eyes
    assert face["box"] == pytest.approx(exact.box, abs=0.03 * eyes)
    assert last["sent_width"] == 640 if "faces" in options else last["sent_width"] < 500


def test_sending_only_the_face_sharp_costs_no_frame_id_or_gesture(page, sample, tmp_path):
    """Before a busy wall the head rests, darts aside, is covered, nods as it comes closer, rests, and shakes."""
    wall = cv2.resize(skimage.data.coffee()[..., ::-1], (640, 480))
    oval = cv2.ellipse(np.zeros((480, 640), np.uint8), (320, 240), (150, 235), 0, 0, 360, 1, -1)

    def scene(picture, x, scale):
        place = np.array([[scale, 0, x - 320 * scale], [0, scale, 240 - 240 * scale]])
        head, inside = (cv2.warpAffine(layer, place, (640, 480)) for layer in (picture, oval))
        return np.where(inside[..., None], head, wall)

    pictures = [scene(sample[0], x, 0.65) for x in [180] * 10 + list(range(180, 400, 22)) + [400] * 5]
    pictures += [cv2.rectangle(pictures[-1].copy(), (300, 120), (500, 380), (90, 110, 150), -1) for _ in range(3)]
    pictures += [scene(picture, 400, min(0.65 + index / 200, 0.9)) for index, picture in enumerate(sample[NOD])]
    pictures += [scene(picture, 400, 0.9) for picture in [sample[SHAKE.start]] * 10 + sample[SHAKE][:50]]
    clip = write_clip(tmp_path / "busy.mp4", pictures)
    focused, whole = replay(page, clip, {}), replay(page, clip, {"focus": False})

    told = [kind for kind in kinds(focused) if kind in ("face_found", "face_lost", "nod", "shake")]
    assert told == ["face_found", "nod", "shake"]
    assert [len(result["faces"]) for result in focused] == [len(result["faces"]) for result in whole]
    assert sum(result["bytes"] for result in focused) < sum(result["bytes"] for result in whole) / 3
    while_nodding = {result["sent_width"] for result in focused[52:94]}
    assert len(while_nodding) == 1 and focused[-1]["sent_width"] < min(while_nodding), "the scale waits for a rest"


def test_frames_overlap_on_a_long_way_and_do_not_queue_on_a_dead_one(page, server):
    with Relay(server.port, delay=0.15) as relay:
        page.expose_function("mute", lambda: setattr(relay, "mute", True))
        script = """
            let sent = 0, most = 0;
            const send = WebSocket.prototype.send;
            WebSocket.prototype.send = function (data) { sent += Boolean(data.buffer); send.call(this, data); };
            const face = await connect(url);
            await next(face, "frame", ({ id }) => (most = Math.max(most, sent - id)) >= 6);
            await mute();
            const before = sent;
            const code = await codeOf(face.ask({ timeout: Infinity, face: 0 }));
            const status = face.status;
            face.close();
            return [code, status, sent - before];
        """
        code, status, unanswered = run(page, script, url=relay.url)
    assert (code, status) == ("disconnected", "reconnecting")
    assert unanswered < 50  # of the camera's 150


def test_it_reconnects_with_back_off_a_new_ticket_and_its_calibration(page, guarded, resting):
    tickets = []

    def ticket():
        relay.down = 0 < len(tickets) < 3
        response = guarded.request("POST", "/v1/tickets", headers={"authorization": f"Bearer {TOKEN}"})
        tickets.append(response.json()["ticket"])
        return tickets[-1]

    load_clip(page, resting)
    with Relay(guarded.port) as relay:
        page.expose_function("ticket", ticket)
        page.expose_function("cut", relay.cut)
        script = """
            await video.play();
            const face = await connect(url, { video, token: ticket, rules: ["thinking"] });
            const { kind } = await face.calibrate();
            const statuses = [], pauses = [], wait = setTimeout;
            face.on("status", (status) => statuses.push(status));
            const asked = codeOf(face.ask({ timeout: Infinity }));
            const back = next(face, "status", (status) => status === "open");
            Math.random = () => 1;
            window.setTimeout = (work, delay) => (delay < 2000 && pauses.push(delay), wait(work, delay));
            await cut();
            await back;
            const result = await next(face, "frame", (result) => result.faces.length);
            return [kind, await asked, statuses, pauses, result.faces[0].baseline];
        """
        outcome = run(page, script, url=relay.url)
    assert outcome == ["calibrated", "disconnected", ["reconnecting", "open"], [250, 500, 1000], "calibrated"]
    assert len(tickets) == 4


def test_a_question_waits_out_a_reconnection_through_failed_and_stale_tickets(page, guarded):
    with Relay(guarded.port) as relay:
        page.expose_function("cut", relay.cut)
        script = """
            let release;
            const held = new Promise((resolve) => (release = resolve));
            const tickets = [() => token, () => Promise.reject(new Error("502")), () => "stale", () => held];
            const face = await connect(url, { token: () => tickets.shift()() });
            const errors = [], lost = next(face, "status");
            face.on("error", ({ code }) => errors.push(code));
            await cut();
            await lost;
            const patient = face.ask({ timeout: Infinity });
            const hasty = await codeOf(face.ask({ timeout: 10 }));
            release(token);
            return [hasty, await patient, errors];
        """
        assert run(page, script, url=relay.url, token=TOKEN) == ["disconnected", "yes", ["no_ticket", "unauthorized"]]


def test_a_hidden_page_sends_nothing_though_its_video_goes_on(page):
    script = """
        const face = await connect("/");
        await say();
        Object.defineProperty(document, "hidden", { value: true, configurable: true });
        for (let frame = 0; frame < 5; frame++) await new Promise((go) => face.video.requestVideoFrameCallback(go));
        const sent = socket.frame ?? null;
        delete document.hidden;
        await say();
        return sent;
    """
    assert run(page, SCRIPTED + script) is None


def test_a_paused_video_gives_up_its_stream_until_it_plays(page, guarded, resting):
    load_clip(page, resting)
    script = """
        const face = await connect(url, { video, token });
        await next(face, "status");
        await sleep(600);
        const meanwhile = face.status;
        await video.play();
        await next(face, "face_found");
        return [meanwhile, face.status];
    """
    assert run(page, script, url=guarded.url, token=TOKEN) == ["reconnecting", "open"]


def test_each_refusal_is_named_and_leaves_the_camera_off(page, server, guarded):
    script = """
        const tracks = [], open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
        navigator.mediaDevices.getUserMedia = async (wishes) => {
            const camera = await open(wishes);
            tracks.push(...camera.getTracks());
            return camera;
        };
        const codes = [];
        for (const [url, options] of attempts) codes.push(await codeOf(connect(url, options)));
        return [codes, [...new Set(tracks.map((track) => track.readyState))]];
    """
    with Relay(server.port) as relay:
        relay.down = True
        attempts = [
            ("unauthorized", guarded.url, {"token": "guess"}),
            ("unauthorized", guarded.url, {}),
            ("bad_option", "/", {"colour": "red"}),
            ("bad_option", "/", {"quality": 70}),
            ("bad_option", "/", {"region": [0, 0]}),
            ("bad_option", "/", {"video": None}),
            ("bad_option", server.url.removeprefix("http://"), {}),
            ("bad_option", f"localhost:{server.port}", {}),
            ("bad_option", None, {}),
            ("bad_option", "http://", {}),
            ("bad_option", "file:///", {}),
            ("bad_option", "/", {"token": {"ticket": "whole reply"}}),
            ("bad_rules", "/", {"rules": ["bored"]}),
            ("bad_baseline", "/", {"baseline": {"format_version": 99}}),
            ("disconnected", relay.url, {}),
        ]
        outcome = run(page, script, attempts=[attempt[1:] for attempt in attempts])
    assert outcome == [[attempt[0] for attempt in attempts], ["ended"]]


def test_a_failed_calibration_names_its_reason(page, sample, tmp_path):
    load_clip(page, write_clip(tmp_path / "empty.mp4", [np.full_like(sample[0], 90)] * 10))
    script = """
        await video.play();
        const face = await connect("/", { video });
        return Promise.all([face.calibrate(), face.calibrate({ face: 3 }), face.baseline()].map(codeOf));
    """
    assert run(page, script) == ["no_face", "no_such_face", "no_baseline"]


def test_a_denied_camera_and_an_insecure_page_are_named(page, server):
    page.context.clear_permissions()
    assert run(page, "return codeOf(connect('/'));") == "camera_denied"
    page.goto(f"http://{INSECURE_HOST}:{server.port}/healthz")
    assert run(page, "return codeOf(connect('/'));") == "insecure_context"


def test_the_demo_reads_its_sample_and_loads_nothing_from_elsewhere(page, server):
    requested, complaints = [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("websocket", lambda socket: requested.append(socket.url.replace("ws", "http", 1)))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(server.url)
    expect(page.locator("#flash")).to_have_text(re.compile("Nod|Shake"))
    expect(page.locator("#reasons")).to_contain_text("Because of")
    expect(page.locator("#units .present", has_text="Lip corner puller")).to_be_visible()
    expect(page.locator("#delay")).to_have_text(re.compile(r"\d+ ms"))
    expect(page.locator("#rate")).to_have_text(re.compile(r"\d+ fps"))
    for name in ("overlay", "trace", "timeline"):
        drawn = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
        assert page.locator(f"#{name}").evaluate(drawn)
    assert not page.locator("#units li", has_text="AU").count(), "a unit has no name"
    trackers = Options.model_json_schema()["properties"]["tracker"]
    assert page.locator("#tracker option").all_text_contents() == trackers["enum"]
    assert not complaints and all(url.startswith(f"{server.url}/") for url in requested)


def test_the_demo_works_by_keyboard_and_fits_a_small_phone(page, server):
    def press(name):
        expect(page.get_by_role("button", name=name)).to_be_enabled()
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab does not reach {name}")

    page.set_viewport_size({"width": 320, "height": 568})
    page.goto(server.url)
    press("Camera")
    expect(page.locator("#units li").first).to_be_visible()
    press("Ask yes or no")
    expect(page.locator("#prompt")).to_have_text("You said yes")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_demo_reads_a_dropped_file_and_falls_back_on_its_sample(page, server, resting):
    def drop(name, content):
        script = """([name, bytes]) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (byte) => byte.charCodeAt(0))], name));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }"""
        page.evaluate(script, [name, base64.b64encode(content).decode()])

    page.context.clear_permissions()
    page.goto(server.url)
    page.get_by_role("button", name="Camera").click()
    expect(page.get_by_role("alert")).to_contain_text("camera was denied")
    expect(page.get_by_role("button", pressed=True)).to_have_text("Sample")

    drop("<b>notes</b>.txt", b"no video")
    expect(page.get_by_role("alert")).to_contain_text("cannot play <b>notes</b>.txt")

    drop("rest.mp4", resting.read_bytes())
    expect(page.get_by_role("button", pressed=True)).to_have_text("Video file")
    page.get_by_role("button", name="Calibrate").click()
    expect(page.locator("#baseline")).to_have_text("calibrated")


def test_the_demo_asks_for_the_services_token(page, guarded):
    page.goto(guarded.url)
    for token, outcome in (("guess", "That token was refused"), (TOKEN, "Live")):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(page.get_by_text(outcome, exact=outcome == "Live")).to_be_visible()
