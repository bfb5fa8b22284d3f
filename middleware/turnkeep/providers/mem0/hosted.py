"""The API of Mem0's platform, which queues its writes."""

import contextlib
import itertools
from collections import OrderedDict
from collections.abc import AsyncIterator, Collection, Mapping
from typing import ClassVar
from urllib.parse import quote

import anyio
from pydantic import BaseModel

from turnkeep.contract import Exchange
from turnkeep.errors import Rejected, Unavailable
from turnkeep.http import Service
from turnkeep.providers import labels
from turnkeep.providers.mem0.api import Api, Record, Records

_PAGE_SIZE = 200
_PATIENCE = 30.0
_POLL_INTERVAL = 0.25
_MAX_TRACKED_EVENTS = 10_000


class _Queued(BaseModel):
    event_id: str | None = None
    results: list[object] | None = None


class _Event(BaseModel):
    status: str


class _Entity(BaseModel):
    type: str
    name: str


class _Entities(BaseModel):
    results: list[_Entity]
    next: str | None = None


class Hosted(Api):
    search_path = "/v3/memories/search/"
    search_options: ClassVar = {"latest_only": True}
    record_path = "/v1/memories/{}/"
    # Otherwise the fact that this one superseded would come back.
    delete_options: ClassVar = {"delete_linked": "true"}

    def __init__(self, service: Service) -> None:
        super().__init__(service)
        # The user and exchange of each addition that we have not seen finish.
        self._queued: OrderedDict[str, tuple[str, str]] = OrderedDict()

    async def add(self, user: str, exchange: Exchange, body: Mapping[str, object]) -> str | None:
        for event in [e for e, work in self._queued.items() if work == (user, exchange.id)]:
            with contextlib.suppress(Rejected):
                if not await self.finished(event):
                    return event
        body = {**body, "timestamp": int(exchange.at.timestamp())}
        added = (await self._service.request("POST", "/v3/memories/add/", json=body)).parse(_Queued)
        if added.event_id:
            self._queued[added.event_id] = user, exchange.id
            if len(self._queued) > _MAX_TRACKED_EVENTS:  # Another process may confirm ours.
                self._queued.popitem(last=False)
        elif added.results is None:
            raise self._service.unknown_shape()
        return added.event_id

    async def finished(self, event: str) -> bool:
        path = f"/v1/event/{quote(event, safe='')}/"
        reply = await self._service.request("GET", path, accept=(404,))
        status = "expired" if reply.status == 404 else reply.parse(_Event).status
        if status in ("PENDING", "RUNNING"):
            return False
        self._queued.pop(event, None)
        if status == "FAILED":  # The event's own explanation may quote the conversation.
            raise Rejected(f"Mem0 accepted event {event}, then marked it failed.")
        return True

    async def settle(self, events: Collection[str]) -> None:
        await self._wait_for(*events)

    async def drawn_from(self, user: str, exchange_id: str) -> list[Record]:
        filters = {"AND": [{"user_id": user}, {"metadata": {"exchange": exchange_id}}]}
        return (await self._page(filters, 1)).results

    async def some(self, user: str) -> list[Record]:
        return (await self._page({"user_id": user}, 1)).results

    async def records(self, user: str) -> AsyncIterator[Record]:
        for number in itertools.count(1):
            page = await self._page({"user_id": user}, number)
            for record in page.results:
                yield record
            if not (page.next and page.results):
                return

    async def samples(self) -> AsyncIterator[Record]:
        for number in itertools.count(1):
            reply = await self._service.request("GET", "/v1/entities/", params={"page": number})
            page = reply.parse(_Entities)
            for entity in page.results:
                if entity.type == "user" and labels.is_key(entity.name):
                    for record in await self.some(entity.name):
                        yield record
            if not (page.next and page.results):
                return

    async def delete_in_bulk(self, user: str) -> None:
        reply = await self._service.request("DELETE", "/v1/memories/", params={"user_id": user})
        if event := reply.parse(_Queued).event_id:
            await self._wait_for(event)

    async def _page(self, filters: object, number: int) -> Records:
        # `next` is not followed: it is a URL, and the key must go only where we were told.
        reply = await self._service.request(
            "POST",
            "/v3/memories/",
            json={"filters": filters, "show_expired": True},
            params={"page": number, "page_size": _PAGE_SIZE},
            repeatable=True,
        )
        return reply.parse(Records)

    async def _wait_for(self, *events: str) -> None:
        with anyio.move_on_after(_PATIENCE):
            for event in events:
                with contextlib.suppress(Rejected):
                    while not await self.finished(event):
                        await anyio.sleep(_POLL_INTERVAL)
            return
        raise Unavailable("Mem0 is still working on this user's memories. Try again shortly.")
