"""Keeps other people's web pages away from the service. Browsers apply no same-origin rule to a WebSocket."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from mien.api.settings import Settings
from mien.errors import MienError


def is_local(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def check_access(headers: Headers, settings: Settings) -> None:
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        name = ""
    # A page can point its own domain at 127.0.0.1, and would then count as the same origin.
    if is_local(settings.host) and not is_local(name):
        raise MienError("forbidden_host", "the service listens on loopback and answers only to local host names")
    allowed = {f"http://{host}", f"https://{host}", *settings.allow_origin}
    if origin is not None and origin not in allowed and "*" not in allowed:
        raise MienError("forbidden_origin", "this page's origin is not allowed; start the service with --allow-origin")
