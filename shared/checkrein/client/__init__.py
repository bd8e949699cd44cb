"""Typed clients for the HTTP API. `Client` and `AsyncClient` carry out the same operations."""

from checkrein.client.clients import AsyncClient, Client
from checkrein.client.wire import ApiError

__all__ = ["ApiError", "AsyncClient", "Client"]
