"""Live sources: a file in real time, a camera, and streams from servers on the loopback address."""

import contextlib
import http.server
import itertools
import os
import ssl
import subprocess
import sys
import threading
import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import mien
from mien.frames import camera, stream
from support.media import cut_in_half, encoded, noise, write_video
from support.serving import free_port, program, running, until

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices")


def refusal(source):
    with pytest.raises(mien.MienError) as caught:
        next(iter(mien.LiveSource(source)))
    return caught.value.detail


def test_a_file_is_played_in_real_time_and_a_slow_consumer_gets_the_newest_frame(tmp_path):
    frames, began = [], time.monotonic()
    for frame in mien.LiveSource(write_video(tmp_path / "in.mp4", noise(25))):
        frames.append(frame)
        assert time.monotonic() - began >= frame.t
        time.sleep(0.2)
    assert len(frames) < 25 == sum(frame.dropped + 1 for frame in frames)
    assert [frame.t * 25 for frame in frames] == pytest.approx(np.cumsum([one.dropped + 1 for one in frames]) - 1)


def test_results_count_the_dropped_frames_and_end_after_the_given_seconds(portrait, tmp_path):
    results = list(mien.analyze_live(write_video(tmp_path / "in.mp4", [portrait] * 50), seconds=0.4))
    assert all(result.faces and result.t < 0.4 for result in results)
    assert sum(result.dropped + 1 for result in results) == round(25 * results[-1].t) + 1


def test_a_file_that_breaks_off_gives_its_frames_and_then_raises(tmp_path):
    frames = []
    with pytest.raises(mien.MienError, match="breaks off"):
        frames.extend(mien.LiveSource(cut_in_half(write_video(tmp_path / "in.flv", noise(40)))))
    assert frames


def test_a_raw_stream_from_a_pipe_is_read_to_its_end(tmp_path):
    content = write_video(tmp_path / "pi.h264", noise(5)).read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
    assert sum(frame.dropped + 1 for frame in mien.LiveSource(pipe)) == 5


@pytest.fixture
def plugged_in(tmp_path, monkeypatch):
    """Camera 0, as OpenCV shows it. Each time it is opened, it gives the next of these numbers of frames."""
    (tmp_path / "video0").touch()
    monkeypatch.setattr(camera, "_DEVICES", tmp_path)
    counts, open_now = [], set()

    class Capture:
        def __init__(self, *_):
            self.left = counts.pop(0) if counts else 0
            open_now.add(self)

        def read(self):
            time.sleep(0.01)
            self.left -= 1
            return (True, noise(1)[0]) if self.left >= 0 else (False, None)

        def release(self):
            open_now.remove(self)

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    yield counts
    until(lambda: not open_now)


@on_linux
def test_a_camera_that_is_missing_busy_or_no_camera_is_named(plugged_in, tmp_path):
    assert refusal(1) == f"there is no camera at {tmp_path}/video1; there are {tmp_path}/video0"
    assert "another program is using it" in refusal("0")
    assert refusal("/dev/null") == "/dev/null is not a camera"


def test_a_camera_that_is_unplugged_is_taken_up_again_and_let_go_at_the_end(plugged_in):
    plugged_in += [3, 0, 10**9]
    said, times = [], []
    for frame in mien.LiveSource(0, notify=said.append):
        times.append(frame.t)
        if frame.t > 0.75 and len(said) == 2:
            break
    assert said == ["lost camera 0; trying to reconnect", "camera 0 is back"]
    assert min(np.diff(times)) > 0 and frame.grey().shape == (48, 64)


def test_a_source_that_stays_away_ends_at_the_given_seconds(plugged_in):
    plugged_in.append(1)
    assert len(list(mien.LiveSource(0, seconds=0.3, notify=len))) == 1


@contextlib.contextmanager
def web_server(respond, certificate=None):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            with contextlib.suppress(ConnectionError, ssl.SSLError):
                respond(self)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def motion_jpeg(request):
    """Five frames a second, for a second."""
    request.send_response(200)
    request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
    request.end_headers()
    for picture in map(encoded, noise(5)):
        head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(picture)}\r\n\r\n"
        request.wfile.write(head.encode() + picture + b"\r\n")
        time.sleep(0.2)


def answering(content):
    def respond(request):
        request.send_response(200)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    return respond


def test_motion_jpeg_over_http_is_timed_by_its_arrival_and_reconnects():
    said = []
    with web_server(motion_jpeg) as address:
        source = mien.LiveSource(f"http://ann:secret@{address}/video?token=secret", notify=said.append)
        times = [frame.t for frame in itertools.islice(source, 7)]
    assert said[:2] == [f"lost http://{address}; trying to reconnect", f"http://{address} is back"]
    assert np.median(np.diff(times)) > 0.1  # FFmpeg's own stamps are 0.04 apart.


