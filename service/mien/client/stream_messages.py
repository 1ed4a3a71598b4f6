"""One stream's messages, and the replies that have not been collected yet. No I/O."""

import itertools
from collections import OrderedDict

from mien.client import calls, replies
from mien.client.images import Image, encoded
from mien.core.wire import HEADER, MAGIC
from mien.errors import MienError
from mien.results import FrameResult

PING = '{"type":"ping"}'


class StreamMessages:
    def __init__(self) -> None:
        self._ids = itertools.count()
        self._frames: OrderedDict[int, replies.Json] = OrderedDict()  # by id
        self._since_pong: replies.Json = {}  # a baseline or an error that came since the last pong
        self._answer: replies.Json = {}
        self._pings = 0  # unanswered

    def frame(self, image: Image, t: float) -> tuple[int, bytes]:
        t, data = calls.checked_time(t), encoded(image)
        number = next(self._ids) % 2**32
        return number, HEADER.pack(MAGIC, number, t) + data

    def command(self, kind: str | None, fields: replies.Json) -> list[str]:
        """A command has no reply unless it fails, so a ping follows it."""
        given = {name: value for name, value in fields.items() if name != "face" or value is not None}
        messages = [calls.to_json({"type": kind, **given}), PING] if kind else [PING]
        self._pings += 1
        return messages

    def add(self, text: str | bytes) -> None:
        reply = replies.document(text)
        kind = reply.get("type")
        if kind in ("frame", "error") and reply.get("id") is not None:
            self._frames[reply["id"]] = reply
        elif kind in ("baseline", "error"):
            self._since_pong = reply
        elif kind == "pong":
            self._answer, self._since_pong, self._pings = self._since_pong, {}, self._pings - 1

    def result(self, number: int | None) -> FrameResult | None:
        """The result of that frame, or else the oldest. None if it has not come yet."""
        wanted = next(iter(self._frames), None) if number is None else number
        if wanted is None or wanted not in self._frames:
            return None
        return replies.result(FrameResult, _raise_if_error(self._frames.pop(wanted)))

    def answer(self) -> replies.Json | None:
        """The answer to the last command, or None if it has not come yet. Earlier commands were abandoned."""
        return None if self._pings else _raise_if_error(self._answer)

    def closing_error(self, closing: Exception) -> MienError:
        """Why the stream was closed: in the service's words, if it gave any."""
        if self._since_pong.get("type") == "error":
            return replies.error(self._since_pong)
        return MienError("disconnected", f"the stream is closed: {closing.__cause__ or closing}")


def _raise_if_error(reply: replies.Json) -> replies.Json:
    if reply.get("type") == "error":
        raise replies.error(reply)
    return reply
