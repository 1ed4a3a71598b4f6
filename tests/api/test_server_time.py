"""Time stamps that are wrong, on a stream and in a REST session."""

import pytest

from mien.api import spec
from mien.client import Client
from support.media import encoded
from support.serving import ask, framed, serving, validate


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="module")
def jpeg(portrait):
    return encoded(portrait)


@pytest.fixture(params=["stream", "session"])
def send(request, server, jpeg):
    if request.param == "session":
        session = server.session()
        yield lambda t: server.frame(session, jpeg, t).json()
    else:
        with server.stream() as stream:
            yield lambda t: ask(stream, framed(jpeg, 0, t))


@pytest.mark.parametrize("step", [4.2, 40, 100])
def test_results_say_so_while_times_are_in_milliseconds(send, step):
    replies = [send(t) for t in (0, step, 2 * step, 3 * step, 3 * step + 0.04)]
    assert all(reply["faces"] for reply in replies)
    assert ["warning" in reply for reply in replies] == [False, False, True, True, False]
    assert "milliseconds" in replies[2]["warning"]["detail"]
    validate(spec.openapi(), "FrameResult", replies[2])


def test_neither_pauses_nor_a_frame_a_second_are_taken_for_milliseconds(send):
    assert ["warning" in send(t) for t in (0, 60, 60.04, 120, 121, 122, 123)] == [False] * 7


def test_milliseconds_since_1970_are_refused_by_name(send):
    reply = send(1.8e12)
    assert reply["code"] == "bad_time" and "milliseconds" in reply["detail"]


def test_the_python_client_warns_of_milliseconds(server, jpeg):
    with Client(server.url) as client, client.stream() as stream, pytest.warns(RuntimeWarning, match="milliseconds"):
        assert all(stream.update(jpeg, t).faces for t in (0, 40, 80))


@pytest.mark.parametrize("wild_at", [0, 2])
def test_one_wild_time_costs_two_frames_and_a_repeated_time_is_still_refused(send, wild_at):
    times = [index / 25 for index in range(8)]
    replies = [send(1.8e9 if index == wild_at else t) for index, t in enumerate(times)]
    after = [reply.get("code") or reply["t"] for reply in replies[wild_at + 1 :]]
    assert after == ["stale_time", "stale_time", *times[wild_at + 3 :]]
    assert replies[-1]["faces"]
    assert send(times[-2])["code"] == "stale_time"


def test_times_in_milliseconds_are_pointed_out_in_the_log_once_for_each_session(server, jpeg):
    def hints_after(step):
        before, session = server.log.read_text().count("milliseconds"), server.session()
        with server.stream() as stream:
            for index in range(5):
                assert ask(stream, framed(jpeg, index, 5000 + index * step))["faces"]
                assert server.frame(session, jpeg, 5000 + index * step).json()["faces"]
        return server.log.read_text().count("milliseconds") - before

    assert (hints_after(0.033), hints_after(33)) == (0, 2)
