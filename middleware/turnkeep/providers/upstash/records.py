"""Exchanges under plain Redis keys, so that listing and erasing never depend on the index.

turnkeep:exchange:<scope>:<id>   the whole exchange
turnkeep:catalog:<scope>         a hash with a `_Card` for each exchange
turnkeep:owners                  a hash naming the owner of each scope
"""

import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import NamedTuple

from pydantic import Json, TypeAdapter

from turnkeep.contract import Exchange
from turnkeep.providers import labels
from turnkeep.providers.upstash import index
from turnkeep.providers.upstash.rest import Command, UpstashRest
from turnkeep.scope import Scope

_OWNERS = "turnkeep:owners"
_PAGE_SIZE = 200
_PAGE_BYTES = 1_000_000
# KEYS: the catalog, the owners, then two for each id. ARGV: the scope, then the ids.
_DELETE = """
local found = 0
for n = 2, #ARGV do
  found = found + redis.call('HDEL', KEYS[1], ARGV[n])
  redis.call('DEL', KEYS[2 * n - 1], KEYS[2 * n])
end
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('HDEL', KEYS[2], ARGV[1]) end
return found
"""


class _Card(NamedTuple):
    said: float
    arrived: int
    """Orders exchanges that share a time, as those of an imported transcript may."""
    size: int
    session: str | None


_CARD: TypeAdapter[_Card] = TypeAdapter(Json[_Card])
_SCAN = TypeAdapter(tuple[int, list[str]])
_STORED: TypeAdapter[list[Exchange | None]] = TypeAdapter(list[Json[Exchange] | None])


class Records:
    def __init__(self, rest: UpstashRest) -> None:
        self._rest = rest

    async def write(self, scope: Scope, exchanges: Sequence[Exchange]) -> None:
        """Keys come from ids, so a repeat overwrites itself."""
        texts: list[str] = []
        cards: list[str] = []
        for arrived, exchange in enumerate(exchanges, time.time_ns()):
            data = index.EXCHANGE.dump_json(exchange)
            card = _Card(exchange.at.timestamp(), arrived, len(data), exchange.session)
            texts += _key_of(scope, exchange.id), data.decode()
            cards += exchange.id, json.dumps(card)
        await self._rest.pipeline(
            ("HSET", _OWNERS, scope.key, labels.owner_label(scope)),
            ("HSET", _catalog_of(scope), *cards),
            ("MSET", *texts),
            *(index.entry_for(scope, exchange) for exchange in exchanges if exchange.user),
            atomic=True,
            repeatable=True,
        )

    async def read(self, scope: Scope, session: str | None = None) -> AsyncIterator[Exchange]:
        """Oldest first."""
        catalog = await self._fields(_catalog_of(scope))
        cards = [(id, self._rest.parse(_CARD, card)) for id, card in catalog.items()]
        cards = [(id, card) for id, card in cards if session in (None, card.session)]
        for ids in _pages(sorted(cards, key=lambda entry: (entry[1].said, entry[1].arrived))):
            keys = (_key_of(scope, id) for id in ids)
            stored = await self._rest.command("MGET", *keys, repeatable=True)
            for exchange in filter(None, self._rest.parse(_STORED, stored)):
                yield exchange

    async def owners(self) -> list[Scope]:
        owners = await self._fields(_OWNERS)
        return [scope for key, label in owners.items() if (scope := labels.owner_of(key, label))]

    async def delete(self, scope: Scope, id: str) -> bool:
        found, _ = await self._rest.pipeline(_deletion(scope, [id]), index.CATCH_UP)
        return bool(found)

    async def delete_all(self, scope: Scope) -> None:
        ids = list(await self._fields(_catalog_of(scope)))
        for start in range(0, len(ids), _PAGE_SIZE):
            page = ids[start : start + _PAGE_SIZE]
            await self._rest.command(*_deletion(scope, page), repeatable=True)
        await self._rest.command(*index.CATCH_UP, repeatable=True)

    async def _fields(self, key: str) -> dict[str, str]:
        fields: dict[str, str] = {}
        cursor = 0
        while True:
            page = await self._rest.command(
                "HSCAN", key, str(cursor), "COUNT", _PAGE_SIZE, repeatable=True
            )
            cursor, flat = self._rest.parse(_SCAN, page)
            fields.update(zip(flat[::2], flat[1::2], strict=False))
            if not cursor:
                return fields


def _key_of(scope: Scope, id: str) -> str:
    return f"turnkeep:exchange:{scope.key}:{id}"


def _catalog_of(scope: Scope) -> str:
    return f"turnkeep:catalog:{scope.key}"


def _deletion(scope: Scope, ids: Sequence[str]) -> Command:
    keys = [_catalog_of(scope), _OWNERS]
    keys += (key for id in ids for key in (_key_of(scope, id), index.key_of(scope, id)))
    return ("EVAL", _DELETE, len(keys), *keys, scope.key, *ids)


def _pages(cards: Sequence[tuple[str, _Card]]) -> Iterator[list[str]]:
    """Ids in groups whose exchanges fit in one reply."""
    page: list[str] = []
    size = 0
    for id, card in cards:
        if page and (len(page) == _PAGE_SIZE or size + card.size > _PAGE_BYTES):
            yield page
            page, size = [], 0
        page.append(id)
        size += card.size
    if page:
        yield page
