"""Puts the routes, the pages and one worker together."""

import asyncio
import contextlib
import functools
import gc
import mimetypes
from collections.abc import AsyncIterator, Callable

import anyio.to_thread
from fastapi import FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from mien.api import routes, spec, stream
from mien.api.connections.http import NextRequestMiddleware
from mien.api.connections.limit import ConnectionLimit
from mien.api.middleware import RequestMiddleware, on_routing_error
from mien.api.settings import Settings
from mien.api.stores import Store
from mien.api.worker import Worker


async def _describe_stream(_: Request) -> JSONResponse:
    return JSONResponse(spec.asyncapi())


def create_app(settings: Settings, open_store: Callable[[], Store]) -> FastAPI:
    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        worker = Worker(settings, open_store())
        anyio.to_thread.current_default_thread_limiter().total_tokens = 1  # It only reads the pages' files.
        gc.freeze()  # A full collection would stop every stream while it walked through the libraries' objects.
        housekeeping = asyncio.create_task(worker.run_housekeeping())
        yield {
            "worker": worker,
            "connection_limit": ConnectionLimit(),
            "websocket_routes": {stream.PATH: functools.partial(stream.serve_stream, worker)},
        }
        housekeeping.cancel()
        await worker.close()

    app = FastAPIOffline(
        title="Mien",
        lifespan=lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},  # It would show a badge from swagger.io.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.openapi = spec.openapi  # type: ignore[method-assign]
    app.include_router(routes.router)
    app.add_route("/asyncapi.json", _describe_stream)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers do not run.
    app.mount("/static", StaticFiles(directory=routes.STATIC))
    app.add_exception_handler(HTTPException, on_routing_error)
    app.add_middleware(RequestMiddleware)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.allow_origin,
        allow_methods=["*"],
        allow_headers=["*"],
        allow_private_network=True,  # Chrome asks before a public page may call a local address.
        expose_headers=["retry-after", "location"],
    )
    app.add_middleware(NextRequestMiddleware)  # The last to be added is the outermost.
    return app
