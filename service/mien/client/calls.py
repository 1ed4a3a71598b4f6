"""Where the two clients connect, what they send over HTTP, and what they make of the answers."""

import contextlib
import math
import numbers
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlencode, urlsplit

import httpx
import numpy as np
import pydantic_core
from websockets.exceptions import InvalidStatus, WebSocketException

from mien.api.settings import is_local
from mien.client import replies
from mien.client.images import Image, encoded
from mien.core.wire import TOKEN
from mien.errors import MienError

DEFAULT_URL = "http://127.0.0.1:8000"
_CLOSING_SECONDS = 2  # Nothing depends on the service's close frame.
Arguments = dict[str, Any]


class Endpoint:
    def __init__(self, url: str, token: str | None, timeout: float) -> None:
        try:
            parts = urlsplit(url)
            host = parts.hostname if parts.scheme in ("http", "https", "ws", "wss") and parts.port != 0 else None
        except ValueError:
            host = None
        if not host:
            raise MienError("bad_option", f"the service's address is a URL such as {DEFAULT_URL}")
        if token and not TOKEN.fullmatch(token):  # The HTTP library's own complaint would quote it.
            raise MienError("bad_option", "a token is printable ASCII without spaces or a line break")
        self.timeout = timeout
        self._url = f"{parts.scheme.replace('ws', 'http')}://{parts.netloc}{parts.path.rstrip('/')}"
        self._host = parts.netloc.rpartition("@")[2]
        self._headers = {"authorization": f"Bearer {token}"} if token else {}
        # The environment's proxy must not be sent pictures that are meant for this machine.
        self._remote = not is_local(host)
        # Left alone, httpx would trust certifi's authorities and websockets the system's.
        self._tls = httpx.create_ssl_context()

    def http_arguments(self) -> Arguments:
        return {
            "base_url": self._url,
            "headers": self._headers,
            "timeout": self.timeout,
            "trust_env": self._remote,
            "verify": self._tls,
        }

    def websocket_arguments(self, options: Mapping[str, object]) -> Arguments:
        return {
            "uri": f"ws{self._url.removeprefix('http')}/v1/stream?{urlencode(query(options))}",
            "additional_headers": self._headers,
            "proxy": self._remote or None,
            "ssl": self._tls if self._url.startswith("https") else None,
            "open_timeout": self.timeout,
            "close_timeout": min(self.timeout, _CLOSING_SECONDS),
            # Behind a full queue, pings and the closing handshake go unread. The caller's frames bound it.
            "max_queue": None,
            "compression": None,
        }

    @contextlib.contextmanager
    def connection_errors(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:  # Mien accepts every stream, and refuses it afterwards.
            raise _not_from_mien(error.response.status_code, error.response.reason_phrase) from error
        except (OSError, httpx.RequestError, WebSocketException) as error:
            cause = str(error) or type(error).__name__
            raise MienError("disconnected", f"no answer from the service at {self._host}: {cause}") from error


def _without_numpy(value: object) -> object:
    if not isinstance(value, np.ndarray | np.generic):
        raise MienError("bad_option", f"a {type(value).__name__} cannot be sent to the service")
    return value.tolist()


def to_json(value: object) -> str:
    try:
        return pydantic_core.to_json(value, fallback=_without_numpy).decode()
    except pydantic_core.PydanticSerializationError as error:
        raise MienError("bad_option", str(error)) from None


def query(options: Mapping[str, object]) -> dict[str, str]:
    def text(name: str, value: object) -> str:
        if name == "rules" and not isinstance(value, str):
            return to_json(value)
        return ",".join(map(str, value)) if isinstance(value, tuple | list | set | np.ndarray) else str(value)

    return {name: text(name, value) for name, value in options.items() if value is not None}


def checked_time(t: float) -> float:
    if not isinstance(t, numbers.Real) or not math.isfinite(t):
        raise MienError("bad_time", f"the frame's time is {t!r}, not a number of seconds")
    return float(t)


def image_body(image: Image, parameters: Mapping[str, object]) -> Arguments:
    return {"content": encoded(image), "params": query(parameters)}


def json_body(value: object, face: int | None = None) -> Arguments:
    return {"content": to_json(value), "headers": {"content-type": "application/json"}, "params": query({"face": face})}


def open_video(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise MienError("bad_video", f"cannot open {path}: {error.strerror}") from None


def reply_of(response: httpx.Response) -> replies.Json:
    if not response.is_success:
        raise error_of(response)
    return replies.document(response.content or b"{}")


def error_of(response: httpx.Response) -> MienError:
    if response.headers.get("content-type") == "application/problem+json":
        return replies.error(replies.document(response.content))
    return _not_from_mien(response.status_code, response.reason_phrase)


def _not_from_mien(status: int, phrase: str) -> MienError:
    return MienError("bad_reply", f"the answer was {status} {phrase}, and not from Mien")


def text_field(reply: replies.Json, name: str) -> str:
    with replies.parsing_errors():
        return str(reply[name])
