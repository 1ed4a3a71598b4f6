"""Reads an image from a request's body, in memory alone."""

from collections.abc import AsyncGenerator

from fastapi import Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from mien.errors import MienError
from mien.frames.header import MAX_BYTES, check_length


class _InMemoryParser(MultiPartParser):
    spool_max_size = MAX_BYTES  # Starlette would write a file of over 1 MB to disk.


async def _limited(request: Request) -> AsyncGenerator[bytes, None]:
    check_length(int(request.headers.get("content-length", 0)))
    received = 0
    try:
        async for chunk in request.stream():
            check_length(received := received + len(chunk))
            yield chunk
    except ClientDisconnect:
        raise MienError("bad_request", "the body is cut off") from None


async def read_image(request: Request) -> bytes:
    """The raw body, or the one file of a multipart form."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        return b"".join([chunk async for chunk in _limited(request)])
    try:
        form = await _InMemoryParser(request.headers, _limited(request), max_files=1).parse()
    except MultiPartException as error:
        raise MienError("bad_request", error.message) from None
    try:
        parts = [part for _, part in form.multi_items()]
        if len(parts) != 1 or not isinstance(parts[0], UploadFile):
            raise MienError(
                "bad_request", "the form must hold one file and nothing else; options go in the query string"
            )
        return await parts[0].read()
    finally:
        await form.close()
