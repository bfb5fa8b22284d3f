"""One process's working parts of a store."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from turnhooks.database import Database
from turnhooks.loop import in_thread
from turnkeep.bounded import Bounded
from turnkeep.contract import Call, Exchange, Item, Query
from turnkeep.errors import Failure, NotFound, Unavailable
from turnkeep.profile import LlmExtractor
from turnkeep.scope import Scope
from turnkeep.settings import Settings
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
from turnkeep.store.ranking import Match, rank
from turnkeep.store.relevance import relevance_to
from turnkeep.store.remote_model import RemoteModel
from turnkeep.store.schema import Dialect
from turnkeep.store.scrubbing import Scrubber
from turnkeep.store.selection import most_items, select
from turnkeep.store.signals import Search
from turnkeep.store.tables import Tables
from turnkeep.store.worker import Report, Worker
from turnkeep.text import focus

QUERY_BYTES = 1000
_DEFAULT_PROFILE_QUERY = Settings.model_fields["recall_query"].default


class _Meaning(NamedTuple):
    """The vectors of a query's two parts, where they could be had."""

    message: Vectors | None = None
    profile: Vectors | None = None

    @property
    def any(self) -> Vectors | None:
        return self.message or self.profile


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
        self._ranking = ranking
        self._extractor = extractor
        self._embedder = None if ranking == "keyword" else _embedder(options)
        self._cache = IndexCache(tables, options.index_cache_mb * 2**20)
        self._backlog = Backlog(tables)
        self._backfill = self._embedder and Backfill(self._backlog, self._embedder)
        self._profile_queries: Bounded[str, Vectors | None] = Bounded(16)
        self._pruned = False
        self._upkeep = Worker(lambda report: in_thread(self._keep_up))
        # In the order that one makes work for the next.
        self._indexers = [
            *([Worker(Distiller(self._backlog, self._cache, extractor).step)] if extractor else []),
            *([Worker(self._backfill.step)] if self._backfill else []),
        ]

    async def recall(self, call: Call, query: Query) -> list[Item]:
        query = replace(query, message=focus(query.message or "", QUERY_BYTES).strip())
        meaning = await self._meaning_of(query, call.report)
        items, unembedded = await in_thread(self._recall, call.scope.key, query, meaning)
        if self._backfill and meaning.any:
            self._backfill.want(meaning.any.space, unembedded)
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

    async def _meaning_of(self, query: Query, report: Report) -> _Meaning:
        if not self._embedder:
            return _Meaning()
        try:
            message = await self._embedder.embed_query(query.message) if query.message else None
            # The profile's own order already answers the default query.
            if not query.profile or query.profile == _DEFAULT_PROFILE_QUERY:
                return _Meaning(message)
            profile = self._profile_queries.get(query.profile)
            if not profile or (message and message.space != profile.space):
                profile = await self._embedder.embed_query(query.profile)
                self._profile_queries.put(query.profile, profile)
            return _Meaning(message, profile)
        except Failure as fault:
            report(Unavailable(f"Recall ranked by keyword alone. {fault}"))
            return _Meaning()

    def _recall(self, scope: str, query: Query, meaning: _Meaning) -> tuple[list[Item], list[int]]:
        self._prune(scope, self._options.oldest_kept(), None)
        with self._cache.current(scope, meaning.any) as index:
            matches = self._matches(index, query, meaning.message)
            items = select(index, query, _profile(index, query, meaning.profile), matches)
            return items, index.unembedded() if meaning.any else []

    def _matches(self, index: Index, query: Query, vectors: Vectors | None) -> list[Match]:
        if not query.message:
            return []
        vector = vectors.rows[0] if vectors else None
        by_keyword = vector is None or self._ranking == "hybrid"
        search = Search(query.message, query.at.date(), vector, by_keyword)
        floor = self._options.min_similarity
        return rank(index, search, most_items(query), floor, with_profile=bool(query.profile))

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


def _profile(index: Index, query: Query, vectors: Vectors | None) -> Sequence[Item]:
    if not query.profile:
        return ()
    comparable = vectors and vectors.space == index.space
    relevance = (
        relevance_to(index, query.profile, vectors.rows[0]) if vectors and comparable else None
    )
    return index.profile.current(query.at, query.profile, relevance)


def _embedder(options: StoreOptions) -> Embedder:
    model = options.embedding_model or DEFAULT_MODEL
    service = options.embedding_service()
    return RemoteModel(service, model, options.embedding_timeout) if service else LocalModel(model)
