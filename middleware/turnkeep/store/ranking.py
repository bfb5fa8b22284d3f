"""Ordering a scope's notes for a message, and leaving out those that do not bear on it."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from turnkeep.store.index import Index
from turnkeep.store.signals import Search, gather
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
# A preference bears on many requests that are only loosely like it.
_PREFERENCE_LENIENCY = 0.5
_ANSWERED_STRENGTH = 0.3
_ON_THE_DATE = 0.5


class Match(NamedTuple):
    row: int
    score: float
    why: str


def rank(
    index: Index, search: Search, limit: int, min_similarity: float, with_profile: bool
) -> list[Match]:
    """Best first. `with_profile` says that the user's preferences are wanted in any case."""
    if len(index) == index.removed:
        return []
    evidence = gather(index, search, limit)
    rows, signals, cosine = evidence.rows, evidence.signals, evidence.cosine
    mode = _KEYWORD if search.vector is None else _HYBRID if search.by_keyword else _SEMANTIC
    scores = np.array([WEIGHTS[name][mode] for name in signals]) @ np.stack(list(signals.values()))

    lenient = (index["traits"][rows] & Trait.STATES_PREFERENCE.value > 0) & with_profile
    reasons = {
        "shares words": evidence.shares_words & (search.by_keyword | np.isnan(cosine)),
        "close in meaning": cosine >= min_similarity * np.where(lenient, _PREFERENCE_LENIENCY, 1),
        "answers a matching question": (
            signals["words_of_question"] * search.by_keyword >= _ANSWERED_STRENGTH
        ),
        "said around that date": signals["date"] >= _ON_THE_DATE,
    }
    held = np.stack(list(reasons.values()), axis=1)
    relevant = held.any(axis=1)
    relevant &= scores >= scores.max(where=relevant, initial=-np.inf) - _FURTHEST_BEHIND
    places = np.flatnonzero(relevant)
    # Rounded, so that the last bits of a sum do not decide between equals: the newer goes first.
    newest_first = -rows[places], -index["moment"][rows[places]]
    places = places[np.lexsort((*newest_first, -scores[places].round(3)))][:limit]
    return [
        Match(row, score, ", ".join(compress(reasons, holds)))
        for row, score, holds in zip(
            rows[places].tolist(), scores[places].tolist(), held[places].tolist(), strict=True
        )
    ]
