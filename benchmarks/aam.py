"""A person's own appearance model against the general one, on the frames that follow those it learnt from."""

import itertools
import tempfile
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from following import CORNERS, NULL_ERROR, errors, our_points, reference, show, timed
from mien.cli.shared import DEFAULT_DATA
from mien.cli.train import Step, train

FRAMES = 650  # to learn from, and as many to measure on


def write_clip(frames, path):
    pictures = [picture for _, picture in frames]
    clip = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 25, pictures[0].shape[::-1], isColor=False)
    for picture in pictures:
        clip.write(picture)
    clip.release()


def main(mediapipe_python: Annotated[Path, typer.Option()], data: Path = DEFAULT_DATA) -> None:
    cv2.setNumThreads(1)
    rows = []
    for video in (data / "video" / "webcam.mp4", data / "video" / "conversation.mp4"):
        frames, truth = timed(video), reference(video, mediapipe_python, data)[FRAMES : 2 * FRAMES]
        with tempfile.TemporaryDirectory() as scratch:
            clip, own = Path(scratch, "clip.avi"), Path(scratch, "models")
            write_clip(itertools.islice(frames, FRAMES), clip)
            train(Step.AAM, video=clip, models=own)
            unseen = list(itertools.islice(frames, FRAMES))
            for name, models in (("general", None), ("own", own)):
                each = np.nan_to_num(errors(our_points(unseen, "aam", models), truth), nan=NULL_ERROR)
                rows.append([video.name, name, each[:, CORNERS].mean(), each.mean()])
    show(["video", "model", "corners, %", "22 points, %"], rows)


if __name__ == "__main__":
    typer.run(main)
