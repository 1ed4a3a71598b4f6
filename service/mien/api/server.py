"""Runs the app under uvicorn, in one process or several."""

import asyncio
import contextlib
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from prometheus_client import multiprocess
from uvicorn.config import STARTUP_FAILURE
from uvicorn.server import HANDLED_SIGNALS
from uvicorn.supervisors import Multiprocess

from mien.api import logs, metrics
from mien.api.app import create_app
from mien.api.connections.http import HttpConnection
from mien.api.connections.websocket import WebSocketConnection
from mien.api.settings import Settings
from mien.api.stores import MemoryStore, SqliteStore, Store, ValkeyStore
from mien.core import model_files
from mien.frames.header import MAX_BYTES
from mien.session import load_models

_SHUTDOWN_SECONDS = 2  # for requests to finish after SIGTERM
_MESSAGE_MARGIN = 2**20
# By default it grows to megabytes, and a client that reads a few results a second would seem to have stopped.
_SEND_BUFFER = 2**17
# Its input ends when the service does, however that happens.
_REMOVE_AT_END = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class _AppFactory:
    """Makes the app in each worker process, to which uvicorn pickles it."""

    def __init__(self, settings: Settings, database: str | None) -> None:
        self._settings, self._database = settings, database

    def open_store(self) -> Store:
        if self._settings.store:
            return ValkeyStore(self._settings.store)
        return SqliteStore(self._database) if self._database else MemoryStore()

    def __call__(self) -> FastAPI:
        logs.silence_decoders()
        return create_app(self._settings, self.open_store)


class _Supervisor(Multiprocess):
    _running: frozenset[int | None] = frozenset()

    def keep_subprocess_alive(self) -> None:
        """Also drops the gauges of workers that have died, or that a signal has replaced."""
        before = self._running | {process.pid for process in self.processes}
        super().keep_subprocess_alive()
        self._running = frozenset(process.pid for process in self.processes)
        for pid in before - self._running:
            multiprocess.mark_process_dead(pid)  # type: ignore[no-untyped-call]


async def _stop_if_orphaned() -> None:
    """A parent that is killed cannot stop its workers, and they would keep the port from its successor."""
    if (parent := multiprocessing.parent_process()) and not parent.is_alive():
        signal.raise_signal(signal.SIGTERM)


@contextlib.contextmanager
def _workers_folder() -> Iterator[str]:
    """A killed service cannot remove its sessions, so a small process outside its process group stands by."""
    with tempfile.TemporaryDirectory(prefix="mien-") as folder:
        command = [sys.executable, "-I", "-S", "-c", _REMOVE_AT_END, folder]
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
            yield folder


def serve(settings: Settings) -> None:
    _check_models(settings.models or model_files.SHIPPED)
    if settings.workers == 1:
        # Uvicorn raises the signal again when it has shut down, and a stop that was asked for is no failure.
        for stop in HANDLED_SIGNALS:
            signal.signal(stop, lambda *_: sys.exit(0))
        uvicorn.Server(config := _config(settings)).run([_listen(config)])
        return
    with _workers_folder() as folder:
        os.environ[metrics.FOLDER_VARIABLE] = folder
        config = _config(settings, str(Path(folder, "sessions.sqlite")))
        supervisor = _Supervisor(config, [_listen(config)])
        supervisor.run()
    if any(process.exitcode == STARTUP_FAILURE for process in supervisor.processes):
        sys.exit(STARTUP_FAILURE)


def _check_models(folder: Path) -> None:
    """Reports a bad model file now, and not in each worker or when a client first asks for its tracker."""
    load_models(folder)
    for name in model_files.read_manifest(folder)["files"]:
        model_files.read(folder, name)


def _listen(config: uvicorn.Config) -> socket.socket:
    """Listens before it logs the address, so that an early client waits and is not refused."""
    # Uvicorn's own socket sets SO_REUSEADDR, with which Windows lets a second server take a port that is in use.
    ipv6 = ":" in config.host
    listener = socket.create_server(
        (config.host, config.port),
        family=socket.AF_INET6 if ipv6 else socket.AF_INET,
        backlog=config.backlog,
        dualstack_ipv6=ipv6 and socket.has_dualstack_ipv6(),
    )
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it; only uvloop sets it.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER)
    host = f"[{config.host}]" if ipv6 else config.host
    logs.log(f"Mien is running on http://{host}:{listener.getsockname()[1]}")
    return listener


def _config(settings: Settings, database: str | None = None) -> uvicorn.Config:
    factory = _AppFactory(settings, database)
    # This checks the URL, or makes the tables so that the workers do not race. Windows cannot remove an open file.
    asyncio.run(factory.open_store().close())
    return uvicorn.Config(
        factory,
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        lifespan="on",
        http=HttpConnection,
        ws=WebSocketConnection,
        # Above our own limit, so that a frame somewhat too large gets a named error.
        ws_max_size=min(2 * settings.max_image_bytes, MAX_BYTES) + _MESSAGE_MARGIN,
        timeout_keep_alive=settings.client_timeout,  # type: ignore[arg-type]
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=60,  # A worker cannot answer while it imports, which is slow on a busy machine.
        callback_notify=_stop_if_orphaned,
        timeout_notify=0,  # Once a second.
        log_config=logs.CONFIG,
        access_log=False,
        proxy_headers=False,  # Nothing here depends on the client's address.
        server_header=False,
    )
