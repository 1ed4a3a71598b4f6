"""The connections to a real Valkey or Redis, on the server's own event loop: its errors are not asyncio's."""

import asyncio
import signal
import ssl
from unittest import mock
from urllib.parse import urlsplit

import pytest

import mien
from mien.api.stores import Entry, ValkeyStore
from support.relay import Relay
from support.serving import free_port, make_certificate, program, running, storing

uvloop = pytest.importorskip("uvloop")


@pytest.fixture
def over_tls(tmp_path):
    """The store's process and its URL. The certificate is for localhost."""
    (key, certificate), port = make_certificate(tmp_path), free_port()
    settings = ["--bind", "127.0.0.1", "--port", "0", "--tls-port", str(port), "--tls-auth-clients", "no"]
    settings += ["--tls-key-file", key, "--tls-cert-file", certificate, "--save", "", "--dir", tmp_path]
    with running([program("valkey-server", "redis-server"), *settings], port) as process:
        yield process, f"valkeys://localhost:{port}?ssl_ca_certs={certificate}"


async def counts(url, callers=1):
    store = ValkeyStore(url)
    try:
        return await asyncio.gather(*(store.count("session") for _ in range(callers)))
    finally:
        await store.close()


def test_a_store_over_tls_needs_a_certificate_for_its_own_name(over_tls):
    _, url = over_tls
    assert uvloop.run(counts(url)) == [0]
    with pytest.raises(mien.MienError, match="store failed"):
        uvloop.run(counts(url.replace("localhost", "127.0.0.1")))


def test_the_trusted_certificates_are_loaded_once_for_all_connections(over_tls):
    _, url = over_tls
    with mock.patch.object(ssl, "create_default_context", wraps=ssl.create_default_context) as load:
        assert uvloop.run(counts(url, 4)) == [0] * 4
    assert load.call_count == 1


def test_a_silent_store_does_not_fail_the_shutdown(over_tls):
    process, url = over_tls

    async def close_during_a_hang():
        store = ValkeyStore(url)
        assert await store.count("session") == 0
        process.send_signal(signal.SIGSTOP)
        try:
            await store.close()
        finally:
            process.send_signal(signal.SIGCONT)

    uvloop.run(close_during_a_hang())


def test_after_a_hang_each_caller_gets_its_own_reply_from_the_store(tmp_path):
    keys = [str(number) for number in range(100)]  # more than there are connections

    async def read_during_and_after_a_hang(process, store):
        await asyncio.gather(*(store.create("session", key, key.encode(), 600, len(keys)) for key in keys))
        process.send_signal(signal.SIGSTOP)
        during = await asyncio.gather(*(store.read("session", "0") for _ in keys), return_exceptions=True)
        process.send_signal(signal.SIGCONT)
        after = await asyncio.gather(*(store.read("session", key) for key in keys))
        await store.close()
        return during, after

    with storing(tmp_path) as server:
        during, after = uvloop.run(read_during_and_after_a_hang(server.process, ValkeyStore(server.url)))
    assert {error.code for error in during} == {"store_unavailable"}
    assert [entry.value.decode() for entry in after] == keys


def test_an_idle_connection_that_a_proxy_has_reset_is_made_again(tmp_path):
    async def read_after_a_reset(proxy, store):
        try:
            await store.create("session", "key", b"value", 600, 1)
            proxy.reset()
            await asyncio.sleep(0.1)  # The loop sees the reset before the next command.
            return await store.read("session", "key")
        finally:
            await store.close()

    with storing(tmp_path, port := free_port()) as server, Relay(port) as proxy:
        store = ValkeyStore(server.url.replace(f":{port}", f":{urlsplit(proxy.url).port}"))
        assert uvloop.run(read_after_a_reset(proxy, store)).value == b"value"
    assert len(proxy.clients) == 2


def test_a_change_whose_reply_is_lost_takes_effect_once_and_is_reported_as_done(tmp_path):
    async def change_with_lost_replies(proxy, store):
        async def with_its_reply_lost(call):
            proxy.hang_ups = 1
            return await call

        try:
            await store.count("ticket")  # The connection is made, so the next reply is a change's.
            assert await with_its_reply_lost(store.create("ticket", "key", b"first", 600, 1))
            assert await with_its_reply_lost(store.replace("ticket", "key", Entry(0, b"second"), 600))
            assert not await with_its_reply_lost(store.replace("ticket", "key", Entry(0, b"stale"), 600))
            assert await store.read("ticket", "key") == Entry(1, b"second")
            assert await with_its_reply_lost(store.delete("ticket", "key"))
            assert not await with_its_reply_lost(store.delete("ticket", "key"))
        finally:
            await store.close()

    with storing(tmp_path, port := free_port()) as server, Relay(port) as proxy:
        store = ValkeyStore(server.url.replace(f":{port}", f":{urlsplit(proxy.url).port}"))
        uvloop.run(change_with_lost_replies(proxy, store))
        assert -1 not in map((client := server.client()).ttl, client.keys("mien:receipt:*"))  # Each expires.
    assert len(proxy.clients) == 6
