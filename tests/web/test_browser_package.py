"""mien.js as a bundle and as an npm package, and its type declarations."""

import json
import re
import subprocess
from typing import get_args, get_type_hints

import pytest

import mien
from mien import results
from mien.affect import cues
from mien.api.routes import STATIC
from mien.core.version import VERSION
from mien.options import Options
from support import ROOT
from support.serving import program

USE = """
import { connect, MienError } from "mien";
import type { Events, FaceEvent, FrameResult, Options } from "mien";

const face = await connect("/", { video: document.createElement("video"), token: async () => "ticket", faces: "all" });
const answer: "yes" | "no" | null = await face.ask({ timeout: 5000 });
face.on("nod", (event, result) => event.amplitude + result.faces[0].pose.pitch);
face.on("cue_start", (event) => event.side?.length);
face.on("wink", (event) => event.side === "left");
face.on("frame", ({ faces }) => faces[0].aus.AU12?.intensity)();
face.on("error", (error) => error instanceof MienError && error.code === "camera_denied");
await connect(new URL("http://localhost"), { baseline: await face.calibrate() });
await face.setBaseline(localStorage.baseline as string, { face: 0 });
await face.calibrate({ timeout: 3000, signal: AbortSignal.timeout(3000) });
await connect("/", { include: ["blendshapes", "sides"], fov: 70, baseline: localStorage.getItem("baseline") });
face.on("frame", ({ faces: [one] }) => [one.gaze?.yaw, one.eyes?.left, one.position?.z, one.aus.AU12?.left]);
face.close();

// @ts-expect-error: a blink has no amplitude
face.on("blink", (event) => event.amplitude);
// @ts-expect-error: no such event
face.on("sneeze", () => {});
// @ts-expect-error: a unit may be null
face.on("frame", ({ faces }) => faces[0].aus.AU12.intensity);
// @ts-expect-error: no such option
connect("/", { colour: "red" });
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder with the packed module installed."""
    folder = tmp_path_factory.mktemp("project")
    pack = [program("npm"), "pack", "--offline", "--no-update-notifier", "--silent", STATIC]
    archive = subprocess.check_output(pack, cwd=folder, text=True).strip()
    (installed := folder / "node_modules" / "mien").mkdir(parents=True)
    subprocess.run([program("tar"), "-xf", archive, "--strip-components=1", "-C", installed], cwd=folder, check=True)
    return folder


def test_the_committed_module_is_the_bundle_of_its_sources():
    program(str(ROOT / "web/node_modules/.bin/esbuild"))  # from `npm install` in web/
    bundle = subprocess.check_output(
        [program("npm"), "run", "--silent", "--no-update-notifier", "bundle"], cwd=ROOT / "web"
    )
    assert bundle == (STATIC / "mien.js").read_bytes(), "run `npm run build` in web/"


def test_the_package_holds_only_the_module_and_imports_outside_a_browser(project):
    package = project / "node_modules" / "mien"
    assert {path.name for path in package.iterdir()} == {"mien.js", "mien.d.ts", "package.json", "README.md", "LICENSE"}
    assert json.loads((package / "package.json").read_text())["version"] == VERSION
    script = "console.log(Object.keys(await import('mien')).join())"
    command = [program("node"), "--input-type=module", "--eval", script]
    assert subprocess.check_output(command, cwd=project, text=True) == "MienError,connect\n"


def test_the_declarations_name_every_cue():
    """The compiler cannot tell, because the type also takes names that it does not know."""
    declared = re.search(r"type KnownCue =(.*?);", (STATIC / "mien.d.ts").read_text("utf-8"), re.DOTALL)[1]
    assert set(re.findall(r"\w+", declared)) == set(cues.NAMES)


def test_the_declarations_fit_their_use_and_what_the_service_sends(project, portrait):
    events = {name: kind for kind in get_args(results.Event) for name in get_args(get_type_hints(kind)["type"])}
    # A literal with a field too many or too few is an error.
    checks = [f"({mien.Session().update(portrait, 0).to_json()}) satisfies FrameResult;"]
    everything = mien.Session(include=get_args(results.Extra)).update(portrait, 0)
    checks += [f"({everything.to_json()}) satisfies FrameResult;"]
    checks += [f'({json.dumps(dict.fromkeys(events, 0))}) satisfies Record<FaceEvent["type"], 0>;']
    checks += [f"{json.dumps(list(Options.model_fields))} satisfies (keyof Options)[];"]
    for name, kind in events.items():
        fields = json.dumps(dict.fromkeys(get_type_hints(kind), 0))
        checks += [f'({fields}) satisfies Record<keyof Events["{name}"], 0>;']
    (project / "use.mts").write_text(USE + "\n".join(checks))
    command = [program("tsc"), "--strict", "--noEmit", "--module", "nodenext", "--target", "es2022", "use.mts"]
    checked = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout
