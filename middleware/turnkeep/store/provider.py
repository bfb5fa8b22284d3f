"""The provider contract, for any database that `Tables` can use."""

from collections.abc import AsyncIterator, Callable, Collection, Sequence
from typing import TYPE_CHECKING, Unpack

from turnhooks.database import Database
from turnhooks.loop import in_thread
from turnhooks.process import PerProcess
from turnkeep.contract import Call, Exchange, Item, Provider, Query
from turnkeep.errors import UsageError
from turnkeep.profile import LlmExtractor
from turnkeep.scope import Scope
from turnkeep.store.options import StoreArguments, StoreOptions
from turnkeep.store.schema import Dialect

if TYPE_CHECKING:
    from turnkeep.store.engine import Engine


class Store(Provider):
    """`ranking` is the one in force: "keyword", "semantic" or "hybrid"."""

    default_recall = "both"
    max_batch = 64
    # The profile and the matches share a budget, so they are chosen together.
    cache_profile = False
    merges_repeats = True

    def __init__(self, dialect: Dialect, **options: Unpack[StoreArguments]) -> None:
        if unknown := options.keys() - StoreArguments.__optional_keys__:
            known = ", ".join(sorted(StoreArguments.__optional_keys__))
            raise UsageError(f"{min(unknown)!r} is not an option. The store's own are: {known}.")
        self._extractor = options.pop("extractor", None) or LlmExtractor.from_environment()
        self.options = StoreOptions.load(**options)
        self.ranking = self.options.ranking_in_force()
        self.options.embedding_service()  # A bad URL or key is raised now, not in a turn.
        self._dialect = dialect
        self._engines = PerProcess(self._new_engine)

    async def recall(self, call: Call, query: Query) -> Sequence[Item]:
        return await (await self._engine()).recall(call, query)

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> None:
        await (await self._engine()).capture(call, exchanges)

    async def save(self, call: Call, note: Exchange) -> None:
        await self.capture(call, [note])

    async def catch_up(self, report: Callable[[Exception], None]) -> None:
        await (await self._engine()).catch_up(report)

    async def items(self, call: Call) -> AsyncIterator[Item]:
        for item in await in_thread((await self._engine()).items, call.scope.key):
            yield item

    async def exchanges(self, call: Call, session: str | None = None) -> AsyncIterator[Exchange]:
        tables, position = (await self._engine()).tables, None
        while page := await in_thread(tables.exchanges_after, call.scope.key, session, position):
            position = page[-1][0]
            for _, exchange in page:
                yield exchange

    async def scopes(self) -> AsyncIterator[Scope]:
        tables, key = (await self._engine()).tables, ""
        while page := await in_thread(tables.scopes_after, key):
            key = page[-1].key
            for scope in page:
                yield scope

    async def forget(self, call: Call, id: str) -> Collection[str]:
        return await in_thread((await self._engine()).forget, call.scope.key, id)

    async def erase(self, call: Call) -> None:
        await in_thread((await self._engine()).erase, call.scope.key)

    async def close(self) -> None:
        if engine := self._engines.pop():
            await engine.close()

    def _database(self) -> Database:
        raise NotImplementedError

    async def _engine(self) -> "Engine":
        return self._engines.peek() or await in_thread(self._engines.get)

    def _new_engine(self) -> "Engine":
        from turnkeep.store.engine import Engine

        return Engine(self._database, self._dialect, self.options, self.ranking, self._extractor)
