"""Episodes and summaries, against the frame table of the same run and the libraries that read ELAN and Praat files."""

import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pympi
import pytest
from praatio import textgrid

from mien.actions import units
from mien.affect import cues
from mien.export.annotations import Annotations, Media
from mien.export.episodes import Episode, EpisodeFinder
from mien.export.record import Input
from mien.export.summary import Summariser
from mien.options import Options
from mien.recordings.batch.collector import Collector
from mien.results import FrameResult
from support import ROOT, analysing
from support.acting import OPEN_EYES, SHUT_EYES, SMILE, Actor, swings
from support.media import noise, write_video

analyze, still = analysing.analyze, analysing.still


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The frame table, the episodes and the summary's row of the sample clip."""
    folder = tmp_path_factory.mktemp("demo")
    shutil.copy(ROOT / "examples" / "demo.mp4", folder)
    outputs = ["-o", "frames.csv", "--episodes", "episodes.csv", "--summary", "summary.csv"]
    subprocess.run([sys.executable, "-m", "mien", "analyze", "demo.mp4", *outputs], cwd=folder, check=True)
    frames, episodes, summary = (pd.read_csv(folder / name) for name in outputs[1::2])
    (row,) = summary.to_dict("records")
    frames[["cues", "events"]] = frames[["cues", "events"]].fillna("")
    return frames, episodes, row


def has(column, name):
    return column.str.split("|").map(lambda names: name in names)


def test_episodes_cover_exactly_the_frames_in_which_the_table_has_them_and_a_cues_hold(demo):
    frames, episodes, _ = demo
    assert list(episodes) == ["source", "face_id", "kind", "label", "side", "start", "end", "peak"]
    assert episodes.start.is_monotonic_increasing
    expected = {("unit", name): frames[f"{name}_c"] == 1 for name in units.NAMES}
    expected |= {("cue", name): has(frames.cues, name) for name in set("|".join(frames.cues).split("|")) - {""}}
    expected |= {("state", name): frames.state == name for name in frames.state.dropna()}
    expected = {key: on for key, on in expected.items() if on.any()}
    lasting = episodes[episodes.kind.isin(["unit", "cue", "state"])]
    assert set(zip(lasting.kind, lasting.label, strict=True)) == expected.keys() >= {("cue", "lip_pull")}
    for (kind, label), group in lasting.groupby(["kind", "label"]):
        hold = next((cue.hold - 1e-6 for cue in cues.CUES if (kind, label) == ("cue", cue.name)), 0)
        inside = [frames.timestamp.between(one.start + hold, one.end, inclusive="left") for one in group.itertuples()]
        assert (sum(inside) == expected[kind, label]).all(), label
        if kind == "unit":
            assert list(group.peak) == [frames[f"{label}_r"][rows].max() for rows in inside]


def test_gestures_are_those_of_the_tables_events(demo):
    frames, episodes, _ = demo
    gestures, rows = episodes[episodes.kind == "gesture"], frames[frames.gesture_start.notna()]
    assert list(gestures.label) == ["nod", "shake"]
    assert (list(gestures.start), list(gestures.peak)) == (list(rows.gesture_start), list(rows.gesture_amplitude))


def test_the_summary_is_what_pandas_makes_of_the_table(demo):
    frames, _, row = demo
    faces = frames[frames.success == 1]
    expected = {"frames": len(faces), "seconds": len(faces) / 25, "tracked_share": frames.success.mean()}
    for name in ("blink", "smile", "nod", "shake"):
        expected[f"{name}s"] = has(frames.events, "cue_start:lip_pull" if name == "smile" else name).sum()
        expected[f"{name}s_per_minute"] = 60 * expected[f"{name}s"] / expected["seconds"]
    for name in units.NAMES:
        expected |= {f"{name}_mean": faces[f"{name}_r"].mean(), f"{name}_share": faces[f"{name}_c"].mean()}
    expected["smiling_share"] = has(faces.cues, "lip_pull").mean()
    expected["state_agreeing_share"] = (faces.state == "agreeing").mean()
    expected |= {f"{cue}_share": has(faces.cues, cue).mean() for cue in cues.NAMES if cue != "lip_pull"}
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-4)
    assert {"speaking_share", "looking_away_share", "eyes_closed_share"} <= row.keys()


def played(script):
    """The results of an actor's frames."""
    actor, results = Actor(), []
    read = actor.session.read
    actor.session.read = lambda tracked: results.append(read(tracked)) or results[-1]
    script(actor)
    return results


