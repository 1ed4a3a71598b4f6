"""Drops a connection that takes too long."""

import asyncio


class Deadline:
    """Aborts the transport. Closing it would wait for ever for a client that does not read."""

    def __init__(self, transport: asyncio.Transport, seconds: float) -> None:
        self._transport, self._seconds = transport, seconds
        self._timer: asyncio.TimerHandle | None = None

    def start(self) -> None:
        """Does nothing if the deadline is already running."""
        self._timer = self._timer or asyncio.get_running_loop().call_later(self._seconds, self._transport.abort)

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
