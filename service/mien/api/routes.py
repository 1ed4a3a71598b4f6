"""The HTTP routes. They read their own input, so that each error has a code and no upload touches a disk."""

import math
from pathlib import Path
from typing import Any, cast

import pydantic_core
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import TypeAdapter

from mien.api import metrics
from mien.api.messages import Calibration, CreatedSession, Probe, Ticket
from mien.api.videos import VideoResponse
from mien.api.worker import Worker
from mien.errors import MienError
from mien.options import FILE_DEFAULTS, Options, parse_options
from mien.session import analyze

STATIC = Path(__file__).parent / "static"
PROTECTED_PATHS = ("/v1/", "/metrics")  # The other paths answer anyone.

_OBJECT, _CALIBRATION = TypeAdapter(dict[str, Any]), TypeAdapter(Calibration)

router = APIRouter()


def _worker(request: Request) -> Worker:
    worker: Worker = request.scope["state"]["worker"]
    return worker


def _json(content: str | bytes, status: int = 200) -> Response:
    return Response(content, status, media_type="application/json")


def _file_options(request: Request) -> Options:
    return parse_options({**FILE_DEFAULTS, **request.query_params})


def _only_parameter(request: Request, name: str) -> str | None:
    if unknown := request.query_params.keys() - {name}:
        raise MienError("bad_option", f"{min(unknown)}: no such parameter; a session's options are set at its creation")
    return request.query_params.get(name)


def _time(request: Request) -> float | None:
    if (text := _only_parameter(request, "t")) is None:
        return None
    try:
        t = float(text)
    except ValueError:
        t = math.nan
    if not math.isfinite(t):
        raise MienError("bad_time", "t must be a number of seconds")
    return t


def _face(request: Request) -> int | None:
    if (text := _only_parameter(request, "face")) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 100):
        raise MienError("bad_option", "face: Input should be a face's id")
    return int(text)


@router.post("/v1/sessions/{id}/frames")
async def send_frame(request: Request) -> Response:
    """A retry, with the same `t` and image as the last frame, gets the same result. Any other old `t` gets a 409."""
    worker, t = _worker(request), _time(request)
    async with worker.uploads.image(request) as image:
        return _json(await worker.sessions.analyze(request.path_params["id"], image, t))


FRAME_ROUTE = cast(APIRoute, router.routes[-1])


@router.post("/v1/analyze")
async def analyze_still(request: Request) -> Response:
    """One picture. Unless `faces` says otherwise, every face in it."""
    worker, options = _worker(request), _file_options(request)
    async with worker.uploads.image(request) as image:

        def work() -> str:
            worker.scheduler.check_image(image)
            return analyze(image, models=worker.models, **dict(options)).to_json()

        result = await worker.scheduler.run_still(work)
    metrics.STILLS.inc()
    return _json(result)


@router.post("/v1/videos")
async def analyze_video(request: Request) -> Response:
    """JSON Lines: a result for each frame, as it is computed. If the video breaks off, the last line is an error.

    With `Accept: text/plain` the same lines come as that type, which a browser can show.
    """
    return VideoResponse(request, _worker(request), _file_options(request))


@router.post("/v1/sessions", status_code=201)
async def create_session(request: Request) -> Response:
    """The body holds the options, and may be left out. The query string may hold them too."""
    worker = _worker(request)
    name = await worker.sessions.create({**request.query_params, **await worker.uploads.document(request, _OBJECT)})
    response = _json(CreatedSession(id=name, idle_timeout=worker.settings.idle_timeout).model_dump_json(), 201)
    response.headers["location"] = f"sessions/{name}"  # Relative, so that it holds behind a proxy's prefix.
    return response


@router.get("/v1/sessions/{id}")
async def summarise_session(request: Request) -> Response:
    """Counts of frames and events, and the seconds spent in each state."""
    session = await _worker(request).sessions.load(request.path_params["id"])
    return _json(pydantic_core.to_json(session.summary()))


@router.delete("/v1/sessions/{id}", status_code=204)
async def end_session(request: Request) -> None:
    """Deletes all that is stored of the session."""
    await _worker(request).sessions.end(request.path_params["id"])


@router.post("/v1/sessions/{id}/calibrate", status_code=202)
async def calibrate(request: Request) -> Response:
    """Takes the next second of frames as the neutral face. A `calibrated` or `calibration_failed` event follows."""
    worker, queried = _worker(request), _face(request)
    face = (await worker.uploads.document(request, _CALIBRATION)).face
    await worker.sessions.change(
        request.path_params["id"], lambda session: session.calibrate(queried if face is None else face)
    )
    return Response(status_code=202)


@router.post("/v1/sessions/{id}/reset", status_code=204)
async def reset_session(request: Request) -> None:
    """Starts afresh: ids, baselines and time."""
    await _worker(request).sessions.reset(request.path_params["id"])


@router.get("/v1/sessions/{id}/baseline")
async def get_baseline(request: Request) -> Response:
    """A person's neutral face, to keep for a later session."""
    face = _face(request)
    session = await _worker(request).sessions.load(request.path_params["id"])
    return _json(session.baseline(face).model_dump_json())


@router.put("/v1/sessions/{id}/baseline", status_code=204)
async def set_baseline(request: Request) -> None:
    """Uses a kept baseline. With no face yet, it goes to the first to appear."""
    worker, face = _worker(request), _face(request)
    baseline = await worker.uploads.document(request, _OBJECT)
    await worker.sessions.change(request.path_params["id"], lambda session: session.set_baseline(baseline, face))


@router.post("/v1/tickets", status_code=201)
async def issue_ticket(request: Request) -> Ticket:
    """A short-lived token for one stream, so that a public page never holds the operator's."""
    worker = _worker(request)
    return Ticket(ticket=await worker.access.issue_ticket(), expires_in=worker.settings.ticket_timeout)


@router.get("/healthz")
async def check_health() -> Probe:
    """The worker answers."""
    return Probe(status="ok")


@router.get("/readyz")
async def check_readiness() -> Probe:
    """The models are loaded and warm. The store is not asked, because streams and stills work without it."""
    return Probe(status="ready")


@router.get("/metrics")
async def get_metrics(request: Request) -> Response:
    """For Prometheus, added up over the workers."""
    try:
        sessions = await _worker(request).store.count("session")
    except MienError:
        sessions = None
    return Response(metrics.exposition(sessions), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
async def demo_page() -> Response:
    return FileResponse(STATIC / "index.html", headers={"cache-control": "no-cache"})


@router.get("/docs/", include_in_schema=False)
async def redirect_to_docs() -> Response:
    return RedirectResponse("../docs")  # Relative, so that it holds behind a proxy's prefix.


@router.api_route("/mien.js", methods=["GET", "HEAD"], include_in_schema=False)
async def browser_client() -> Response:
    headers = {"access-control-allow-origin": "*", "cache-control": "no-cache"}
    return FileResponse(STATIC / "mien.js", headers=headers, media_type="text/javascript")
