"""Runs the app under uvicorn."""

import os

import uvicorn
from fastapi import FastAPI

from mien import artifacts
from mien.api.app import create_app
from mien.api.settings import Settings
from mien.frames.header import MAX_BYTES

# Uvicorn starts each worker afresh from an import path, so the settings travel in the environment.
_HANDOVER = "MIEN_WORKER_SETTINGS"


def worker_app() -> FastAPI:
    return create_app(Settings.model_validate_json(os.environ[_HANDOVER]))


def serve(settings: Settings) -> None:
    artifacts.load(settings.models)  # A bad model stops the command, instead of each worker that it starts.
    os.environ[_HANDOVER] = settings.model_dump_json()
    uvicorn.run(
        f"{__name__}:worker_app",
        factory=True,
        host=settings.host,
        port=settings.port,
        workers=settings.workers,
        ws_max_size=2 * MAX_BYTES,  # Above our own limit, so that a frame somewhat too large gets a named error.
        ws_per_message_deflate=False,  # Images are compressed already.
        access_log=False,
        timeout_graceful_shutdown=3,
    )
