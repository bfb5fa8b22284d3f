"""How well each of a scope's notes answers a message."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from turnkeep.store.embedder import Floats
from turnkeep.store.index import Index
from turnkeep.store.postings import bm25
from turnkeep.store.words import terms


@dataclass(frozen=True, slots=True)
class Search:
    text: str
    vector: Floats | None
    by_keyword: bool
    min_similarity: float


@dataclass(frozen=True, slots=True)
class Match:
    row: int
    score: float
    why: str


def rank(index: Index, search: Search, limit: int) -> list[Match]:
    keyword = bm25(index.postings.find(sorted(set(terms(search.text)))), index["terms"])
    score = keyword / max(keyword.max(), 1e-6)
    relevant = keyword > 0
    if search.vector is not None:
        similarity = index.vectors @ search.vector
        relevant |= similarity >= search.min_similarity
        score = score + 2 * similarity
    rows: NDArray[np.intp] = np.flatnonzero(relevant & index["alive"])
    rows = rows[np.lexsort((-rows, -score[rows]))][:limit]
    return [Match(row, float(score[row]), "keyword" if keyword[row] else "meaning") for row in rows]
