import dataclasses

import numpy as np
import pytest

import mien
from mien.export.osc import OscSender
from mien.results import BLENDSHAPES, CueEvent, Eyes, FaceEvent, FrameResult, Gaze, GestureEvent, HeadPose, Position
from support.acting import SMILE, Actor


@pytest.fixture(scope="module")
def face():
    return Actor().play(2).play(1, **SMILE).seen


@pytest.fixture
def sender():
    with OscSender("127.0.0.1:9", False, print) as made:  # It is only asked for its messages, and sends none.
        yield made


def frame(*faces, events=()):
    return FrameResult(id=0, t=1.5, width=640, height=480, faces=list(faces), events=list(events))


def turned(sender, face, vector, **angles):
    """Where the head bone's quaternion takes one of Unity's axes."""
    pose = HeadPose(**{"yaw": 0, "pitch": 0, "roll": 0} | angles)
    name, *_, x, y, z, w = dict(sender.messages(frame(dataclasses.replace(face, pose=pose))))["/VMC/Ext/Bone/Pos"]
    assert name == "Head"
    return vector + 2 * np.cross([x, y, z], np.cross([x, y, z], vector) + w * np.array(vector))


def test_the_avatars_head_turns_as_the_persons_does(sender, face):
    """An avatar faces +z, with +y up and +x to its own right. The image's right is the person's left."""
    forward, up = [0, 0, 1], [0, 1, 0]
    assert turned(sender, face, forward) == pytest.approx(forward)
    assert turned(sender, face, forward, yaw=30) == pytest.approx([-0.5, 0, 0.866], abs=0.001)
    assert turned(sender, face, forward, pitch=30) == pytest.approx([0, 0.5, 0.866], abs=0.001)
    assert turned(sender, face, up, roll=30) == pytest.approx([-0.5, 0.866, 0], abs=0.001)
    with OscSender("127.0.0.1:9", True, print) as flipped:
        assert turned(flipped, face, forward, yaw=30) == pytest.approx([0.5, 0, 0.866], abs=0.001)


def test_shapes_come_before_apply_and_rest_when_they_are_unknown(sender, face):
    def shapes(*faces):
        vmc = [message for message in sender.messages(frame(*faces)) if message[0].startswith("/VMC/Ext/Blend")]
        assert vmc.pop() == ("/VMC/Ext/Blend/Apply", [])
        return dict(values for _, values in vmc)

    rest = dict.fromkeys(BLENDSHAPES, 0.0)
    assert shapes(dataclasses.replace(face, blendshapes={"jawOpen": 0.5, "tongueOut": None})) == rest | {"jawOpen": 0.5}
    assert shapes() == rest and dict(sender.messages(frame()))["/VMC/Ext/OK"][-1] == 0


def test_signals_are_sent_only_while_they_are_known(sender, face):
    known = dataclasses.replace(face, eyes=Eyes(1, 0.1), gaze=Gaze(3, -8), position=Position(1, 2, 600))
    sent = dict(sender.messages(frame(known)))
    assert [sent[f"/mien/0/{name}"] for name in ("eyes", "gaze", "position")] == [[1, 0.1], [3, -8], [1, 2, 600]]
    assert (sent["/mien/0/au/AU12"], sent["/mien/0/cue/lip_pull"]) == ([face.aus["AU12"].intensity], [1])
    hidden = dataclasses.replace(known, eyes=Eyes(None, 1), gaze=None, aus=face.aus | {"AU12": None})
    assert sent.keys() - dict(sender.messages(frame(hidden))) == {"/mien/0/eyes", "/mien/0/gaze", "/mien/0/au/AU12"}


def test_a_face_keeps_its_slot_and_a_newcomer_takes_one_that_is_free(sender, face):
    first, second, third = (dataclasses.replace(face, id=number) for number in (4, 5, 6))
    sender.messages(frame(first, second))
    events = [CueEvent("cue_end", 4, "tilt", "left"), FaceEvent("face_lost", 4), GestureEvent("nod", 5, 1.0, 8.0)]
    sent = sender.messages(frame(second, third, events=events))
    assert sent[:3] == [
        ("/mien/0/event/cue_end", ["tilt", "left"]),
        ("/mien/0/event/face_lost", [1]),
        ("/mien/1/event/nod", [1.0, 8.0]),
    ]
    assert (dict(sent)["/mien/0/id"], dict(sent)["/mien/1/id"], sent[-1]) == ([6], [5], ("/mien/frame", [1.5, 2]))


def test_the_avatar_waits_for_its_face_and_passes_to_another_once_that_is_lost(sender, face):
    first, second = (dataclasses.replace(face, id=number) for number in (4, 5))
    sender.messages(frame(first, second))
    assert "/VMC/Ext/Bone/Pos" not in dict(sender.messages(frame(second)))
    assert "/VMC/Ext/Bone/Pos" in dict(sender.messages(frame(second, events=[FaceEvent("face_lost", 4)])))


@pytest.mark.parametrize("address", ["39539", "127.0.0.1", "127.0.0.1:0", "127.0.0.1:70000"])
def test_a_wrong_address_is_refused(address):
    with pytest.raises(mien.MienError, match="HOST:PORT"):
        OscSender(address, False, print)