def episodes_of(results):
    finder = EpisodeFinder()
    return [episode for result in results for episode in finder.add(result)] + finder.finish(results[-1].t)


@pytest.mark.parametrize("seconds", [1, 3])
def test_a_gesture_lasts_as_long_as_the_head_moves(seconds):
    results = played(lambda actor: actor.play(2).play(seconds, pitch=swings(10)).play(2))
    (nod,) = (episode for episode in episodes_of(results) if episode.kind == "gesture")
    assert (nod.start, nod.end) == pytest.approx((2, 2 + seconds), abs=0.15)


def test_a_blink_has_its_events_times_and_its_units_peak():
    results = played(lambda actor: actor.play(2).play(0.2, AU43=4).play(1))
    (event,) = (event for result in results for event in result.events if event.type == "blink")
    peak = max(result.faces[0].aus["AU45"].intensity for result in results)
    blink = Episode(0, "blink", "blink", None, event.start, event.start + event.duration, peak)
    assert [episode for episode in episodes_of(results) if episode.kind == "blink"] == [blink]


def test_a_partial_blink_has_its_own_peak_and_not_that_of_the_blink_before():
    def script(actor):
        actor.play(2, **OPEN_EYES).play(0.15, **SHUT_EYES).play(1, **OPEN_EYES)
        actor.play(0.1, left_lid=0.6, right_lid=0.6).play(1, **OPEN_EYES)

    results = played(script)
    blinks = [episode for episode in episodes_of(results) if episode.kind == "blink"]
    peaks = [max(one.faces[0].aus["AU45"].intensity for one in results if abs(one.t - t) < 0.5) for t in (2, 3.2)]
    assert [blink.peak for blink in blinks] == peaks and peaks[0] > peaks[1] > 0


def test_a_cue_has_its_side_and_every_episode_ends_when_the_face_goes():
    episodes = episodes_of(played(lambda actor: actor.play(2).play(1, roll=20, **SMILE).vanish(1).play(1)))
    of_cue = {episode.label: episode for episode in episodes if episode.kind == "cue"}
    assert of_cue["tilt"].side in ("left", "right") and of_cue["lip_pull"].side is None
    assert (of_cue["lip_pull"].end, of_cue["lip_pull"].peak) == pytest.approx((3 + 1 / 30, 2.5), abs=0.03)
    assert not any(episode.start < 3.5 < episode.end for episode in episodes)


@pytest.mark.parametrize(
    ("cue", "unit", "action"),
    [("lip_pull", "AU12", SMILE), ("turn", "AU52", {"yaw": -40}), ("eyes_closed", "AU45", SHUT_EYES)],
)
def test_a_cue_starts_with_the_action_and_not_once_that_has_been_held(cue, unit, action):
    episodes = episodes_of(played(lambda actor: actor.play(2, **OPEN_EYES).play(1.5, **OPEN_EYES | action)))
    starts = {episode.label: episode.start for episode in episodes}
    assert starts[cue] == starts[unit] < 2.15


def test_a_cues_peak_may_lie_in_its_hold():
    episodes = episodes_of(played(lambda actor: actor.play(2).play(0.2, AU12=4).play(1, AU12=2).play(1)))
    peaks = {episode.label: episode.peak for episode in episodes}
    assert peaks["lip_pull"] == peaks["AU12"] > 3


def summary_of(script):
    summariser = Summariser(Options())
    for result in (results := played(script)):
        summariser.add(result)
    (row,) = summariser.finish(results[-1].t + 1 / 30)
    return row


def test_what_was_hidden_is_unknown_and_does_not_count_against_a_share():
    masked = summary_of(lambda actor: actor.play(2, hidden=["mouth"]))
    assert (masked["smiling_share"], masked["AU12_mean"], masked["nods"]) == (None, None, 0)
    assert summary_of(lambda actor: actor.play(2, hidden=["eyes"]))["blinks_per_minute"] is None
    partly = summary_of(lambda actor: actor.play(4, hidden=["mouth"]).play(3).play(3, **SMILE).vanish(1))
    assert (partly["smiling_share"], partly["seconds"]) == pytest.approx((0.45, 10), abs=0.03)
    assert (masked["smiles"], partly["smiles"], partly["smiles_per_minute"]) == (None, 1, pytest.approx(10, abs=0.2))


def test_a_head_turned_so_far_that_the_eyes_are_hidden_counts_once_as_looking_away():
    row = summary_of(lambda actor: actor.play(5, **OPEN_EYES).play(5, hidden=["eyes"], yaw=60, **OPEN_EYES))
    assert row["looking_away_share"] == pytest.approx(0.5, abs=0.03)


