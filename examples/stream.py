"""Streams a video file or a webcam to `mien serve`, and prints the events that come back.

MIEN_TOKEN holds the service's token, if it has one.
"""

import argparse
import contextlib
import dataclasses
import os
import sys
import time

import cv2

from mien import MienError
from mien.client import Client
from mien.frames.video import read_video


def webcam(number):
    camera, opened_at = cv2.VideoCapture(number), time.perf_counter()
    if not camera.isOpened():
        sys.exit(f"stream: cannot open camera {number}")
    while (picture := camera.read()[1]) is not None:
        yield time.perf_counter() - opened_at, picture


def results(server, source):
    frames = webcam(int(source)) if source.isdecimal() else ((frame.t, frame.grey()) for frame in read_video(source))
    with Client(server, token=os.environ.get("MIEN_TOKEN")) as client, client.stream() as stream:
        for t, picture in frames:
            yield stream.update(cv2.imencode(".jpg", picture)[1].tobytes(), t)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a video file, or a webcam's number (Ctrl-C ends it)")
    parser.add_argument("--server", default="ws://127.0.0.1:8000")
    parser.add_argument("--results", action="store_true", help="print each frame's full result")
    parser.add_argument("--sample", action="store_true", help="print the last full result that has a face")
    arguments = parser.parse_args()

    frames, with_face, sample = 0, 0, None
    with contextlib.suppress(KeyboardInterrupt):
        for result in results(arguments.server, arguments.source):
            frames += 1
            if result.faces:
                with_face, sample = with_face + 1, result
            if arguments.results:
                print(result.to_json())
            for event in map(dataclasses.asdict, result.events):
                fields = (f"{name}={value}" for name, value in event.items() if name != "type" and value is not None)
                print(f"{result.t:7.2f} s  {event['type']:<10}", *fields, flush=True)
    if arguments.sample and sample:
        print(f"\nOne full result:\n{sample.to_json()}\n")
    print(f"{frames} frames, {with_face} with a face")


if __name__ == "__main__":
    try:
        main()
    except MienError as error:
        sys.exit(f"stream: {error} ({error.code})")
