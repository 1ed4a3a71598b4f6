"""Who may use the service: which web pages, and which bearers of a token or a ticket."""

import functools
import hashlib
import hmac
import re
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from mien.api.settings import Settings, is_local
from mien.api.stores import Store
from mien.errors import MienError


def new_secret() -> str:
    return secrets.token_urlsafe(24)


def digest(secret: str) -> str:
    """Secrets are stored and compared as hashes, which have one length and are useless to a reader of the store."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def bearer_token(headers: Headers) -> str | None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _how_to_allow(origin: str) -> str:
    if origin == "null":
        return "a page opened as a file has no origin; serve its folder, with `python3 -m http.server`, and allow it"
    named = origin if re.fullmatch(r"[\w+.-]{1,20}://[\w.:\[\]-]{1,200}", origin, re.ASCII) else "ORIGIN"
    return f"this page's origin is not allowed; start the service with --allow-origin {named}"


class AccessControl:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._tokens = [digest(token) for token in settings.token]
        self._on_loopback = is_local(settings.host)
        # A proxy on this machine passes its public name on.
        self._public_names = {_host_name(origin) for origin in settings.allow_origin} - {""}
        self._is_own_host = functools.lru_cache(16)(self._names_this_machine)  # Parsing it is slow, for each frame.

    def check_host_and_origin(self, headers: Headers) -> None:
        """Browsers apply no same-origin rule to a WebSocket, nor to sending a POST."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        # A page can point its own domain at 127.0.0.1, and would then count as the same origin.
        if self._on_loopback and not self._is_own_host(host):
            raise MienError("forbidden_host", "the service listens on loopback and answers only to local host names")
        allowed = {f"http://{host}", f"https://{host}", *self._settings.allow_origin}
        if origin is not None and origin not in allowed and "*" not in allowed:
            raise MienError("forbidden_origin", _how_to_allow(origin))

    def check_token(self, token: str | None) -> None:
        if self._tokens and not (token and self._is_token(token)):
            raise MienError("unauthorized", "send a valid token, as `Authorization: Bearer TOKEN`")

    async def check_token_or_ticket(self, secret: str) -> None:
        """Checking a ticket uses it up."""
        if not self._is_token(secret) and not await self._store.delete("ticket", digest(secret)):
            raise MienError("unauthorized", "the token is wrong, or the ticket is used or has expired")

    async def issue_ticket(self) -> str:
        ticket, settings = new_secret(), self._settings
        if not await self._store.create("ticket", digest(ticket), b"", settings.ticket_timeout, settings.max_sessions):
            raise MienError("at_capacity", f"{settings.max_sessions:,} tickets are still unused")
        return ticket

    def _names_this_machine(self, host: str) -> bool:
        return is_local(name := _host_name(f"//{host}")) or name in self._public_names

    def _is_token(self, secret: str) -> bool:
        given = digest(secret)
        return sum(hmac.compare_digest(given, token) for token in self._tokens) > 0
