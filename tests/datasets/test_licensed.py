"""Small sets in the layouts of CK+ and DISFA, acted by the portrait with its brows drawn up."""

import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

import mien
from mien import MienError
from mien.actions import units
from mien.datasets.action_codes import CLEAR
from mien.datasets.licensed import ck, disfa
from mien.evaluation import licensed_sets
from mien.session import load_models
from mien.training.actions.licensed import ck_people, disfa_people, informative_frames
from support.media import write_video

AU01 = units.INDEX["AU01"]
BLANK = np.full((240, 320, 3), 120, np.uint8)


@pytest.fixture(scope="module")
def act(portrait):
    small = cv2.resize(portrait, (320, 240), interpolation=cv2.INTER_AREA)
    brows = np.array(mien.analyze(small).faces[0].landmarks)[17:27]
    (x, y), width = brows.mean(axis=0), np.ptp(brows[:, 0])
    rows, columns = np.indices(small.shape[:2], np.float32)
    lift = 0.1 * width * np.exp(-(((columns - x) / (0.6 * width)) ** 4) - ((rows - y + 0.1 * width) / 9) ** 2)
    rng = np.random.default_rng(0)

    def drawn(raised):
        shift = rng.normal(0, 0.3)
        return cv2.remap(small, columns + shift, (rows + raised * lift).astype(np.float32), cv2.INTER_LINEAR)

    return drawn


def write_ck(root, subject, take, pictures, codes):
    frames, facs = (root / top / subject / take for top in ("cohn-kanade-images", "FACS"))
    for folder in (frames, facs):
        folder.mkdir(parents=True)
    for number, picture in enumerate(pictures, 1):
        cv2.imwrite(str(frames / f"{subject}_{take}_{number:08}.png"), picture)
    path = facs / f"{subject}_{take}_{len(pictures):08}_facs.txt"
    path.write_text("".join(f"   {unit:.7e}   {grade:.7e}\n" for unit, grade in codes.items()))
    return path


def write_disfa(root, subject, pictures, labels, video="Videos_LeftCamera/LeftVideo{}_comp.avi"):
    """`labels` are the intensities of some units in each frame. The other units rest."""
    folder, path = root / "ActionUnit_Labels" / subject, root / video.format(subject)
    for made in (folder, path.parent):
        made.mkdir(parents=True, exist_ok=True)
    for unit in (1, 2, 4, 5, 6, 9, 12, 15, 17, 20, 25, 26):
        lines = (f"{frame},{grade}\r\n" for frame, grade in enumerate(labels.get(unit, [0] * len(labels[1])), 1))
        (folder / f"{subject}_au{unit}.txt").write_bytes("".join(lines).encode())
    write_video(path, pictures, codec="mpeg4", prepare=lambda stream: setattr(stream, "bit_rate", 4_000_000))
    return folder


