"""Streams a video file or a webcam to `mien serve`, and prints the events that come back."""

import argparse
import contextlib
import json
import struct
import sys
import time
from urllib.parse import urlsplit

import cv2
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from mien import MienError
from mien.api.access import is_local
from mien.video import read_video


def webcam(number):
    camera, opened_at = cv2.VideoCapture(number), time.perf_counter()
    if not camera.isOpened():
        sys.exit(f"stream: cannot open camera {number}")
    while (picture := camera.read()[1]) is not None:
        yield time.perf_counter() - opened_at, picture


def results(server, source):
    if source.isdecimal():
        mode, frames = "live", webcam(int(source))
    else:
        mode, frames = "lossless", ((frame.t, frame.grey()) for frame in read_video(source))
    # True takes the environment's proxy, which must not be sent pictures that are meant for this machine.
    proxy = None if is_local(urlsplit(server).hostname or "") else True
    with connect(f"{server}/v1/stream?mode={mode}", proxy=proxy) as socket:
        for number, (t, picture) in enumerate(frames):
            socket.send(struct.pack("<4sId", b"MIEN", number, t) + cv2.imencode(".jpg", picture)[1].tobytes())
            reply = json.loads(socket.recv())
            if reply["type"] == "error":
                print(f"stream: {reply['detail']} ({reply['code']})", file=sys.stderr)
            else:
                yield reply


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video file, or a webcam's number (Ctrl-C ends it)")
    parser.add_argument("--server", default="ws://127.0.0.1:8000")
    parser.add_argument("--results", action="store_true", help="print each frame's full result")
    parser.add_argument("--sample", action="store_true", help="print the last full result that has a face")
    arguments = parser.parse_args()

    frames, with_face, sample = 0, 0, None
    with contextlib.suppress(KeyboardInterrupt):
        for result in results(arguments.server.rstrip("/"), arguments.source):
            frames += 1
            if result["faces"]:
                with_face, sample = with_face + 1, result
            if arguments.results:
                print(json.dumps(result))
            for event in result["events"]:
                fields = (f"{name}={value}" for name, value in event.items() if name != "type" and value is not None)
                print(f"{result['t']:7.2f} s  {event['type']:<10}", *fields, flush=True)
    if arguments.sample and sample:
        print(f"\nOne full result:\n{json.dumps(sample)}\n")
    print(f"{frames} frames, {with_face} with a face")


if __name__ == "__main__":
    try:
        main()
    except (MienError, OSError, WebSocketException) as error:
        sys.exit(f"stream: {error}")
