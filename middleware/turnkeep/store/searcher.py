"""Answering one recall: embed what can be, bring the index up to date, rank, and select."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from turnhooks.loop import in_thread
from turnkeep.bounded import Bounded
from turnkeep.contract import Call, Item, Query
from turnkeep.errors import Failure, Unavailable
from turnkeep.settings import Settings
from turnkeep.store.cache import IndexCache
from turnkeep.store.embedder import Deferred, Embedder, Vectors
from turnkeep.store.index import Index
from turnkeep.store.options import Ranking
from turnkeep.store.ranking import Match, rank
from turnkeep.store.relevance import relevance_to
from turnkeep.store.selection import most_items, select
from turnkeep.store.signals import Search
from turnkeep.text import focus

QUERY_BYTES = 1000
# The profile's own order already answers this one.
_DEFAULT_PROFILE_QUERY = Settings.model_fields["recall_query"].default


class Found(NamedTuple):
    """`unembedded` numbers the scope's notes that had no vector in `space`."""

    items: list[Item]
    space: str | None
    unembedded: list[int]


class Searcher:
    def __init__(
        self,
        cache: IndexCache,
        embedder: Embedder | None,
        ranking: Ranking,
        min_similarity: float | None,
    ) -> None:
        self._cache = cache
        self._embedder = embedder
        self._ranking = ranking
        self._min_similarity = min_similarity
        self._profile_queries: Bounded[str | None, Vectors] = Bounded(16)

    async def search(self, call: Call, query: Query) -> Found:
        query = replace(query, message=focus(query.message or "", QUERY_BYTES).strip())
        message = profile = None
        try:
            if self._embedder and query.message:
                message = await self._embedder.embed_query(query.message)
            known = (
                query.profile == _DEFAULT_PROFILE_QUERY or query.profile in self._profile_queries
            )
            if self._embedder and query.profile and not known:
                profile = await self._embedder.embed_query(query.profile)
        except Failure as fault:
            call.report(_fell_back(fault))
        return await in_thread(self._search, call, query, message, profile)

    def _search(
        self, call: Call, query: Query, message: Deferred | None, profile: Deferred | None
    ) -> Found:
        of_message = None
        try:
            of_message = message() if message else None
            if profile:
                self._profile_queries.put(query.profile, profile())
        except Failure as fault:
            call.report(_fell_back(fault))
        of_profile = self._profile_queries.get(query.profile)
        if of_message and of_profile and of_message.space != of_profile.space:
            self._profile_queries.clear()
            of_profile = None
        like = of_message or of_profile
        with self._cache.current(call.scope.key, like) as index:
            matches = self._matches(index, query, of_message)
            items = select(index, query, _profile(index, query, of_profile), matches)
            return Found(items, like.space, index.unembedded()) if like else Found(items, None, [])

    def _matches(self, index: Index, query: Query, vectors: Vectors | None) -> list[Match]:
        if not query.message:
            return []
        vector = vectors.rows[0] if vectors else None
        by_keyword = vector is None or self._ranking == "hybrid"
        search = Search(query.message, query.at.date(), vector, by_keyword)
        return rank(index, search, most_items(query), self._min_similarity, bool(query.profile))


def _profile(index: Index, query: Query, vectors: Vectors | None) -> Sequence[Item]:
    if not query.profile:
        return ()
    relevance = relevance_to(index, query.profile, vectors.rows[0]) if vectors else None
    return index.profile.current(query.at, query.profile, relevance)


def _fell_back(fault: Failure) -> Unavailable:
    return Unavailable(f"Recall ranked by keyword alone. {fault}")
