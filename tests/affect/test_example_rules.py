"""The files in examples/rules."""

import cv2
import pytest

import mien
from support import ROOT
from support.acting import OPEN, SMILE, Actor, swings


def rules(name):
    return (ROOT / "examples" / "rules" / f"{name}.json").read_text("utf-8")


def states(name, seconds, **display):
    actor = Actor(options={"rules": rules(name)}).play(2, **dict.fromkeys(display, 0)).play(seconds, **display)
    return [event.label for event in actor.sent("state")]


@pytest.mark.parametrize(("zoom", "label"), [(1, "neutral"), (1.5, "too close")])
def test_a_face_that_stays_near_the_camera_is_too_close(portrait, zoom, label):
    picture = cv2.warpAffine(portrait, cv2.getRotationMatrix2D((320, 220), 0, zoom), (640, 480))
    session = mien.Session(rules=rules("too-close"))
    labels = [session.update(picture, frame / 4).faces[0].state.label for frame in range(10)]
    assert (labels[4], labels[-1]) == ("neutral", label)


def test_a_mouth_held_wide_is_a_yawn_but_a_shout_or_a_laugh_is_not():
    assert states("yawning", 3, **OPEN) == ["yawning"]
    assert states("yawning", 1, **OPEN) == states("yawning", 3, **OPEN, **SMILE) == []


def test_lids_that_stay_low_are_drowsy_but_blinks_a_wink_or_a_laugh_are_not():
    assert states("drowsy", 3, left_lid=0.7, right_lid=0.7) == ["drowsy"]
    assert states("drowsy", 3, left_lid=swings(1), right_lid=swings(1)) == []
    assert states("drowsy", 3, left_lid=1) == states("drowsy", 3, left_lid=0.7, right_lid=0.7, **SMILE) == []
