"""The provider contract, in Upstash's terms."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from dataclasses import replace

from pydantic import Field
from pydantic_settings import SettingsConfigDict

from turnkeep.contract import Call, Exchange, Item, Provider, Query
from turnkeep.errors import NotFound
from turnkeep.providers.upstash.index import Index
from turnkeep.providers.upstash.records import Records
from turnkeep.providers.upstash.rest import UpstashRest
from turnkeep.scope import Scope
from turnkeep.settings import Options

_MAX_ID_CHARACTERS = 255


class _Options(Options):
    model_config = SettingsConfigDict(env_prefix="UPSTASH_")

    top_k: int = Field(default=5, ge=1, le=100)


class Upstash(Provider):
    """What users said, kept word for word in Upstash Redis and ranked by its keyword search.

    `url` and `token` default to `UPSTASH_REDIS_REST_URL` and `UPSTASH_REDIS_REST_TOKEN`.
    """

    name = "upstash"
    default_capture = "user"
    max_batch = 20

    def __init__(
        self, *, url: str | None = None, token: str | None = None, top_k: int | None = None
    ) -> None:
        self._top_k = _Options.load(top_k=top_k).top_k
        self._rest = UpstashRest(url=url, token=token)
        self._index, self._records = Index(self._rest), Records(self._rest)
        self.url, self.credential = self._rest.url, self._rest.token
        self._writes = self._indexed = 0

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        # The fixed query's words would match nothing, so saved notes stand in for a profile.
        notes = await self._index.notes(call.scope) if query.profile else []
        items = {note.id: replace(_item(note), kind="profile") for note, _ in notes}
        for exchange, score in await self._index.matches(call.scope, query.message, self._top_k):
            items.setdefault(exchange.id, replace(_item(exchange), score=score))
        return list(items.values())

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str:
        await self._records.write(call.scope, exchanges)
        self._writes += 1
        return call.operation_id

    async def confirm(self, call: Call, receipt: str) -> bool:
        await self._wait_for_index()
        return True

    async def catch_up(self, report: Callable[[Exception], None]) -> None:
        if self._indexed < self._writes:
            await self._wait_for_index()

    async def save(self, call: Call, note: Exchange) -> str:
        return await self.capture(call, [note])

    async def items(self, call: Call) -> AsyncIterator[Item]:
        async for exchange in self._records.read(call.scope):
            if exchange.user:
                yield _item(exchange)

    def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        return self._records.read(call.scope, session)

    async def scopes(self) -> AsyncIterator[Scope]:
        for scope in await self._records.owners():
            yield scope

    async def forget(self, call: Call, id: str) -> Collection[str]:
        if len(id) > _MAX_ID_CHARACTERS or not await self._records.delete(call.scope, id):
            raise NotFound("Upstash holds no such memory for this user.")
        return {id}

    async def erase(self, call: Call) -> None:
        await self._records.delete_all(call.scope)

    async def close(self) -> None:
        await self._rest.close()

    async def _wait_for_index(self) -> None:
        writes = self._writes
        await self._index.catch_up()
        self._indexed = max(self._indexed, writes)


def _item(exchange: Exchange) -> Item:
    return Item(
        exchange.user,
        id=exchange.id,
        at=exchange.at,
        speaker="user",
        source=exchange.id,
        session=exchange.session,
    )
