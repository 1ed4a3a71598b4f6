"""Reads a request's body, in memory alone, and no larger or slower than the limits allow."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import TypeVar

from fastapi import Request
from pydantic import TypeAdapter, ValidationError
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header

from mien.api import messages
from mien.api.settings import Settings
from mien.errors import MienError
from mien.frames.header import MAX_BYTES

Document = TypeVar("Document")

_MIN_RATE = 10_000  # bytes a second, which any mobile link exceeds
_MAX_HELD_BYTES = 4 * MAX_BYTES  # of all the images that one worker has received and not yet answered
_FORM_BYTES = 16_384  # of a form, besides its file


class Uploads:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._held = 0

    async def document(self, request: Request, shape: TypeAdapter[Document]) -> Document:
        """A JSON object, whatever the content type says. No body is an empty object."""
        too_large = MienError("request_too_large", f"the body has more than {messages.MAX_JSON_BYTES:,} bytes")
        body = b"".join([chunk async for chunk in self._body(request, messages.MAX_JSON_BYTES, too_large)])
        try:
            return shape.validate_json(body.removeprefix(b"\xef\xbb\xbf").strip() or b"{}")
        except ValidationError as error:
            raise MienError("bad_request", messages.describe_invalid(error)) from None

    @contextlib.asynccontextmanager
    async def image(self, request: Request) -> AsyncIterator[bytes]:
        limit, chunks, size = self._settings.max_image_bytes, [], 0
        too_large = MienError("image_too_large", f"the image has more than {limit:,} bytes")
        try:
            async for chunk in self._file(request, limit, too_large):
                chunks.append(chunk)
                size += len(chunk)
                self._held += len(chunk)
                if self._held > _MAX_HELD_BYTES:
                    raise MienError("at_capacity", "too many large images are being uploaded at once")
            image = b"".join(chunks)
            chunks.clear()
            yield image
        finally:
            self._held -= size

    def video(self, request: Request) -> AsyncGenerator[bytes]:
        limit = self._settings.max_video_bytes
        return self._file(request, limit, MienError("video_too_large", f"the video has more than {limit:,} bytes"))

    def _file(self, request: Request, limit: int, too_large: MienError) -> AsyncGenerator[bytes]:
        """The raw body, or the one file of a multipart form."""
        content_type = request.headers.get("content-type", "")
        if content_type.lower().startswith("multipart/"):
            return _only_file(content_type, self._body(request, limit + _FORM_BYTES, too_large))
        return self._body(request, limit, too_large)

    async def _body(self, request: Request, limit: int, too_large: MienError) -> AsyncGenerator[bytes]:
        if int(request.headers.get("content-length", 0)) > limit:
            raise too_large
        now, timeout = asyncio.get_running_loop().time, self._settings.client_timeout
        received, credit, more = 0, timeout, True
        while more:
            # Waiting uses the credit up, and bytes earn it back.
            asked_at = now()
            try:
                async with asyncio.timeout(credit):
                    message = await request.receive()
            except TimeoutError:
                raise MienError(
                    "too_slow", f"the body stalled, or came at under {_MIN_RATE:,} bytes a second"
                ) from None
            if message["type"] == "http.disconnect":
                raise MienError("bad_request", "the body is cut off")
            chunk, more = message["body"], message["more_body"]
            credit = min(credit - (now() - asked_at) + len(chunk) / _MIN_RATE, timeout)
            if (received := received + len(chunk)) > limit:
                raise too_large
            yield chunk


async def _only_file(content_type: str, body: AsyncGenerator[bytes]) -> AsyncGenerator[bytes]:
    """Starlette's parser would write a large file to disk."""
    pieces: list[bytes] = []
    parts, ended = 0, False
    not_one_file = MienError(
        "bad_request", "the form must hold one file and nothing else; options go in the query string"
    )

    def on_part_begin() -> None:
        nonlocal parts
        if (parts := parts + 1) > 1:
            raise not_one_file

    def on_part_data(data: bytes, start: int, end: int) -> None:
        pieces.append(data[start:end])

    def on_end() -> None:
        nonlocal ended
        ended = True

    try:
        parser = MultipartParser(
            parse_options_header(content_type)[1][b"boundary"],
            {"on_part_begin": on_part_begin, "on_part_data": on_part_data, "on_end": on_end},
        )
        async for chunk in body:
            parser.write(chunk)
            yield b"".join(pieces)
            pieces.clear()
    except (FormParserError, KeyError):
        raise MienError("bad_request", "the multipart form is malformed, or has no boundary") from None
    if not ended:
        raise MienError("bad_request", "the multipart form is cut off")
    if not parts:
        raise not_one_file
