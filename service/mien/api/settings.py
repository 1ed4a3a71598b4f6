"""What the operator sets. Each field is a flag of `mien serve` and a MIEN_* variable."""

import ipaddress
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic_core import PydanticCustomError

from mien.core.wire import TOKEN
from mien.errors import MienError
from mien.frames.header import MAX_BYTES, MAX_PIXELS


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="With 0, a free port, which is logged.")
    workers: int = Field(1, ge=1, description="Processes. Use one for each core.")
    store: str | None = Field(
        None, repr=False, description="A Valkey or Redis URL, to share sessions between replicas."
    )
    token: list[str] = Field([], repr=False, description="A bearer token that clients must send. May be repeated.")
    no_auth: bool = Field(False, description="Listen beyond loopback without a token.")
    allow_origin: list[str] = Field([], description="A web page's origin that may use the service. May be repeated.")
    models: Path | None = Field(None, description="A folder of your own models.")

    max_image_bytes: int = Field(MAX_BYTES, ge=1, le=MAX_BYTES, description="Of one frame or still.")
    max_pixels: int = Field(MAX_PIXELS, ge=1, le=MAX_PIXELS, description="Of one frame or still.")
    max_fps: float = Field(1000, ge=1, description="Frames a second that one stream or session may have analysed.")
    max_streams: int = Field(64, ge=1, description="Open streams, per worker.")
    max_wait: float = Field(0.02, gt=0, description="Seconds that a new client's frames may have to queue.")
    max_sessions: int = Field(10_000, ge=1, description="REST sessions in the store, and as many unused tickets.")
    max_videos: int = Field(2, ge=0, description="Videos in progress, per worker.")
    max_video_bytes: int = Field(2**30, ge=1, description="Of one video, which is held in memory.")
    max_video_seconds: float = Field(3600, gt=0, description="Of one video.")
    idle_timeout: float = Field(300, gt=0, le=1e9, description="Seconds after which an unused stream or session ends.")
    ticket_timeout: float = Field(60, gt=0, le=1e9, description="Seconds for which a ticket can be used.")
    client_timeout: float = Field(20, gt=0, le=1e9, description="Seconds that a client may stall, sending or reading.")

    @field_validator("token")
    @classmethod
    def _check_tokens(cls, tokens: list[str]) -> list[str]:
        if not all(TOKEN.fullmatch(token) for token in tokens):
            raise PydanticCustomError("token", "a token is printable ASCII without spaces, and is not empty")
        return tokens

    @field_validator("store")
    @classmethod
    def _check_store_url(cls, url: str | None) -> str | None:
        if url is not None and not re.match(r"(valkeys?|rediss?|unix)://", url):
            raise PydanticCustomError(
                "store", "the URL starts with valkey://, valkeys://, redis://, rediss:// or unix://"
            )
        return url

    @field_validator("allow_origin")
    @classmethod
    def _normalize_origins(cls, given: list[str]) -> list[str]:
        origins = [re.sub(r"^(http://.*):80$|^(https://.*):443$", r"\1\2", each.rstrip("/").lower()) for each in given]
        if not all(re.fullmatch(r"\*|null|[a-z][a-z0-9+.-]*://[^/*\s]+", origin) for origin in origins):
            raise PydanticCustomError("origin", "an origin is a scheme and a host, such as https://app.example, or *")
        return origins

    @model_validator(mode="after")
    def _require_auth_beyond_loopback(self) -> Self:
        if self.token and self.no_auth:
            raise PydanticCustomError("auth", "--token and --no-auth contradict each other")
        if not (is_local(self.host) or self.token or self.no_auth):
            raise PydanticCustomError("auth", "listening beyond loopback needs --token (MIEN_TOKEN), or --no-auth")
        return self


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_settings(given: Mapping[str, object]) -> Settings:
    try:
        return Settings.model_validate(given)
    except ValidationError as error:  # Its own text would show the values, and one may be a secret.
        causes = (
            ": ".join([*(flag(str(name)) for name in fault["loc"][:1]), fault["msg"]]) for fault in error.errors()
        )
        raise MienError("bad_setting", "; ".join(causes)) from None
