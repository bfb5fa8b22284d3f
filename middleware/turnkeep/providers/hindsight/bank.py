"""Requests to one bank, and the parts of Hindsight's answers that we read."""

import contextlib
import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, Field

from turnkeep.errors import NotFound
from turnkeep.http import Reply, Service
from turnkeep.providers.labels import Labels

Row = TypeVar("Row", bound=BaseModel)

NO_SUCH_MEMORY = "Hindsight holds no such memory for this user."

_PAGE_SIZE = 100
_MISSING_THING = re.compile(rb'"detail": ?"(?:Bank|Document|Memory unit) .*not found"')


class Fact(BaseModel):
    id: str
    text: str
    mentioned_at: datetime | None = None
    document_id: str | None = None
    metadata: Labels = {}
    source_memory_ids: list[str] | None = None


class Recalled(BaseModel):
    results: list[Fact]


class Document(BaseModel):
    id: str
    created_at: datetime
    document_metadata: Labels = {}
    original_text: str | None = None


class Accepted(BaseModel):
    operation_id: str


class _Retained(BaseModel):
    document_id: str | None = None


class _Payload(BaseModel):
    contents: list[_Retained] = []


class Operation(BaseModel):
    id: str = Field(validation_alias=AliasChoices("id", "operation_id"))
    status: str
    document_id: str | None = None
    task_payload: _Payload | None = None

    @property
    def running(self) -> bool:
        return self.status in ("pending", "processing")


class Reflection(BaseModel):
    text: str


class _Page(BaseModel, Generic[Row]):
    rows: list[Row] = Field(validation_alias=AliasChoices("items", "operations"))


class Bank:
    def __init__(self, service: Service, bank_id: str) -> None:
        self._service = service
        self.id = bank_id

    async def request(self, method: str, *route: str, **options: Any) -> Reply:
        """Raises `NotFound` if the bank, or the thing in it, is not there."""
        parts = (quote(part, safe="", errors="replace") for part in (self.id, *route))
        path = "/v1/default/banks/" + "/".join(parts)
        reply = await self._service.request(method, path, accept=(404,), **options)
        if reply.status != 404:
            return reply
        # A wrong URL is a 404 too, and must not pass for an empty bank.
        if _MISSING_THING.search(reply.content[:1024]):
            raise NotFound(NO_SUCH_MEMORY)
        raise self._service.failure(reply.status)

    async def rows(self, row: type[Row], *route: str, **filters: str) -> AsyncIterator[Row]:
        """Everything that a listing holds, newest first. A bank never written to holds nothing."""
        offset = 0
        with contextlib.suppress(NotFound):
            while True:
                params = {**filters, "limit": _PAGE_SIZE, "offset": offset}
                reply = await self.request("GET", *route, params=params)
                found = reply.parse(_Page[row]).rows  # type: ignore[valid-type]
                for entry in found:
                    yield entry
                if len(found) < _PAGE_SIZE:
                    return
                offset += len(found)

    async def document(self, id: str) -> Document:
        return (await self.request("GET", "documents", id)).parse(Document)

    async def completed_retains(self) -> list[str]:
        """The ids of the latest few."""
        params = {"type": "batch_retain", "status": "completed", "limit": 20}
        page = (await self.request("GET", "operations", params=params)).parse(_Page[Operation])
        return [operation.id for operation in page.rows if operation.status == "completed"]

    async def operation(self, id: str, **params: str) -> Operation:
        return (await self.request("GET", "operations", id, params=params)).parse(Operation)
