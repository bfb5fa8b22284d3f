"""A provider that keeps everything in a dictionary, and notes what it was asked."""

import re
import uuid
from collections.abc import AsyncIterator, Collection, Sequence
from dataclasses import dataclass

import anyio

from turnkeep.contract import Call, Exchange, Item, Kind, Provider, Query
from turnkeep.errors import NotFound
from turnkeep.scope import Identity, Scope


@dataclass(frozen=True, slots=True)
class Recalled:
    """One answered recall: for whom, with what message, and the texts that came back."""

    user: Identity
    message: str | None
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Retained:
    """One stored exchange, after stripping and redaction."""

    user: Identity
    message: str
    reply: str = ""


class InMemory(Provider):
    """Recalls all that a user said, newest first, so a test never depends on ranking.

    Set `delay` to slow every operation by that many seconds, and `failure` to an exception for
    every operation to raise. `recalled` and `retained` list what succeeded, oldest first.
    """

    name = "in_memory"
    default_recall = "both"
    max_batch = 100
    # A cached profile is refreshed in the background, which would make `recalled` a race.
    cache_profile = False

    def __init__(self, *, delay: float = 0.0, failure: Exception | None = None) -> None:
        self.delay = delay
        self.failure = failure
        self.recalled: list[Recalled] = []
        self.retained: list[Retained] = []
        self._id = uuid.uuid4()
        self._scopes: dict[str, Scope] = {}
        self._stored: dict[str, dict[str, Exchange]] = {}

    @property
    def address(self) -> str:
        return f"{self.name}:{self._id}"

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        await self._obey_switches()
        wanted = _words(query.message or "")
        items = [
            _item(exchange, "match" if wanted & _words(exchange.user) else "profile")
            for exchange in reversed(self._of(call))
            if exchange.user
        ]
        found = [item for item in items if item.kind == "match"]
        found += [item for item in items if item.kind == "profile" and query.profile]
        texts = tuple(item.text for item in found)
        self.recalled.append(Recalled(call.scope.value, query.message, texts))
        return found

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> None:
        await self._obey_switches()
        self._scopes[call.scope.key] = call.scope
        stored = self._stored.setdefault(call.scope.key, {})
        for exchange in exchanges:
            if exchange.id not in stored:
                stored[exchange.id] = exchange
                self.retained.append(Retained(call.scope.value, exchange.user, exchange.assistant))

    async def save(self, call: Call, note: Exchange) -> None:
        await self.capture(call, [note])

    async def items(self, call: Call) -> AsyncIterator[Item]:
        async for exchange in self.exchanges(call):
            if exchange.user:
                yield _item(exchange, "profile")

    async def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        await self._obey_switches()
        for exchange in self._of(call):
            if session in (None, exchange.session):
                yield exchange

    async def scopes(self) -> AsyncIterator[Scope]:
        await self._obey_switches()
        for scope in [self._scopes[key] for key, stored in self._stored.items() if stored]:
            yield scope

    async def forget(self, call: Call, id: str) -> Collection[str]:
        await self._obey_switches()
        if not self._stored.get(call.scope.key, {}).pop(id, None):
            raise NotFound("This user has no memory with that id.")
        return [id]

    async def erase(self, call: Call) -> None:
        await self._obey_switches()
        self._stored.pop(call.scope.key, None)

    def _of(self, call: Call) -> list[Exchange]:
        stored = self._stored.get(call.scope.key, {})
        return sorted(stored.values(), key=lambda exchange: exchange.at)

    async def _obey_switches(self) -> None:
        if self.delay:
            await anyio.sleep(self.delay)
        if failure := self.failure:
            raise failure.with_traceback(None)


def _item(exchange: Exchange, kind: Kind) -> Item:
    return Item(
        exchange.user,
        id=exchange.id,
        at=exchange.at,
        kind=kind,
        speaker="user",
        source=exchange.id,
        session=exchange.session,
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
