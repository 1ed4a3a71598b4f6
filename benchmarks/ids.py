"""How often an id passes to another person or is lost: at a cut, over a gap, and when someone walks in front.

Real clips are joined or pasted together. The thresholds were set on the speakers and on the odd clips of `talk`.
"""

import itertools
from pathlib import Path

import cv2
import numpy as np
import rich
import typer
from rich.table import Table

import mien
from following import folder, timed
from mien.cli.shared import DEFAULT_DATA

STEP = 1 / 25
SHOT = 3  # frames
GAP = 30  # seconds
HEIGHT = 240
# A walker's speed in face widths a second, size over the sitter's, and height below them in face widths.
WALKS = [(1, 1.0, 0), (3, 1.0, 0), (1.5, 1.25, -0.1), (4, 1.25, 0.15)]


def clip(path, count, stride=1):
    frames = [picture for _, picture in itertools.islice(timed(path), 0, count * stride, stride)]
    size = round(frames[0].shape[1] * HEIGHT / frames[0].shape[0]), HEIGHT
    return [cv2.resize(frame, size, interpolation=cv2.INTER_AREA) for frame in frames]


def keeps_id(before, after, step, pause):
    """None unless both shots end with a face."""
    session, ends = mien.Session(), []
    for start, shot in ((0, before), ((len(before) - 1) * step + pause, after)):
        *_, last = (session.update(frame, start + index * step) for index, frame in enumerate(shot))
        ends += [face.id for face in last.faces]
    return ends[0] == ends[1] if len(ends) == 2 else None


def passed_on(people, stride, pause):
    shots = [frames[::stride][:SHOT] for frames in people]
    return [keeps_id(*pair, stride * STEP, pause) for pair in itertools.permutations(shots, 2)]


def lost_over_gap(path):
    """Between the first frames of a clip and each fourth second of it."""
    first, *later = [[frame] * SHOT for frame in clip(path, 4, stride=120)]
    return [None if (kept := keeps_id(first, shot, STEP, GAP)) is None else not kept for shot in later]


def middle_and_width(face):
    x, y, width, height = face.box
    return complex(x + width / 2, y + height / 2), width


def walk(sitter, walker, speed, zoom, below):
    """The walker's head and shoulders cross from left to right, before the sitter's clip."""
    room = [np.pad(frame, ((0, 0), (HEIGHT, HEIGHT)), mode="edge") for frame in sitter + sitter[::-1]]
    (seat, width), (head, own) = (middle_and_width(mien.analyze(one[0], faces=1).faces[0]) for one in (room, walker))
    outline = np.zeros(walker[0].shape, np.float32)
    for down, axes in ((-0.15, (0.62, 0.82)), (1.6, (1.1, 1.05))):
        cv2.ellipse(outline, ((head.real, head.imag + down * own), 2 * own * np.array(axes), 0), 1, cv2.FILLED)
    scale = zoom * width / own
    places = [-100] * 10 + [*np.arange(-2, 2, speed * STEP)] + [100] * 10
    for place, behind, front in zip(places, itertools.cycle(room), itertools.cycle(walker + walker[::-1])):
        shift = seat + complex(place, below) * width - scale * head
        matrix = np.array([[scale, 0, shift.real], [0, scale, shift.imag]])
        layer, opacity = (cv2.warpAffine(one, matrix, behind.shape[::-1]) for one in (front, outline))
        yield cv2.blendLinear(layer, behind, opacity, 1 - opacity)


def passed_to_walker(people):
    """Whether the sitter's id is away from the seat for over two frames, and whether it is gone in the end."""
    for index, (sitter, walker) in enumerate(zip(people, people[1:] + people[:1], strict=True)):
        for manner in WALKS[index % 2 :: 2]:
            session = mien.Session()
            seen = [session.update(frame, at * STEP).faces for at, frame in enumerate(walk(sitter, walker, *manner))]
            (seat, width), *later = (middle_and_width(face) for faces in seen for face in faces if face.id == 0)
            yield sum(abs(place - seat) > width / 3 for place, _ in later) > 2, [face.id for face in seen[-1]] != [0]


def main(data: Path = DEFAULT_DATA) -> None:
    cv2.setNumThreads(1)
    table = Table("fault", "clips", "cases", "of")

    def add(fault, clips, outcomes):
        known = [outcome for outcome in outcomes if outcome is not None]
        table.add_row(fault, clips, str(sum(known)), str(len(known)))

    for name, paths in (("speakers", data.glob("video/speaker-*")), ("blinks", folder(data, "blinks").glob("*-fnn.*"))):
        people = [clip(path, 30) for path in sorted(paths)]
        add("id passed on at a cut, 25 fps", name, passed_on(people, 1, STEP))
        add("id passed on at a cut, 8 fps", name, passed_on(people, 3, 3 * STEP))
        add("id passed on over a gap", name, passed_on(people, 1, GAP))
        strayed, lost = zip(*passed_to_walker(people), strict=True)
        add("id passed to a walker", name, strayed)
        add("own id lost to a walker", name, lost)
    talk = sorted(folder(data, "talk").glob("*.mp4"))[1::2]
    add("own id lost over a gap", "talk, even", itertools.chain.from_iterable(map(lost_over_gap, talk)))
    rich.print(table)


if __name__ == "__main__":
    typer.run(main)
