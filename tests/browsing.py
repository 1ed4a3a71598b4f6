"""Real Chromium with a video as its camera, and a relay that can be slow or cut."""

import asyncio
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
    """Every frame's result through mien.js, with its `bytes` and `sent_width`. The machine's speed plays no part."""
    load_clip(page, path)
    script = """async ([options, fps]) => {
        const { connect } = await import("/mien.js");
        let present, sent;
        video.requestVideoFrameCallback = (callback) => { present = callback; };
        const send = WebSocket.prototype.send;
        WebSocket.prototype.send = function (data) { sent = data; send.call(this, data); };
        const face = await connect("/", { video, ...options });
        const results = [];
        for (let index = 0; index < Math.round(video.duration * fps); index++) {
            await new Promise((onseeked) => Object.assign(video, { onseeked, currentTime: (index + 0.5) / fps }));
            const result = await new Promise((resolve, reject) => {
                face.on("frame", resolve);
                face.on("status", (_, cause) => reject(cause));
                present(0, { captureTime: (1000 * index) / fps + index / 1e6 });
            });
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

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def site(folder):
    """Serves a folder from an origin of its own."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class Relay:
    """A network between the browser and the server on `port`, which takes `delay` seconds each way."""

    def __init__(self, port, delay=0.0):
        self._port, self._delay = port, delay
        self._loop, self._pipes = asyncio.new_event_loop(), set()
        self._thread = threading.Thread(target=self._loop.run_forever)
        self.mute = False  # loses what the server sends, and closes nothing
        self.down = False  # hangs up on newcomers

    def __enter__(self):
        self._thread.start()
        self._server = self._run(asyncio.start_server(self._join, "127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def cut(self):
        async def cancel():
            for pipe in self._pipes:
                pipe.cancel()
            await asyncio.gather(*self._pipes, return_exceptions=True)

        self._run(cancel())

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _join(self, reader, writer):
        if self.down:
            return writer.close()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._port)
        self._pipes.add(asyncio.create_task(self._pipe(reader, far_writer, lambda: True)))
        self._pipes.add(asyncio.create_task(self._pipe(far_reader, writer, lambda: not self.mute)))
        return None

    async def _pipe(self, reader, writer, passes):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(2**16):
                if passes():
                    self._loop.call_later(self._delay, lambda data=data: writer.is_closing() or writer.write(data))
            await asyncio.sleep(self._delay + 0.01)
