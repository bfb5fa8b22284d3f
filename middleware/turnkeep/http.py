"""JSON over HTTP, with every service's faults sorted the same way.

Failures are not retried here: the queue retries writes, and a recall has a deadline to keep.
"""

import contextlib
import email.utils
import json
import re
import time
import zlib
from collections.abc import Collection, Mapping, Sized
from dataclasses import dataclass
from typing import Any, TypeVar

import anyio
import httpx
from pydantic import BaseModel, ValidationError

from turnhooks.process import PerProcess
from turnkeep.connections import Pool
from turnkeep.errors import AccessDenied, Failure, Rejected, Unavailable, UsageError

Model = TypeVar("Model", bound=BaseModel)

MAX_REPLY_BYTES = 8_000_000
MAX_RETRY_AFTER = 3600.0
TIMEOUT = 30.0

_BODILESS_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip", "User-Agent": "turnkeep"}
_JSON_HEADERS = {**_BODILESS_HEADERS, "Content-Type": "application/json"}
_DOT_SEGMENT = re.compile(r"/(?:\.|%2e){1,2}(?![^/])", re.IGNORECASE)
_WEB_PAGE = re.compile(rb"(?:\xef\xbb\xbf)?\s*<")
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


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
            raise _unknown_shape(self.service) from None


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
        if not all(map(_fits_header, self._headers.values())):
            raise UsageError(f"Check {key_variable}: it holds characters that a header cannot.")
        self._pool = PerProcess(Pool)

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
        repeatable: bool = False,
    ) -> Reply:
        """Send a request. Any status outside 2xx and `accept` raises what `failure` makes of it.

        `path` is sent as it is, so percent-encode whatever goes into it. A GET, or a request marked
        `repeatable`, is sent once more if a kept connection turns out to have been closed.
        """
        if _DOT_SEGMENT.search(path):
            raise Rejected(f"An id made of dots would address another part of {self.name}.")
        headers = {**self._headers, **(headers or {})}
        if not all(map(_fits_header, headers.values())):
            raise Rejected(f"A header for {self.name} holds characters that it cannot.")
        body = None if json is None else _encoded(json)
        request = httpx.Request(
            method,
            self.url + path,
            content=body,
            params=params,
            headers={**(_BODILESS_HEADERS if body is None else _JSON_HEADERS), **headers},
        )
        try:
            with anyio.fail_after(timeout):
                reply = await self._send(request, repeatable or method == "GET")
        except TimeoutError:
            raise Unavailable(f"{self.name} did not answer within {timeout:g} s.") from None
        except (httpx.HTTPError, OSError) as error:
            raise Unavailable(
                f"{self.name} at {self.url} could not be reached ({type(error).__name__}). "
                f"Check that it is running, and {self._url_variable}."
            ) from error
        wanted = 200 <= reply.status < 300 or reply.status in accept
        if _WEB_PAGE.match(reply.content) and (wanted or reply.status in (400, 403)):
            # A login page or proxy has stored nothing. A firewall's 403 may be about this one text.
            raise AccessDenied(
                f"{self.name} answered HTTP {reply.status} with a web page, not JSON. "
                f"Check {self._url_variable}, {self._key_variable} and any proxy in between.",
                suspect=reply.status == 403,
            )
        if not wanted:
            raise self.failure(reply.status, reply.headers)
        return reply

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

    def unknown_shape(self) -> Unavailable:
        """For a reply that is JSON, but not what the service is known to send."""
        return _unknown_shape(self.name)

    async def close(self) -> None:
        if pool := self._pool.pop():
            await pool.close()

    async def _send(self, request: httpx.Request, repeatable: bool) -> Reply:
        async with self._pool.get().connection() as connection:
            response = await connection.send(request, repeatable)
            try:
                content = await self._read(response)
            finally:
                await response.aclose()
        return Reply(self.name, response.status_code, response.headers, content)

    async def _read(self, response: httpx.Response) -> bytes:
        # httpx would unpack a compressed chunk whole, however large that makes it.
        received = bytearray()
        async for chunk in response.aiter_raw():
            received += chunk
            self._check_size(received)
        if response.headers.get("content-encoding", "").lower() not in ("gzip", "deflate"):
            return bytes(received)
        try:
            content = zlib.decompressobj(_GZIP_OR_ZLIB).decompress(received, MAX_REPLY_BYTES + 1)
        except zlib.error:
            raise Unavailable(f"{self.name} sent a reply that cannot be unpacked.") from None
        self._check_size(content)
        return content

    def _check_size(self, content: Sized) -> None:
        if len(content) > MAX_REPLY_BYTES:
            raise Unavailable(f"{self.name} sent a reply of over {MAX_REPLY_BYTES:,} bytes.")


def _unknown_shape(service: str) -> Unavailable:
    return Unavailable(f"{service} answered in a shape we do not know.")


def _encoded(body: object) -> bytes:
    text = json.dumps(body, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.encode(errors="replace")  # A lone surrogate has no UTF-8 form.


def _fits_header(value: str) -> bool:
    return value.isascii() and value.isprintable() and value == value.strip()


def _checked_url(url: str, variable: str) -> str:
    with contextlib.suppress(httpx.InvalidURL, ValueError):
        parsed = httpx.URL(url.strip())
        extras = parsed.userinfo or parsed.query or parsed.fragment
        located = parsed.host and 0 <= (parsed.port or 0) <= 65535
        if parsed.scheme in ("http", "https") and located and not extras:
            return str(parsed).rstrip("/")
    raise UsageError(
        f"Check {variable}: it must be an http:// or https:// URL, with no password or query."
    )


def _seconds_until(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    seconds = 0.0
    try:
        seconds = float(retry_after)
    except ValueError:
        with contextlib.suppress(ValueError, OverflowError):
            if date := email.utils.parsedate_tz(retry_after):
                seconds = email.utils.mktime_tz(date) - time.time()
    return min(seconds, MAX_RETRY_AFTER) if seconds > 0 else None
