"""How an error is sent: as an RFC 9457 problem document over HTTP, and as a message on a stream."""

from http import HTTPStatus

from fastapi import Response

from mien.api import metrics
from mien.api.messages import Problem, error_reply
from mien.errors import MienError

MEDIA_TYPE = "application/problem+json"

# Any other code is a 400.
CODES = {
    HTTPStatus.UNAUTHORIZED: ["unauthorized"],
    HTTPStatus.FORBIDDEN: ["forbidden_host", "forbidden_origin"],
    HTTPStatus.NOT_FOUND: ["not_found", "no_such_session"],
    HTTPStatus.METHOD_NOT_ALLOWED: ["method_not_allowed"],
    HTTPStatus.REQUEST_TIMEOUT: ["too_slow"],
    HTTPStatus.CONFLICT: ["stale_time", "session_busy", "no_such_face", "ambiguous_face", "no_baseline"],
    HTTPStatus.GONE: ["bad_snapshot"],
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: ["image_too_large", "video_too_large", "video_too_long", "request_too_large"],
    HTTPStatus.TOO_MANY_REQUESTS: ["too_many_frames"],
    HTTPStatus.INTERNAL_SERVER_ERROR: ["internal_error"],
    HTTPStatus.SERVICE_UNAVAILABLE: ["at_capacity", "store_unavailable", "shutting_down"],
}
_STATUS = {code: status for status, codes in CODES.items() for code in codes}
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.REQUEST_TIMEOUT: {"connection": "close"},
    HTTPStatus.TOO_MANY_REQUESTS: {"retry-after": "1"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"retry-after": "1"},
}


def status_of(error: MienError) -> HTTPStatus:
    return _STATUS.get(error.code, HTTPStatus.BAD_REQUEST)


def counted_error_reply(error: MienError, frame_id: int | None = None) -> str:
    metrics.ERRORS.labels(error.code).inc()
    return error_reply(error, frame_id)


def document(error: MienError) -> Problem:
    status = status_of(error)
    return Problem(title=status.phrase, status=status.value, code=error.code, detail=error.detail)


def problem(error: MienError) -> Response:
    status = status_of(error)
    return Response(document(error).model_dump_json(), status, _HEADERS.get(status), MEDIA_TYPE)
