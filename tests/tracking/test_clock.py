import numpy as np
import pytest

import mien
from mien.tracking.clock import Clock
from support.motion import turned


def times_of(stamps):
    """The stages' time for each stamp, or None where it is refused."""
    clock, times = Clock(), []
    for stamp in stamps:
        try:
            clock.advance(stamp, t := clock.check(stamp))
        except mien.MienError as error:
            assert error.code == "stale_time"
            t = None
        times.append(t)
    return times


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        ([0, 1000, 2, 3, 4, 5], [0, 1000, None, None, 1002, 1003]),
        ([1000, 1, 2, 3, 4], [1000, None, None, 1002, 1003]),
        ([50, 51, 0, 1, 2, 3, 3], [50, 51, None, None, 53, 54, None]),
        ([0, 100, 2, 3, 4, 100, 6, 7, 8], [0, 100, None, None, 102, 198, None, None, 200]),
    ],
    ids=["a wild stamp", "a wild first stamp", "a clock that is set back", "two wild stamps"],
)
def test_the_third_frame_that_stays_far_behind_is_accepted_and_time_goes_on_rising(stamps, times):
    assert times_of(stamps) == times


@pytest.mark.parametrize("old", [[50, 50, 50, 50], [48.5, 49, 49.5, 49.9], [0, 0, 0, 0], [3, 2, 1, 0]], ids=str)
def test_repeated_overtaken_and_disordered_frames_are_all_refused(old):
    assert times_of([50, *old, 51]) == [50, *[None] * len(old), 51]


def test_old_frames_between_good_ones_do_not_add_up():
    assert times_of([50, 0, 1, 51, 2, 3, 52]) == [50, None, None, 51, None, None, 52]


def test_milliseconds_since_1970_are_refused_by_name():
    with pytest.raises(mien.MienError, match="milliseconds") as refusal:
        Clock().check(1.8e12)
    assert refusal.value.code == "bad_time"


def test_after_a_wild_stamp_results_events_and_the_summary_are_in_the_callers_time(portrait):
    pitches = [*[0] * 30, *10 * np.sin(2 * np.pi * 2 * np.arange(25) / 25)]
    frames = [(turned(portrait, 0, pitch), index / 25) for index, pitch in enumerate(pitches)]
    undisturbed, session = mien.Session(), mien.Session()
    expected = [undisturbed.update(*frame) for frame in frames]
    session.update(*frames[0])
    session.update(frames[1][0], 1.8e9)
    for frame in frames[2:4]:
        with pytest.raises(mien.MienError, match="not after"):
            session.update(*frame)
    results = [session.update(*frame) for frame in frames[4:]]

    def nod_starts(results):
        return [event.start for result in results for event in result.events if event.type == "nod"]

    assert [result.t for result in results] == [t for _, t in frames[4:]]
    assert nod_starts(expected) and nod_starts(results) == pytest.approx(nod_starts(expected), abs=0.05)
    assert session.summary().seconds == pytest.approx(undisturbed.summary().seconds, abs=0.1)
