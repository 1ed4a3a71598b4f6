"""Where work waits. Its files have no name, so nothing is left behind, however the process ends."""

import os
import shutil
import tempfile
from pathlib import Path

_ENOUGH_BYTES = 2 * 2**30  # for an hour of a few faces
_FOR_LARGE_FILES = Path("/var/tmp")


def scratch_folder(*others: Path) -> Path:
    """The temporary folder, unless it is small, as in a container. Then the one with the most room."""
    usual = Path(tempfile.gettempdir())
    if shutil.disk_usage(usual).free >= _ENOUGH_BYTES:
        return usual
    writable = [folder for folder in (usual, _FOR_LARGE_FILES, *others) if os.access(folder, os.W_OK | os.X_OK)]
    return max(writable, key=lambda folder: shutil.disk_usage(folder).free)
