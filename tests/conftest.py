from pathlib import Path

import cv2
import pytest
import skimage.data
from hypothesis import settings

from mien import datasets

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")
cv2.setNumThreads(1)

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets and videos, which is not part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip(f"needs the data sets in {SHARED_DATA}")
    return SHARED_DATA


@pytest.fixture(scope="session")
def heads(data, tmp_path_factory):
    return datasets.folder(data / "train", "heads", tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def portrait():
    """A real face, about 180 pixels high, in a 640x480 BGR picture: NASA's portrait of Eileen Collins."""
    picture = cv2.resize(skimage.data.astronaut()[:270, 45:405, ::-1], (640, 480), interpolation=cv2.INTER_CUBIC)
    picture.flags.writeable = False
    return picture
