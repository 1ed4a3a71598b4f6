"""HTTP errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from mien.errors import MienError

_STATUS = {
    "forbidden_host": HTTPStatus.FORBIDDEN,
    "forbidden_origin": HTTPStatus.FORBIDDEN,
    "image_too_large": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "shutting_down": HTTPStatus.SERVICE_UNAVAILABLE,
}


def problem(status: HTTPStatus, code: str, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    document = {"type": "about:blank", "title": status.phrase, "status": status.value, "code": code, "detail": detail}
    return JSONResponse(document, status, headers, media_type="application/problem+json")


async def on_error(_: Request, error: Exception) -> JSONResponse:
    if isinstance(error, MienError):
        return problem(_STATUS.get(error.code, HTTPStatus.BAD_REQUEST), error.code, error.detail)
    assert isinstance(error, HTTPException)
    status = HTTPStatus(error.status_code)
    return problem(status, status.name.lower(), error.detail, error.headers)
