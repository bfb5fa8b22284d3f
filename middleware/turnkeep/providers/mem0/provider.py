"""The provider contract, in Mem0's terms."""

from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from uuid import UUID

import httpx
from pydantic import Field, SecretStr
from pydantic_settings import SettingsConfigDict

from turnkeep import fence
from turnkeep.contract import Call, Exchange, Item, Kind, Provider, Query, Speaker
from turnkeep.errors import NotFound, Unavailable, UsageError
from turnkeep.http import Service
from turnkeep.providers import labels, queries
from turnkeep.providers.mem0.api import Api, Record
from turnkeep.providers.mem0.hosted import Hosted
from turnkeep.providers.mem0.self_hosted import SelfHosted
from turnkeep.scope import Scope
from turnkeep.settings import NonBlank, Options

_PLATFORM_HOST = "api.mem0.ai"
_SPEAKERS: dict[str | None, Speaker] = {"user": "user", "assistant": "assistant"}
_NO_SUCH_MEMORY = "Mem0 holds no such memory for this user."


class _Options(Options):
    model_config = SettingsConfigDict(env_prefix="MEM0_")

    api_key: SecretStr = SecretStr("")
    base_url: NonBlank = f"https://{_PLATFORM_HOST}"
    self_hosted: bool = False
    infer: bool = True
    top_k: int = Field(default=10, ge=1, le=1000)


class Mem0(Provider):
    """Memories in Mem0's platform or, with `self_hosted=True`, in its open-source server.

    `infer=False` stores messages as they are, instead of the facts that Mem0's LLM finds in them.
    An option that is left out comes from its `MEM0_*` variable.
    """

    name = "mem0"

    def __init__(
        self,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        self_hosted: bool | None = None,
        infer: bool | None = None,
        top_k: int | None = None,
    ) -> None:
        self._options = options = _Options.load(
            api_key=api_key, base_url=base_url, self_hosted=self_hosted, infer=infer, top_k=top_k
        )
        self.credential = key = options.api_key.get_secret_value().strip() or None
        if options.self_hosted:
            headers = {"X-API-Key": key} if key else {}
        elif key:
            headers = {"Authorization": f"Token {key}"}
        else:
            raise UsageError("Mem0's platform needs a key. Set MEM0_API_KEY.")
        self._service = Service(
            "Mem0",
            options.base_url,
            url_variable="MEM0_BASE_URL (with MEM0_SELF_HOSTED for a server of your own)",
            key_variable="MEM0_API_KEY",
            headers=headers,
        )
        self.url = self._service.url
        if options.self_hosted and httpx.URL(self.url).host == _PLATFORM_HOST:
            raise UsageError("A self-hosted Mem0 needs its address. Set MEM0_BASE_URL.")
        self._api: Api = (SelfHosted if options.self_hosted else Hosted)(self._service)

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        searches: dict[Kind, str | None] = {"profile": query.profile, "match": query.message}
        items: dict[UUID, Item] = {}
        for kind, text in searches.items():
            if words := queries.bounded(text):
                found = await self._api.search(call.scope.key, words, self._options.top_k)
                for record in _owned(call.scope, found):
                    items.setdefault(record.id, _item(record, kind))
        return list(items.values())

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> str | None:
        events = [await self._add(call.scope, exchange) for exchange in exchanges]
        return " ".join(filter(None, events)) or None

    async def confirm(self, call: Call, receipt: str) -> bool:
        return all([await self._api.finished(event) for event in receipt.split()])

    async def settle(self, call: Call, receipts: Collection[str]) -> None:
        await self._api.settle(receipts)

    async def save(self, call: Call, note: Exchange) -> str | None:
        return await self._add(call.scope, note)

    async def items(self, call: Call) -> AsyncIterator[Item]:
        async for record in self._api.records(call.scope.key):
            if record.user_id == call.scope.key:
                yield _item(record)

    async def scopes(self) -> AsyncIterator[Scope]:
        seen: set[str] = set()
        async for record in self._api.samples():
            key = record.user_id or ""
            if key not in seen and (scope := labels.owner_of(key, record.metadata.get("owner"))):
                seen.add(key)
                yield scope

    async def forget(self, call: Call, id: str) -> Collection[str] | None:
        try:
            record_id = UUID(id)
        except ValueError:
            raise NotFound(_NO_SUCH_MEMORY) from None
        # Mem0 deletes by id for whoever asks, so the owner is checked here.
        records = _owned(call.scope, [await self._api.get(record_id)])
        if not records:
            records = await self._drawn_from(call.scope, str(record_id))
        if not records:
            raise NotFound(_NO_SUCH_MEMORY)
        for record in records:
            await self._api.delete(record.id)
        return {record.metadata["exchange"] for record in records if "exchange" in record.metadata}

    async def erase(self, call: Call) -> None:
        await self._api.delete_in_bulk(call.scope.key)
        deleted: set[UUID] = set()
        while left := {r.id for r in _owned(call.scope, await self._api.some(call.scope.key))}:
            if left <= deleted:
                raise Unavailable("Mem0 still lists memories that it said it had deleted.")
            for id in left - deleted:
                await self._api.delete(id)
            deleted |= left

    async def close(self) -> None:
        await self._service.close()

    async def _add(self, scope: Scope, exchange: Exchange) -> str | None:
        # Mem0 takes no idempotency key, so a repeat is known only by what it left behind.
        if await self._drawn_from(scope, exchange.id):
            return None
        halves = {"user": exchange.user, "assistant": exchange.assistant}
        infer = self._options.infer and not exchange.saved
        body = {
            "user_id": scope.key,
            "messages": [
                # The server joins messages into labelled text for its LLM.
                {"role": role, "content": fence.escape_labels(text) if infer else text}
                for role, text in halves.items()
                if text
            ],
            "metadata": labels.labels_of(exchange, scope),
            "infer": infer,
        }
        return await self._api.add(scope.key, exchange, body)

    async def _drawn_from(self, scope: Scope, exchange_id: str) -> list[Record]:
        found = _owned(scope, await self._api.drawn_from(scope.key, exchange_id))
        return [record for record in found if record.metadata.get("exchange") == exchange_id]


def _owned(scope: Scope, records: Iterable[Record | None]) -> list[Record]:
    return [record for record in records if record and record.user_id == scope.key]


def _item(record: Record, kind: Kind = "match") -> Item:
    speaker = _SPEAKERS.get(record.role or record.attributed_to)
    return Item(
        record.memory if speaker else fence.escape_labels(record.memory),
        id=str(record.id),
        at=labels.said_at(record.metadata) or record.created_at,
        kind=kind,
        speaker=speaker,
        source=record.metadata.get("exchange"),
        session=record.metadata.get("session"),
        score=record.score,
    )
