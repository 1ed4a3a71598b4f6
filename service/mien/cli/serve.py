"""`mien serve`."""

import logging
from typing import Annotated

import typer

from mien.api.settings import Settings
from mien.cli.shared import ModelsFlag

_DEFAULTS = Settings()


def serve(
    host: Annotated[str, typer.Option(envvar="MIEN_HOST", help="The address to listen on.")] = _DEFAULTS.host,
    port: Annotated[int, typer.Option(envvar="MIEN_PORT", min=0, max=65535)] = _DEFAULTS.port,
    workers: Annotated[int, typer.Option(envvar="MIEN_WORKERS", min=1, help="Processes.")] = _DEFAULTS.workers,
    allow_origin: Annotated[
        list[str] | None, typer.Option(envvar="MIEN_ALLOW_ORIGIN", help="A web page's origin that may use the service.")
    ] = None,
    models: ModelsFlag = None,
) -> None:
    """Run the WebSocket and HTTP service."""
    # Imported here so that the other commands start without FastAPI.
    from mien.api import access, server

    if not access.is_local(host):
        logging.getLogger(__name__).warning(
            "The service has no authentication: anyone who reaches %s can use it.", host
        )
    origins = tuple(origin.rstrip("/") for origin in allow_origin or ())
    server.serve(Settings(host=host, port=port, workers=workers, allow_origin=origins, models=models))
