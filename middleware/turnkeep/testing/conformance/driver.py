"""Calling a provider from plain test code, as the library would."""

import itertools
import uuid
from collections.abc import AsyncIterator, Coroutine, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, TypeVar

import anyio

from turnhooks.loop import submit
from turnkeep.contract import Call, Exchange, Item, Provider, Query
from turnkeep.scope import Scope
from turnkeep.settings import Settings

T = TypeVar("T")

_PROFILE_QUERY: str = Settings.model_fields["recall_query"].default
_POLL_INTERVAL = 0.05


class Driver:
    """Runs each operation on the library's loop. `reported` holds what `Call.report` was given."""

    def __init__(self, provider: Provider, timeout: float = 90.0) -> None:
        self.provider = provider
        self.reported: list[Exception] = []
        self._timeout = timeout
        # An offset, so that a store which keeps only UTC is noticed.
        now = datetime.now(timezone(timedelta(hours=-7))).replace(microsecond=0)
        self._times = (now - timedelta(hours=1, seconds=-step) for step in itertools.count())

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        async def in_time() -> T:
            with anyio.fail_after(self._timeout):
                return await work

        return submit(in_time()).result()

    def collect(self, rows: AsyncIterator[T]) -> list[T]:
        async def gather() -> list[T]:
            return [row async for row in rows]

        return self.run(gather())

    def call(self, scope: Scope) -> Call:
        self.provider.check_scope(scope)
        return Call(scope, str(uuid.uuid4()), self.reported.append)

    def exchange(self, user: str, assistant: str = "", session: str | None = None) -> Exchange:
        """The next exchange: a note, for a provider that takes only those."""
        id, at = str(uuid.uuid4()), next(self._times)
        if self.provider.can("capture"):
            return Exchange(id, at, user, assistant, session)
        return Exchange(id, at, user, session=session, saved=True)

    def write(self, scope: Scope, *texts: str) -> list[Exchange]:
        """Store what a user said, and wait until it can be recalled."""
        return self.store(scope, [self.exchange(text) for text in texts])

    def store(self, scope: Scope, exchanges: Sequence[Exchange]) -> list[Exchange]:
        notes = any(exchange.saved for exchange in exchanges)
        size = 1 if notes else self.provider.max_batch
        starts = range(0, len(exchanges), size)
        self.deliver(*((self.call(scope), exchanges[at : at + size]) for at in starts))
        return list(exchanges)

    def deliver(self, *batches: tuple[Call, Sequence[Exchange]]) -> None:
        self.run(self._deliver(batches))

    def recall(self, scope: Scope, message: str) -> list[Item]:
        """What a turn opening with this message would be offered, in the provider's own mode."""
        mode = self.provider.default_recall
        profile = None if mode == "message" else _PROFILE_QUERY
        live = None if mode == "profile" else message
        if profile and live and self.provider.cache_profile:
            return self.ask(scope, profile, None) + self.ask(scope, None, live)
        return self.ask(scope, profile, live)

    def ask(self, scope: Scope, profile: str | None, message: str | None) -> list[Item]:
        query = Query(profile, message, 1024, datetime.now().astimezone())
        return list(self.run(self.provider.recall(self.call(scope), query)))

    def items(self, scope: Scope) -> list[Item]:
        return self.collect(self.provider.items(self.call(scope)))

    def exchanges(self, scope: Scope, session: str | None = None) -> list[Exchange]:
        return self.collect(self.provider.exchanges(self.call(scope), session))

    def visible(self, scope: Scope, message: str) -> str:
        """All the text that any way of reading the scope gives."""
        texts = [item.text for item in self.recall(scope, message)]
        texts += [item.text for item in self.ask(scope, None, message)]
        if self.provider.can("items"):
            texts += [item.text for item in self.items(scope)]
        if self.provider.can("exchanges"):
            texts += [f"{said.user}\n{said.assistant}" for said in self.exchanges(scope)]
        return "\n".join(texts)

    def forget(self, scope: Scope, id: str) -> set[str] | None:
        sources = self.run(self.provider.forget(self.call(scope), id))
        return None if sources is None else set(sources)

    def erase(self, scope: Scope) -> None:
        self.run(self.provider.erase(self.call(scope)))

    async def _deliver(self, batches: Sequence[tuple[Call, Sequence[Exchange]]]) -> None:
        provider = self.provider
        receipts = [
            await (provider.save(call, said[0]) if said[0].saved else provider.capture(call, said))
            for call, said in batches
        ]
        for (call, _), receipt in zip(batches, receipts, strict=True):
            while receipt is not None and not await provider.confirm(call, receipt):
                await anyio.sleep(_POLL_INTERVAL)
        await provider.catch_up(self.reported.append)
