"""Keeping HTTP connections open between requests."""

import contextlib
import functools
import ssl
from collections.abc import AsyncIterator

import anyio
import httpx

from turnhooks.loop import in_thread
from turnkeep.errors import Unavailable

MAX_CONNECTIONS = 100
# Turns are further apart than httpx's five seconds, and each would pay for a TLS handshake.
# Load balancers commonly allow a minute.
KEEP_ALIVE_SECONDS = 50.0


class Connection:
    """A client that carries one request at a time. Building one may read the disk."""

    def __init__(self) -> None:
        limits = httpx.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS)
        try:
            self._client = httpx.AsyncClient(verify=_certificates(), limits=limits)
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            # The error itself may quote a proxy's password.
            raise Unavailable(
                f"No HTTP client could be set up ({type(error).__name__}). "
                "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
            ) from None
        self._kept = False

    async def send(self, request: httpx.Request, repeatable: bool) -> httpx.Response:
        """The response, with its body still to be read. The caller keeps the deadline."""
        request.extensions["timeout"] = {}
        kept, self._kept = self._kept, False
        try:
            response = await self._client.send(request, stream=True)
        except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            # A server may close an idle connection just as the next request sets out.
            if not (kept and repeatable):
                raise
            response = await self._client.send(request, stream=True)
        self._kept = True
        return response

    async def close(self) -> None:
        await self._client.aclose()


class Pool:
    """A client for each request in flight: httpx's own pool slows with the square of its size."""

    def __init__(self) -> None:
        self._idle: list[Connection] = []
        self._permits = anyio.Semaphore(MAX_CONNECTIONS, fast_acquire=True)
        self._closed = False

    @contextlib.asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        async with self._permits:
            connection = self._idle.pop() if self._idle else await in_thread(Connection)
            try:
                yield connection
            finally:
                self._idle.append(connection)
                if self._closed:
                    await self.close()

    async def close(self) -> None:
        self._closed = True
        with anyio.CancelScope(shield=True):
            while self._idle:
                await self._idle.pop().close()


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
