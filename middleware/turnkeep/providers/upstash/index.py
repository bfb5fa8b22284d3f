"""Ranking by Upstash's search: one index for all scopes, over a small hash for each exchange."""

import json
from dataclasses import replace
from typing import Any

from pydantic import Json, TypeAdapter

from turnkeep.contract import Exchange
from turnkeep.errors import AccessDenied, Rejected, Unavailable
from turnkeep.providers import queries
from turnkeep.providers.upstash.rest import Command, UpstashRest
from turnkeep.scope import Scope
from turnkeep.text import shorten

_NAME = "turnkeep_memories"
_PREFIX = "turnkeep:entry:"
_SCHEMA = ("scope", "KEYWORD", "kind", "KEYWORD", "words", "TEXT")
_MAX_EXCERPT_BYTES = 4096
_MAX_INDEXED_BYTES = 16_384
_MAX_QUERY_BYTES = 400
_MAX_QUERY_WORDS = 64
# Allowing a typo in a shorter word would match nearly anything.
_SHORTEST_FUZZY_WORD = 4
_MAX_NOTES = 100

CATCH_UP: Command = ("SEARCH.WAITINDEXING", _NAME)
EXCHANGE = TypeAdapter(Exchange)

_ROWS = TypeAdapter(list[tuple[str, float, list[tuple[str, Any]]]])
_EXCERPT: TypeAdapter[Exchange] = TypeAdapter(Json[Exchange])

Hit = tuple[Exchange, float]


def key_of(scope: Scope, id: str) -> str:
    return f"{_PREFIX}{scope.key}:{id}"


def entry_for(scope: Scope, exchange: Exchange) -> Command:
    """Only the user's words are searched, so a model's claim is never recalled as a fact."""
    excerpt = replace(exchange, user=shorten(exchange.user, _MAX_EXCERPT_BYTES), assistant="")
    return (
        *("HSET", key_of(scope, exchange.id)),
        *("scope", scope.key),
        *("kind", "note" if exchange.saved else "message"),
        *("words", " ".join(queries.words(shorten(exchange.user, _MAX_INDEXED_BYTES)))),
        *("excerpt", EXCHANGE.dump_json(excerpt).decode()),
    )


class Index:
    def __init__(self, rest: UpstashRest) -> None:
        self._rest = rest

    async def matches(self, scope: Scope, message: str | None, limit: int) -> list[Hit]:
        """The best first. Any one word may match, and none is read as query syntax."""
        words = dict.fromkeys(queries.words(queries.bounded(message, _MAX_QUERY_BYTES)))
        clauses = [
            {"words": {"$smart" if len(word) >= _SHORTEST_FUZZY_WORD else "$eq": word}}
            for word in list(words)[:_MAX_QUERY_WORDS]
        ]
        return await self._query(scope, {"$or": clauses}, limit) if clauses else []

    async def notes(self, scope: Scope) -> list[Hit]:
        """What was saved on purpose, newest first."""
        hits = await self._query(scope, {"kind": {"$eq": "note"}}, _MAX_NOTES)
        return sorted(hits, key=lambda hit: hit[0].at, reverse=True)

    async def catch_up(self) -> None:
        """Wait until every write can be found, creating the index if there is none."""
        if await self._rest.command(*CATCH_UP, repeatable=True):
            return
        create = ("SEARCH.CREATE", _NAME, "ON", "HASH", "PREFIX", 1, _PREFIX, "EXISTSOK")
        try:
            await self._rest.pipeline((*create, "SCHEMA", *_SCHEMA), CATCH_UP, repeatable=True)
        except Rejected:
            raise AccessDenied(
                f"Upstash would not create the search index {_NAME}. Check that the database at "
                "UPSTASH_REDIS_REST_URL has room for another index."
            ) from None

    async def _query(self, scope: Scope, condition: object, limit: int) -> list[Hit]:
        where = json.dumps({"$and": [{"scope": {"$eq": scope.key}}, condition]})
        command = ("SEARCH.QUERY", _NAME, where, "LIMIT", limit)
        rows = await self._rest.command(*command, repeatable=True)
        if rows is None:
            await self.catch_up()
            rows = await self._rest.command(*command, repeatable=True)
        if rows is None:
            raise Unavailable(f"Upstash has not finished creating the search index {_NAME}.")
        return [
            (self._rest.parse(_EXCERPT, dict(fields).get("excerpt")), score)
            for key, score, fields in self._rest.parse(_ROWS, rows)
            if key.startswith(key_of(scope, "")) and fields
        ]
