"""mien.js in real Chromium, against the real server."""

import dataclasses
import math
import time

import cv2
import numpy as np
import pytest
import skimage.data

import mien
from support.browsing import INSECURE_HOST, NOD, SHAKE, TOKEN, load_clip, replay, run, write_clip
from support.relay import Relay
from support.serving import PATIENCE, serving
from support.stage import backdrop, with_head

# Stands in for the service, where a test must decide which event comes when.
SCRIPTED = """
    let socket;
    window.WebSocket = class {
        constructor() { socket = this; setTimeout(() => this.onopen()); }
        close() {}
        send(data) {
            if (data.buffer) this.frame = new DataView(data.buffer).getUint32(4, true);
            else if (data.includes("ping")) setTimeout(() => this.onmessage({ data: '{"type":"pong"}' }));
        }
    };
    const say = async (...events) => {
        while (socket.frame === undefined) await sleep(5);
        const id = socket.frame;
        socket.frame = undefined;
        socket.onmessage({ data: JSON.stringify({ type: "frame", id, t: now(), faces: [], events }) });
    };
    const now = () => performance.now() / 1000;
"""


def kinds(results):
    return [event["type"] for result in results for event in result["events"]]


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


def test_a_cues_name_hears_its_start_and_a_nod_is_heard_once(page):
    script = """
        const face = await connect("/");
        const heard = [];
        for (const name of ["wink", "nod", "cue_start"]) face.on(name, (event) => heard.push([name, event.side]));
        const cue = (type, cue, side = null) => ({ type, face: 0, cue, side });
        await say(cue("cue_start", "wink", "left"), cue("cue_end", "wink", "left"));
        await say({ type: "nod", face: 0, start: now(), side: null }, cue("cue_start", "nod"));
        return heard;
    """
    assert run(page, SCRIPTED + script) == [["cue_start", "left"], ["wink", "left"], ["nod", None], ["cue_start", None]]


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
            window.setTimeout = (work, delay) => (/reconnect/.test(work) && pauses.push(delay), wait(work, delay));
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
            const errors = [], lost = next(face, "status", (status) => status === "reconnecting");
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
        while (await codeOf(face.baseline()) === "no_baseline") await sleep(3500); // the service's patience, and more
        await sleep(600);
        const meanwhile = [face.status, await codeOf(face.baseline())];
        await video.play();
        await next(face, "face_found");
        return [...meanwhile, face.status];
    """
    assert run(page, script, url=guarded.url, token=TOKEN) == ["stalled", "no_frames", "open"]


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
            ("bad_baseline", "/", {"baseline": "[object Object]"}),
            ("disconnected", relay.url, {}),
        ]
        outcome = run(page, script, attempts=[attempt[1:] for attempt in attempts])
    assert outcome == [[attempt[0] for attempt in attempts], ["ended"]]


def test_frames_that_are_far_too_large_close_it_for_good(page, tmp_path):
    grain = np.random.default_rng(0).integers(0, 256, (1200, 1600, 3), np.uint8)
    load_clip(page, write_clip(tmp_path / "grain.mp4", [grain] * 2))
    script = """
        const face = await connect(url, { video, size: 1600, quality: 1, focus: false });
        const statuses = [];
        face.on("status", (status) => status !== "open" && status !== "stalled" && statuses.push(status));
        const failure = next(face, "error");
        await video.play();
        return [(await failure).code, statuses];
    """
    with serving(tmp_path, "--allow-origin=*", "--max-image-bytes=1000") as strict:
        assert run(page, script, url=strict.url) == ["message_too_large", ["closed"]]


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


def test_a_forgotten_token_names_the_option(page, guarded):
    assert "`token` option" in run(page, "return connect(url).catch((error) => error.message);", url=guarded.url)


def test_an_old_browser_is_refused_before_the_camera_is_opened(page):
    script = """
        let opened = false;
        navigator.mediaDevices.getUserMedia = () => (opened = true);
        delete HTMLVideoElement.prototype.requestVideoFrameCallback;
        delete HTMLVideoElement.prototype.cancelVideoFrameCallback;
        return [await codeOf(connect("/")), opened];
    """
    assert run(page, script) == ["unsupported_browser", False]


@pytest.mark.parametrize("options", [{}, {"faces": "all"}], ids=str)
def test_a_small_face_in_a_large_video_is_found(page, tmp_path, options):
    picture = cv2.cvtColor(with_head(backdrop(width=1920, height=1080), 1300 + 400j, size=70), cv2.COLOR_GRAY2BGR)
    (face,) = replay(page, write_clip(tmp_path / "far.mp4", [picture] * 25, fps=5), options, fps=5)[-1]["faces"]
    assert face["box"] == pytest.approx(mien.analyze(picture).faces[0].box, abs=4)


def test_a_region_keeps_the_shape_of_the_whole_frame_and_sends_nothing_outside_it(page, portrait, tmp_path):
    replay(page, write_clip(tmp_path / "still.mp4", [portrait] * 2), {"region": [160, 40, 320, 360], "focus": False})
    sent = cv2.imdecode(np.array(page.evaluate("[...sent.slice(16)]"), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert sent.shape == (480, 640) and sent[40:400, 160:480].std() > 30
    edges_repeated = np.pad(sent[40:400, 160:480], ((40, 80), (160, 160)), "edge")
    assert cv2.absdiff(sent, edges_repeated).mean() < 3


@pytest.mark.parametrize("options", [{}, {"region": [620, 0, 640, 640]}], ids=str)
def test_positions_in_space_are_those_of_the_whole_frame(page, tmp_path, options):
    picture = cv2.cvtColor(with_head(backdrop(width=1280, height=720), 960 + 280j, size=240), cv2.COLOR_GRAY2BGR)
    asked = {"fov": 80, "include": ["landmarks_3d", "sides"]}
    (face,) = replay(page, write_clip(tmp_path / "aside.mp4", [picture] * 6), options | asked)[-1]["faces"]
    (exact,) = mien.analyze(picture, **asked).faces
    tolerance = 0.02 * exact.position.z
    assert face["position"] == pytest.approx(dataclasses.asdict(exact.position), abs=tolerance)
    assert np.abs(np.subtract(face["landmarks_3d"], exact.landmarks_3d)).max() < tolerance


def test_a_question_after_an_alert_is_answered(page):
    page.on("dialog", lambda dialog: (time.sleep(3), dialog.accept()))
    script = """
        const face = await connect("/");
        await next(face, "face_found");
        alert("Ready?");
        return face.ask({ timeout: 60000 });
    """
    assert run(page, script) == "yes"


def test_a_pause_is_a_stall_that_refuses_calls_and_keeps_the_calibration(page, resting):
    load_clip(page, resting)
    script = """
        await video.play();
        const face = await connect("/", { video });
        await face.calibrate();
        const earlier = codeOf(face.ask({ timeout: Infinity }));
        const askedAt = performance.now() / 1000;
        await next(face, "frame", ({ t }) => t > askedAt);
        let cause, calibrations = 0;
        face.on("status", (_, error) => (cause ??= error));
        face.on("calibrated", () => calibrations++);
        video.pause();
        const refusals = await Promise.all([face.ask({ timeout: Infinity }), face.calibrate()].map(codeOf));
        await sleep(3000);
        const paused = [face.status, cause.message, ...refusals, await codeOf(face.ask({ timeout: 0 }))];
        const question = await Promise.race([earlier, "still open"]);
        await video.play();
        const playedAt = performance.now() / 1000;
        const { faces } = await next(face, "frame", ({ t, faces }) => t > playedAt + 1.5 && faces.length);
        return [paused, [face.status, faces[0].baseline, calibrations], question];
    """
    paused, playing, earlier_question = run(page, script)
    assert paused == ["stalled", "no frames are coming: the video is paused", *["no_frames"] * 3]
    assert playing == ["open", "calibrated", 0]
    assert earlier_question == "still open"


def test_a_stalled_camera_is_named_and_ends_a_calibration(page):
    script = """
        const canvas = document.createElement("canvas");
        const painter = setInterval(() => canvas.getContext("2d").fillRect(0, 0, 9, 9), 30);
        const video = document.createElement("video");
        await Object.assign(video, { srcObject: canvas.captureStream(), muted: true }).play();
        const face = await connect("/", { video });
        const calibration = face.calibrate({ timeout: Infinity }).catch((error) => error.message);
        await say();
        clearInterval(painter);
        return [await calibration, face.status];
    """
    assert run(page, SCRIPTED + script) == ["no frames are coming: the camera has stalled", "stalled"]


def test_a_calibration_takes_a_timeout_and_a_signal(page):
    script = """
        const face = await connect("/");
        const limits = [{ timeout: 50 }, { signal: AbortSignal.timeout(50) }, { timeout: "long" }];
        return Promise.all(limits.map((limit) => codeOf(face.calibrate(limit))));
    """
    assert run(page, script) == ["timeout", "TimeoutError", "bad_option"]


@pytest.fixture(scope="module")
def stored_baseline(sample):
    session = mien.Session()
    session.calibrate()
    for tenth in range(13):
        session.update(sample[0], tenth / 10)
    return session.baseline().model_dump_json()


@pytest.mark.parametrize(("options", "kept"), [({}, True), ({"keepBaseline": False}, False), ({"faces": 2}, False)])
def test_a_stored_baseline_outlasts_an_absence_in_a_one_face_stream(
    page, sample, stored_baseline, tmp_path, options, kept
):
    pictures = [sample[0]] * 2 + [np.full_like(sample[0], 90)] * 15 + [sample[0]] * 3
    clip = write_clip(tmp_path / "absence.mp4", pictures, fps=5)
    results = replay(page, clip, {"baseline": stored_baseline, **options}, fps=5)
    assert "face_lost" in kinds(results)
    before, after = ([face["baseline"] for face in result["faces"]] for result in (results[0], results[17]))
    assert (before, after) == (["calibrated"], ["calibrated" if kept else "prior"])


def test_a_baseline_can_be_set_and_one_of_another_tracker_is_reported(page, stored_baseline):
    script = """
        const face = await connect("/");
        await next(face, "face_found");
        const [{ code }] = await Promise.all([
            next(face, "error"),
            face.setBaseline({ ...JSON.parse(stored), model: "another" }),
        ]);
        const refusal = await codeOf(face.setBaseline({ format_version: 99 }));
        await face.setBaseline(stored);
        const { faces } = await next(face, "frame", ({ faces }) => faces.length);
        return [code, refusal, faces[0].baseline];
    """
    assert run(page, script, stored=stored_baseline) == ["baseline_mismatch", "bad_baseline", "calibrated"]
