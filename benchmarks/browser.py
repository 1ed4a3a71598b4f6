"""mien.js in Chromium, with videos as a 640x480 camera at 30 frames a second. Run it with --help."""

import contextlib
import io
import itertools
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import rich
import typer
from PIL import Image
from rich.table import Table

from clips import filling
from mien.api.routes import STATIC
from mien.frames.video import read_video

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mien.cli.shared import DEFAULT_DATA
from support.browsing import chromium, replay, write_camera, write_clip
from support.relay import Relay
from support.serving import serving

SHARED = DEFAULT_DATA / "video"
VIDEOS = [STATIC / "sample.mp4", SHARED / "webcam.mp4", SHARED / "conversation.mp4", SHARED / "expressions.mp4"]
WARM_UP = 1  # seconds
SENSOR_NOISE = 2  # grey levels; a decoded video is cleaner, and so cheaper to send, than a camera
WHOLE = {"focus": False, "quality": 0.95}

app = typer.Typer()

RECORD = """async ([url, options, seconds, width = 640, height = 480]) => {
    const { connect } = await import("/mien.js");
    const bytes = new Map();
    const send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (data) {
        if (data.buffer) bytes.set(new DataView(data.buffer).getFloat64(8, true), data.length);
        send.call(this, data);
    };
    const video = document.body.appendChild(document.createElement("video"));
    // At the file's own size: mien.js would ask for 640x480, to which the browser crops it.
    const srcObject = await navigator.mediaDevices.getUserMedia({ video: { width, height } });
    await Object.assign(video, { srcObject, muted: true }).play();
    const face = await connect(url, { video, ...options });
    const log = [];
    face.on("frame", ({ t, faces }) =>
        log.push({ t, faces: faces.length, delay: performance.now() - 1000 * t, bytes: bytes.get(t) }));
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    face.close();
    return log;
}"""


def camera_pictures(video, seconds):
    noise = np.random.default_rng(0).normal(0, SENSOR_NOISE, (7, 480, 640, 1)).round().astype(np.int16)
    frames = itertools.islice(read_video(video), round(30 * seconds))
    for frame, grain in zip(frames, itertools.cycle(noise)):
        yield (filling(frame.colour(), 640, 480) + grain).clip(0, 255).astype(np.uint8)


@contextlib.contextmanager
def blank_page(browser, server):
    with browser.new_context(permissions=["camera"]) as context:
        page = context.new_page()
        page.goto(f"{server.url}/healthz")
        yield page


def speed_row(log):
    log = [result for result in log if result["t"] > log[0]["t"] + WARM_UP]
    seconds, delays = log[-1]["t"] - log[0]["t"], [result["delay"] for result in log]
    sent = sum(result["bytes"] for result in log[1:]) / seconds / 1000
    return f"{(len(log) - 1) / seconds:.1f}", *(f"{ms:.1f}" for ms in np.percentile(delays, [50, 95])), f"{sent:.0f}"


def agreement_row(log, whole_log):
    exact_faces = {result["t"]: result["faces"] for result in whole_log}
    pairs = [(result["faces"], exact_faces.get(result["t"], [])) for result in log]
    points, angles, units = [], [], []
    for (face,), (exact,) in filter(all, pairs):
        ours, theirs = np.array(face["landmarks"]), np.array(exact["landmarks"])
        points.append(100 * np.linalg.norm(ours - theirs, axis=1).mean() / np.linalg.norm(theirs[36] - theirs[45]))
        angles += [abs(face["pose"][name] - angle) for name, angle in exact["pose"].items()]
        both = filter(all, zip(face["aus"].values(), exact["aus"].values(), strict=True))
        units += [abs(first["intensity"] - second["intensity"]) for first, second in both]
    counts = [Counter(event["type"] for result in each for event in result["events"]) for each in (log, whole_log)]
    return (
        *(f"{np.mean(differences):.2f}" for differences in (points, angles, units)),
        " / ".join(str(sum(bool(pair[side]) for pair in pairs)) for side in (0, 1)),
        *(" / ".join(str(count[kind]) for count in counts) for kind in ("face_found", "nod", "shake", "blink")),
    )


@contextlib.contextmanager
def service():
    with tempfile.TemporaryDirectory() as folder, serving(Path(folder), "--allow-origin=*") as server:
        yield server, Path(folder)


@app.command()
def speed(video: list[Path] = VIDEOS, seconds: float = 12, program: str = "chromium") -> None:
    """The frame rate, the delay from capture to result, and the bytes sent. Use an idle machine."""
    table = Table("Video", "Stream", "Frames/s", "Median ms", "95% ms", "kB/s")
    with service() as (server, folder), Relay(server.port, delay=0.05) as far:
        streams = {"default": ("/", {}), "100 ms away": (far.url, {}), "no focus": ("/", {"focus": False})}
        for path in video:
            camera = write_camera(folder / "camera.y4m", camera_pictures(path, seconds + 2))
            with chromium(shutil.which(program), camera) as browser:
                for name, (url, options) in streams.items():
                    with blank_page(browser, server) as page:
                        table.add_row(path.name, name, *speed_row(page.evaluate(RECORD, [url, options, seconds])))
    rich.print(table)


@app.command()
def agreement(video: list[Path] = VIDEOS, seconds: float = 45, program: str = "chromium") -> None:
    """How far the results are from those for whole, nearly lossless frames. Every frame is sent, however slowly."""
    table = Table("Video", "Points, % of eyes", "Pose, °", "AUs", "With a face", "Ids", "Nods", "Shakes", "Blinks")
    with service() as (server, folder), chromium(shutil.which(program), os.devnull) as browser:
        for path in video:
            clip = write_clip(folder / "clip.mp4", camera_pictures(path, seconds))
            with blank_page(browser, server) as page:
                table.add_row(path.name, *agreement_row(replay(page, clip, {}), replay(page, clip, WHOLE)))
    rich.print(table, "Counts are for the default / for whole frames.")


@app.command()
def screenshot(output: Path = Path("docs/demo.png"), program: str = "chromium") -> None:
    """The demo page, at the raised brows of its sample's second round. It shows its delay, so use an idle machine."""
    with service() as (server, _), chromium(shutil.which(program), os.devnull) as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 852})
        page.goto(server.url)
        page.evaluate("""async () => {
            const video = document.querySelector("video");
            for (const reached of [(t) => t > 12, (t) => t < 9, (t) => t > 10.1]) {
                while (!reached(video.currentTime)) await new Promise(requestAnimationFrame);
            }
        }""")
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    palette = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3)
    picture.quantize(palette=palette, dither=Image.Dither.FLOYDSTEINBERG).save(output, optimize=True)


if __name__ == "__main__":
    app()
