"""The order in which current facts claim the budget, kept up to date one change at a time."""

import bisect
from collections.abc import Callable, Iterable, Mapping
from itertools import chain

from turnkeep.contract import Item
from turnkeep.profile.fact import Category, Fact
from turnkeep.profile.wording import stems

Relevance = Callable[[str], float]
Shown = tuple[Fact, Item]
_Key = tuple[int, float, float, str]

_ESSENTIAL, _STABLE, _CONTEXT, _FOREIGN_PERSONAL, _FOREIGN, _END = range(6)
# A category's band, and its weight there. A word shared with the query outweighs a category.
_PLACES: dict[Category, tuple[int, float]] = {
    "safety": (_ESSENTIAL, 0.4),
    "instruction": (_ESSENTIAL, 0.2),
    "saved": (_STABLE, 0.4),
    "identity": (_STABLE, 0.3),
    "preference": (_STABLE, 0.25),
    "detail": (_STABLE, 0.0),
    "context": (_CONTEXT, 0.0),
    "foreign_personal": (_FOREIGN_PERSONAL, 0.0),
    "foreign": (_FOREIGN, 0.0),
}
_QUERY_WORD_WEIGHT = 0.5
_LEADING_STABLE = 5
_LEADING_CONTEXT = 3
_LAST_FOREIGN_PERSONAL = 8
_LAST_FOREIGN = 3
_WORTH_SORTING = 256


class Ordering:
    def __init__(self, query: str | None, relevance: Relevance | None) -> None:
        self.query = query
        self.relevance = relevance
        self._query_words = frozenset(stems((query or "").lower()))
        self._key_of: dict[str, _Key] = {}
        self._keys: list[_Key] = []
        self._items: list[Item] = []
        self.items: tuple[Item, ...] = ()

    def update(self, changed: Iterable[str], shown: Mapping[str, Shown]) -> None:
        """Bring these fact ids in line with `shown`, which lacks those that have left."""
        changed = list(changed)
        if len(changed) > _WORTH_SORTING:
            self._sort(changed, shown)
        else:
            for fact_id in changed:
                self._move(fact_id, shown.get(fact_id))
        self.items = self._interleaved()

    def _sort(self, changed: list[str], shown: Mapping[str, Shown]) -> None:
        for fact_id in changed:
            self._key_of.pop(fact_id, None)
            if fact_id in shown:
                self._key_of[fact_id] = self._key(shown[fact_id][0])
        self._keys = sorted(self._key_of.values())
        self._items = [shown[key[-1]][1] for key in self._keys]

    def _move(self, fact_id: str, entry: Shown | None) -> None:
        if old := self._key_of.pop(fact_id, None):
            index = bisect.bisect_left(self._keys, old)
            del self._keys[index], self._items[index]
        if entry:
            key = self._key_of[fact_id] = self._key(entry[0])
            index = bisect.bisect_left(self._keys, key)
            self._keys.insert(index, key)
            self._items.insert(index, entry[1])

    def _key(self, fact: Fact) -> _Key:
        band, score = _PLACES[fact.category]
        if band <= _STABLE:
            if self._query_words:
                shared = self._query_words.intersection(stems(fact.text.lower()))
                score += _QUERY_WORD_WEIGHT * len(shared) / len(self._query_words)
            if self.relevance:
                score += self.relevance(fact.id)
        return band, -score, -fact.at.timestamp(), fact.id

    def _interleaved(self) -> tuple[Item, ...]:
        """Let the newest context in early, so that a long profile cannot crowd it all out."""
        edges = [bisect.bisect_left(self._keys, (band,)) for band in range(_END + 1)]
        essential, stable, context, personal, foreign = (
            self._items[edges[band] : edges[band + 1]] for band in range(_END)
        )
        return tuple(
            chain(
                essential,
                stable[:_LEADING_STABLE],
                personal[:_LAST_FOREIGN_PERSONAL],
                context[:_LEADING_CONTEXT],
                foreign[:_LAST_FOREIGN],
                stable[_LEADING_STABLE:],
                context[_LEADING_CONTEXT:],
            )
        )
