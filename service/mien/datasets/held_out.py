"""Real faces that were model-labelled for tests, by looking at them. No network learns from these labels."""

import csv
from importlib import resources
from pathlib import Path

UNITS, EYES = "real-faces.csv", "real-eyes.csv"


def labelled(name: str) -> list[dict[str, str]]:
    """A row has the `set` and the `file` of a picture, the face's `x`, `y` and `size` in it, and its label."""
    with (resources.files(__package__) / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fairface_stems() -> set[str]:
    """Those of the faces that lie in FairFace's training split."""
    return {Path(row["file"]).stem for row in labelled(UNITS) + labelled(EYES) if row["set"] == "fairface"}
