"""When a stream's inbox is full, so that its socket is no longer read."""

from mien.api.inbox import STREAM_BYTES, Inbox


def live_inbox(*messages):
    inbox = Inbox()
    inbox.live = True
    for message in messages:
        (inbox.put_text if isinstance(message, str) else inbox.put_frame)(message)
    return inbox


def test_a_live_stream_is_read_on_while_a_newer_frame_would_replace_its_last():
    assert not live_inbox(*[b"frame"] * 10).is_full()
    assert not live_inbox(b"frame", "ping", b"frame", bytes(STREAM_BYTES + 1)).is_full()
    assert live_inbox(b"frame", "ping", b"frame", "ping").is_full()


def test_a_live_stream_is_full_though_each_read_ends_with_a_frame():
    inbox = live_inbox(*["ping", b"frame"] * 2)
    assert inbox.is_full()
    inbox.take()
    assert not inbox.is_full()
    assert live_inbox(bytes(STREAM_BYTES + 1), "ping", b"frame").is_full()
