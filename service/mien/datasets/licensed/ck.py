"""The Extended Cohn-Kanade set (Lucey and others, 2010): posed sequences from a neutral face to a coded peak."""

import logging
import math
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats
from mien.datasets.action_codes import CLEAR
from mien.datasets.licensed.files import named, number_pairs
from mien.errors import MienError

log = logging.getLogger(__name__)

RATE = 30  # frames a second
_STEM = r"(?P<subject>S\d{3})_(?P<take>\d{3})_(?P<frame>\d{8})"


class Clip(NamedTuple):
    subject: str
    frames: list[Path]  # from the neutral face to the peak
    codes: dict[str, float]  # the intensity of each unit that is present at the peak

    @property
    def grades(self) -> Floats:
        """At the peak, for each of `units.LABELLED`. FACS has no code for teeth."""
        return np.array([math.nan if name == "teeth" else self.codes.get(name, 0) for name in units.LABELLED])


def _codes(path: Path) -> dict[str, float]:
    # An intensity of 0 means that the unit is present, and that its intensity was not scored.
    return {f"AU{unit:02g}": grade if 1 <= grade <= 5 else CLEAR for unit, grade in number_pairs(path).tolist()}


def sequences(root: Path) -> list[Clip]:
    """In order of subject."""
    takes: dict[tuple[str, str], dict[int, Path]] = defaultdict(dict)
    for name, path in named(root, rf"{_STEM}\.png"):
        takes[name["subject"], name["take"]][int(name["frame"])] = path
    clips = {}
    for name, path in named(root, rf"{_STEM}_facs\.txt"):
        key, peak = (name["subject"], name["take"]), int(name["frame"])
        if peak not in takes[key]:
            raise MienError("missing_input", f"{root} lacks the picture that {path.name} codes")
        frames = [frame for number, frame in sorted(takes[key].items()) if number <= peak]
        if len(frames) == 1:
            raise MienError("missing_input", f"{root} lacks the neutral frames before {frames[0].name}")
        clips[key] = Clip(name["subject"], frames, _codes(path))
    if not clips:
        raise MienError(
            "missing_input", f"{root} has no FACS files of CK+: unpack cohn-kanade-images.zip and FACS_labels.zip in it"
        )
    if uncoded := sorted(takes.keys() - clips.keys()):
        log.warning("left out, having no FACS file: %s", ", ".join(map("_".join, uncoded)))
    return [clips[key] for key in sorted(clips)]
