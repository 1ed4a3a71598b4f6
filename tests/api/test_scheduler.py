"""How a worker shares its core, and when it turns newcomers away."""

import asyncio
import sys
import threading

import pytest

from mien.api.load import LoadMonitor
from mien.api.scheduler import Scheduler, expected_cost
from mien.api.settings import Settings
from mien.options import Options
from support.media import encoded


def measure(load, clocks, rates, cost):
    """A second in which each client had `rate` frames analysed, at `cost` seconds each and with no wait."""
    for client, rate in enumerate(rates):
        for _ in range(rate):
            load.record_frame(client)
    clocks["wall"] += 1
    clocks["cpu"] += sum(rates) * cost
    load.tick()


def monitor():
    clocks = {"wall": 0, "cpu": 0}
    return LoadMonitor(0.002, lambda: clocks["wall"], lambda: clocks["cpu"]), clocks


def has_room(load):
    return load.expected_wait <= Settings().max_wait


def admits_another(rates, cost):
    load, clocks = monitor()
    measure(load, clocks, rates, cost)
    return has_room(load)


@pytest.mark.parametrize(
    ("fps", "cost", "most"), [(30, 0.00215, 13), (30, 0.002, 14), (15, 0.0021, 28), (30, 0.00093, 32)]
)
def test_the_last_camera_to_be_admitted_leaves_the_core_some_room(fps, cost, most):
    assert admits_another([fps] * (most - 1), cost)
    assert not admits_another([fps] * most, cost)


def test_cameras_that_arrive_together_count_before_they_are_measured():
    (load, clocks), admitted = monitor(), 0
    measure(load, clocks, [30] * 10, 0.002)
    while has_room(load):
        with load.admitting():
            admitted += 1
    assert admitted == 4
    measure(load, clocks, [30] * 10 + [1] * 4, 0.002)  # They came at the end of the period.
    assert not has_room(load)
    measure(load, clocks, [30] * 10, 0.002)  # They have left.
    assert has_room(load)


def admit_wave(load):
    admitted = 0
    while not load.is_in_doubt and has_room(load):
        with load.admitting():
            admitted += 1
    return admitted


@pytest.mark.parametrize(("fps", "more"), [(30, 0), (10, 10), (0, 14)])
def test_an_idle_worker_admits_as_many_as_cameras_would_fit_and_measures_them_before_the_next(fps, more):
    load, clocks = monitor()
    assert admit_wave(load) == 14
    measure(load, clocks, [min(fps, 1)] * 14, 0.002)  # They came at the end of the period.
    assert load.is_in_doubt
    measure(load, clocks, [fps] * 14, 0.002)
    assert not load.is_in_doubt
    assert admit_wave(load) == more


def test_a_stream_counts_while_its_ticket_is_checked_but_not_once_it_is_refused():
    load, _ = monitor()
    with pytest.raises(PermissionError), load.admitting():
        assert admit_wave(load) == 13
        raise PermissionError
    assert admit_wave(load) == 1


def test_neither_a_replayed_recording_nor_one_crowd_keeps_cameras_out():
    assert admits_another([380, 30, 30, 30, 30], 0.002)
    assert admits_another([30], 0.019)


@pytest.fixture
def scheduler():
    interval = sys.getswitchinterval()
    yield Scheduler(Settings(), 0.002)
    sys.setswitchinterval(interval)


def test_trackers_that_compile_hold_up_neither_the_default_trackers_frames_nor_its_new_sessions(scheduler, portrait):
    compiled, slow = threading.Event(), expected_cost(Options(tracker="particles"))

    async def visit():
        compiling = [
            asyncio.create_task(scheduler.run_frame(compiled.wait, encoded(portrait), slow, n)) for n in range(3)
        ]
        await asyncio.sleep(0)
        try:
            async with asyncio.timeout(60):
                session = await scheduler.build_session(lambda: "session", expected_cost(Options()))
                return session, await scheduler.run_frame(lambda: "frame", encoded(portrait, "PNG"), 0, "camera")
        finally:
            compiled.set()
            await asyncio.gather(*compiling)

    assert asyncio.run(visit()) == ("session", "frame")


def test_a_first_frame_that_may_show_a_crowd_is_kept_off_the_event_loop(scheduler, portrait):
    def runs_on_the_loop(cost):
        return (
            asyncio.run(scheduler.run_frame(threading.get_ident, encoded(portrait), cost, 0)) == threading.get_ident()
        )

    assert not runs_on_the_loop(expected_cost(Options(faces=32)))
    assert runs_on_the_loop(expected_cost(Options(faces=32), 0.002))
    assert runs_on_the_loop(expected_cost(Options()))
