"""The API of Mem0's open-source server, which writes at once and has no paging."""

from collections.abc import AsyncIterator, Mapping

from pydantic import BaseModel

from turnkeep.contract import Exchange
from turnkeep.errors import Unsupported
from turnkeep.providers.mem0.api import Api, Record, Records

_MAX_LISTED = 1000
_MAX_PER_EXCHANGE = 100
# The request lasts as long as the server's LLM takes.
_ADD_TIMEOUT = 120.0


class _Added(BaseModel):
    results: list[object]


class SelfHosted(Api):
    search_path = "/search"
    record_path = "/memories/{}"

    async def add(self, user: str, exchange: Exchange, body: Mapping[str, object]) -> None:
        reply = await self._service.request("POST", "/memories", json=body, timeout=_ADD_TIMEOUT)
        reply.parse(_Added)

    async def drawn_from(self, user: str, exchange_id: str) -> list[Record]:
        # Only a search filters by metadata. With no threshold, its query does not matter.
        filters = {"user_id": user, "exchange": exchange_id}
        return await self._search("memory", filters, top_k=_MAX_PER_EXCHANGE, threshold=0)

    async def some(self, user: str) -> list[Record]:
        return await self._list(user_id=user)

    def records(self, user: str) -> AsyncIterator[Record]:
        return self._whole_list(user_id=user)

    def samples(self) -> AsyncIterator[Record]:
        return self._whole_list()

    async def delete_in_bulk(self, user: str) -> None:
        # Only an admin may. For anyone else, everything is left.
        await self._service.request("DELETE", "/memories", params={"user_id": user}, accept=(403,))

    async def _list(self, **params: str) -> list[Record]:
        query = {**params, "top_k": str(_MAX_LISTED)}
        reply = await self._service.request("GET", "/memories", params=query)
        return reply.parse(Records).results

    async def _whole_list(self, **params: str) -> AsyncIterator[Record]:
        records = await self._list(**params)
        for record in records:
            yield record
        if len(records) >= _MAX_LISTED:
            raise Unsupported(
                f"A self-hosted Mem0 lists only {_MAX_LISTED:,} memories, and there may be more."
            )
