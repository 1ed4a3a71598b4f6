"""The demo page and the slide show, in real Chromium against the real server."""

import base64
import contextlib
import os
import re

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from mien.affect import cues
from mien.options import Options
from support import ROOT
from support.browsing import (
    NOD,
    SHAKE,
    TOKEN,
    site,
    write_clip,
)
from support.media import cut_in_half, write_video
from support.relay import Relay
from support.serving import serving
from support.stage import backdrop, with_head

# Adds the page's `fields` to every face, and its `events` to the next result.
AMENDED_RESULTS = """
    const parse = JSON.parse;
    JSON.parse = (text) => {
        const reply = parse(text);
        for (const face of reply.faces ?? []) Object.assign(face, window.fields);
        reply.events?.push(...(window.events?.splice(0) ?? []));
        return reply;
    };
"""


@contextlib.contextmanager
def slide_show(service_url, folder):
    example = (ROOT / "examples" / "slides.html").read_text("utf-8")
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
            for forward, back in (("ArrowRight", "ArrowLeft"), ("PageDown", "PageUp"), ("Space", "ArrowUp")):
                page.keyboard.press(forward)
                expect(page.get_by_role("heading")).to_have_text("Going back")
                page.keyboard.press(back)
                expect(page.get_by_role("heading")).to_have_text("Hands free")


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
    expect(page.locator("#distance")).to_contain_text(re.compile(r"\d\d cm"))
    expect(page.locator("#gaze")).to_contain_text(re.compile(r"yaw \D?\d+°"))
    expect(page.locator(".openings b")).to_have_text([re.compile(r"\d+%")] * 2)
    lamps = page.locator("#lamps li").evaluate_all("(lamps) => lamps.map((lamp) => lamp.dataset.cue)")
    assert lamps and set(lamps) <= set(cues.NAMES)
    for name in ("overlay", "trace", "timeline"):
        drawn = "(canvas) => canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean)"
        assert page.locator(f"#{name}").evaluate(drawn)
    assert not page.locator("#units li", has_text="AU").count(), "a unit has no name"
    trackers = Options.model_json_schema()["properties"]["tracker"]
    expect(page.locator("#tracker option")).to_have_text(trackers["enum"])
    helps = page.locator("#tracker option").evaluate_all("(options) => options.map(({ title }) => title)")
    assert [text.partition(":")[0] for text in helps] == trackers["enum"]
    expect(page.locator("#tracker-help")).to_have_text(helps[0])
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
    expect(page.get_by_role("alert")).to_contain_text("cannot play <b>notes</b>.txt. Convert it to MP4")

    drop("rest.mp4", resting.read_bytes())
    expect(page.get_by_role("button", pressed=True)).to_have_text("Video file")
    page.get_by_role("button", name="Calibrate").click()
    expect(page.locator("#baseline")).to_have_text("calibrated")


def test_the_demo_asks_for_the_services_token(page, guarded):
    page.goto(guarded.url)
    field = page.get_by_label("Token")
    field.fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_text("That token was refused")).to_be_visible()
    expect(field).to_have_value("")
    expect(field).to_be_focused()
    field.fill(f"{TOKEN} ")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    expect(page.get_by_role("button", name="Sample")).to_be_focused()


def open_file(page, server, path):
    page.goto(server.url)
    page.set_input_files("#picker", path)


def test_the_demo_draws_two_people_and_shows_the_one_who_is_picked(page, server, tmp_path):
    picture = with_head(with_head(backdrop(), 170 + 240j, size=160, tilt=-20), 470 + 240j, size=130, tilt=20)
    open_file(page, server, write_clip(tmp_path / "two.mp4", [cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)] * 10))
    for name, roll in (("Face 1", r"^\d\d°"), ("Face 0", r"^\D\d\d°")):
        page.get_by_role("button", name=name).click()
        expect(page.get_by_role("button", name=name)).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#roll")).to_have_text(re.compile(roll))
    halves_drawn = """(canvas) => [0, canvas.width / 2].map((left) =>
        canvas.getContext("2d").getImageData(left, 0, canvas.width / 2, canvas.height).data.some(Boolean))"""
    assert page.locator("#overlay").evaluate(halves_drawn) == [True, True]
    page.get_by_role("button", name="Calibrate").click()
    expect(page.locator("#baseline")).to_have_text("calibrated")
    page.get_by_role("button", name="Face 1").click()
    expect(page.locator("#baseline")).not_to_have_text("calibrated")


def test_the_demo_says_when_its_video_is_paused_or_breaks_off(page, server, sample, tmp_path):
    page.goto(server.url)
    expect(page.locator("#rate")).to_contain_text("fps")
    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#status")).to_have_text("Paused")
    expect(page.locator("#rate")).not_to_contain_text("fps")
    page.set_input_files("#picker", cut_in_half(write_video(tmp_path / "broken.mp4", sample[NOD])))
    expect(page.locator("#waiting")).to_contain_text("the video broke off")
    expect(page.locator("#status")).to_have_text("No frames")


