"""The stream's messages and their replies. It touches no socket."""

import dataclasses
import time
from typing import NamedTuple

from mien.api import logs, messages, metrics
from mien.api.lanes import expected_cost
from mien.core.wire import HEADER, MAGIC
from mien.errors import MienError
from mien.session import Session


class FrameMessage(NamedTuple):
    image: bytes
    id: int
    t: float
    arrived_at: float
    dropped: int = 0  # frames that it replaced


def read_frame(data: bytes, number: int, arrived_at: float) -> FrameMessage:
    """Without a header, a frame's id is its `number` among the binary messages, and its time is its arrival."""
    if data.startswith(MAGIC) and len(data) >= HEADER.size:
        _, frame_id, t = HEADER.unpack_from(data)
        return FrameMessage(data[HEADER.size :], frame_id, t, arrived_at)
    return FrameMessage(data, number, arrived_at, arrived_at)


def refusal(error: MienError, frame_id: int | None = None) -> str:
    metrics.ERRORS.labels(error.code).inc()
    return messages.error_reply(error, frame_id)


class Conversation:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unreported_drops, self._last_t = 0, 0.0
        self.frames = 0
        self.cost = expected_cost(session.options)

    def analyze(self, message: FrameMessage) -> str:
        began_at = time.thread_time()
        try:
            result = self._session.update(message.image, message.t)
        finally:
            self.cost = expected_cost(self._session.options, time.thread_time() - began_at)
        logs.doubt_time(result, self._last_t)
        self._last_t = result.t
        dropped, self._unreported_drops = self._unreported_drops + message.dropped, 0
        self.frames += 1
        metrics.STREAM_FRAMES.inc()
        return dataclasses.replace(result, id=message.id, dropped=dropped).to_json()

    def refuse(self, message: FrameMessage, error: MienError) -> str:
        self._unreported_drops += message.dropped
        return refusal(error, message.id)

    def obey(self, text: str) -> str | None:
        try:
            match messages.parse_command(text):
                case messages.CalibrateCommand(face=face):
                    self._session.calibrate(face)
                case messages.BaselineCommand(baseline=dict(baseline), face=face):
                    self._session.set_baseline(baseline, face)
                case messages.BaselineCommand(face=face):
                    return messages.BaselineReply(baseline=self._session.baseline(face)).model_dump_json()
                case messages.RulesCommand(rules=rules):
                    self._session.set_rules(rules)
                case messages.ResetCommand():
                    self._session.reset()
                case messages.PingCommand():
                    return messages.PongReply().model_dump_json()
                case messages.AuthCommand():
                    pass  # The stream is admitted already. A client need not know whether the service wants a token.
        except MienError as error:
            return refusal(error)
        return None
