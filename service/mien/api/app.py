"""The routes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from fastapi import FastAPI, Request, Response, WebSocket
from fastapi.middleware.cors import CORSMiddleware
from starlette.exceptions import HTTPException

from mien import artifacts
from mien.api import problems
from mien.api.access import check_access
from mien.api.settings import Settings
from mien.api.stream import serve_stream
from mien.api.uploads import read_image
from mien.errors import MienError
from mien.geometry.crop import Crop
from mien.options import parse_options
from mien.session import analyze

# Per process, however many streams there are. With two, one large still does not hold up the streams.
_THREADS = 2


def create_app(settings: Settings) -> FastAPI:
    """Loads and warms the models, so a service that answers at all is ready."""
    cv2.setNumThreads(1)
    models = artifacts.load(settings.models)
    blank = np.zeros((128, 128), np.uint8)
    analyze(blank, models=models)
    models.landmarks.read(blank, Crop(64 + 64j, 96))
    threads = ThreadPoolExecutor(_THREADS)

    # FastAPI's own docs page loads its scripts from a CDN, and its telemetry can be switched on by a variable.
    app = FastAPI(title="Mien", openapi_url=None, telemetry={"auto_configure": False})
    app.add_middleware(CORSMiddleware, allow_origins=settings.allow_origin, allow_methods=["*"], allow_headers=["*"])
    app.add_exception_handler(MienError, problems.on_error)
    app.add_exception_handler(HTTPException, problems.on_error)

    @app.get("/healthz")
    async def healthy() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz")
    async def ready() -> dict[str, str]:
        return {"status": "ready"}

    @app.post("/v1/analyze")
    async def analyze_still(request: Request) -> Response:
        check_access(request.headers, settings)
        options = parse_options({"faces": "all", **request.query_params}).model_dump()
        try:
            image = await read_image(request)
            result = await asyncio.wrap_future(threads.submit(analyze, image, models=models, **options))
        except asyncio.CancelledError:  # How uvicorn ends a request that outlasts a shutdown's grace.
            raise MienError("shutting_down", "the service is stopping; try again") from None
        return Response(result.to_json(), media_type="application/json")

    @app.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        await serve_stream(socket, settings, models, threads)

    return app