def test_the_demo_goes_on_reconnecting_after_a_click_in_an_outage(page, server):
    with Relay(server.port) as relay:
        page.goto(relay.url)
        expect(page.locator("#status")).to_have_text("Live")
        relay.down = True
        relay.cut()
        expect(page.locator("#status")).to_have_text("Reconnecting")
        with page.expect_event("requestfailed"):
            page.get_by_role("button", name="Sample").click()
        expect(page.locator("#waiting")).to_contain_text("The service does not answer")
        expect(page.get_by_role("alert")).to_be_empty()
        relay.down = False
        expect(page.locator("#rate")).to_contain_text("fps")
        page.goto("about:blank")


def test_the_demo_says_that_it_waits_for_the_camera(page, server):
    page.add_init_script("navigator.mediaDevices.getUserMedia = () => new Promise(() => {})")
    page.goto(server.url)
    page.get_by_role("button", name="Camera").click()
    expect(page.locator("#waiting")).to_contain_text("Waiting for the camera")


def test_the_demo_does_not_take_the_samples_answer_for_the_users(page, server):
    page.add_init_script(AMENDED_RESULTS)
    page.goto(server.url)
    page.get_by_role("button", name="Ask yes or no").click()
    expect(page.locator("#prompt")).to_contain_text("Choose Camera to answer yourself")
    page.evaluate("window.events = [{ type: 'nod', face: 0, start: performance.now() / 1000 }]")
    expect(page.locator("#prompt")).to_have_text(re.compile("The sample (nodded|shook)"))


def test_the_demo_tells_of_a_trackers_warm_up_and_keeps_each_trackers_calibration(page, server, resting):
    open_file(page, server, resting)
    expect(page.locator("#state")).to_have_text("Neutral")
    page.get_by_role("button", name="Calibrate").click()
    expect(page.locator("#prompt")).to_have_text("Calibrated")
    page.route_web_socket(re.compile("tracker=tree"), lambda socket: socket.on_message(lambda _: None))  # It compiles.
    page.get_by_label("Tracker").select_option("tree")
    expect(page.get_by_role("alert")).to_contain_text("Calibrate again for tree")
    expect(page.locator("#waiting")).to_contain_text("Warming up the tree tracker")
    expect(page.locator("#tracker-help")).to_contain_text("26 points")
    page.get_by_label("Tracker").select_option("neural")
    expect(page.locator("#baseline")).to_have_text("calibrated")
    expect(page.locator("#waiting")).to_be_empty()


def test_the_demo_without_the_classic_extra_says_so_and_goes_on(page, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['numba'] = None")
    with serving(tmp_path, PYTHONPATH=os.pathsep.join([str(tmp_path), str(ROOT / "service")])) as plain:
        page.goto(plain.url)
        page.get_by_label("Tracker").select_option("aam")
        expect(page.get_by_role("alert")).to_contain_text("pip install numba")
        expect(page.locator("#rate")).to_contain_text("fps")
        expect(page.locator("#tracker option:enabled")).to_have_text(["neural"])
        page.goto("about:blank")


def test_the_demos_messages_and_units_share_the_screen_with_the_face(page, server):
    page.context.clear_permissions()
    page.goto(server.url)
    page.get_by_role("button", name="Camera").click()
    expect(page.get_by_role("alert")).to_contain_text("camera was denied")
    expect(page.locator("#units li").first).to_be_attached()
    for width, height in ((1280, 585), (844, 390), (390, 664)):
        page.set_viewport_size({"width": width, "height": height})
        page.evaluate("scrollTo(0, 0)")
        for name in ("#notice", "#stage"):
            expect(page.locator(name)).to_be_in_viewport(ratio=0.99)
        if width < 1000:
            page.locator("#units").evaluate("(units) => units.scrollIntoView({ block: 'end' })")
            for name in ("#stage", "#units li >> nth=-1"):
                expect(page.locator(name)).to_be_in_viewport(ratio=0.95)


def test_the_demo_shows_eyes_gaze_and_their_cues_and_copes_without_them(page, server, resting):
    page.add_init_script(AMENDED_RESULTS)
    gaze_columns = """(canvas) => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        const columns = [];
        for (let at = 0; at < data.length; at += 4) if (data[at] > 240) columns.push((at / 4) % canvas.width);
        return columns;
    }"""
    open_file(page, server, resting)
    seen = {"eyes": {"left": 0.96, "right": 0.04}, "position": {"x": 0, "y": 0, "z": 612}, "cues": ["wink"]}
    middles = []
    for yaw in (11, 30):
        page.evaluate("(fields) => { window.fields = fields; }", seen | {"gaze": {"yaw": yaw, "pitch": 0}})
        expect(page.locator("#gaze")).to_contain_text(f"yaw {yaw}°")
        middles.append(np.mean(page.locator("#overlay").evaluate(gaze_columns)))
    assert middles[1] > middles[0] + 10, "a positive yaw is to the picture's right"
    expect(page.locator(".openings b")).to_have_text(["96%", "4%"])
    expect(page.locator("#distance")).to_contain_text("61 cm")
    expect(page.locator("#lamps .present")).to_have_text(["wink"])
    page.evaluate("window.events = [{ type: 'cue_start', face: 0, cue: 'wink', side: 'right' }]")
    expect(page.locator("#flash")).to_have_text("Right wink")

    page.evaluate("window.fields = { eyes: { left: null, right: null }, gaze: null, position: undefined }")
    expect(page.locator("#gaze")).to_be_empty()
    expect(page.locator(".openings")).not_to_contain_text("%")
    assert not page.locator("#overlay").evaluate(gaze_columns)
