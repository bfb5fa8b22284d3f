"""BM25 over one scope's notes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from turnkeep.store.embedder import Floats

TERM = np.dtype("<u4")
SATURATION = 1.2
LENGTH_BIAS = 0.5


@dataclass(frozen=True, slots=True)
class Hits:
    """The rows that hold one term, and how often each does."""

    rows: NDArray[np.int32]
    counts: Floats


class _Segment:
    """A run of notes, as (term, row) pairs in order."""

    def __init__(self, pairs: NDArray[np.uint64], counts: Floats) -> None:
        self.terms = (pairs >> np.uint64(32)).astype(np.uint32)
        self.rows = pairs.astype(np.int32)
        self.counts = counts

    def joined(self, later: "_Segment") -> "_Segment":
        pairs = np.concatenate([_pairs(part.terms, part.rows) for part in (self, later)])
        order = np.argsort(pairs, kind="stable")
        return _Segment(pairs[order], np.concatenate([self.counts, later.counts])[order])


class Postings:
    """Segments merge as they reach a like size, so adding a note never re-sorts the rest."""

    def __init__(self) -> None:
        self._segments: list[_Segment] = []

    @property
    def nbytes(self) -> int:
        return 3 * sum(segment.terms.nbytes for segment in self._segments)

    def add(self, first_row: int, notes: Sequence[bytes]) -> None:
        lengths = [len(terms) // TERM.itemsize for terms in notes]
        rows = np.repeat(np.arange(first_row, first_row + len(notes), dtype=np.int32), lengths)
        terms = np.frombuffer(b"".join(notes), TERM)
        pairs, counts = np.unique(_pairs(terms, rows), return_counts=True)
        segment = _Segment(pairs, counts.astype(np.float32))
        while self._segments and len(self._segments[-1].terms) < 8 * len(segment.terms):
            segment = self._segments.pop().joined(segment)
        self._segments.append(segment)

    def keep_only(self, alive: NDArray[np.bool_]) -> None:
        for part in self._segments:
            kept = alive[part.rows]
            part.terms, part.rows, part.counts = (
                part.terms[kept],
                part.rows[kept],
                part.counts[kept],
            )

    def find(self, terms: Sequence[int]) -> list[Hits]:
        wanted = np.array(terms, np.uint32)
        spans = [
            map(slice, part.terms.searchsorted(wanted), part.terms.searchsorted(wanted, "right"))
            for part in self._segments
        ]
        return [
            Hits(
                np.concatenate([p.rows[s] for p, s in zip(self._segments, found, strict=True)]),
                np.concatenate([p.counts[s] for p, s in zip(self._segments, found, strict=True)]),
            )
            for found in zip(*spans, strict=True)
        ]


def rarity(holders: int, total: int) -> float:
    return float(np.log1p((max(total - holders, 0) + 0.5) / (holders + 0.5)))


def bm25(found: Sequence[Hits], lengths: Floats, notes: int) -> Floats:
    scores = np.zeros(len(lengths), np.float32)
    usual = lengths.sum() / notes
    for hits in found:
        weight = rarity(len(hits.rows), notes) * (SATURATION + 1)
        damping = SATURATION * (1 - LENGTH_BIAS + LENGTH_BIAS * lengths[hits.rows] / usual)
        scores[hits.rows] += weight * hits.counts / (hits.counts + damping)
    return scores


def _pairs(terms: NDArray[np.uint32], rows: NDArray[np.int32]) -> NDArray[np.uint64]:
    pairs: NDArray[np.uint64] = terms.astype(np.uint64) << np.uint64(32) | rows.astype(np.uint64)
    return pairs
