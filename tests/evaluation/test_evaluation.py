import cv2
import numpy as np
import pytest

from mien.errors import MienError
from mien.evaluation import expressions, finding, ibug, motion
from mien.evaluation.systems import OURS, Found
from mien.geometry import landmarks as lm
from mien.geometry.pose import Pose
from support.shapes import FACE

TRUTH = 50 + 50j + 60 * FACE
EYE_DISTANCE = lm.eye_distance(TRUTH)


def face(shift=0j, pose=(0, 0, 0), smile=0.0):
    return Found(TRUTH + shift, Pose(*pose), {"AU12": smile}, None)


def labelled_set(root, header, *rows):
    """A flat picture for each row, whose grey level is the row's number."""
    for index in range(len(rows)):
        cv2.imwrite(root / f"{index}.png", np.full((100, 100), index, np.uint8))
    lines = [f"file,{header}", *(f"{index}.png,{row}" for index, row in enumerate(rows))]
    (root / "labels.csv").write_text("\n".join(lines))
    return root


def system(*answers):
    return lambda picture: answers[picture[len(picture) // 2, len(picture) // 2, 0]]


def test_landmark_errors_are_compared_on_the_faces_that_both_systems_find(tmp_path):
    pairs = "\n".join(f"{point.real + 1} {point.imag + 1}" for point in TRUTH[:68])
    for path in labelled_set(tmp_path, "", *[""] * 4).glob("*.png"):
        path.with_suffix(".pts").write_text(f"version: 1\nn_points: 68\n{{\n{pairs}\n}}\n")

    def off(*percentages):
        return [face(EYE_DISTANCE * percentage / 100) for percentage in percentages]

    figures = ibug.landmark_error(
        tmp_path, {"a": system(off(300, 2), off(4), off(24), off(20)), "b": system(off(5), off(7), off(26), [])}
    )
    assert figures["found, %"] == {"a": 100, "b": 50}
    assert figures["inner-51 error, %"] == pytest.approx({"a": 3, "b": 6})


def test_pictures_without_landmark_files_are_an_error(tmp_path):
    with pytest.raises(MienError, match=r"\.pts"):
        ibug.landmark_error(labelled_set(tmp_path, "", ""), {"a": system([])})


def test_pose_error_counts_the_labelled_face_within_45_degrees(tmp_path):
    root = labelled_set(tmp_path, "x,y,w,h,yaw,pitch,roll", *(f"20,20,60,60,{yaw},5,0" for yaw in (10, -40, 70, 0)))
    answers = [face(pose=(13, 5, 0))], [face(pose=(-40, 2, 6))], [face()], [face(shift=200)]
    assert finding.aflw_pose(root, {"a": system(*answers)}) == {
        "found, %": {"a": 75},
        "found within 45 degrees of yaw, %": {"a": pytest.approx(200 / 3)},
        "pose error there, degrees": {"a": 2},
    }


def test_each_group_is_scored_on_its_own_faces(tmp_path):
    centred, aside = [face(48 + 48j)], [face()]
    figures = finding.fairface_groups(labelled_set(tmp_path, "race", *"AABB"), {"a": system(*[centred] * 3, aside)})
    assert figures == {"found, A, %": {"a": 100}, "found, B, %": {"a": 50}}


def test_scenes_count_missed_and_unlabelled_faces(tmp_path):
    eyes = ",".join(map(str, lm.as_pairs(TRUTH[lm.PUPILS]).ravel()))
    root = labelled_set(tmp_path, "eye1_x,eye1_y,eye2_x,eye2_y", eyes, eyes)
    figures = finding.cmu_mit_scenes(root, {"a": system([face(3), face(40)], [face(20)])})
    assert figures == {"found, %": {"a": 50}, "reported faces without a label": {"a": 2}}


def test_false_faces_are_counted_on_held_out_scenes_only(tmp_path):
    find = system(*[[face()]] * 5, *[[]] + [[face()]] * 4)
    assert finding.false_faces(labelled_set(tmp_path, "", *[""] * 10), {"a": find}) == {
        "scenes with a face, %": {"a": 50}
    }


def test_smile_auc_is_the_share_of_pairs_in_order_with_ties_as_half(tmp_path):
    find = system([face(smile=3)], [], [face(smile=1)], [face(smile=0)])
    assert expressions.genki_smiles(labelled_set(tmp_path, "smile", *"1100"), {"a": find}) == {
        "smile AUC": {"a": 2.5 / 4}
    }


def test_each_signed_sentence_is_scored_by_the_gesture_inside_it(tmp_path):
    t = np.arange(12 * 17) / 17
    sentences = [(t >= start) & (t < start + 2) for start in (1, 5, 9)]
    rest = np.zeros(100, complex)
    rest[:16] = np.linspace(-20, 20, 16)
    down, across = 1j, 1
    for kind, directions in {"affirmative": (down, down, across), "negative": (across, 0, 0)}.items():
        moves = 5 * np.sin(4 * np.pi * t) * (np.array(directions) @ sentences)
        for signer in "ab":
            points = lm.as_pairs(300 + 200j + rest + moves[:, None])
            np.savez(tmp_path / f"{signer}_{kind}.npz", t=t, points=points, label=np.any(sentences, axis=0))

    figures = motion.signers_gestures(tmp_path, {})
    assert figures["signer a: sentences with the right gesture, %"] == {OURS: 50}
    assert figures["signer b: with the wrong one, %"] == {OURS: pytest.approx(100 / 6)}


@pytest.mark.parametrize(
    ("score", "missing"),
    [
        (lambda root: motion.video_tracking(root / "video", None), "video"),
        (lambda root: motion.signers_gestures(root, {}), "a_affirmative.npz"),
        (lambda root: expressions.genki_smiles(root, {}), "labels.csv"),
    ],
)
def test_a_missing_part_of_a_set_is_named(tmp_path, score, missing):
    with pytest.raises(MienError) as caught:
        score(tmp_path)
    assert caught.value.code == "missing_input"
    assert str(tmp_path / missing) in caught.value.detail
