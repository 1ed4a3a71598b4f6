import json
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import mien
from mien.geometry.crop import Crop
from mien.recordings.main_face import MainFace
from mien.recordings.recording import Method, Recording, analyze_recording
from mien.session import Tracked
from mien.tracking.identities import Sighting
from support import analysing
from support.acting import Actor, fit_of
from support.media import cut_in_half, noise, write_video

analyze = analysing.analyze
FPS = 10
SETTLED = 2  # frames, for which a unit must last before it counts


@pytest.fixture
def scripted():
    """Records stretches of (seconds, {id: levels}) with the tracker replaced by that script."""

    def record(*stretches, neutral=None, same_person=False):
        script = [faces for seconds, faces in stretches for _ in range(round(seconds * FPS))]

        def tracked(index):
            before = script[index - 1] if index else {}
            seen = {key: Sighting(fit_of(levels), key in before) for key, levels in script[index].items()}
            return Tracked(index, index / FPS, 1 / FPS, 640, 480, seen, tuple(seen))

        with Recording(Method.of({}, neutral, same_person, None)) as recording:
            recording.keep(map(tracked, range(len(script))))
            yield from recording.results()

    return record


def live(name, rest, level):
    """The intensity that a stream gives once it has seen that face at rest."""
    intensity = Actor({name: rest}).play(3).play(0.2, **{name: level - rest}).aus[name].intensity
    assert intensity > 1
    return intensity


def intensities(results, name):
    return [face.aus[name].intensity for result in results for face in result.faces]


def test_a_smile_at_the_start_is_graded_against_the_rest_that_comes_later(scripted):
    results = list(scripted((2, {0: {"AU12": 1.5}}), (6, {0: {"AU12": 0.2}})))
    assert intensities(results, "AU12") == pytest.approx([live("AU12", 0.2, 1.5)] * 20 + [0] * 60, abs=0.02)
    assert {result.faces[0].baseline for result in results} == {"learnt"}


def test_the_baseline_is_drawn_from_all_of_a_long_track(scripted):
    results = scripted((60, {0: {"AU04": 1.4}}), (100, {0: {"AU04": 0.1}}), (60, {0: {"AU04": 1.4}}))
    assert intensities(results, "AU04")[SETTLED] == pytest.approx(live("AU04", 0.1, 1.4), abs=0.02)


def test_each_track_has_its_own_baseline_and_a_glimpse_has_none(scripted):
    results = list(scripted((3, {0: {"AU04": 1.2}, 1: {}}), (3, {2: {"AU04": 0.6}}), (0.3, {3: {}})))
    assert max(intensities(results, "AU04")) < 0.05
    assert results[-1].faces[0].baseline == "prior"


def test_a_neutral_range_outweighs_the_rest_of_the_track(scripted):
    results = list(scripted((20, {0: {"AU04": 1.4}}), (1, {0: {"AU04": 0.2}}), (2, {1: {}}), neutral=(20, 20.9)))
    assert intensities(results, "AU04")[SETTLED:200] == pytest.approx(
        [live("AU04", 0.2, 1.4)] * (200 - SETTLED), abs=0.02
    )
    assert (results[0].faces[0].baseline, results[-1].faces[0].baseline) == ("calibrated", "learnt")


def test_a_neutral_range_may_come_from_a_table_of_numpy_numbers(scripted):
    assert next(scripted((2, {0: {}}), neutral=(np.int64(0), np.float32(1.5)))).faces[0].baseline == "calibrated"


def test_a_neutral_range_without_a_face_is_an_error(scripted):
    with pytest.raises(mien.MienError, match=r"neutral range, 5 to 6 s; the frames run from 0 to 1\.9 s"):
        next(scripted((2, {0: {}}), neutral=(5, 6)))


@pytest.mark.parametrize("span", [(2, 1), (1, 1), (0, float("nan")), (1,), ("0", "1")])
def test_a_wrong_range_is_refused_at_the_call(span):
    with pytest.raises(mien.MienError, match="time range"):
        analyze_recording("unread.mp4", neutral=span)


def test_the_same_persons_tracks_share_one_id_and_one_baseline(scripted):
    script = (4, {0: {"AU12": 0.1}}), (3, {}), (2, {1: {"AU12": 1.2}})
    results = list(scripted(*script, same_person=True))
    assert {face.id for result in results for face in result.faces} == {0}
    assert [event.type for result in results for event in result.events if "face" in event.type] == ["face_found"]
    assert intensities(results, "AU12")[-1] == pytest.approx(live("AU12", 0.1, 1.2), abs=0.02)
    assert intensities(scripted(*script), "AU12")[-1] < 0.05


