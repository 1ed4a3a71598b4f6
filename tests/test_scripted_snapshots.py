import random

import numpy as np
import pytest

import mien
from mien.core import snapshots
from support.acting import FROWN, OPEN, RAISE, SMILE, Actor, swings

DISPLAYS = [{}, FROWN, OPEN, RAISE, SMILE, {"AU43": 5}, {"yaw": 50}, {"yaw": 70}, {"roll": 16}, {"pitch": swings(8)}]


class Recorded(Actor):
    def _frame(self, step, sightings):
        faces = super()._frame(step, sightings)
        self.events.append(faces)
        return faces


class Restored(Recorded):
    def _frame(self, step, sightings):
        self.session = mien.Session.from_snapshot(snapshots.from_bytes(snapshots.to_bytes(self.session.snapshot())))
        return super()._frame(step, sightings)


def improvise(actor, seed):
    dice = random.Random(seed)
    for _ in range(14):
        actor.play(dice.choice([0.1, 0.5, 1.2]), dice.choice([(), (), ["eyes"], ["mouth"]]), **dice.choice(DISPLAYS))
        match dice.randrange(6):
            case 0:
                actor.session.calibrate()
            case 1:
                actor.session.set_rules(dice.choice([None, [{"label": "glad", "any": ["lip_pull", "turn"]}]]))
            case 2:
                actor.vanish(0.1)
            case 3 if actor.seen.baseline != "prior":
                actor.session.set_baseline(actor.session.baseline())
    return actor.events, actor.session.summary()


@pytest.mark.parametrize("seed", range(3))
def test_a_snapshot_before_every_frame_changes_nothing_whatever_the_app_asks(seed):
    steps = (0.1, 0.03, 0.07)
    assert improvise(Restored(steps=steps), seed) == improvise(Recorded(steps=steps), seed)


def test_a_snapshot_that_is_refused_late_changes_nothing():
    other = Actor(options={"rules": ["unsure"]}).play(0.2).session.snapshot()
    other["person0"] = other["person0"] + 1  # as if its fields had changed
    other[snapshots.CHECKSUM] = np.array(snapshots.checksum(other))
    session = Actor().play(0.1).session
    before = snapshots.to_bytes(session.snapshot())
    with pytest.raises(mien.MienError, match="another version"):
        session.restore(other)
    assert snapshots.to_bytes(session.snapshot()) == before
