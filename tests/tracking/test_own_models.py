"""What the trackers with points alone refuse: to spoil the shipped models, and to guess at the frame's edge."""

import cv2
import numpy as np
import pytest

import mien
from mien.core import model_files
from mien.training.own_labels import own_labels
from mien.training.tree import recipe
from mien.training.workspace import Workspace
from support.stage import backdrop, play, with_head


def test_a_users_tree_never_replaces_the_shipped_one(tmp_path):
    with pytest.raises(mien.MienError, match="give --models a new folder"):
        recipe.build(Workspace(tmp_path, tmp_path, tmp_path, tmp_path, model_files.SHIPPED), labelled=tmp_path)


def test_labels_that_lie_outside_their_picture_are_refused_by_name(tmp_path):
    cv2.imwrite(str(tmp_path / "shrunk.png"), np.zeros((100, 100), np.uint8))
    pairs = "\n".join(f"{300 + point} {400 + point % 7}" for point in range(23))
    (tmp_path / "shrunk.pts").write_text(f"version: 1\nn_points: 23\n{{\n{pairs}\n}}\n")
    with pytest.raises(mien.MienError, match=r"shrunk\.png lie outside"):
        own_labels(tmp_path, 23)


@pytest.mark.parametrize("tracker", ["tree", "aam"])
@pytest.mark.parametrize("step", [8, -8, 8j])
def test_a_frontal_face_that_slides_out_is_let_go_and_never_seen_in_profile(tracker, step):
    frames = (with_head(backdrop(), 320 + 240j + step * frame) for frame in range(52))
    results = play(mien.Session(tracker=tracker), frames)
    assert results[10].faces
    assert not results[-1].faces
    poses = [face.pose for result in results for face in result.faces]
    assert max(abs(pose.yaw) for pose in poses) < 70
    if tracker == "aam":
        assert max(abs(pose.pitch - poses[0].pitch) for pose in poses) < 20
