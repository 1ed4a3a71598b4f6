import contextlib
import os
import pty
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pythonosc.osc_packet import OscPacket

from mien.frames.video import read_video
from support import analysing
from support.analysing import record_of
from support.media import noise, write_video
from support.serving import until

live = analysing.live


@pytest.fixture(scope="module")
def clip(portrait, tmp_path_factory):
    """Two minutes, at five frames a second."""
    path = tmp_path_factory.mktemp("live") / "in.mkv"
    return write_video(path, [portrait[60:380:2, 160:480:2]] * 600, list(range(0, 120_000, 200)))


def test_rows_an_overlay_and_osc_messages_are_of_the_same_frames(live, clip):
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        address = f"localhost:{receiver.getsockname()[1]}"
        assert live(clip, "--seconds=0.3", "-o", "out.csv", "--overlay", "out.mp4", "--osc", address) == (True, [], "")
        receiver.setblocking(False)
        packets = []
        with contextlib.suppress(BlockingIOError):
            while True:
                packets.append(receiver.recv(2**16))
    messages = [timed.message for packet in packets for timed in OscPacket(packet).messages]
    rows, record = pd.read_csv("out.csv"), record_of("out.csv")
    poses = [message.params for message in messages if message.address == "/mien/0/pose"]
    assert poses == [pytest.approx(row, abs=1e-4) for row in rows[["yaw", "pitch", "roll"]].to_numpy().tolist()]
    assert {"/VMC/Ext/Bone/Pos", "/VMC/Ext/Blend/Apply", "/mien/0/event/face_found"} <= {m.address for m in messages}
    shapes = [message.params for message in messages if message.address == "/VMC/Ext/Blend/Val"]
    smiles = [value for name, value in shapes if name == "mouthSmileLeft"]
    assert smiles == pytest.approx(list(rows.blendshapes_mouthSmileLeft)) and min(smiles) > 0
    bundles = [packet for packet in packets if packet.startswith(b"#bundle")]
    assert bundles == [packet for packet in packets if b"/VMC/" in packet] and len(bundles) <= 3 * len(rows)
    assert max(map(len, packets)) <= 1500 - 48 and len(shapes) == 52 * len(rows)  # less the headers of IPv6 and UDP
    assert len(list(read_video("out.mp4"))) == len(rows) == record["inputs"][0]["frames"]
    assert record["complete"] and record["made_with"]["options"]["include"] == ["blendshapes"]


def test_an_upside_down_camera_is_named_as_the_reason_for_no_face(live, portrait):
    write_video("in.mp4", [np.rot90(portrait, 2)] * 3)
    assert "no face was found in in.mp4: its picture is upside down" in live("in.mp4")[2]


def test_without_an_output_a_pipe_gets_json_lines(live, clip):
    succeeded, (row,), _ = live(clip, "--seconds=0.1", "--landmarks=none")
    assert succeeded and (row["source"], row["faces"][0]["landmarks"]) == (str(clip), None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere.mp4 -o out.csv", "cannot open nowhere.mp4"),
        ("in.mp4 -o mine.csv", "mine.csv exists"),
        ("in.mp4 --overlay in.mp4 --overwrite", "is an input"),
        ("in.mp4 -o out.txt", "must end in"),
        ("in.mp4 -o out.csv --seconds 0", "more than 0"),
    ],
)
def test_a_wrong_request_touches_no_file(live, arguments, cause):
    write_video("in.mp4", noise(2))
    Path("mine.csv").write_text("a week's work")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    succeeded, _, messages = live(*arguments.split())
    assert not succeeded and cause in messages
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(("flag", "name"), [("-o", "a.jsonl"), ("--overlay", "a.mp4")])
def test_a_full_disk_ends_it_and_names_the_file(live, clip, flag, name):
    Path(name).symlink_to("/dev/full")
    messages = live(clip, flag, name, "--overwrite", "--seconds=5")[2]
    assert all(words in messages for words in (name, "No space left", "(bad_output)"))
    assert not record_of(name)["complete"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_terminal_shows_the_face_and_the_files_hold_what_came_before_the_end(clip, tmp_path, number):
    shutil.copy(clip, tmp_path)
    (ours, theirs), rows, shown = pty.openpty(), tmp_path / "out.jsonl", bytearray()
    os.set_blocking(ours, False)
    command = [sys.executable, "-m", "mien", "live", "in.mkv", "-o", rows, "--overlay", "out.mp4"]

    def has_run_for_a_while():
        with contextlib.suppress(BlockingIOError):
            shown.extend(os.read(ours, 2**16))
        return rows.exists() and rows.read_text().count("\n") >= 10

    with subprocess.Popen(
        command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as run:
        try:
            until(has_run_for_a_while)
            run.send_signal(number)
            until(lambda: has_run_for_a_while() and run.poll() is not None)
        finally:
            run.kill()
            os.close(ours)
            os.close(theirs)
    assert all(words in shown for words in (b"Face 0", b"AU12 lip corner puller", b"frames a second"))
    ended = number == signal.SIGINT
    assert (run.returncode, record_of(rows)["complete"]) == (0 if ended else -number, ended)
    assert len(list(read_video(tmp_path / "out.mp4"))) >= (len(analysing.rows_of(rows.read_text())) if ended else 3)
