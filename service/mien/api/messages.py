"""What goes over the wire besides results. The OpenAPI and AsyncAPI documents are made from these models."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter, ValidationError

from mien.actions.baselines import Baseline
from mien.errors import MienError

MAX_JSON_BYTES = 256 * 1024  # bytes of a JSON message or body; a baseline or a set of rules takes a small share of that

FaceId = Annotated[int, Field(ge=0, strict=True, description="A face's id. Needed only if there are several faces.")]


class _Incoming(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Calibration(_Incoming):
    """Takes the next second of frames as the neutral face."""

    face: FaceId | None = None


class AuthCommand(_Incoming):
    """The first message, if the service has a token and the handshake had no Authorization header."""

    type: Literal["auth"]
    token: str = Field(description="A bearer token or a ticket.")


class CalibrateCommand(Calibration):
    """Takes the next second of frames as the neutral face. A `calibrated` or `calibration_failed` event follows."""

    type: Literal["calibrate"]


class BaselineCommand(_Incoming):
    """Without `baseline`, asks for a person's neutral face. With it, sets it."""

    type: Literal["baseline"]
    baseline: dict[str, JsonValue] | None = None
    face: FaceId | None = None


class RulesCommand(_Incoming):
    """Replaces the decision tree, as the `rules` option does."""

    type: Literal["rules"]
    rules: JsonValue


class ResetCommand(_Incoming):
    """Starts afresh: ids, baselines and time."""

    type: Literal["reset"]


class PingCommand(_Incoming):
    """Answered with a pong once all that was sent before it has taken effect."""

    type: Literal["ping"]


Command = AuthCommand | CalibrateCommand | BaselineCommand | RulesCommand | ResetCommand | PingCommand
COMMAND: TypeAdapter[Command] = TypeAdapter(Annotated[Command, Field(discriminator="type")])


class BaselineReply(BaseModel):
    type: Literal["baseline"] = "baseline"
    baseline: Baseline


class PongReply(BaseModel):
    type: Literal["pong"] = "pong"


class ErrorReply(BaseModel):
    type: Literal["error"] = "error"
    id: int | None = Field(description="The frame that was refused, or null.")
    code: str = Field(description="A stable name; docs/api/service.md lists them.")
    detail: str


class ResultWarning(BaseModel):
    """Comes with a result while the frames' times are seconds apart, as they are if `t` is in milliseconds."""

    code: Literal["sparse_frames"]
    detail: str


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: Literal["about:blank"] = "about:blank"
    title: str
    status: int
    code: str = Field(description="A stable name; docs/api/service.md lists them.")
    detail: str


class CreatedSession(BaseModel):
    id: str = Field(description="Keep it secret: it is all that tells one client's session from another's.")
    idle_timeout: float = Field(description="Seconds without a frame or another change, after which it ends.")


class Ticket(BaseModel):
    ticket: str = Field(description="Opens one stream, sent as the `token` of an `auth` message.")
    expires_in: float = Field(description="Seconds.")


class Probe(BaseModel):
    status: Literal["ok", "ready"]


def error_reply(error: MienError, frame_id: int | None = None) -> str:
    return ErrorReply(id=frame_id, code=error.code, detail=error.detail).model_dump_json()


def describe_invalid(error: ValidationError) -> str:
    """The first few, and never the input, which may be a token."""
    found = error.errors(include_input=False, include_url=False)[:3]
    return "; ".join(": ".join([*(str(part)[:40] for part in fault["loc"][:3]), fault["msg"][:200]]) for fault in found)


def parse_command(text: str) -> Command:
    if len(text) > MAX_JSON_BYTES:
        raise MienError("bad_message", f"a text message has at most {MAX_JSON_BYTES:,} bytes; send images as binary")
    try:
        return COMMAND.validate_json(text)
    except ValidationError as error:
        raise MienError("bad_message", describe_invalid(error)) from None
