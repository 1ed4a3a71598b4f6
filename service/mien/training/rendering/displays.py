"""The map from morphs to action units. Names in lower camel case are ICT shapes; the others are VALID's morphs."""

import math
from collections.abc import Container, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from mien.actions import units
from mien.core.arrays import Floats
from mien.training.rendering.shots import both


class Display(NamedTuple):
    """At full strength, `morphs` give `grades`. They may or may not look like `unsure`, and show no other unit."""

    morphs: Mapping[str, float]
    grades: Mapping[str, float]
    unsure: tuple[str, ...] = ()


def _pair(name: str, weight: float = 1.0) -> dict[str, float]:
    return dict.fromkeys(both(name), weight)


def _outer(name: str, weight: float) -> dict[str, float]:
    return {f"RR{name}": weight, f"LL{name}": weight}


BROWS = (
    Display(_pair("browUp", 1.5), {"AU01": 4.5}, ("AU02",)),
    Display(_pair("pityful"), {"AU01": 4.5}, ("AU04",)),
    Display(_pair("sad", 1.2), {"AU01": 4}),
    Display(_outer("browUp", 1.4), {"AU02": 4.5}),
    Display(_pair("browUp", 1.4) | _outer("browUp", 1.4), {"AU01": 5, "AU02": 5}),
    Display(_pair("browDown", 1.2), {"AU04": 5}),
    Display(_pair("browDown") | _outer("browDown", 0.8), {"AU04": 5}, ("AU07",)),
    Display({"browInnerUp": 1.2}, {"AU01": 4}, ("AU02",)),
    Display({"browOuterUp": 1.0}, {"AU02": 4}, ("AU01",)),
    Display({"browInnerUp": 1.1, "browOuterUp": 1.0}, {"AU01": 5, "AU02": 5}),
    Display({"browDown": 1.1}, {"AU04": 5}),
    Display({"browDown": 0.7, "eyeSquint": 0.7}, {"AU04": 4, "AU07": 3}, ("AU06",)),
    Display({"noseSneer": 1.0}, {"AU09": 5}, ("AU04", "AU06", "AU07", "AU10")),
)
EYES = (
    Display(_pair("eyeOpen"), {"AU05": 5}),
    Display(_pair("lowLid"), {"AU07": 4.5}, ("AU06",)),
    Display(_pair("squint", 0.6), {"AU07": 5}, ("AU06", "AU04")),
    Display(_pair("eyeClose"), {"AU43": 5}),
    Display({"cheekRaiser": 1.3}, {"AU06": 4.5}, ("AU07",)),
    Display({"cheekRaiser": 0.7, "cheekSquint": 0.8}, {"AU06": 5}, ("AU07",)),
    Display({"eyeSquint": 1.4}, {"AU07": 4.5}, ("AU06",)),
)
MOUTH = (
    Display(_pair("lipUp"), {"AU10": 5, "AU25": 3.5, "teeth": 4.5}, ("AU09",)),
    Display(_pair("disgust", 1.2), {"AU10": 4}, ("AU09", "AU15", "AU17")),
    Display(_pair("smileClose", 1.3), {"AU12": 4}, ("AU06", "AU14", "AU24")),
    Display(_pair("smileOpen", 1.2), {"AU12": 4.5, "AU25": 3.5, "teeth": 4.5}, ("AU06",)),
    Display(_pair("mouthSad"), {"AU15": 5}, ("AU17",)),
    Display(_pair("lipDown"), {"AU25": 3.5, "teeth": 3.5}, ("AU26", "AU20")),
    Display({"Kiss": 1.1}, {"AU18": 5}, ("AU17", "AU23", "AU25")),
    Display({"UW_U": 1.0}, {"AU18": 4.5, "AU25": 3}, ("AU26", "teeth")),
    Display({"TD_I": 1.0, "mouthStretch": 0.7}, {"AU20": 5, "AU25": 3, "teeth": 3.5}, ("AU15", "AU26")),
    Display({"MPB_Up": 0.8, "MPB_Down": 0.8, "Kiss": 0.45}, {"AU23": 4.5}, ("AU17", "AU18", "AU24")),
    Display({"MPB_Up": 1.0, "MPB_Down": 1.0}, {"AU24": 4.5}, ("AU23",)),
    Display({"JawCompress": 1.0}, {"AU24": 5}, ("AU17", "AU23")),
    Display({"MouthOpen": 0.9}, {"AU25": 5, "AU26": 4}, ("teeth", "AU27")),
    Display({"Shout": 1.0}, {"AU25": 12, "AU26": 9, "AU27": 5}, ("teeth", "AU10")),
    Display({"mouthSmile": 1.0}, {"AU12": 5}, ("AU06", "AU14")),
    Display({"mouthDimple": 1.1}, {"AU14": 5}, ("AU24",)),
    Display({"mouthFrown": 1.4}, {"AU15": 4.5}, ("AU17",)),
    Display({"mouthShrugLower": 1.0, "mouthShrugUpper": 0.6}, {"AU17": 4.5}, ("AU15", "AU24")),
    Display({"mouthShrugLower": 0.5, "Chin": 1.5}, {"AU17": 4}, ("AU15", "AU24")),
    Display({"mouthPucker": 1.0}, {"AU18": 5}, ("AU17", "AU23")),
    Display({"mouthStretch": 1.1}, {"AU20": 5}, ("AU15",)),
    Display({"mouthPress": 1.4}, {"AU24": 4}, ("AU14", "AU17", "AU23")),
)
PARTS = (BROWS, EYES, MOUTH)

Shown = Iterable[tuple[Display, float]]  # each with its strength, from 0 to 1


def morphs_of(shown: Shown) -> dict[str, float]:
    morphs: dict[str, float] = {}
    for display, strength in shown:
        for name, weight in display.morphs.items():
            morphs[name] = morphs.get(name, 0) + strength * weight
    return morphs


def grades_of(shown: Shown) -> Floats:
    """The intensity of each of `units.LABELLED`; NaN where the morphs leave it open."""
    grades, unsure = np.zeros(len(units.LABELLED)), np.zeros(len(units.LABELLED), bool)
    for display, strength in shown:
        unsure[[units.INDEX[name] for name in display.unsure]] |= strength > 0
        for name, grade in display.grades.items():
            # Lowered lids are not shut ones.
            grades[units.INDEX[name]] += grade * (strength**3 if name == "AU43" else strength)
    return np.where(unsure & (grades < 2), math.nan, grades.clip(max=5))


def possible(displays: Iterable[Display], morphs: Container[str]) -> list[Display]:
    """Those that need no other morphs than these."""
    return [shown for shown in displays if all(name in morphs for name in shown.morphs)]
