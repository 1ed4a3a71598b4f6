"""Mien reads faces from camera frames: landmarks, action units, nods and shakes, and an affective state."""

import importlib
from typing import TYPE_CHECKING

from mien.core.version import VERSION
from mien.errors import MienError

__version__ = VERSION
__all__ = [
    "Baseline",
    "Face",
    "FrameResult",
    "LiveSource",
    "MienError",
    "Session",
    "analyze",
    "analyze_live",
    "analyze_recording",
    "analyze_video",
]

if TYPE_CHECKING:
    from mien.actions.baselines import Baseline
    from mien.frames.live import LiveSource
    from mien.recordings.live import analyze_live
    from mien.recordings.one_pass import analyze_video
    from mien.recordings.recording import analyze_recording
    from mien.results import Face, FrameResult
    from mien.session import Session, analyze
else:
    # Imported at first use, so that `import mien` costs nothing, and mien.client comes without OpenCV.
    _MODULES = {
        "Baseline": "mien.actions.baselines",
        "Face": "mien.results",
        "FrameResult": "mien.results",
        "LiveSource": "mien.frames.live",
        "Session": "mien.session",
        "analyze": "mien.session",
        "analyze_live": "mien.recordings.live",
        "analyze_video": "mien.recordings.one_pass",
        "analyze_recording": "mien.recordings.recording",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'mien' has no attribute {name!r}")
        return globals().setdefault(name, getattr(importlib.import_module(_MODULES[name]), name))

    def __dir__():
        return sorted({*globals(), *__all__})
