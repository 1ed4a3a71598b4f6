import itertools

import pytest
from playwright.sync_api import expect

from mien.api.routes import STATIC
from mien.frames.video import read_video
from support.browsing import INSECURE_HOST, NOD, REST, SHAKE, TOKEN, chromium, write_camera, write_clip
from support.serving import PATIENCE, program, serving

expect.set_options(timeout=1000 * PATIENCE)


@pytest.fixture(scope="session")
def sample():
    return [frame.colour()[:, 64:-64] for frame in itertools.islice(read_video(STATIC / "sample.mp4"), SHAKE.stop)]


@pytest.fixture(scope="module")
def browser(sample, tmp_path_factory):
    """Its camera shows a head that nods again and again."""
    executable = program("chromium", "chromium-browser", "google-chrome")
    camera = write_camera(tmp_path_factory.mktemp("camera") / "nod.y4m", sample[NOD])
    with chromium(executable, camera, f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1") as launched:
        yield launched
    camera.unlink()


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--allow-origin=*") as running:
        yield running


@pytest.fixture(scope="module")
def guarded(browser, tmp_path_factory):
    flags = [f"--token={TOKEN}", "--allow-origin=*", "--idle-timeout=3"]
    with serving(tmp_path_factory.mktemp("guarded"), *flags) as running:
        yield running


@pytest.fixture
def page(browser, server):
    """An empty page of the server's origin, which may use the camera and must throw nothing."""
    with browser.new_context(permissions=["camera"], viewport={"width": 1024, "height": 700}) as context:
        context.set_default_timeout(1000 * PATIENCE)
        opened, faults = context.new_page(), []
        opened.on("pageerror", lambda fault: faults.append(str(fault)))
        opened.goto(f"{server.url}/healthz")
        yield opened
        assert not faults


@pytest.fixture(scope="session")
def resting(sample, tmp_path_factory):
    return write_clip(tmp_path_factory.mktemp("clips") / "rest.mp4", sample[REST][:1] * 30)
