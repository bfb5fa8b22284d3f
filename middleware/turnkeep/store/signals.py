"""The evidence that a note answers a message, measured for the notes worth a closer look."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from turnkeep.store.dates import named_spans
from turnkeep.store.embedder import Floats
from turnkeep.store.index import NONE, Index
from turnkeep.store.postings import bm25, rarity
from turnkeep.store.traits import Trait, traits_of
from turnkeep.store.words import terms

Rows = NDArray[np.intp]

_SHORTLIST = 200
_FEEDBACK_NOTES = 5
_MOST_TERMS = 32
_ASKS_WHEN = re.compile(r"\b(?:when|how long|what (?:day|date|month|year))\b", re.IGNORECASE)
# People report a day's events in the days after it, and seldom before.
_DAYS_BEFORE, _DAYS_AFTER = 1, 5


@dataclass(frozen=True, slots=True)
class Search:
    """`vector` is None when ranking by keyword alone."""

    text: str
    today: date
    vector: Floats | None
    by_keyword: bool


@dataclass(frozen=True, slots=True)
class Evidence:
    """Each array has a value for each of `rows`. `cosine` is NaN for a note with no vector."""

    rows: Rows
    signals: dict[str, NDArray[Any]]
    cosine: Floats
    shares_words: NDArray[np.bool_]


def gather(index: Index, search: Search, wanted: int) -> Evidence:
    keywords = _Keywords(index, search.text)
    dated = _dated(index, search)
    similarity = _similarity(index, search.vector, keywords)
    promise = 2 * similarity + keywords.strength * search.by_keyword
    rows = _shortlist(index, promise[:-1] + dated / 2, max(_SHORTLIST, wanted))

    before, after = index["before"][rows], index["after"][rows]
    window = np.stack(
        [rows, before, _next(index["before"], before), after, _next(index["after"], after)]
    )
    traits = index["traits"][rows]
    answers = (before != NONE) & _has(index["traits"][before], Trait.ASKS)
    personal = bool(traits_of(search.text) & Trait.FIRST_PERSON)
    tells_time = _has(traits, Trait.TELLS_TIME)
    signals: dict[str, NDArray[Any]] = {
        "date": dated[rows],
        "first_person": _has(traits, Trait.FIRST_PERSON),
        "own_fact": _has(traits, Trait.STATES_FACT) & personal,
        "tells_time": tells_time,
        "tells_when": tells_time & bool(_ASKS_WHEN.search(search.text)),
        "ends_asking": _has(traits, Trait.ENDS_ASKING),
        "opens": window[2] == NONE,
        "size": np.log(index["size"][rows]),
        **keywords.signals(window, answers),
    }
    cosine = np.full(len(rows), np.nan, np.float32)
    if search.vector is not None:
        vectors, embedded = index.vectors[rows], index["embedded"][rows]
        cosine = np.where(embedded, _dots(vectors, search.vector), cosine)
        own = similarity[rows]
        signals |= {
            "meaning": own,
            "meaning_nearby": similarity[window].max(axis=0),
            "meaning_of_question": similarity[before] * answers,
            "meaning_of_preference": own * _has(traits, Trait.STATES_PREFERENCE),
            "like_the_best": np.where(embedded, _feedback(index, vectors, promise[rows]), own),
        }
    return Evidence(rows, signals, cosine, keywords.strength[rows] > 0)


class _Keywords:
    """Arrays have a spare last cell of zero, which is what `NONE` picks."""

    def __init__(self, index: Index, text: str) -> None:
        found = index.postings.find(sorted(set(terms(text))))
        held = sorted((hits for hits in found if len(hits.rows)), key=lambda hits: len(hits.rows))
        notes = len(index) - index.removed
        whole = sum(rarity(len(hits.rows), notes) for hits in found) or 1.0
        self._count = len(found) or 1
        self._shares = np.zeros(_MOST_TERMS, np.float32)
        self._bits = np.zeros(len(index) + 1, "<u4")
        for place, hits in enumerate(held[:_MOST_TERMS]):
            self._shares[place] = rarity(len(hits.rows), notes) / whole
            self._bits[hits.rows] |= np.uint32(1 << place)
        self.strength = np.append(bm25(held, index["terms"], notes) / whole, np.float32(0))

    def signals(self, window: Rows, answers: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
        """`window` holds the notes, the two before each, and the two after."""
        bits, own = self._bits[window], self.strength[window[0]]
        return {
            "keywords": own / (own.max() or 1),
            "words": _unpacked(bits[0]).sum(axis=1) / self._count,
            "words_so_far": _unpacked(np.bitwise_or.reduce(bits[:3])) @ self._shares,
            "words_nearby": _unpacked(np.bitwise_or.reduce(bits)) @ self._shares,
            "words_of_question": np.maximum(self.strength[window[1]] - own, 0) * answers,
        }


def _similarity(index: Index, vector: Floats | None, keywords: _Keywords) -> Floats:
    """Closeness to the message once what all the scope's notes have in common is taken away."""
    if vector is None:
        return np.zeros_like(keywords.strength)
    centre = index.centre()
    direction = vector - centre
    direction /= max(float(np.linalg.norm(direction)), 1e-6)
    measured = _dots(index.vectors, direction) - centre @ direction
    # A note that has no vector yet is taken to be as close as its words suggest.
    guessed: Floats = np.sqrt(np.minimum(keywords.strength, 1) / np.float32(4))
    np.copyto(guessed[:-1], measured, where=index["embedded"])
    return guessed