def test_a_file_over_http_is_played_once(tmp_path):
    with web_server(answering(write_video(tmp_path / "in.mkv", noise(10)).read_bytes())) as address:
        frames = list(mien.LiveSource(f"http://{address}/in.mkv"))
    assert (sum(frame.dropped + 1 for frame in frames), frames[-1].t) == (10, 0.36)


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda request: request.send_error(401), "401"),
        (lambda request: request.send_error(404), "404"),
        (answering(b"<html>Please log in</html>"), "not a stream of video"),
        (answering(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n"), "not a stream of video"),
        (lambda _: time.sleep(1.5), "no answer within 1 s"),
    ],
)
def test_a_stream_that_does_not_open_names_the_cause_and_not_the_password(monkeypatch, respond, cause):
    monkeypatch.setattr(stream, "_SILENT_SECONDS", 1 if "answer" in cause else 20)
    with web_server(respond) as address:
        detail = refusal(f"http://ann:secret@{address}/live.m3u8")
    assert cause in detail and "secret" not in detail


@pytest.mark.parametrize(
    "address", ["ftp://127.0.0.1/a", "rtsp://ann:se/cret@127.0.0.1/a", "rtsp://ann:12#cret@127.0.0.1"]
)
def test_a_malformed_address_is_refused_without_being_repeated(address):
    with pytest.raises(mien.MienError, match="an address is SCHEME") as caught:
        mien.LiveSource(address)
    assert "cret" not in caught.value.detail


@pytest.mark.parametrize(
    "path", ["/user=ann_password=secret_channel=1.sdp", "/live/ann/secret/1.ts", "/k8Qz3vXw1LmPa9Rt"]
)
def test_a_password_or_token_in_the_path_is_left_out_too(path):
    assert stream.public_name(f"rtsp://127.0.0.1:8554{path}") == "rtsp://127.0.0.1:8554"


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    own, naming = tmp_path / "own.pem", ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
    making = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", own, "-out", own, *naming]
    subprocess.run([program("openssl"), *making], check=True, capture_output=True)
    with web_server(motion_jpeg, own) as address:
        url = f"https://{address.replace('127.0.0.1', 'localhost')}/"
        assert "certificate" in refusal(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(own))
        assert next(iter(mien.LiveSource(url))).grey().shape == (48, 64)


@contextlib.contextmanager
def rtsp_camera(folder, port, picture):
    """MediaMTX, and a thread that publishes H.264 to it at ten frames a second."""
    others = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (settings := folder / "mediamtx.yml").write_text(
        f"logLevel: error\nrtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{others}paths:\n  door:\n"
    )
    published, stop = threading.Event(), threading.Event()

    def publish():
        with av.open(f"rtsp://127.0.0.1:{port}/door", "w", "rtsp", options={"rtsp_transport": "tcp"}) as container:
            encoding = {"preset": "ultrafast", "tune": "zerolatency", "g": "3"}
            video = container.add_stream("libx264", 10, encoding, width=picture.shape[1], height=picture.shape[0])
            for index in itertools.count():
                frame = av.VideoFrame.from_ndarray(picture, "bgr24")
                frame.pts, frame.time_base = index, Fraction(1, 10)
                container.mux(video.encode(frame))
                published.set()
                if stop.wait(0.1):
                    return

    with running([program("mediamtx"), settings], port):
        (publisher := threading.Thread(target=publish)).start()
        try:
            assert published.wait(30)
            yield
        finally:
            stop.set()
            publisher.join()


def test_an_rtsp_camera_is_analysed_through_a_restart_of_its_server(portrait, tmp_path, caplog):
    port, picture = free_port(), np.ascontiguousarray(portrait[::2, ::2])
    url = f"rtsp://127.0.0.1:{port}/door"
    assert "Connection refused" in refusal(url)
    with contextlib.closing(mien.analyze_live(url)) as results:
        with rtsp_camera(tmp_path, port, picture):
            assert "cannot open" in refusal(f"{url}bell")
            before = list(itertools.islice(results, 5))
        until(lambda: "trying to reconnect" in caplog.text)
        with rtsp_camera(tmp_path, port, picture):
            after = list(itertools.islice(results, 5))
    assert f"rtsp://127.0.0.1:{port} is back" in caplog.text
    assert all(len(result.faces) == 1 for result in before + after)
    assert min(np.diff([result.t for result in before + after])) > 0
    assert after[-1].t - after[-2].t == pytest.approx(0.1 * (after[-1].dropped + 1), abs=0.002)  # the camera's clock
