"""Sharing one budget between the profile and the matches, with nothing said twice."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from turnkeep.block import BYTES_PER_TOKEN, FRAME_BYTES, HEADINGS_BYTES, size_of
from turnkeep.contract import Item, Query
from turnkeep.profile import asks_about_the_past
from turnkeep.store.index import Index
from turnkeep.store.listing import item_of
from turnkeep.store.ranking import Match
from turnkeep.store.words import wording

PROFILE_SHARE = 0.25
"""Of the budget, what the profile may take before the matches. It also gets what they leave."""
_MISFITS = 4
_SHORTEST_LINE = 30


def most_items(query: Query) -> int:
    return query.max_tokens * BYTES_PER_TOKEN // _SHORTEST_LINE + _MISFITS


def select(
    index: Index, query: Query, profile: Sequence[Item], matches: Sequence[Match]
) -> list[Item]:
    """What fits the budget, most needed first."""
    whole = query.max_tokens * BYTES_PER_TOKEN - FRAME_BYTES - HEADINGS_BYTES
    chosen = _Chosen()
    facts = [(item, ()) for item in islice(profile, most_items(query))]
    if matches:
        chosen.fill(facts, whole * PROFILE_SHARE, whole / 2)
        # The block shortens a best match that is too long for it.
        chosen.fill(_matched(index, matches, query.at), whole, math.inf)
    chosen.fill(facts, whole, whole if chosen.items else math.inf)
    items = list(chosen.items.values())
    if not asks_about_the_past(query.message or ""):
        items.sort(key=lambda item: item.status in ("superseded", "expired"))
    return items


_Candidate = tuple[Item, Sequence[str]]
"""An item, and the wordings of the facts that it states among other things."""


class _Chosen:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}
        self._stated: set[str] = set()
        self._size = 0

    def fill(self, candidates: Iterable[_Candidate], size: float, size_for_first: float) -> None:
        """Take candidates up to a total size, or a larger one for the sake of the first."""
        limit, misfits = size_for_first, 0
        for item, facts in candidates:
            key = wording(item.text)
            if key in self._stated or self._adds_nothing(key, facts):
                continue
            repeated = [fact for fact in facts if fact in self.items]
            grown = self._size + size_of(item) - sum(size_of(self.items[fact]) for fact in repeated)
            if grown <= limit:
                self._size = grown
                self._stated.update((key, *facts))
                self._put(key, item, repeated)
            elif (misfits := misfits + 1) > _MISFITS:
                return
            limit = size

    def _adds_nothing(self, text: str, facts: Sequence[str]) -> bool:
        """Whether a message is made up of facts that are already here."""
        known = [fact for fact in facts if fact in self._stated]
        return bool(known) and sum(len(fact) + len(". ") for fact in known) >= len(text)

    def _put(self, key: str, item: Item, in_place_of: Sequence[str]) -> None:
        if not in_place_of:
            self.items[key] = item
            return
        keys = [key if old in in_place_of else old for old in self.items]
        self.items = {new: item if new == key else self.items[new] for new in keys}


def _matched(index: Index, matches: Sequence[Match], at: datetime) -> Iterator[_Candidate]:
    for match in matches:
        entry = index.entry(match.row)
        item = item_of(index, entry, at, match.score, match.why)
        yield item, list(dict.fromkeys(wording(fact.text) for fact in entry.facts))