def _feedback(index: Index, vectors: Floats, promise: Floats) -> Floats:
    """Closeness to the most promising notes, which often put the subject better than the query."""
    centre = index.centre()
    best = np.argsort(-promise, kind="stable")[:_FEEDBACK_NOTES]
    weights = np.maximum(promise[best], 1e-6) ** 2
    direction = (weights / weights.sum()) @ (vectors[best] - centre)
    closeness: Floats = _dots(vectors, direction) - centre @ direction
    return closeness


def _dated(index: Index, search: Search) -> NDArray[np.float64]:
    closeness = np.zeros(len(index))
    for first, last in named_spans(search.text, search.today):
        early, late = first.toordinal() - index["day"], index["day"] - last.toordinal()
        distance = np.maximum(np.maximum(early / _DAYS_BEFORE, late / _DAYS_AFTER), 0)
        np.maximum(closeness, np.exp(-distance), out=closeness)
    return closeness


def _shortlist(index: Index, promise: NDArray[Any], size: int) -> Rows:
    """The most promising notes, and what was said next to the best of them."""
    rows = np.flatnonzero(index["alive"])
    if len(rows) <= size:
        return rows
    # Ties go to the newer note. Equal values would also make the partition slow.
    order = -promise[rows] - np.linspace(0, 1e-6, len(rows))
    chosen = np.argpartition(order, size)[:size]
    rows = rows[chosen[np.argsort(order[chosen])]]
    best = rows[: size // 5]
    after = index["after"][best]
    rows = np.unique(
        np.concatenate([rows, index["before"][best], after, _next(index["after"], after)])
    )
    kept: Rows = rows[(rows != NONE) & index["alive"][rows]]
    return kept


def _dots(vectors: Floats, vector: Floats) -> Floats:
    # Row by row. For a whole matrix BLAS wakes a thread pool, which is slower on a busy host.
    products: Floats = (vectors[:, None, :] @ vector)[:, 0]
    return products


def _next(links: Rows, rows: Rows) -> Rows:
    return np.where(rows == NONE, NONE, links[rows])


def _has(traits: NDArray[np.uint8], trait: Trait) -> NDArray[np.bool_]:
    return (traits & trait.value).astype(np.bool_)


def _unpacked(bits: NDArray[np.uint32]) -> NDArray[np.uint8]:
    octets = bits.astype("<u4").view(np.uint8)
    return np.unpackbits(octets, bitorder="little").reshape(-1, _MOST_TERMS)
