"""Blendshapes, sides and AU28 against the truth, on rendered heads that no model was trained on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mien.core.arrays import Floats, Pixels
from mien.evaluation.blendshapes import correlation, peer_weights, row_of
from mien.evaluation.systems import OURS, PEER, Figures, percent
from mien.geometry.pose import Pose
from mien.results import BLENDSHAPES, Face
from mien.session import Models, Session
from mien.training.rendering.gaze import looking
from mien.training.rendering.head import Head, Shot, head_files
from mien.training.rendering.ict import blendshape_head

RATE = 10  # frames a second
_BACKGROUND = np.full((256, 256, 3), 120, np.uint8)
_SETTLING, _ENVELOPE = 12, (0, 0, 0.5, 1, 1)  # frames at rest; and each act's strength, frame by frame
_SWAY = Pose(yaw=18, pitch=9, roll=6)
_FULL_LOOK, _GOOD = 30, 0.6  # degrees; and a correlation
_SIDES = ("Left", "Right")
_ROLLED = {"mouthRollLower": 1.0, "mouthRollUpper": 1.0}
# The shapes that a head can make on one side, with the unit that each is.
_ONE_SIDED = {
    "browInnerUp": "AU01", "browOuterUp": "AU02", "browDown": "AU04", "eyeWide": "AU05", "cheekSquint": "AU06",
    "eyeSquint": "AU07", "noseSneer": "AU09", "mouthUpperUp": "AU10", "mouthSmile": "AU12", "mouthDimple": "AU14",
    "mouthFrown": "AU15", "mouthStretch": "AU20", "eyeBlink": "AU43",
    "cheekPuff": None, "mouthLowerDown": None, "mouthPress": None,
}  # fmt: skip
_ALONE = (
    *("jawForward", "jawLeft", "jawRight", "jawOpen", "mouthLeft", "mouthRight", "mouthFunnel", "mouthPucker"),
    *("mouthShrugLower", "mouthShrugUpper", *_ROLLED),
)


class Act(NamedTuple):
    morphs: Mapping[str, float]
    look: complex = 0j  # to the person's left + i up, as a share of `_FULL_LOOK`
    side: tuple[str | None, str] | None = None  # the unit and the side, if it is one-sided


_ACTS = (
    *(Act({shape + side: 1 for side in _SIDES}) for shape in _ONE_SIDED),
    *(Act({shape + side: 1}, side=(unit, side)) for shape, unit in _ONE_SIDED.items() for side in _SIDES),
    *(Act({shape: 1}) for shape in _ALONE),
    *(Act({}, look) for look in (1, -1, 0.8j, -1j)),
    Act({"jawOpen": 0.5, "mouthClose": 0.5}),
    Act(_ROLLED),
)


class Frame(NamedTuple):
    picture: Pixels
    weights: Floats
    act: Act
    at_peak: bool  # True in the act's last frame


def _true_weights(morphs: Mapping[str, float], look: complex) -> Floats:
    weights = dict.fromkeys(BLENDSHAPES, 0.0) | dict(morphs)
    for shape in ("browInnerUp", "cheekPuff"):
        weights[shape] = sum(morphs.get(shape + side, 0) for side in _SIDES) / 2
    for side, outward in zip(_SIDES, (look.real, -look.real), strict=True):
        turns = {"Out": outward, "In": -outward, "Up": look.imag, "Down": -look.imag}
        weights |= {f"eyeLook{name}{side}": max(turn, 0) for name, turn in turns.items()}
    return row_of(weights)


def sequence(head: Head, rng: np.random.Generator) -> Iterator[Frame]:
    """At rest, and then each act once, at half to full strength, while the head sways."""
    steps = [(Act({}), 0.0, False)] * _SETTLING
    for index, peak in zip(rng.permutation(len(_ACTS)), rng.uniform(0.5, 1, len(_ACTS)), strict=True):
        steps += [(_ACTS[index], peak * share, at == len(_ENVELOPE)) for at, share in enumerate(_ENVELOPE, 1)]
    rates = rng.uniform(0.08, 0.2, 3) * rng.choice([-1, 1], 3)  # hertz
    for number, (act, strength, at_peak) in enumerate(steps):
        pose = Pose(*(_SWAY * np.sin(math.tau * rates * max(number - _SETTLING, 0) / RATE)))
        morphs, look = {name: strength * weight for name, weight in act.morphs.items()}, strength * act.look
        shot = looking(Shot(pose, morphs), Pose(_FULL_LOOK * look.real, _FULL_LOOK * look.imag, 0))
        picture = head.draw(shot, _BACKGROUND) + rng.normal(0, 2, (*_BACKGROUND.shape[:2], 1))
        yield Frame(picture.clip(0, 255).astype(np.uint8), _true_weights(morphs, look), act, at_peak)


def faces_in(frames: Sequence[Frame], models: Models) -> list[Face | None]:
    session = Session(models=models, include=["blendshapes", "sides"])
    return [next(iter(session.update(frame.picture, at / RATE).faces), None) for at, frame in enumerate(frames)]


def _is_stronger(face: Face | None, name: str, side: str) -> bool:
    unit = face.aus[name] if face else None
    if unit is None or unit.left is None or unit.right is None:
        return False
    return unit.left > unit.right if side == "Left" else unit.right > unit.left


def _shape_figures(truth: Floats, systems: Mapping[str, Floats]) -> Figures:
    """A weight that is missing counts as 0."""
    found = {
        name: {title: correlation(np.nan_to_num(said[:, column]), truth[:, column]) for title, said in systems.items()}
        for column, name in enumerate(BLENDSHAPES)
        if truth[:, column].any()
    }
    scores = {title: np.array([figure[title] for figure in found.values()]) for title in systems}
    return found | {
        f"mean correlation of {len(found)} shapes": {title: float(one.mean()) for title, one in scores.items()},
        f"shapes above {_GOOD}": {title: int((one > _GOOD).sum()) for title, one in scores.items()},
    }


def figures_of(frames: Sequence[Frame], faces: Sequence[Face | None], peer: Mapping[str, Floats]) -> Figures:
    weights = np.array([row_of(face.blendshapes if face else None) for face in faces])
    peaks = [(frame.act, face) for frame, face in zip(frames, faces, strict=True) if frame.at_peak]
    sucks = [(len(act.morphs.keys() & _ROLLED), face and face.aus["AU28"]) for act, face in peaks]
    flags = {
        "one-sided actions in which that side is the stronger": [
            _is_stronger(face, act.side[0], act.side[1]) for act, face in peaks if act.side and act.side[0]
        ],
        "both lips rolled in, with AU28": [bool(unit and unit.present) for lips, unit in sucks if lips == len(_ROLLED)],
        "other acts with AU28": [bool(unit and unit.present) for lips, unit in sucks if not lips],
    }
    shapes = _shape_figures(np.array([frame.weights for frame in frames]), {OURS: weights, **peer})
    return shapes | {f"{title} ({len(found)}), %": {OURS: percent(found)} for title, found in flags.items()}


def held_out_heads(heads: Path, models: Models, mediapipe_python: Path | None, peers: Path) -> Figures:
    """But for the one head whose own morphs are empty, and which can move neither its jaw nor its lids."""
    able = [
        head for head in map(blendshape_head, head_files(heads, held_out=True)) if "jawOpen" in head.working_morphs()
    ]
    films = [list(sequence(head, np.random.default_rng(seed))) for seed, head in enumerate(able)]
    peer = {}
    if mediapipe_python:
        timed = ([(frame.picture, at / RATE) for at, frame in enumerate(film)] for film in films)
        peer[PEER] = np.concatenate([peer_weights(film, mediapipe_python, peers) for film in timed])
    faces = [face for film in films for face in faces_in(film, models)]
    return figures_of([frame for film in films for frame in film], faces, peer)
