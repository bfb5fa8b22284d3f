"""JSON over HTTP, with every service's faults sorted the same way.

Nothing is retried here: the queue retries writes, and a recall has a deadline to keep.
"""

import contextlib
import email.utils
import functools
import json
import math
import ssl
import time
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
import httpx
from pydantic import BaseModel, ValidationError

from turnhooks.loop import in_thread
from turnhooks.process import PerProcess
from turnkeep.errors import AccessDenied, Failure, Rejected, Unavailable, UsageError

Model = TypeVar("Model", bound=BaseModel)

MAX_REPLY_BYTES = 8_000_000
MAX_CONNECTIONS = 100
MAX_RETRY_AFTER = 3600.0
TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class Reply:
    service: str
    status: int
    headers: httpx.Headers
    content: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError):
            raise Unavailable(f"{self.service} answered with something other than JSON.") from None

    def parse(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.json())
        except ValidationError:
            raise Unavailable(f"{self.service} answered in a shape we do not know.") from None


class Service:
    """One HTTP service. `url_variable` and `key_variable` are what errors tell users to check."""

    def __init__(
        self,
        name: str,
        url: str,
        *,
        url_variable: str,
        key_variable: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.url = _checked_url(url, url_variable)
        self._url_variable = url_variable
        self._key_variable = key_variable
        self._headers = dict(headers or {})
        if not all(value.isascii() and value.isprintable() for value in self._headers.values()):
            raise UsageError(f"Check {key_variable}: it holds characters that a header cannot.")
        self._pool = PerProcess(_Pool)

    async def request(
        self,
        method: str,
        path: str = "",
        *,
        json: object = None,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
        accept: Collection[int] = (),
        timeout: float = TIMEOUT,
    ) -> Reply:
        """Send a request. Any status outside 2xx and `accept` raises what `failure` makes of it.

        `path` is sent as it is, so percent-encode whatever goes into it.
        """
        try:
            with anyio.fail_after(timeout):
                async with (
                    self._pool.get().client() as client,
                    client.stream(
                        method,
                        self.url + path,
                        json=json,
                        params=params,
                        headers={**self._headers, **(headers or {})},
                    ) as response,
                ):
                    content = await self._read(response)
        except TimeoutError:
            raise Unavailable(f"{self.name} did not answer within {timeout:g} s.") from None
        except httpx.HTTPError as error:
            raise Unavailable(
                f"{self.name} at {self.url} could not be reached ({type(error).__name__}). "
                f"Check that it is running, and {self._url_variable}."
            ) from error
        reply = Reply(self.name, response.status_code, response.headers, content)
        if response.is_success or reply.status in accept:
            return reply
        raise self.failure(reply.status, reply.headers)

    def failure(self, status: int, headers: Mapping[str, str] | None = None) -> Failure:
        """What a status means for the caller. The body is left out: it may echo users' text."""
        answered = f"{self.name} answered HTTP {status}."
        if status in (401, 402, 403):
            return AccessDenied(f"{answered} Check {self._key_variable} and its account.")
        if status in (404, 405, 407, 410) or status < 400:
            return AccessDenied(f"{answered} Check {self._url_variable}.")
        if status in (408, 425, 429) or status >= 500:
            wait = _seconds_until((headers or {}).get("retry-after"))
            return Unavailable(answered, retry_after=wait, suspect=status == 500)
        return Rejected(answered)

    async def close(self) -> None:
        if pool := self._pool.pop():
            await pool.close()

    async def _read(self, response: httpx.Response) -> bytes:
        content = bytearray()
        async for chunk in response.aiter_bytes():
            content += chunk
            if len(content) > MAX_REPLY_BYTES:
                raise Unavailable(f"{self.name} sent a reply of over {MAX_REPLY_BYTES:,} bytes.")
        return bytes(content)


class _Pool:
    """A client for each request in flight: httpx's own pool slows with the square of its size."""

    def __init__(self) -> None:
        self._idle: list[httpx.AsyncClient] = []
        self._permits = anyio.Semaphore(MAX_CONNECTIONS, fast_acquire=True)
        self._closed = False

    @contextlib.asynccontextmanager
    async def client(self) -> AsyncIterator[httpx.AsyncClient]:
        async with self._permits:
            client = self._idle.pop() if self._idle else await in_thread(_new_client)
            try:
                yield client
            finally:
                self._idle.append(client)
                if self._closed:
                    await self.close()

    async def close(self) -> None:
        self._closed = True
        with anyio.CancelScope(shield=True):
            while self._idle:
                await self._idle.pop().aclose()


def _new_client() -> httpx.AsyncClient:
    # A compressed reply could unpack to far more than the limit in a single chunk.
    headers = {"Accept-Encoding": "identity"}
    return httpx.AsyncClient(verify=_certificates(), timeout=None, headers=headers)


@functools.cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _checked_url(url: str, variable: str) -> str:
    with contextlib.suppress(httpx.InvalidURL):
        parsed = httpx.URL(url.strip())
        extras = parsed.userinfo or parsed.query or parsed.fragment
        if parsed.scheme in ("http", "https") and parsed.host and not extras:
            return str(parsed).rstrip("/")
    raise UsageError(
        f"Check {variable}: it must be an http:// or https:// URL, with no password or query."
    )


def _seconds_until(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    try:
        seconds = float(retry_after)
    except ValueError:
        date = email.utils.parsedate_tz(retry_after)
        seconds = email.utils.mktime_tz(date) - time.time() if date else math.nan
    return min(seconds, MAX_RETRY_AFTER) if seconds > 0 else None
