"""DISFA (Mavadati and others, 2013): one video of each person's spontaneous actions, graded in every frame."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats
from mien.datasets.licensed.files import named, number_pairs
from mien.errors import MienError
from mien.frames.video import VideoFrame, read_video

CODED = tuple(f"AU{number:02}" for number in (1, 2, 4, 5, 6, 9, 12, 15, 17, 20, 25, 26))
PRESENT = 2  # The intensity from which published results count a unit as present.
_SPARE_FRAMES = 20  # The set's lengths are given as both 4,844 and 4,845 frames. A second's difference is a fault.


class Recording(NamedTuple):
    video: Path
    grades: Floats  # for each frame and each of `units.LABELLED`; NaN for the units that are not `CODED`

    def frames(self) -> Iterator[VideoFrame]:
        """One for each row of `grades`. The last few rows may have none."""
        count, labelled = 0, len(self.grades)
        for count, frame in enumerate(read_video(self.video), 1):
            if count <= labelled:
                yield frame
        if abs(count - labelled) >= _SPARE_FRAMES:
            raise MienError("bad_labels", f"{self.video} has {count} frames, but all units have labels for {labelled}")


def at_rest(grades: Floats) -> list[bool]:
    resting: list[bool] = (np.nansum(grades, axis=1) == 0).tolist()
    return resting


def episodes(grades: Floats) -> Iterator[slice]:
    """As CK+ is cut: from the last frame at rest to the peak of what follows, if a unit is present there."""
    totals, start = np.nansum(grades, axis=1), 0
    for resting, run in itertools.groupby(at_rest(grades)):
        stop = start + len(list(run))
        if start and not resting:
            highest = np.flatnonzero(totals[start:stop] == totals[start:stop].max())
            peak = start + int(highest[len(highest) // 2])
            if (grades[peak] >= PRESENT).any():
                yield slice(start - 1, peak + 1)
        start = stop


def _intensities(path: Path) -> Floats:
    frames, intensities = number_pairs(path).T
    if not len(frames) or not np.array_equal(frames, np.arange(len(frames)) + 1):
        raise MienError("bad_labels", f"{path} does not number its frames 1, 2, 3 and so on")
    if not np.isin(intensities, range(6)).all():
        raise MienError("bad_labels", f"{path} has an intensity other than 0 to 5")
    return np.asarray(intensities)


def _grades(subject: str, files: dict[str, Path]) -> Floats:
    if lacking := [name for name in CODED if name not in files]:
        raise MienError("missing_input", f"{subject} has no label file for {', '.join(lacking)}")
    columns = [_intensities(files[name]) for name in CODED]
    grades = np.full((min(map(len, columns)), len(units.LABELLED)), math.nan)
    for name, column in zip(CODED, columns, strict=True):
        grades[:, units.INDEX[name]] = column[: len(grades)]
    return grades


def recordings(root: Path) -> list[Recording]:
    """One for each subject: the left camera's, or failing that the right one's. Both film the same actions."""
    labels: dict[str, dict[str, Path]] = defaultdict(dict)
    for name, path in named(root, r"(SN\d{3})_au(\d+)\.txt"):
        labels[name[1].upper()][f"AU{int(name[2]):02}"] = path
    videos = {
        name[1].upper(): path
        for camera in ("Right", "Left")
        for name, path in named(root, rf"{camera}Video(SN\d{{3}})(_comp)?\.avi")
    }
    if not labels:
        raise MienError("missing_input", f"{root} has no label files of DISFA: unpack ActionUnit_Labels.zip in it")
    if unseen := sorted(labels.keys() - videos.keys()):
        raise MienError("missing_input", f"{root} has no video such as LeftVideo{unseen[0]}_comp.avi")
    if unlabelled := sorted(videos.keys() - labels.keys()):
        raise MienError("missing_input", f"{root} has no label files such as {unlabelled[0]}_au1.txt")
    return [Recording(videos[subject], _grades(subject, labels[subject])) for subject in sorted(labels)]
