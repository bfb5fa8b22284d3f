"""Calling Arcana's tools: MCP over HTTP, which here needs no handshake."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from turnkeep.errors import AccessDenied, Failure, Rejected, Unavailable
from turnkeep.http import Reply, Service

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
# Only the start of an error is read, since the rest may quote the user.
_STATUS = re.compile(r"\W*(?:(?:error|http)\W+)*([45]\d\d)\b", re.IGNORECASE)
_MISSING_AUTH = re.compile(r"\W*(?:error\W+)?missing auth", re.IGNORECASE)
_BAD_REQUEST_CODES = (-32700, -32600, -32601, -32602)


class _Part(BaseModel):
    text: str = ""


class _Result(BaseModel):
    content: list[_Part]
    isError: bool = False


class _Error(BaseModel):
    code: int | None = None
    message: str = ""


class _Answer(BaseModel):
    result: _Result | None = None
    error: _Error | None = None


class Mcp:
    def __init__(self, url: str, key: str) -> None:
        self.service = Service(
            "Arcana",
            url,
            url_variable="ARCANA_URL",
            key_variable="ARCANA_API_KEY",
            headers={
                "Authorization": f"Bearer {key}",
                "Accept": "application/json, text/event-stream",
            },
        )

    async def read(self, workspace: str, tool: str, **arguments: object) -> Any:
        """The tool's answer: JSON if it parses, and otherwise text."""
        return await self._call(workspace, tool, arguments, repeatable=True)

    async def write(self, workspace: str, tool: str, **arguments: object) -> None:
        await self._call(workspace, tool, arguments, repeatable=False)

    async def _call(self, workspace: str, tool: str, arguments: object, repeatable: bool) -> Any:
        params = {"name": tool, "arguments": arguments}
        reply = await self.service.request(
            "POST",
            json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={"X-Kyberagent-Agent": workspace},
            accept=(403, 404),
            repeatable=repeatable,
        )
        if reply.status >= 400:
            raise self._failure_of(reply.status)
        answer = _answer_in(reply)
        if answer.error:
            raise self._failure_in(answer.error, tool)
        if not answer.result:
            raise self.service.unknown_shape()
        text = "\n".join(part.text for part in answer.result.content if part.text)
        if answer.result.isError:
            raise self._failure_in(_Error(message=text), tool)
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(parsed := json.loads(text), dict | list):
                return parsed
        return text

    def _failure_in(self, error: _Error, tool: str) -> Failure:
        """For the errors that come inside HTTP 200."""
        if _MISSING_AUTH.match(error.message):
            return AccessDenied("Arcana got no key. Check ARCANA_API_KEY and ARCANA_WORKSPACE.")
        if status := _STATUS.match(error.message):
            return self._failure_of(int(status[1]))
        if error.code in _BAD_REQUEST_CODES:
            return Rejected(f"Arcana refused the call to {tool}.")
        return Unavailable(f"Arcana's {tool} failed.", suspect=True)

    def _failure_of(self, status: int) -> Failure:
        if status == 403:
            return AccessDenied(
                "Arcana's key is for another workspace. Check ARCANA_API_KEY and ARCANA_WORKSPACE."
            )
        if status == 404:
            return AccessDenied(
                "Arcana has no such workspace. Check ARCANA_WORKSPACE and ARCANA_URL."
            )
        return self.service.failure(status)


def _answer_in(reply: Reply) -> _Answer:
    if "text/event-stream" not in reply.headers.get("content-type", ""):
        return reply.parse(_Answer)
    answer = _Answer()
    for data in _events(reply.content.decode("utf-8-sig", errors="replace")):
        with contextlib.suppress(ValidationError):
            message = _Answer.model_validate_json(data)
            if message.result or message.error:  # The others are notifications.
                answer = message
    return answer


def _events(stream: str) -> Iterator[str]:
    data: list[str] = []
    for line in (*_LINE_BREAK.split(stream), ""):
        if line.startswith("data:"):
            data.append(line.removeprefix("data:"))
        elif not line and data:
            yield "\n".join(data)
            data = []
