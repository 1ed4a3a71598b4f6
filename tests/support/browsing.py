"""Real Chromium with a video as its camera, and what the tests run in it."""

import contextlib
import functools
import http.server
import json
import threading

import av
import cv2
from playwright.sync_api import sync_playwright

# Chromium asks Google for updates and the like unless it is told not to.
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
TOKEN = "open-sesame"
INSECURE_HOST = "plain.test"  # Chromium is told that it is 127.0.0.1, but does not trust it as it does localhost.
REST, NOD, SHAKE = slice(0, 15), slice(24, 102), slice(102, 177)  # frames of the sample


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


def run(page, script, **names):
    return page.evaluate(f"async ({{ {', '.join(names)} }}) => {{ {PRELUDE} {script} }}", names)


def write_camera(path, pictures, fps=30):
    """BGR pictures as the raw video that Chromium's fake camera plays in a loop."""
    with path.open("wb") as file:
        for index, picture in enumerate(pictures):
            if not index:
                file.write(b"YUV4MPEG2 W%d H%d F%d:1 Ip A1:1 C420jpeg\n" % (picture.shape[1], picture.shape[0], fps))
            file.write(b"FRAME\n" + cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420).tobytes())
    return path


def write_clip(path, pictures, fps=30):
    """BGR pictures as a video that browsers play, of key frames only, so that it seeks quickly."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"g": "1", "crf": "14", "preset": "ultrafast"})
        for index, picture in enumerate(pictures):
            if not index:
                stream.height, stream.width = picture.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode())
    return path


def load_clip(page, path):
    """Makes it the page's `video`, paused."""
    page.set_content("<input type=file><video muted loop></video>")
    page.set_input_files("input", path)
    page.evaluate("""() => new Promise((resolve) => {
        window.video = document.querySelector("video");
        video.onloadeddata = () => resolve();
        video.src = URL.createObjectURL(document.querySelector("input").files[0]);
    })""")


def replay(page, path, options, fps=30):
    """The result of every frame that mien.js sends, with its `bytes` and `sent_width`, however slow the machine is.

    The page's `sent` is then the last frame's message.
    """
    load_clip(page, path)
    script = """async ([options, fps]) => {
        const { connect } = await import("/mien.js");
        let present;
        video.requestVideoFrameCallback = (callback) => { present = callback; };
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) { if (data.buffer) window.sent = data; send.call(this, data); };
        const face = await connect("/", { video, ...options });
        const results = [];
        for (let index = 0; index < Math.round(video.duration * fps); index++) {
            await new Promise((onseeked) => Object.assign(video, { onseeked, currentTime: (index + 0.5) / fps }));
            const result = await new Promise((resolve, reject) => {
                face.on("frame", resolve);
                face.on("status", (status, cause) => ["reconnecting", "closed"].includes(status) && reject(cause));
                const before = window.sent;
                present(0, { captureTime: (1000 * index) / fps + index / 1e6 });
                if (window.sent === before) resolve(null);
            });
            if (!result) continue;
            const { width } = await createImageBitmap(new Blob([sent.slice(16)]));
            results.push({ ...result, bytes: sent.length, sent_width: width });
        }
        face.close();
        return JSON.stringify(results);
    }"""
    return json.loads(page.evaluate(script, [options, fps]))


@contextlib.contextmanager
def chromium(program, camera, *flags):
    """Each time that the camera is opened, the file is read afresh from its start."""
    fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, "--disable-gpu", *fake, *flags])
        with contextlib.closing(browser):
            yield browser


class _Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        """A page that no driver watches reports this way."""
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == "/report":
            self.server.reports.put(json.loads(body))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def site(folder, reports=None):
    """Serves a folder from an origin of its own. What a page posts to /report goes into the queue `reports`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=folder)) as server:
        server.reports = reports
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