def test_a_tracker_that_does_not_read_each_eye_gives_no_share_of_winks_or_looks():
    row = summary_of(lambda actor: actor.play(2))
    assert (row["wink_share"], row["looking_away_share"], row["eyes_closed_share"]) == (None, None, 0)


EPISODES = [
    Episode(0, "gesture", "nod", None, 2.0, 3.0, 5.0),
    Episode(0, "gesture", "nod", None, 2.9, 4.0, 5.0),
    Episode(0, "state", "réservé", None, 1.5, 11.5, 1.0),
    Episode(1, "cue", "tilt", "left", 1.5, 1.5, 1.0),
]
TIERS = {
    "face 0 gesture nod": [(500, 1500, "nod"), (1500, 2500, "nod")],
    "face 0 state": [(0, 10_000, "réservé")],
    "face 1 cue tilt": [(0, 1, "tilt left")],
}


def written(path, episodes):
    """Of a video whose clock starts at 1.5 s."""
    (video := path.with_name('a "b" & c.ts')).touch()
    with Annotations() as annotations:
        annotations.add(episodes)
        path.write_text("".join(annotations.text(path.suffix, Media(video, 1.5, 11.5))), "utf-8")
    return str(path)


def test_elan_gets_tiers_without_overlap_on_the_players_clock(tmp_path):
    document = pympi.Eaf(written(tmp_path / "out.eaf", EPISODES))
    assert {name: document.get_annotation_data_for_tier(name) for name in document.get_tier_names()} == TIERS
    assert document.media_descriptors[0]["MEDIA_URL"].endswith("/a%20%22b%22%20%26%20c.ts")


def test_praat_gets_the_same_tiers_with_blanks_between(tmp_path):
    grid = textgrid.openTextgrid(written(tmp_path / "out.TextGrid", EPISODES), includeEmptyIntervals=True)
    assert grid.validate() and grid.maxTimestamp == 10
    for tier in grid.tiers:
        starts, ends, _ = zip(*tier.entries, strict=True)
        assert (0, *ends) == (*starts, 10)
        assert [(1000 * a, 1000 * b, text) for a, b, text in tier.entries if text] == TIERS[tier.name]
    assert len(pympi.TextGrid(str(tmp_path / "out.TextGrid")).tiers) == len(TIERS) == len(grid.tiers)


def test_a_video_without_a_face_gives_files_that_open_and_a_row_of_unknowns(analyze):
    write_video("wall.mp4", noise(3))
    assert analyze("wall.mp4", "--episodes", "a.eaf", "--summary", "s.csv")[0]
    assert analyze("wall.mp4", "--episodes", "a.TextGrid")[0]
    assert not pympi.Eaf("a.eaf").get_tier_names()
    assert textgrid.openTextgrid("a.TextGrid", includeEmptyIntervals=False).maxTimestamp == 0.12
    assert Path("s.csv").read_text() == 'source,face_id,status\n"wall.mp4",,done\n'


def test_several_inputs_share_a_table_but_not_an_elan_file(analyze, still):
    shutil.copy(still, "=é.jpg")
    assert "can hold one input" in analyze(".", "--episodes", "all.eaf")[2]
    assert "would both be written" in analyze(".", "--episodes", "all.csv", "-o", "all.csv")[2]
    assert analyze(".", "--episodes", "all.csv", "--summary", "faces.csv")[0]
    episodes, faces = pd.read_csv("all.csv"), pd.read_csv("faces.csv")
    assert list(episodes.source[episodes.label == "AU12"]) == list(faces.source) == ["./=é.jpg", "still.jpg"]
    assert np.isnan(faces[["blinks", "speaking_share"]]).all(axis=None) and (faces.AU12_share == 1).all()


def test_memory_does_not_grow_with_the_number_of_episodes(tmp_path):
    actor = Actor()
    faces = actor.play(2).seen, actor.play(1, **SMILE).seen

    def peak(frames):
        with (tmp_path / "out.eaf").open("wb") as file:
            wanted = {"episodes": ".eaf", "summary": ".csv"}
            collector = Collector(Path("in.mp4"), Options(), wanted, {"episodes": file}, None)
            tracemalloc.start()
            try:
                for index in range(frames):
                    collector.add(FrameResult(id=0, t=index, width=1, height=1, faces=[faces[index % 2]], events=[]))
                collector.finish(Input(source="in.mp4"), 0)
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    assert peak(3000) < 1.3 * peak(300)
