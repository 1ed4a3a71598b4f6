"""What users keep opens in every later release.

stored/v1 has each format as 1.0 wrote it, from examples/demo.mp4; its appearance model is the general one's coarsest
level. stored/v1/1.1.0 has those that 1.1 added fields to. Never edit those files or write them again: a new format
version gets a folder of its own.
"""

import csv
import itertools
import json
import shutil
from pathlib import Path
from unittest.mock import ANY

import numpy as np
import pytest

import mien
from mien.core import model_files
from mien.export import record, summary
from mien.frames.frame import Frame
from mien.frames.video import read_video
from mien.geometry.crop import Crop
from mien.options import Options
from mien.recordings.recording import Method, Recording
from mien.tracking.aam.tracker import AamTracker
from mien.tracking.models import load_aam
from support import ROOT

V1 = Path(__file__).parent / "stored" / "v1"
V1_1 = V1 / "1.1.0"
DEMO = ROOT / "examples" / "demo.mp4"


@pytest.fixture(scope="module")
def frames():
    """At 15 a second."""
    return [(frame.grey(), frame.t) for frame in itertools.islice(read_video(DEMO), 0, None, 2)]


def test_rules_of_version_1_name_the_demos_states(frames):
    session = mien.Session(rules=(V1 / "rules.json").read_text("utf-8"))
    events = [event for frame in frames for event in session.update(*frame).events]
    labels = [event.label for event in events if event.type == "state" and event.label != "neutral"]
    assert labels == ["agreeing", "says no", "pleased"]


def test_a_baseline_of_version_1_opens_under_any_models_and_is_taken_over_under_its_own(frames):
    kept, session = json.loads((V1 / "baseline.json").read_bytes()), mien.Session()
    session.set_baseline(kept)
    for frame in frames[:20]:
        session.update(*frame)
    later = mien.Session()
    later.set_baseline(kept | {"model": session.baseline().model})
    assert later.update(*frames[0]).faces[0].baseline == "calibrated"
    assert later.baseline().levels.items() >= kept["levels"].items()


def test_a_baseline_of_version_1_keeps_the_levels_that_the_same_network_still_measures(frames):
    kept, session = json.loads((V1 / "baseline.json").read_bytes()), mien.Session()
    session.set_baseline(kept)
    assert {session.update(*frame).faces[0].baseline for frame in frames[:20]} == {"calibrated"}
    levels = session.baseline().levels
    assert [levels[name] for name in ("AU12", "AU25")] == [kept["levels"][name] for name in ("AU12", "AU25")]
    assert levels["AU04"] not in (None, kept["levels"]["AU04"])


def test_a_models_folder_without_the_later_networks_uses_the_shipped_ones(frames, tmp_path):
    folder = shutil.copytree(
        model_files.SHIPPED, tmp_path / "models", ignore=shutil.ignore_patterns("eyes.*", "mouth.*", "gate.*")
    )
    manifest = model_files.read_manifest(folder)
    del manifest["files"][model_files.EYES], manifest["files"][model_files.MOUTH], manifest["files"][model_files.GATE]
    (folder / model_files.MANIFEST).write_text(json.dumps(manifest))
    (face,) = mien.analyze(frames[0][0], models=folder, include="blendshapes").faces
    assert face.gaze
    assert face.blendshapes
    assert face == mien.analyze(frames[0][0], include="blendshapes").faces[0]


def test_a_record_of_version_1_marks_its_output_as_finished_and_gives_its_baseline(tmp_path):
    shutil.copy(V1 / "demo.csv.json", tmp_path)
    found = record.read(tmp_path / "demo.csv")
    (video,) = found.inputs
    assert (found.complete, video.status, video.frames) == (True, "done", 350)
    assert found.made_with.options.items() >= Options().model_dump(mode="json").items()
    assert (video.baselines[0].kind, video.baselines[0].same_camera) == ("learnt", True)


def test_a_record_of_version_1_does_not_pass_for_a_video_without_a_face_in_a_studys_summary():
    assert summary.table(record.read(V1 / "demo.csv").inputs).splitlines()[1] == '"demo.mp4",,missing'


def test_a_manifest_and_an_appearance_model_of_version_1_fit_a_face(frames):
    picture, _ = frames[0]
    (face,), (whole,) = (mien.analyze(picture, landmarks=count).faces for count in (23, 70))
    crop = Crop.around(np.array(whole.landmarks) @ [1, 1j])
    fit, _ = AamTracker(load_aam(V1 / "models")).start(Frame(picture), crop)
    assert abs(fit.points - np.array(face.landmarks) @ [1, 1j]).mean() < 0.03 * crop.size


def test_a_baseline_of_version_1_is_the_neutral_face_of_a_recording():
    kept = json.loads((V1 / "baseline.json").read_bytes())
    with Recording(Method.of({}, kept, False, None)) as recording:
        assert (recording.notes, recording.baselines[0].levels) == ([], kept["levels"])


def test_rules_with_conditions_of_version_1_name_the_demos_states(frames):
    session = mien.Session(rules=(V1_1 / "rules.json").read_text("utf-8"))
    events = [event for frame in frames for event in session.update(*frame).events]
    labels = [event.label for event in events if event.type == "state" and event.label != "neutral"]
    assert labels == ["says no", "pleased"]


def test_a_baseline_of_version_1_keeps_its_blendshapes_and_sides(frames):
    kept, session = json.loads((V1_1 / "baseline.json").read_bytes()), mien.Session(include="blendshapes,sides")
    session.set_baseline(kept)
    assert {session.update(*frame).faces[0].baseline for frame in frames[:20]} == {"calibrated"}
    # Only the usual gaze goes on adapting.
    assert session.baseline().levels == kept["levels"] | {"gaze_yaw": ANY, "gaze_pitch": ANY}


def test_a_record_of_version_1_gives_its_summary():
    (row,) = csv.DictReader(summary.table(record.read(V1_1 / "demo.csv").inputs).splitlines())
    assert [row[name] for name in ("smiles", "nods", "shakes", "status")] == ["1", "1", "1", "done"]
