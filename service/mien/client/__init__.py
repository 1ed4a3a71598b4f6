"""Talks to `mien serve` and gives the library's own results, without loading a model. See docs/api/clients.md."""

from mien.client.asynchronous import AsyncClient, AsyncRestSession, AsyncStream
from mien.client.synchronous import Client, RestSession, Stream

__all__ = ["AsyncClient", "AsyncRestSession", "AsyncStream", "Client", "RestSession", "Stream"]
