"""The stream's messages and their replies. No I/O."""

import dataclasses
import math
import struct
from typing import Literal, NamedTuple

import pydantic_core
from pydantic import BaseModel, ValidationError

from mien.errors import MienError
from mien.session import Session

MAGIC = b"MIEN"
HEADER = struct.Struct("<4sId")  # the magic, a frame id and a capture time
_LONGEST_COMMAND = 65_536  # characters


class FrameMessage(NamedTuple):
    data: bytes
    number: int  # of binary messages before it
    arrived_at: float
    dropped: int = 0  # frames that it replaced


class Command(BaseModel):
    type: Literal["reset"]


def error_message(error: MienError, frame_id: int | None = None) -> str:
    return pydantic_core.to_json({"type": "error", "id": frame_id, "code": error.code, "detail": error.detail}).decode()


class Conversation:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._unreported_drops = 0
        self._last_arrival = -math.inf

    def reply(self, message: FrameMessage | str) -> str | None:
        return self._obey(message) if isinstance(message, str) else self._analyze(message)

    def _analyze(self, message: FrameMessage) -> str:
        # Two messages can arrive within one tick of the clock.
        self._last_arrival = max(message.arrived_at, self._last_arrival + 1e-6)
        image, frame_id, t = message.data, message.number, self._last_arrival
        if image.startswith(MAGIC) and len(image) >= HEADER.size:
            _, frame_id, t = HEADER.unpack_from(image)
            image = image[HEADER.size :]
        self._unreported_drops += message.dropped
        try:
            result = self._session.update(image, t)
        except MienError as error:
            return error_message(error, frame_id)
        dropped, self._unreported_drops = self._unreported_drops, 0
        return dataclasses.replace(result, id=frame_id, dropped=dropped).to_json()

    def _obey(self, text: str) -> str | None:
        try:
            Command.model_validate_json(text[:_LONGEST_COMMAND])
        except ValidationError:
            return error_message(
                MienError("bad_message", 'a text message must be {"type": "reset"}; send images as binary')
            )
        self._session.reset()
        return None
