"""What every HTTP request passes: the checks of access before it, and the errors, metrics and log after it."""

import asyncio

from fastapi import Request, Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mien.api import logs, metrics, spec
from mien.api.access import bearer_token
from mien.api.problems import problem
from mien.api.routes import FRAME_ROUTE, PROTECTED_PATHS, send_frame
from mien.errors import MienError


class RequestMiddleware:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        has_started = False

        async def send_and_count(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started = True
                metrics.REQUESTS.labels(_route(scope), message["status"]).inc()
            await send(message)

        try:
            if scope["path"].startswith(PROTECTED_PATHS):
                access, headers = scope["state"]["worker"].access, Headers(scope=scope)
                access.check_host_and_origin(headers)
                access.check_token(bearer_token(headers))
            return await self._answer(scope, receive, send_and_count)
        except MienError as error:
            response = _error_response(scope, error)
        except asyncio.CancelledError:  # How uvicorn ends a request that outlasts a shutdown's grace.
            response = _error_response(scope, MienError("shutting_down", "the service is stopping; try again"))
        except Exception:
            response = _error_response(scope, logs.log_fault())
        if not has_started:
            await response(scope, receive, send_and_count)
        return None

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A session's frames go straight to their endpoint: FastAPI's routing takes a tenth of a millisecond."""
        if scope["method"] == "POST" and (found := FRAME_ROUTE.path_regex.match(scope["path"])):
            scope.update(route=FRAME_ROUTE, path_params=found.groupdict())
            response = await send_frame(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)


async def on_routing_error(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code != 405:
        return _error_response(request.scope, MienError("not_found", "there is no such route"))
    response = _error_response(request.scope, MienError("method_not_allowed", "the route takes another method"))
    # Starlette names only the methods of the first route with this path.
    methods = spec.openapi()["paths"].get(_route(request.scope), ["get"])
    response.headers["allow"] = ", ".join(methods).upper()
    return response


def _route(scope: Scope) -> str:
    """The route's pattern. The path may hold a session's id, and would give a metric endless labels."""
    return getattr(scope.get("route"), "path", "other")


def _error_response(scope: Scope, error: MienError) -> Response:
    response = problem(error)
    metrics.ERRORS.labels(error.code).inc()
    logs.log("request refused", route=_route(scope), status=response.status_code, code=error.code)
    return response
