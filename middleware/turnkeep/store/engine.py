"""One process's working parts of a store."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from turnhooks.database import Database
from turnhooks.loop import in_thread
from turnkeep.contract import Call, Exchange, Item, Query
from turnkeep.errors import Failure, NotFound
from turnkeep.profile import LlmExtractor
from turnkeep.scope import Scope
from turnkeep.store import listing
from turnkeep.store.backfill import Backfill
from turnkeep.store.backlog import Backlog
from turnkeep.store.cache import IndexCache
from turnkeep.store.distilling import Distiller
from turnkeep.store.embedder import Embedder
from turnkeep.store.local_model import LocalModel
from turnkeep.store.notes import notes_of
from turnkeep.store.options import DEFAULT_MODEL, Ranking, StoreOptions
from turnkeep.store.remote_model import RemoteModel
from turnkeep.store.schema import Dialect
from turnkeep.store.scrubbing import Scrubber
from turnkeep.store.searcher import Searcher
from turnkeep.store.tables import Tables
from turnkeep.store.worker import Report, Worker


class Engine:
    def __init__(
        self,
        open_database: Callable[[], Database],
        dialect: Dialect,
        options: StoreOptions,
        ranking: Ranking,
        extractor: LlmExtractor | None,
    ) -> None:
        self.tables = tables = Tables(open_database(), dialect)
        self._scrubber = Scrubber(tables, open_database)
        self._options = options
        self._extractor = extractor
        self._embedder = None if ranking == "keyword" else _embedder(options)
        self._cache = IndexCache(tables, options.index_cache_mb * 2**20)
        self._backlog = Backlog(tables)
        self._backfill = self._embedder and Backfill(self._backlog, self._embedder)
        self._searcher = Searcher(self._cache, self._embedder, ranking, options.min_similarity)
        self._pruned = False
        self._upkeep = Worker(lambda report: in_thread(self._keep_up))
        # In the order that one makes work for the next.
        self._indexers = [
            *([Worker(Distiller(self._backlog, self._cache, extractor).step)] if extractor else []),
            *([Worker(self._backfill.step)] if self._backfill else []),
        ]

    async def recall(self, call: Call, query: Query) -> list[Item]:
        if oldest_kept := self._options.oldest_kept():
            await in_thread(self._prune, call.scope.key, oldest_kept, None)
        items, space, unembedded = await self._searcher.search(call, query)
        if self._backfill and space:
            self._backfill.want(space, unembedded)
        self._wake(call, has_work=bool(unembedded))
        return items

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> None:
        await in_thread(self._add, call.scope, exchanges)
        self._wake(call, has_work=True)

    async def catch_up(self, report: Report) -> None:
        if not await in_thread(self.tables.database.exists):
            return
        faults: list[Exception] = []
        for worker in (self._upkeep, *self._indexers):
            try:
                await worker.finish(report)
            except Failure as fault:
                faults.append(fault)
        for other in faults[1:]:
            report(other)
        if faults:
            raise faults[0]

    def items(self, scope: str) -> list[Item]:
        with self._cache.current(scope) as index:
            return listing.all_items(index, datetime.now(UTC))

    def forget(self, scope: str, id: str) -> list[str]:
        with self._cache.current(scope) as index:
            sources = listing.sources_of(index, id)
        gone = self.tables.forget(scope, sources) if sources else []
        # Also when nothing was found: this may be the retry of a call whose scrub failed.
        self._wipe(scope)
        if not gone:
            raise NotFound("This user has no memory with that id.")
        return gone

    def erase(self, scope: str) -> None:
        if self.tables.database.exists():
            self.tables.erase(scope)
        self._wipe(scope)

    async def close(self) -> None:
        for worker in (self._upkeep, *self._indexers):
            await worker.stop()
        if self._embedder:
            await self._embedder.close()
        if self._extractor:
            await self._extractor.close()
        await in_thread(self.tables.database.close)

    def _add(self, scope: Scope, exchanges: Sequence[Exchange]) -> None:
        cut = [(exchange, notes) for exchange in exchanges if (notes := notes_of(exchange))]
        if cut:
            self.tables.add(scope, cut, distil=self._extractor is not None)
            self._prune(scope.key, self._options.oldest_kept(), self._options.max_exchanges)

    def _wake(self, call: Call, has_work: bool) -> None:
        if first_use := call.scope.namespace not in self._backlog.served:
            self._backlog.served |= {call.scope.namespace}
        self._upkeep.wake(call.report, first_use)
        for worker in self._indexers:
            worker.wake(call.report, has_work or first_use)

    def _keep_up(self) -> bool:
        oldest_kept = self._options.oldest_kept()
        outlived = self._backlog.scopes_older_than(oldest_kept) if oldest_kept else ()
        for scope in outlived:
            self._prune(scope, oldest_kept, None)
        if outlived or self._backlog.recut():
            return True
        self._scrubber.settle()
        if self._pruned:
            self.tables.database.scrub()
            self._pruned = False
        return False

    def _prune(self, scope: str, before: float | None, keep: int | None) -> None:
        if self.tables.prune(scope, before, keep):
            self._pruned = True

    def _wipe(self, scope: str) -> None:
        self._cache.drop(scope)
        self._scrubber.settle()


def _embedder(options: StoreOptions) -> Embedder:
    model = options.embedding_model or DEFAULT_MODEL
    service = options.embedding_service()
    return RemoteModel(service, model, options.embedding_timeout) if service else LocalModel(model)