@pytest.mark.parametrize(
    ("stretches", "kept"),
    [
        ([(3, {0: 60}), (5, {0: 60, 1: 100}), (3, {0: 60}), (2, {0: 60, 2: 100})], {1, 2}),
        ([(3, {0: 100}), (0.5, {0: 100, 1: 200}), (0.2, {1: 200}), (3, {0: 100})], {0}),
        ([(2, {0: 80, piece: 100} if piece % 2 else {0: 80}) for piece in (1, 3, 4, 5, 7)], {1, 3, 5, 7}),
        ([(9, {0: 60}), (5, {1: 60, 2: 100}), (3, {}), (2, {3: 90})], {2, 3}),
    ],
    ids=[
        "an experimenter who came first",
        "a passer-by",
        "a poster that outlasts every track",
        "an experimenter twice",
    ],
)
def test_the_same_person_is_the_main_face_and_nobody_else_fills_their_gaps(stretches, kept):
    def sighting(key, size):
        return SimpleNamespace(key=key, fit=SimpleNamespace(crop=Crop(320 + 240j, size + 0j)))

    script = [sizes for seconds, sizes in stretches for _ in range(round(seconds * FPS))]
    frames = [Tracked(0, 0, 0, 0, 0, {key: sighting(key, sizes[key]) for key in sizes}, ()) for sizes in script]
    main = MainFace()
    main.watch(frames)
    assert main.choose() == len(set().union(*script) - kept)
    for frame, sizes in zip(frames, script, strict=True):
        assert [one.key for one in main.alone(frame).sightings.values()] == [*kept.intersection(sizes)]


def test_someone_in_the_background_before_the_participant_comes_is_left_out_and_named(analyze, portrait):
    behind = np.pad(portrait[::2, ::2], ((0, 240), (0, 0), (0, 0)))
    write_video("in.mp4", [np.hstack([portrait * 0, behind])] * 3 + [np.hstack([portrait, behind])] * 15)
    _, rows, messages = analyze("in.mp4", "--same-person")
    assert not rows[0]["faces"] and rows[-1]["faces"]
    assert all(face["box"][0] < 640 for row in rows for face in row["faces"])
    assert "in.mp4: kept the main face and left out" in messages


def test_the_tracks_that_are_joined_are_named(analyze, portrait):
    write_video("in.mp4", [portrait] * 6 + [portrait * 0] * 54 + [portrait] * 11)
    _, _, messages = analyze("in.mp4", "--same-person")
    assert "in.mp4: joined 2 tracks as one person: 0.0-0.2 s, 2." in messages


def test_memory_is_flat_at_ten_times_the_length(scripted, monkeypatch):
    monkeypatch.setattr("mien.recordings.recording._MOST_SAMPLES", 32)  # So that a short track fills it.

    def peak(seconds):
        tracemalloc.start()
        try:
            assert sum(1 for _ in scripted((seconds, {0: {}}))) == seconds * FPS
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    mien.Session()
    assert peak(100) < 1.3 * peak(10)


def test_two_passes_track_as_one_does_and_only_once(portrait, tmp_path, monkeypatch):
    video = write_video(tmp_path / "in.mp4", [np.roll(portrait, shift, 1) for shift in range(40)])
    once, times = list(mien.analyze_video(video, faces=1)), []

    def track(session, image, t, real=mien.Session.track):
        times.append(t)
        return real(session, image, t)

    monkeypatch.setattr(mien.Session, "track", track)
    twice = list(analyze_recording(video, faces=1))
    assert times == [result.t for result in once] == [result.t for result in twice]
    assert [result.faces[0].landmarks for result in twice] == [result.faces[0].landmarks for result in once]


def test_a_broken_video_gives_its_results_and_then_raises(tmp_path):
    results = []
    with pytest.raises(mien.MienError, match="breaks off"):
        results.extend(analyze_recording(cut_in_half(write_video(tmp_path / "cut.mp4", noise(100)))))
    assert len(results) > 10


def smiles(rows):
    return [(face["baseline"], face["aus"]["AU12"]["present"]) for row in rows for face in row["faces"]]


def test_a_range_a_picture_a_video_and_a_kept_baseline_each_make_a_smiling_face_the_neutral_one(analyze, portrait):
    write_video("in.mp4", [portrait] * 3)
    cv2.imwrite("rest.png", portrait)
    assert smiles(analyze("in.mp4", "--faces=1")[1])[0] == ("prior", True)
    analyze("in.mp4", "--faces=1", "--neutral", "0-0:01.5", "-o", "out.csv")
    record = analysing.record_of("out.csv")
    assert record["made_with"]["options"]["neutral"] == {"start": 0, "end": 1.5}
    Path("kept.json").write_text(json.dumps(record["inputs"][0]["baselines"]["0"]))
    for neutral in ("0-1", "rest.png", "in.mp4", "kept.json"):
        assert smiles(analyze("in.mp4", "--faces=1", "--neutral", neutral)[1]) == [("calibrated", False)] * 3


def test_a_neutral_video_without_a_face_is_refused_at_the_call(tmp_path):
    with pytest.raises(mien.MienError, match=r"neutral video, .*wall\.mp4"):
        analyze_recording("unread.mp4", neutral=write_video(tmp_path / "wall.mp4", noise(3)))


def test_region_picks_one_tile_of_a_call_and_of_its_screenshot(analyze, portrait):
    call = np.hstack([portrait, portrait])
    write_video("call.mp4", [call] * 3)
    cv2.imwrite("call.png", call)
    assert "must show one face" in analyze("call.mp4", "--neutral", "call.png")[2]
    _, rows, _ = analyze("call.mp4", "--neutral", "call.png", "--region", "640,0,640,480")
    assert [(face["box"][0] > 640, face["baseline"]) for row in rows for face in row["faces"]] == [
        (True, "calibrated")
    ] * 3
