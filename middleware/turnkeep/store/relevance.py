"""Ordering a profile by what an app's own `recall_query` means, and not only by its words."""

import weakref

from turnkeep.store.embedder import Floats
from turnkeep.store.index import Index

# A clear difference in meaning then outweighs a difference of category.
WEIGHT = 2.0


class Relevance:
    """Scores a fact id against a query. The profile asks again only when given a new one."""

    def __init__(self, index: Index, query: str, vector: Floats) -> None:
        self._index = weakref.proxy(index)
        self._made_for = query, index.space
        self._vector = vector
        self._lacking: list[int] = []

    def __call__(self, fact_id: str) -> float:
        row = self._index.row_of_fact[fact_id]
        if not self._index["embedded"][row]:
            self._lacking.append(row)
        return WEIGHT * float(self._index.vectors[row] @ self._vector)

    def holds_for(self, query: str) -> bool:
        same = self._made_for == (query, self._index.space)
        return same and not self._index["embedded"][self._lacking].any()


_latest: weakref.WeakKeyDictionary[Index, Relevance] = weakref.WeakKeyDictionary()


def relevance_to(index: Index, query: str, vector: Floats) -> Relevance:
    """The same object as last time, unless its scores have changed."""
    if not ((known := _latest.get(index)) and known.holds_for(query)):
        known = _latest[index] = Relevance(index, query, vector)
    return known
