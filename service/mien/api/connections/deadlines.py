"""Drops a connection that takes too long."""

import asyncio
from typing import Any

from uvicorn import Config


class Deadline:
    """Drops the connection. Closing it would wait for ever for a client that does not read."""

    def __init__(self, transport: asyncio.Transport, seconds: float) -> None:
        self._transport, self._seconds = transport, seconds
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._transport.abort)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None


class Impatient(asyncio.Protocol):
    """Drops a client that leaves its replies unread for `timeout_keep_alive`."""

    config: Config

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._for_reading = Deadline(transport, self.config.timeout_keep_alive)

    def connection_lost(self, exc: Exception | None) -> None:
        self._for_reading.stop()
        super().connection_lost(exc)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._for_reading.start()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._for_reading.stop()
