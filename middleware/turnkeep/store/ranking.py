"""Ordering a scope's notes for a message, and leaving out those that do not bear on it."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from turnkeep.store.index import Index
from turnkeep.store.signals import Evidence, Search, gather
from turnkeep.store.traits import Trait

# A score is a weighted sum, roughly the log odds that a byte spent on the note is well spent.
WEIGHTS: dict[str, tuple[float, float, float]] = {
    # signal: (hybrid, keyword, semantic)
    "date": (3.9, 3.7, 4.5),
    "first_person": (0.9, 0.8, 1.2),
    "own_fact": (2.7, 4.1, 1.7),
    "tells_time": (0.6, 0.3, 0.9),
    "tells_when": (1.8, 1.7, 1.8),
    "ends_asking": (-0.8, -0.8, -0.9),
    "opens": (0.6, 0.1, 0.8),
    "size": (-0.7, -0.7, -0.7),
    "keywords": (0.0, 1.1, 0.0),
    "words": (3.1, 4.0, 0.0),
    "words_so_far": (2.2, 2.9, 0.0),
    "words_nearby": (2.2, 3.9, 0.0),
    "words_of_question": (2.7, 4.0, 0.0),
    "meaning": (3.5, 0.0, 7.6),
    "meaning_nearby": (4.4, 0.0, 7.5),
    "meaning_of_question": (1.7, 0.0, 3.1),
    "meaning_of_preference": (2.0, 0.0, 1.2),
    "like_the_best": (2.0, 0.0, 1.2),
}
_HYBRID, _KEYWORD, _SEMANTIC = range(3)
_FURTHEST_BEHIND = 10.0
_CLOSE = 0.2
# A preference bears on many requests that are only loosely like it.
_CLOSE_FOR_A_PREFERENCE = 0.1
_GUESSES = 3
_ANSWERED_STRENGTH = 0.3
_ON_THE_DATE = 0.5


class Match(NamedTuple):
    row: int
    score: float
    why: str


def rank(
    index: Index, search: Search, limit: int, min_similarity: float | None, with_profile: bool
) -> list[Match]:
    """Best first. `with_profile` says that the profile is being recalled too."""
    if len(index) == index.removed:
        return []
    evidence = gather(index, search, limit)
    rows, signals = evidence.rows, evidence.signals
    mode = _KEYWORD if search.vector is None else _HYBRID if search.by_keyword else _SEMANTIC
    scores = np.array([WEIGHTS[name][mode] for name in signals]) @ np.stack(list(signals.values()))

    reasons = _reasons(index, search, evidence, min_similarity, with_profile)
    held = (1 << np.arange(len(reasons))) @ np.stack(list(reasons.values()))
    relevant = held > 0
    in_reach = scores >= scores.max(where=relevant, initial=-np.inf) - _FURTHEST_BEHIND
    places = np.flatnonzero(relevant & (in_reach | (signals["words"] == 1)))
    # Rounded, so that the last bits of a sum do not decide between equals: the newer goes first.
    newest_first = -rows[places], -index["moment"][rows[places]]
    places = places[np.lexsort((*newest_first, -scores[places].round(3)))][:limit]
    if not (len(places) or with_profile) and min_similarity is None:
        return _nearest(evidence, scores)
    whys = map(_whys(tuple(reasons)).__getitem__, held[places].tolist())
    return list(map(Match, rows[places].tolist(), scores[places].tolist(), whys))


@functools.cache
def _whys(reasons: tuple[str, ...]) -> list[str]:
    """The words for each set of reasons, by its bits."""
    return [
        ", ".join(reason for place, reason in enumerate(reasons) if bits >> place & 1)
        for bits in range(1 << len(reasons))
    ]


def _reasons(
    index: Index, search: Search, evidence: Evidence, floor: float | None, with_profile: bool
) -> dict[str, NDArray[np.bool_]]:
    """Each way for a note to be relevant, and for which notes it holds."""
    cosine, signals = evidence.cosine, evidence.signals
    lenient = (index["traits"][evidence.rows] & Trait.STATES_PREFERENCE.value > 0) & with_profile
    floors = np.where(lenient, _CLOSE_FOR_A_PREFERENCE, _CLOSE) if floor is None else floor
    answers = signals["words_of_question"] >= _ANSWERED_STRENGTH
    return {
        "shares words": evidence.shares_words & (search.by_keyword | np.isnan(cosine)),
        "close in meaning": cosine >= floors,
        "answers a matching question": answers & search.by_keyword,
        "said around that date": signals["date"] >= _ON_THE_DATE,
    }


def _nearest(evidence: Evidence, scores: NDArray[np.float64]) -> list[Match]:
    """A small model can miss a loose paraphrase, so a search alone still gets its best guesses."""
    return [
        Match(int(evidence.rows[place]), float(scores[place]), "nearest in meaning, but not close")
        for place in np.argsort(-evidence.cosine)[:_GUESSES]
        if evidence.cosine[place] > 0
    ]
