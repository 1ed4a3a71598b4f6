"""Applies a stream's messages to its session, and makes the replies. It touches no socket."""

import time

from mien.api import messages, metrics
from mien.api.inbox import FrameMessage
from mien.api.problems import counted_error_reply
from mien.api.scheduler import expected_cost
from mien.api.time_warning import with_time_warning
from mien.errors import MienError
from mien.session import Session


class StreamSession:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unreported_drops = 0
        self.frames = 0
        self.cost = expected_cost(session.options)

    def analyze(self, message: FrameMessage) -> str:
        began_at = time.thread_time()
        try:
            result = self._session.update(message.image, message.arrived_at if message.t is None else message.t)
        finally:
            self.cost = expected_cost(self._session.options, time.thread_time() - began_at)
        dropped, self._unreported_drops = self._unreported_drops + message.dropped, 0
        self.frames += 1
        metrics.STREAM_FRAMES.inc()
        # The result is frozen for the library's users, but nobody else has this one, and a copy takes longer.
        object.__setattr__(result, "id", message.id)
        object.__setattr__(result, "dropped", dropped)
        reply = result.to_json()
        return reply if message.t is None else with_time_warning(reply, self._session.clock)

    def refuse(self, message: FrameMessage, error: MienError) -> str:
        self._unreported_drops += message.dropped
        return counted_error_reply(error, message.id)

    def run_command(self, text: str) -> str | None:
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
            return counted_error_reply(error)
        return None
