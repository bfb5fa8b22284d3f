"""What Mem0's two APIs have in common. `user` is always a scope's key: a raw `*` means everyone."""

import abc
from collections.abc import AsyncIterator, Collection, Mapping
from typing import ClassVar
from uuid import UUID

from pydantic import BaseModel

from turnkeep.contract import Exchange
from turnkeep.http import Service
from turnkeep.providers.labels import Labels, Moment


class Record(BaseModel):
    id: UUID
    memory: str
    user_id: str | None = None
    role: str | None = None
    attributed_to: str | None = None
    metadata: Labels = {}
    created_at: Moment | None = None
    score: float | None = None


class Records(BaseModel):
    results: list[Record]
    next: str | None = None


class Api(abc.ABC):
    search_path: ClassVar[str]
    search_options: ClassVar[Mapping[str, object]] = {}
    record_path: ClassVar[str]
    delete_options: ClassVar[Mapping[str, str]] = {}

    def __init__(self, service: Service) -> None:
        self._service = service

    async def search(self, user: str, query: str, top_k: int) -> list[Record]:
        return await self._search(query, {"user_id": user}, top_k=top_k)

    async def get(self, id: UUID) -> Record | None:
        """Anyone's memory: check whose it is."""
        reply = await self._service.request("GET", self.record_path.format(id), accept=(404,))
        return None if reply.status == 404 or reply.json() is None else reply.parse(Record)

    async def delete(self, id: UUID) -> None:
        path, params = self.record_path.format(id), self.delete_options
        await self._service.request("DELETE", path, params=params, accept=(404,), repeatable=True)

    @abc.abstractmethod
    async def add(self, user: str, exchange: Exchange, body: Mapping[str, object]) -> str | None:
        """Return an event's id if the work was only queued."""

    async def finished(self, event: str) -> bool:
        return True

    async def settle(self, events: Collection[str]) -> None:  # noqa: B027
        """Wait for queued additions, which would otherwise land after an erasure."""

    @abc.abstractmethod
    async def drawn_from(self, user: str, exchange_id: str) -> list[Record]:
        """The memories that came from one exchange."""

    @abc.abstractmethod
    async def some(self, user: str) -> list[Record]:
        """The first page of a user's memories."""

    @abc.abstractmethod
    def records(self, user: str) -> AsyncIterator[Record]: ...

    @abc.abstractmethod
    def samples(self) -> AsyncIterator[Record]:
        """At least one memory of each user."""

    @abc.abstractmethod
    async def delete_in_bulk(self, user: str) -> None:
        """Delete what one request can. Something may be left."""

    async def _search(self, query: str, filters: object, **options: object) -> list[Record]:
        body = {"query": query, "filters": filters, **self.search_options, **options}
        reply = await self._service.request("POST", self.search_path, json=body, repeatable=True)
        return reply.parse(Records).results