def evaluated(name, root):
    """The figures, and the printed table."""
    command = [sys.executable, "-m", "mien", "evaluate", name, "--data", root, "--json", root / "figures.json"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout
    return json.loads((root / "figures.json").read_bytes())[name], printed


def refusal(read, *arguments):
    with pytest.raises(MienError) as caught:
        read(*arguments)
    return f"{caught.value.code}: {caught.value}"


def graded(**columns):
    grades = np.zeros((len(columns["AU01"]), len(units.LABELLED)))
    for name, column in columns.items():
        grades[:, units.INDEX[name]] = column
    grades[:, units.INDEX["AU07"]] = np.nan
    return grades


def test_a_ck_intensity_of_zero_is_a_unit_that_is_present(tmp_path):
    write_ck(tmp_path, "S005", "001", [BLANK] * 11, {9: 4, 12: 0, 39: 2})
    (clip,) = ck.sequences(tmp_path)
    assert [path.name for path in clip.frames] == [f"S005_001_{number:08}.png" for number in range(1, 12)]
    grades = dict(zip(units.LABELLED, clip.grades, strict=True))
    assert np.isnan(grades.pop("teeth"))
    assert {name: grade for name, grade in grades.items() if grade} == {"AU09": 4, "AU12": CLEAR}


def test_stray_files_second_copies_and_links_change_nothing(tmp_path):
    store, root = tmp_path / "store", tmp_path / "root"
    facs = write_ck(store, "S005", "001", [BLANK] * 2, {1: 3})
    facs.write_bytes(b"\xef\xbb\xbf" + facs.read_bytes().replace(b"\n", b"\r\n\r\n"))
    for path in list(store.rglob("S005_*")):
        for stray in (".DS_Store", f"._{path.name}"):
            path.with_name(stray).write_bytes(b"\0\5\26\7")
    (store / "cohn-kanade-images/S005/002").mkdir()
    shutil.copytree(store / "FACS", root / "FACS_labels/FACS")
    (root / "linked").symlink_to(store)
    assert [(len(clip.frames), clip.codes) for clip in ck.sequences(root)] == [(2, {"AU01": 3})]


def test_a_ck_sequence_without_codes_is_named_and_left_out(tmp_path, caplog):
    write_ck(tmp_path, "S005", "001", [BLANK] * 2, {1: 3})
    write_ck(tmp_path, "S010", "002", [BLANK] * 2, {1: 3}).unlink()
    assert [clip.subject for clip in ck.sequences(tmp_path)] == ["S005"]
    assert "S010_002" in caplog.text


def test_an_incomplete_ck_is_refused_by_its_cause(tmp_path):
    assert "does not exist" in refusal(ck.sequences, tmp_path / "typo")
    assert "unpack cohn-kanade-images.zip" in refusal(ck.sequences, tmp_path)
    facs = write_ck(tmp_path, "S005", "001", [BLANK] * 2, {})
    facs.write_text("1 2\n4\n")
    assert refusal(ck.sequences, tmp_path) == f"bad_labels: line 2 of {facs} is not two numbers"
    for frame, cause in zip(sorted(tmp_path.rglob("*.png")), ("the neutral frames", "the picture that"), strict=True):
        frame.unlink()
        assert f"lacks {cause}" in refusal(ck.sequences, tmp_path)


def test_disfa_takes_the_left_camera_and_failing_that_the_right(tmp_path):
    for subject in ("SN001", "SN002"):
        write_disfa(tmp_path, subject, [BLANK] * 2, {1: [0, 0]}, "Video_RightCamera/RightVideo{}_Comp.avi")
    write_disfa(tmp_path, "SN001", [BLANK] * 2, {1: [0, 3], 12: [5, 1]})
    first, second = disfa.recordings(tmp_path)
    assert (first.video.name, second.video.name) == ("LeftVideoSN001_comp.avi", "RightVideoSN002_Comp.avi")
    assert first.grades[:, [AU01, units.INDEX["AU12"]]].tolist() == [[0, 5], [3, 1]]
    assert {name for name in units.LABELLED if not np.isnan(first.grades[0, units.INDEX[name]])} == set(disfa.CODED)


@pytest.mark.parametrize("frames", [3, 4, 5])
def test_disfa_pairs_label_one_with_the_first_frame_though_the_lengths_differ(tmp_path, frames):
    write_disfa(tmp_path, "SN001", [BLANK * 0 + 50 * number for number in range(frames)], {1: [0, 1, 2, 3]})
    (recording,) = disfa.recordings(tmp_path)
    assert [round(frame.grey().mean() / 50) for frame in recording.frames()] == recording.grades[:frames, AU01].tolist()


def test_an_incomplete_disfa_is_refused_by_its_cause(tmp_path):
    assert "unpack ActionUnit_Labels.zip" in refusal(disfa.recordings, tmp_path)
    labels = write_disfa(tmp_path, "SN001", [BLANK] * 2, {1: [0] * 30}) / "SN001_au4.txt"
    (recording,) = disfa.recordings(tmp_path)
    assert "has 2 frames, but all units have labels for 30" in refusal(list, recording.frames())
    for text, cause in (("0,0\n1,0\n", "number its frames"), ("", "number its frames"), ("1,9\n", "other than 0 to 5")):
        labels.write_text(text)
        assert cause in refusal(disfa.recordings, tmp_path)
    labels.unlink()
    assert "SN001 has no label file for AU04" in refusal(disfa.recordings, tmp_path)
    other = shutil.copy(recording.video, tmp_path / "LeftVideoSN002_comp.avi")
    assert "SN002_au1.txt" in refusal(disfa.recordings, tmp_path)
    recording.video.replace(other)
    assert "LeftVideoSN001_comp.avi" in refusal(disfa.recordings, tmp_path)


def test_an_episode_runs_from_rest_to_the_middle_of_a_clear_peak():
    #                     under way  a trace  whole             to the end
    grades = graded(AU01=[3, 3, 0, 0, 1, 1, 0, 1, 3, 3, 3, 1, 0, 0, 2])
    assert list(disfa.episodes(grades)) == [slice(6, 10), slice(13, 15)]


def test_thinning_keeps_rest_and_rare_actions():
    grades = graded(AU01=[0] * 2000 + [2] * 2000 + [0] * 5, AU05=[0] * 4000 + [3] * 5)
    chosen = informative_frames(grades)
    assert np.histogram(list(chosen), [0, 2000, 4000, 4005])[0].tolist() == [60, 235, 5]
    assert informative_frames(graded(AU01=[0, 0])) == informative_frames(graded(AU01=[2, 3])) == {0, 1}


def test_the_protocol_never_trains_on_what_it_tests():
    rng = np.random.default_rng(0)
    truths = [[number % 2 == 0] * len(units.LABELLED) for number in range(60)]
    samples = [
        licensed_sets.Sample(rng.normal(size=8), truth, {"right": truth, "eager": [True] * len(truth)})
        for truth in truths
    ]
    figures = licensed_sets.protocol([*samples, None], ["AU01"])
    assert (figures["sequences"], figures["sequences tracked"]) == ({"mien": 61}, {"mien": 60})
    # A hundred stumps learn such noise by heart.
    assert figures["AU01 accuracy %"] == {"right": 100, "eager": 50, "retrained": pytest.approx(50, abs=15)}
    assert (figures["AU01 false alarm rate %"]["right"], figures["AU01 false alarm rate %"]["eager"]) == (0, 100)


def test_frame_f1_counts_misses_and_false_alarms_of_the_units_that_occur():
    truth, said = graded(AU01=[1, 1, 1, 0, 0]) > 0, graded(AU01=[1, 0, 0, 1, 0], AU10=[1] * 5) > 0
    figures = licensed_sets.frame_f1(truth.tolist(), {"mien": said.tolist()})
    assert figures == {"AU01 frame F1": {"mien": 0.4}, "mean frame F1": {"mien": 0.4}}


def test_evaluate_ck_scores_both_systems_beside_the_paper(tmp_path, act):
    for number in range(32):
        raised = number % 2
        pictures = [act(raised * share) for share in (0, 0.5, 1, 1, 1, 1, 1)]
        write_ck(tmp_path, f"S{number // 4:03}", f"{number % 4:03}", pictures, {1: 0} if raised else {12: 2})
    write_ck(tmp_path, "S999", "001", [BLANK] * 2, {1: 0})
    figures, _ = evaluated("ck+", tmp_path)
    assert (figures["sequences"], figures["sequences tracked"]) == ({"mien": 33}, {"mien": 32})
    accuracy = figures["AU01 accuracy %"]
    assert accuracy["paper"] == 86.3
    assert accuracy["retrained"] > 90
    assert accuracy["mien"] > 90
    assert figures["AU07 positive sequences"] == {"mien": 0}
    assert "AU07 accuracy %" not in figures


def test_evaluate_disfa_scores_frames_and_episodes(tmp_path, act):
    raised = [0] * 30 + ([0] * 3 + [1] * 8 + [0] * 6) * 15
    smiling = [0] * 30 + ([0] * 14 + [2] * 2 + [0]) * 15
    write_disfa(tmp_path, "SN001", list(map(act, raised)), {1: [3 * up for up in raised], 12: smiling})
    figures, _ = evaluated("disfa", tmp_path)
    assert figures["frames with a face %"] == {"mien": 100}
    assert figures["AU01 frame F1"]["mien"] > 0.7
    assert (figures["sequences tracked"], figures["AU01 positive sequences"]) == ({"mien": 30}, {"mien": 15})
    assert figures["AU01 accuracy %"].keys() == {"mien", "retrained"}
    assert figures["AU01 accuracy %"]["retrained"] > 90


def test_a_set_with_no_face_gives_counts_and_no_rates(tmp_path):
    write_disfa(tmp_path, "SN001", [BLANK] * 3, {1: [0, 3, 3]})
    _, table = evaluated("disfa", tmp_path)
    assert "sequences tracked" in table
    assert "accuracy" not in table


def test_ck_gives_each_subjects_neutral_and_peak_pictures(tmp_path, act, caplog):
    write_ck(tmp_path, "S005", "001", [act(0), BLANK, act(1)], {1: 4, 27: 3})
    write_ck(tmp_path, "S005", "002", [act(0), act(0)], {})
    write_ck(tmp_path, "S010", "001", [BLANK] * 2, {1: 4})
    write_ck(tmp_path, "S011", "001", [act(0), act(1)], {1: 0})
    first, second = ck_people(load_models().landmarks, tmp_path)
    assert [[picture.grades[AU01] for picture in person] for person in (first, second)] == [[0, 4, 0, 0], [0, CLEAR]]
    unknown = [{units.LABELLED[unit] for unit in np.flatnonzero(np.isnan(picture.grades))} for picture in first[:2]]
    assert unknown == [{"teeth"}, {"teeth", "AU26"}]
    assert mien.analyze(first[0].pixels).faces[0].box[2] > len(first[0].pixels) / 2
    assert "S010: no face in 2 of 2 pictures" in caplog.text


def test_disfa_gives_each_picture_its_own_frames_grades(tmp_path, act):
    write_disfa(tmp_path, "SN001", [act(0), BLANK, act(0.5), act(1)], {1: [0, 1, 2, 4]})
    (person,) = disfa_people(load_models().landmarks, tmp_path)
    assert [picture.grades[AU01] for picture in person] == [0, 2, 4]
    assert np.isnan(person[0].grades[units.INDEX["AU07"]])
