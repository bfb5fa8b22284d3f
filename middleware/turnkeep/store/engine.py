"""One process's working parts of a store."""

from collections.abc import Sequence
from datetime import UTC, datetime

from turnhooks.loop import in_thread
from turnkeep.contract import Call, Exchange, Item, Query
from turnkeep.errors import Failure, NotFound, Unavailable
from turnkeep.profile import LlmExtractor
from turnkeep.scope import Scope
from turnkeep.store import listing
from turnkeep.store.backfill import Backfill
from turnkeep.store.backlog import Backlog
from turnkeep.store.cache import IndexCache
from turnkeep.store.distilling import Distiller
from turnkeep.store.embedder import Embedder, Vectors
from turnkeep.store.index import Index
from turnkeep.store.local_model import LocalModel
from turnkeep.store.notes import notes_of
from turnkeep.store.options import DEFAULT_MODEL, Ranking, StoreOptions
from turnkeep.store.ranking import Search, rank
from turnkeep.store.remote_model import RemoteModel
from turnkeep.store.selection import most_items, select
from turnkeep.store.tables import Tables
from turnkeep.store.worker import Report, Worker
from turnkeep.text import focus

QUERY_BYTES = 1000


class Engine:
    def __init__(
        self,
        tables: Tables,
        options: StoreOptions,
        ranking: Ranking,
        extractor: LlmExtractor | None,
    ) -> None:
        self.tables = tables
        self._options = options
        self._ranking = ranking
        self._extractor = extractor
        self._embedder = None if ranking == "keyword" else _embedder(options)
        self._cache = IndexCache(tables, options.index_cache_mb * 2**20)
        self._backlog = Backlog(tables)
        self._backfill = self._embedder and Backfill(self._backlog, self._embedder)
        self._unscrubbed = False
        self._upkeep = Worker(lambda report: in_thread(self._keep_up))
        # In the order that one makes work for the next.
        self._indexers = [
            *([Worker(Distiller(self._backlog, self._cache, extractor).step)] if extractor else []),
            *([Worker(self._backfill.step)] if self._backfill else []),
        ]

    async def recall(self, call: Call, query: Query) -> list[Item]:
        text = focus(query.message or "", QUERY_BYTES).strip()
        vectors = await self._embed_query(text, call.report) if text else None
        items, unembedded = await in_thread(self._recall, call.scope.key, query, text, vectors)
        if self._backfill and vectors:
            self._backfill.want(vectors.space, unembedded)
        if items or unembedded:
            self._wake(call.report, has_work=bool(unembedded))
        return items

    async def capture(self, call: Call, exchanges: Sequence[Exchange]) -> None:
        await in_thread(self._add, call.scope, exchanges)
        self._wake(call.report, has_work=True)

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

    async def _embed_query(self, text: str, report: Report) -> Vectors | None:
        try:
            return await self._embedder.embed_query(text) if self._embedder else None
        except Failure as fault:
            report(Unavailable(f"Recall ranked by keyword alone. {fault}"))
            return None

    def _recall(
        self, scope: str, query: Query, text: str, vectors: Vectors | None
    ) -> tuple[list[Item], list[int]]:
        if oldest_kept := self._options.oldest_kept():
            self._prune(scope, oldest_kept, None)
        with self._cache.current(scope, vectors) as index:
            if not len(index):
                return [], []
            items = self._choose(index, query, text, vectors)
            return items, index.unembedded() if vectors else []

    def _choose(self, index: Index, query: Query, text: str, vectors: Vectors | None) -> list[Item]:
        vector = vectors.rows[0] if vectors else None
        search = Search(text, vector, self._ranking != "semantic", self._options.min_similarity)
        matches = rank(index, search, most_items(query)) if text else []
        profile = index.profile.current(query.at, query.profile) if query.profile else ()
        return select(index, query, profile, matches)

    def _add(self, scope: Scope, exchanges: Sequence[Exchange]) -> None:
        cut = [(exchange, notes) for exchange in exchanges if (notes := notes_of(exchange))]
        if cut:
            self.tables.add(scope, cut, distil=self._extractor is not None)
            self._prune(scope.key, self._options.oldest_kept(), self._options.max_exchanges)

    def _wake(self, report: Report, has_work: bool) -> None:
        self._upkeep.wake(report, has_work=False)
        for worker in self._indexers:
            worker.wake(report, has_work)

    def _keep_up(self) -> bool:
        oldest_kept = self._options.oldest_kept()
        outlived = self._backlog.scopes_older_than(oldest_kept) if oldest_kept else ()
        for scope in outlived:
            self._prune(scope, oldest_kept, None)
        if outlived or self._backlog.recut():
            return True
        if self._unscrubbed:
            self.tables.database.scrub()
            self._unscrubbed = False
        return False

    def _prune(self, scope: str, before: float | None, keep: int | None) -> None:
        if self.tables.prune(scope, before, keep):
            self._unscrubbed = True

    def _wipe(self, scope: str) -> None:
        self._cache.drop(scope)
        if self.tables.database.exists():
            self.tables.database.scrub()


def _embedder(options: StoreOptions) -> Embedder:
    model = options.embedding_model or DEFAULT_MODEL
    service = options.embedding_service()
    return RemoteModel(service, model, options.embedding_timeout) if service else LocalModel(model)
