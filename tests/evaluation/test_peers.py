"""The gaze and the gestures that the peers are given, since they have none of their own."""

import math

import numpy as np
import pytest

from mien.evaluation import gaze, three_strokes
from mien.evaluation.systems import OURS, PEER, Found
from mien.geometry.pose import Pose
from mien.results import BLENDSHAPES, Gaze


def look(head, eyes, person, found=True):
    """Both are yaws. The peer's blendshapes are right but for their scale."""
    shapes = dict.fromkeys(BLENDSHAPES, 0.0) | {
        "eyeLookOutLeft": max(eyes, 0) / 40,
        "eyeLookInLeft": max(-eyes, 0) / 40,
    }
    theirs = Found(np.zeros(70, complex), Pose(head, 0, 0), {}, None, shapes)
    return gaze.Look(math.sin(math.radians(head + eyes)), person, Gaze(head + eyes + 2, 0), theirs if found else None)


def test_the_peers_gaze_is_scaled_to_the_truth_and_a_missed_face_is_counted():
    rng = np.random.default_rng(0)
    figures = gaze.figures_of([look(*rng.uniform(-20, 20, 2), index % 3, index > 2) for index in range(30)])
    assert figures["mean error, degrees"] == pytest.approx({OURS: 2, PEER: 0}, abs=1e-3)
    assert figures["with a gaze, %"] == {OURS: 100, PEER: 90}


def test_the_peers_gaze_is_not_fitted_to_the_person_who_is_scored():
    looks = [look(0, 0, person)._replace(truth=math.sin(math.radians(10 * person))) for person in (0, 1)]
    assert gaze.figures_of(looks)["mean error, degrees"][PEER] == pytest.approx(10)


@pytest.mark.parametrize(("degrees", "confidence", "nods"), [(6, 0.98, 1), (3, 0.98, 0), (6, 0.3, 0)])
def test_three_strokes_on_openfaces_pose_must_be_large_and_sure(tmp_path, degrees, confidence, nods):
    pitches = [math.radians(degrees) * (1 - math.cos(math.tau * index / 15)) / 2 for index in range(45)]
    rows = [f"{index + 1},0,{index / 30},{confidence},{pitch},0,0" for index, pitch in enumerate(pitches)]
    table = tmp_path / "clip.csv"
    table.write_text("\n".join(["frame,face_id,timestamp,confidence,pose_Rx,pose_Ry,pose_Rz", *rows]))
    assert three_strokes.gestures(table, {"nod": 4, "shake": 4}) == {"nod": nods, "shake": 0}
