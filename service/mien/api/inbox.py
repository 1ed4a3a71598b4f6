"""The messages that have arrived on a stream and wait for their turn."""

import asyncio
import time
from collections import deque
from typing import NamedTuple

from mien.api import metrics
from mien.core.wire import HEADER, MAGIC

STREAM_BYTES = 2**22  # that a stream may always hold
_MAX_MESSAGES = 3  # a frame, a command and the frame after it


class FrameMessage(NamedTuple):
    image: bytes
    id: int
    t: float | None  # None without a header
    arrived_at: float  # seconds since the stream opened
    dropped: int = 0  # frames that it replaced


Message = FrameMessage | str


def _size(message: Message) -> int:
    return len(message if isinstance(message, str) else message.image)


class Inbox:
    def __init__(self) -> None:
        self.live = False  # whether a new frame replaces one that waits
        self._opened_at = time.perf_counter()
        self._last_arrival = 0.0
        self._messages: deque[Message] = deque()
        self._filled = asyncio.Event()
        self._frames = self._waiting_bytes = self._taken_bytes = 0

    def age(self) -> float:
        return time.perf_counter() - self._opened_at

    def since_last_frame(self) -> float:
        return self.age() - self._last_arrival

    @property
    def held_bytes(self) -> int:
        """Of the messages that wait, and of the one that is being answered."""
        return self._waiting_bytes + self._taken_bytes

    def is_full(self) -> bool:
        """If so, the socket is not read, and that slows the sender down."""
        count, size = len(self._messages), self._waiting_bytes
        if last := self._replaceable():  # A newer frame would take its place.
            count, size = count - 1, size - _size(last)
        return count >= _MAX_MESSAGES or size > STREAM_BYTES

    def put_text(self, text: str) -> None:
        self._put(text)

    def put_frame(self, data: bytes) -> None:
        """Without a header, a frame's id is its number among the binary messages."""
        self._last_arrival = max(self.age(), self._last_arrival + 1e-6)  # Two can come in one tick of the clock.
        frame_id, t, dropped = self._frames, None, 0
        self._frames += 1
        if data.startswith(MAGIC) and len(data) >= HEADER.size:
            (_, frame_id, t), data = HEADER.unpack_from(data), data[HEADER.size :]
        if replaced := self._replaceable():
            self._waiting_bytes -= _size(self._messages.pop())
            dropped = replaced.dropped + 1
            metrics.DROPPED.inc()
        self._put(FrameMessage(data, frame_id, t, self._last_arrival, dropped))

    async def wait(self) -> None:
        """Until there is a message to take."""
        if not self._messages:
            self._filled.clear()
            await self._filled.wait()

    def take(self) -> Message:
        """Its bytes count as held until `release`."""
        self._taken_bytes = _size(self._messages[0])
        self._waiting_bytes -= self._taken_bytes
        return self._messages.popleft()

    def release(self) -> None:
        self._taken_bytes = 0

    def clear(self) -> None:
        self._messages.clear()
        self._waiting_bytes = self._taken_bytes = 0

    def _put(self, message: Message) -> None:
        self._messages.append(message)
        self._waiting_bytes += _size(message)
        self._filled.set()

    def _replaceable(self) -> FrameMessage | None:
        last = self._messages[-1] if self.live and self._messages else None
        return last if isinstance(last, FrameMessage) else None
