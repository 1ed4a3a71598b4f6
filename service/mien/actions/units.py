"""The table of action units, which every other list of them comes from.

A level is what a source measures: grades above the typical face. A grade is a level less the person's baseline.
"""

from typing import NamedTuple

Levels = dict[str, float]  # for each of `MEASURED`; NaN where it is unknown


class Thresholds(NamedTuple):
    # The level that one neutral face in a hundred reaches. The models are scaled to it, so a larger value makes the
    # unit more sensitive to a change within one face.
    neutral_limit: float
    # The level from which the unit is present in a still: where it is as likely as not among the labelled training
    # faces, and no less than what three neutral faces in a thousand reach. Smiles and parted lips are too common and
    # often too slight for that: AU25 counts from its first grade, and AU12 from what nine slight smiles in ten reach.
    still: float
    # Whether some neutral faces look like this. Some look like a frown, but none like a smile or shut eyes.
    habitual: bool = True


class Unit(NamedTuple):
    name: str
    title: str  # in FACS
    region: str  # the part of the face that must be in view, or "head"
    sided: bool = False  # whether it can act on one side alone
    thresholds: Thresholds | None = None  # None for a unit that has no level: it comes from timing, or from the pose


UNITS = (
    Unit("AU01", "inner brow raiser", "brows", sided=True, thresholds=Thresholds(3.0, 3.7)),
    Unit("AU02", "outer brow raiser", "brows", sided=True, thresholds=Thresholds(3.0, 3.8)),
    Unit("AU04", "brow lowerer", "brows", sided=True, thresholds=Thresholds(3.9, 4.5)),
    Unit("AU05", "upper lid raiser", "eyes", sided=True, thresholds=Thresholds(3.1, 3.6)),
    Unit("AU06", "cheek raiser", "eyes", sided=True, thresholds=Thresholds(2.0, 2.4)),
    Unit("AU07", "lid tightener", "eyes", sided=True, thresholds=Thresholds(3.0, 3.9)),
    Unit("AU09", "nose wrinkler", "eyes", sided=True, thresholds=Thresholds(2.0, 4.4)),
    Unit("AU43", "eyes closed", "eyes", sided=True, thresholds=Thresholds(1.5, 1.9, habitual=False)),
    Unit("AU10", "upper lip raiser", "mouth", sided=True, thresholds=Thresholds(1.0, 2.0)),
    Unit("AU12", "lip corner puller", "mouth", sided=True, thresholds=Thresholds(1.6, 0.47, habitual=False)),
    Unit("AU14", "dimpler", "mouth", sided=True, thresholds=Thresholds(1.5, 3.1)),
    Unit("AU15", "lip corner depressor", "mouth", sided=True, thresholds=Thresholds(2.2, 2.8)),
    Unit("AU17", "chin raiser", "mouth", sided=False, thresholds=Thresholds(2.0, 2.6)),
    Unit("AU18", "lip pucker", "mouth", sided=False, thresholds=Thresholds(2.2, 2.8)),
    Unit("AU20", "lip stretcher", "mouth", sided=True, thresholds=Thresholds(1.5, 2.9)),
    Unit("AU23", "lip tightener", "mouth", sided=False, thresholds=Thresholds(1.0, 2.2)),
    Unit("AU24", "lip pressor", "mouth", sided=False, thresholds=Thresholds(2.0, 2.5)),
    Unit("AU25", "lips part", "mouth", sided=False, thresholds=Thresholds(1.4, 1.0, habitual=False)),
    Unit("AU26", "jaw drop", "mouth", sided=False, thresholds=Thresholds(1.0, 2.0, habitual=False)),
    Unit("AU27", "mouth stretch", "mouth", sided=False, thresholds=Thresholds(1.0, 2.6, habitual=False)),
    Unit("AU28", "lip suck", "mouth", sided=False, thresholds=Thresholds(1.0, 2.0, habitual=False)),
    Unit("AU45", "blink", "eyes"),
    Unit("AU51", "head turn left", "head"),
    Unit("AU52", "head turn right", "head"),
    Unit("AU53", "head up", "head"),
    Unit("AU54", "head down", "head"),
    Unit("AU55", "head tilt left", "head"),
    Unit("AU56", "head tilt right", "head"),
)
# Whether the teeth show. FACS has no unit for it, but it is measured and graded in the same way.
TEETH, _TEETH_THRESHOLDS = "teeth", Thresholds(1.0, 1.5, habitual=False)

CLOSURE, BLINK, LIP_SUCK = "AU43", "AU45", "AU28"
NAMES = tuple(sorted(unit.name for unit in UNITS))
TITLES = {unit.name: unit.title for unit in UNITS}
HEAD = tuple(unit.name for unit in UNITS if unit.region == "head")

# Everything that has a level.
THRESHOLDS = {unit.name: unit.thresholds for unit in UNITS if unit.thresholds} | {TEETH: _TEETH_THRESHOLDS}
MEASURED = tuple(THRESHOLDS)
REGION = {unit.name: unit.region for unit in UNITS if unit.thresholds} | {TEETH: "mouth"}
BY_REGION = {region: tuple(name for name in MEASURED if REGION[name] == region) for region in REGION.values()}
# Every source measures these, so their level is NaN only while the region is hidden.
WITNESS = {"brows": "AU01", "eyes": CLOSURE, "mouth": "AU12"}
UPPER_FACE, LOWER_FACE = BY_REGION["brows"] + BY_REGION["eyes"], BY_REGION["mouth"]
# A blink looks like a squint or a frown, so these wait before they come on, and are held while it lasts.
DISTURBED_BY_BLINKS = tuple(name for name in UPPER_FACE if name != CLOSURE)

# The columns of labels' arrays, and what `actions.onnx` and the stumps learn. Only the mouth network reads AU28.
LABELLED = tuple(name for name in MEASURED if name != LIP_SUCK)
INDEX = {name: index for index, name in enumerate(LABELLED)}
UPPER, LOWER = slice(0, len(UPPER_FACE)), slice(len(UPPER_FACE), len(LABELLED))
