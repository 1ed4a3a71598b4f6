"""mien.js in Firefox and WebKit, and in a tab that is really hidden.

No driver is attached, since a driven page is never hidden. The page runs a script and posts the outcome.
"""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support.browsing import NOD, PRELUDE, QUIET, site, write_clip
from support.serving import PATIENCE, program, serving

PAGE = """<!doctype html><video muted loop></video><script type="module">
    const video = document.querySelector("video");
    // WebKit cannot loop a file from a server that serves no ranges.
    video.src = URL.createObjectURL(await (await fetch("%s")).blob());
    const outcome = await (async () => { %s })().catch((error) => `${error}`);
    await fetch("/report", { method: "POST", body: JSON.stringify(outcome) });
</script>"""

# Each browser has the test's site for its proxy, so that its own calls home end there.


def chromium(folder, url):
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-popup-blocking", f"--proxy-server={url}"]
    return [program("chromium", "chromium-browser", "google-chrome"), *QUIET, *flags, f"--user-data-dir={folder}", url]


def firefox(folder, url):
    preferences = {
        "dom.disable_open_during_load": False,
        "media.navigator.permission.disabled": True,
        "media.navigator.streams.fake": True,
        "datareporting.policy.dataSubmissionEnabled": False,
        "browser.preonboarding.enabled": False,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "network.dns.disablePrefetch": True,
        "network.trr.mode": 5,
        "network.proxy.type": 1,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
    }
    for scheme in ("http", "ssl"):
        preferences |= {f"network.proxy.{scheme}": "127.0.0.1", f"network.proxy.{scheme}_port": urlsplit(url).port}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (folder / "user.js").write_text("".join(lines))
    return [program("firefox-esr", "firefox"), "--headless", "--no-remote", "--profile", folder, url]


def webkit(_, url):
    found = map(str, Path("/usr/lib").glob("*/webkit2gtk-*/MiniBrowser"))
    browser = [program("MiniBrowser", *found), f"--proxy={url}", "--ignore-host=127.0.0.1", "--autoplay-policy=allow"]
    return [program("xvfb-run"), "--auto-servernum", *browser, url]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--allow-origin=*") as running:
        yield running


def outcome_in(browser, service, clip, script):
    folder, reports = clip.parent, queue.Queue()
    prelude = f"const url = '{service.url}';" + PRELUDE.replace("/mien.js", f"{service.url}/mien.js")
    (folder / "index.html").write_text(PAGE % (clip.name, prelude + script))
    (home := folder / "home").mkdir()
    with site(folder, reports) as url:
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        with subprocess.Popen(browser(home, url), env=environment, start_new_session=True) as process:
            try:
                return reports.get(timeout=PATIENCE)
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)


@pytest.mark.parametrize("browser", [firefox, webkit])
def test_a_nod_is_yes(browser, service, sample, tmp_path):
    script = """
        await video.play();
        const face = await connect(url, { video });
        await next(face, "frame", ({ id }) => id > 5);
        const answer = await face.ask({ timeout: 60000 });
        return [answer, face.result.width, face.result.faces[0].landmarks.length];
    """
    assert outcome_in(browser, service, write_clip(tmp_path / "nod.mp4", sample[NOD]), script) == ["yes", 640, 70]


def test_firefoxs_camera_is_read_without_a_video_on_the_page(service, tmp_path):
    script = """
        const face = await connect(url);
        const { t } = await next(face, "frame", ({ id }) => id > 5);
        const age = performance.now() / 1000 - t;
        return age > 0 && age < 30;
    """
    assert outcome_in(firefox, service, tmp_path / "none.mp4", script) is True


@pytest.mark.parametrize("browser", [chromium, firefox])
def test_a_hidden_tab_is_stalled_and_comes_back_calibrated(browser, service, resting, tmp_path):
    script = """
        await video.play();
        const face = await connect(url, { video });
        await face.calibrate({ timeout: 60000 });
        const tab = open("about:blank");
        while (!document.hidden) await sleep(50);
        await sleep(3000);
        const refusal = await face.ask().catch((error) => error.code);
        const hidden = [face.status, refusal];
        const shownAt = performance.now() / 1000;
        tab.close();
        const { faces } = await next(face, "frame", ({ t, faces }) => t > shownAt + 1 && faces.length);
        return [...hidden, face.status, faces[0].baseline];
    """
    outcome = outcome_in(browser, service, Path(shutil.copy(resting, tmp_path)), script)
    assert outcome == ["stalled", "no_frames", "open", "calibrated"]
