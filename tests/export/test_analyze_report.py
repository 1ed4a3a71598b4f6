import dataclasses
import html
import re
from pathlib import Path

import numpy as np

from mien.export import report
from mien.export.digest import Digest
from mien.export.record import Input, Provenance
from mien.recordings.batch.collector import Collector
from mien.recordings.recording import Method
from mien.results import Eyes, FrameResult, Gaze, GestureEvent
from support import analysing, browsing
from support.acting import SMILE, Actor
from support.media import noise, write_video
from support.serving import program

analyze, still = analysing.analyze, analysing.still


def tiles(page):
    return dict(re.findall(r"<div><dt>(\w+)</dt><dd>(.*?)</dd>", page))


def page_of(frames):
    """At 25 frames a second, with a smile and a nod in just the middle frame."""
    actor = Actor()
    resting, smiling = actor.play(2).seen, actor.play(1, **SMILE).seen
    method, digest = Method.of({}, None, False, None), Digest(0, (frames - 1) / 25, frames)
    collector, entry = Collector(Path("in.mp4"), method.options, {}, {}, digest), Input(source="in.mp4", status="done")
    for index in range(frames):
        t = index / 25
        face, events = (smiling, [GestureEvent("nod", 0, t - 0.8, 5)]) if index == frames // 2 else (resting, [])
        collector.add(FrameResult(id=index, t=t, width=640, height=480, faces=[face], events=events))
    collector.finish(entry, 0)
    return report.page([entry], [digest], Provenance.of(method.settings(), None))


def test_a_long_recording_makes_no_larger_a_page_and_still_shows_one_frames_action():
    short, long = page_of(1000), page_of(10_000)
    assert len(long) < 1.1 * len(short)
    assert (tiles(long)["Length"], tiles(long)["Nods"]) == ("6:40", "1")
    plots = dict(re.findall(r'aria-label="(AU\d\d) over time">.*?class="unit" d="(.*?)"', long))
    assert re.search(r"H450V5[01]H451", plots["AU12"]) and "H" not in plots["AU04"]  # half as high, half way along
    assert ">nod</b><span>3:19.2 to 3:20.0</span><span>0.8 s</span><span>5.0°</span>" in long
    smile = re.search(r"<div>Smile</div>.*?class=\"bars cue lip_pull\" d=\"(.*?)\"", long)[1]
    assert smile == "M449 20H450V80H449z"  # from its onset, a hold time earlier


def test_the_page_gives_the_share_tracked_and_needs_nothing_else(analyze, portrait):
    write_video("in.mp4", [portrait] * 6 + [np.zeros_like(portrait)] * 2)
    assert analyze("in.mp4", "--faces=1", "--report", "out.html")[0]
    page = Path("out.html").read_text("utf-8")
    assert (tiles(page)["Frames"], tiles(page)["Tracked"], tiles(page)["Faces"]) == ("8", "75%", "1")
    assert all(f'aria-label="{name} over time"' in page for name in ("States", "yaw", "pitch", "roll", "AU12"))
    assert not re.search(r"<script|src=|url\(|@import|href=\"(?!#|data:)", page)


def test_a_page_of_several_files_names_those_that_failed_and_keeps_names_as_text(analyze, portrait):
    good, bad = '<b>"a" & b.mp4', "<i>broken.jpg"
    write_video(good, [portrait] * 3)
    Path(bad).write_text("not a picture")
    assert not analyze(good, bad, "--no-states", "--report", "out.html")[0]
    page = Path("out.html").read_text("utf-8")
    assert all(name not in page and html.escape(name) in page for name in (good, bad))
    assert "(bad_image)" in page and "States over time" not in page


def test_a_still_has_a_page_too(analyze, still):
    assert analyze(still, "--faces=1", "--report", "out.html")[0]
    assert tiles(Path("out.html").read_text("utf-8"))["Length"] == "still"


def test_a_page_speaks_of_states_only_if_there_are_any(analyze, still):
    assert analyze(still, "--report", "with.html")[0] and analyze(still, "--report", "without.html", "--no-states")[0]
    for text in ("A state is", "States and gestures"):
        assert text in Path("with.html").read_text("utf-8") and text not in Path("without.html").read_text("utf-8")


def test_a_file_without_a_face_has_unknown_counts_and_not_zeros(analyze):
    write_video("wall.mp4", noise(3))
    assert analyze("wall.mp4", "--report", "out.html")[0]
    figures = tiles(Path("out.html").read_text("utf-8"))
    assert [figures[name] for name in ("Tracked", "Faces", "Nods", "Blinks")] == ["0%", "0", "&ndash;", "&ndash;"]


def crowd(files, faces):
    """A page of files in which the faces stand in a row from left to right, with a gaze and eyes."""
    method, seen = Method.of({}, None, False, None), Actor().play(2).seen
    seen = dataclasses.replace(seen, gaze=Gaze(25, -5), eyes=Eyes(1.0, None))
    row = [dataclasses.replace(seen, id=key, box=[50 * key, 200, 40, 40]) for key in range(faces)]
    entries, digests = [Input(source=f"p{index}.mp4", status="done") for index in range(files)], []
    for entry in entries:
        digests.append(Digest(0, 2, 3))
        collector = Collector(Path(entry.source), method.options, {}, {}, digests[-1])
        for t in range(3):
            collector.add(FrameResult(id=t, t=t, width=640, height=480, faces=row, events=[]))
        collector.finish(entry, 0)
    return report.page(entries, digests, Provenance.of(method.settings(), None))


def test_gaze_and_eye_openness_are_plotted_where_they_are_known():
    plotted = set(re.findall(r'aria-label="([\w ]+) over time"', crowd(1, 1)))
    assert {"gaze yaw", "gaze pitch", "left eye"} <= plotted and "right eye" not in plotted


def test_a_phone_and_a_printer_show_everything(tmp_path):
    with browsing.chromium(program("chromium"), tmp_path / "no-camera.y4m") as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.set_content(crowd(4, 10))
        edges = page.locator("td, dd").evaluate_all("(all) => all.map((one) => one.getBoundingClientRect().right)")
        assert max(edges) <= 360
        places = page.locator("#file-0 .picture.all span").evaluate_all("(all) => all.map((one) => one.offsetLeft)")
        assert len(set(places)) == 10 and places == sorted(places)
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})  # about A4
        assert page.locator("h3:visible", has_text="Face 9").count() == 4
        clipped = "(all) => all.filter((one) => one.parentNode.scrollHeight > one.parentNode.clientHeight).length"
        assert page.locator("table").evaluate_all(clipped) == 0
        # Each plot is in a block that has a time axis, fits on a page and is not split.
        blocks = page.locator(".plot").evaluate_all("""(plots) => plots.map((plot) => {
            const block = plot.closest(".block");
            return [!!block.querySelector(".axis span"), block.offsetHeight < 900, getComputedStyle(block).breakInside];
        })""")
        assert set(map(tuple, blocks)) == {(True, True, "avoid")}
