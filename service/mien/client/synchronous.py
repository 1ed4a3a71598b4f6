"""The blocking client. asynchronous.py has the same methods."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar

import httpx
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import ClientConnection, connect

from mien.actions.baselines import Baseline
from mien.client import calls, replies
from mien.client.images import Image
from mien.client.stream_messages import StreamMessages
from mien.errors import MienError
from mien.results import FrameResult, Summary

Reply = TypeVar("Reply")


class Client:
    """`timeout` is the seconds to wait for any one reply, or for a frame to be taken.

    Options are those of `mien.Session`.
    """

    def __init__(self, url: str = calls.DEFAULT_URL, *, token: str | None = None, timeout: float = 30) -> None:
        self._endpoint = calls.Endpoint(url, token, timeout)
        self._http = httpx.Client(**self._endpoint.http_arguments())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def analyze(self, image: Image, **options: object) -> FrameResult:
        """One still picture. Unless `faces` says otherwise, every face in it."""
        return replies.result(FrameResult, self._call("POST", "/v1/analyze", **calls.image_body(image, options)))

    def analyze_video(self, path: str | os.PathLike[str], **options: object) -> Iterator[FrameResult]:
        """Uploads the file, and gives each frame's result as it is computed."""
        with (
            calls.open_video(Path(path)) as file,
            self._endpoint.connection_errors(),
            self._http.stream("POST", "/v1/videos", content=file, params=calls.query(options)) as response,
        ):
            if not response.is_success:
                response.read()
                raise calls.error_of(response)
            yield from map(replies.line, response.iter_lines())

    def ticket(self) -> str:
        """A short-lived token for one stream, to hand to a web page."""
        return calls.text_field(self._call("POST", "/v1/tickets"), "ticket")

    @contextlib.contextmanager
    def session(self, **options: object) -> Iterator["RestSession"]:
        """A session over REST, which ends with the block."""
        created = self._call("POST", "/v1/sessions", **calls.json_body(options))
        session = RestSession(self._call, calls.text_field(created, "id"))
        try:
            yield session
        finally:
            with contextlib.suppress(MienError):  # It expires anyway, and this must not hide the block's own error.
                self._call("DELETE", session.path)

    @contextlib.contextmanager
    def stream(self, *, rules: object = None, **options: object) -> Iterator["Stream"]:
        """A session over a WebSocket, which ends with the block."""
        with contextlib.ExitStack() as stack:
            with self._endpoint.connection_errors():
                socket = stack.enter_context(connect(**self._endpoint.websocket_arguments(options)))
            stream = Stream(socket, self._endpoint)
            stream.flush()
            if rules is not None:
                stream.set_rules(rules)
            yield stream

    def _call(self, method: str, path: str, **arguments: Any) -> replies.Json:
        with self._endpoint.connection_errors():
            return calls.reply_of(self._http.request(method, path, **arguments))


class RestSession:
    """The methods of `mien.Session`, each as one request."""

    def __init__(self, call: Callable[..., replies.Json], name: str) -> None:
        self._call, self.path = call, f"/v1/sessions/{name}"

    def update(self, image: Image, t: float) -> FrameResult:
        """After a `disconnected` error it is safe to send the same frame again."""
        arguments = calls.image_body(image, {"t": calls.checked_time(t)})
        return replies.result(FrameResult, self._call("POST", f"{self.path}/frames", **arguments))

    def calibrate(self, face: int | None = None) -> None:
        self._call("POST", f"{self.path}/calibrate", **calls.json_body({"face": face}))

    def baseline(self, face: int | None = None) -> Baseline:
        return replies.baseline(self._call("GET", f"{self.path}/baseline", params=calls.query({"face": face})))

    def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        self._call("PUT", f"{self.path}/baseline", **calls.json_body(baseline, face))

    def reset(self) -> None:
        self._call("POST", f"{self.path}/reset")

    def summary(self) -> Summary:
        return replies.result(Summary, self._call("GET", self.path))


class Stream:
    """The methods of `mien.Session` over one WebSocket. For one thread at a time, but `send` may have its own."""

    def __init__(self, socket: ClientConnection, endpoint: calls.Endpoint) -> None:
        self._socket, self._endpoint, self._messages = socket, endpoint, StreamMessages()
        with contextlib.suppress(OSError):  # A refused stream may be closed already, and `_wait` finds out why.
            socket.socket.settimeout(endpoint.timeout)  # `send` has none of its own. The idle reader is not affected.

    def update(self, image: Image, t: float) -> FrameResult:
        """Sends a frame and waits for its result."""
        number, message = self._messages.frame(image, t)
        self._send_all(message)
        return self._wait(lambda: self._messages.result(number))

    def send(self, image: Image, t: float) -> int:
        """Sends a frame without waiting, and returns the `id` that its result will have."""
        number, message = self._messages.frame(image, t)
        with self._endpoint.connection_errors():
            self._socket.send(message)
        return number

    def receive(self) -> FrameResult:
        """The next result of a `send`. A live stream has none for the frames that it dropped."""
        return self._wait(lambda: self._messages.result(None))

    def flush(self) -> None:
        """Waits until all that was sent has taken effect."""
        self._command(None)

    def calibrate(self, face: int | None = None) -> None:
        self._command("calibrate", face=face)

    def baseline(self, face: int | None = None) -> Baseline:
        return replies.baseline(self._command("baseline", face=face).get("baseline", {}))

    def set_baseline(self, baseline: Baseline | Mapping[str, object], face: int | None = None) -> None:
        self._command("baseline", baseline=baseline, face=face)

    def set_rules(self, rules: object) -> None:
        self._command("rules", rules=rules)

    def reset(self) -> None:
        self._command("reset")

    def _command(self, kind: str | None, **fields: object) -> replies.Json:
        self._send_all(*self._messages.command(kind, fields))
        return self._wait(self._messages.answer)

    def _send_all(self, *messages: str | bytes) -> None:
        with contextlib.suppress(ConnectionClosed):  # `_wait` finds out why.
            for message in messages:
                self._socket.send(message)

    def _wait(self, collect: Callable[[], Reply | None]) -> Reply:
        with self._endpoint.connection_errors():
            try:
                while (reply := collect()) is None:
                    self._messages.add(self._socket.recv(self._endpoint.timeout))
            except ConnectionClosed as closing:
                raise self._messages.closing_error(closing) from closing
        return reply
