"""One user's facts: those that hold now, and those that have become history."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import compress

from turnkeep.contract import Item, Status
from turnkeep.profile.changes import Changes
from turnkeep.profile.fact import Category, Fact
from turnkeep.profile.ordering import Ordering, Relevance, Shown
from turnkeep.profile.wording import gist

_WHY: dict[Category, str] = {
    "safety": "profile: bears on health or safety",
    "instruction": "profile: standing instruction",
    "saved": "profile: saved on purpose",
    "identity": "profile: identity",
    "preference": "profile: preference",
    "detail": "profile: personal detail",
    "context": "profile: recent context",
    "foreign_personal": "profile: one of the user's last statements",
    "foreign": "profile: one of the user's last statements",
}
_PASSING = ("context", "foreign_personal", "foreign")


class Profile:
    """The same facts give the same profile in any order. Use it from one thread at a time.

    `at` decides only what has expired. To forget a fact, build a new profile without it.
    """

    def __init__(self, facts: Iterable[Fact] = ()) -> None:
        self._facts: dict[str, Fact] = {}
        self._by_source: defaultdict[str, list[Fact]] = defaultdict(list)
        self._changes = Changes()
        self._deadlines: list[tuple[float, str]] = []
        self._now = -math.inf
        self._stale: set[str] = set()
        self._gists: dict[str, tuple[str, ...]] = {}
        self._repeats: defaultdict[str, list[tuple[float, str]]] = defaultdict(list)
        self._restated: set[str] = set()
        self._shown: dict[str, Shown] = {}
        self._ordering = Ordering(None, None)
        self.add(facts)

    def __len__(self) -> int:
        return len(self._facts)

    def add(self, facts: Iterable[Fact]) -> None:
        """Take in facts. One that is already here is ignored."""
        for fact in facts:
            if fact.id in self._facts:
                continue
            self._facts[fact.id] = fact
            self._by_source[fact.source].append(fact)
            gists = self._gists[fact.id] = tuple(gist(clause.text) for clause in fact.clauses)
            self._restated.update(fact.restates)
            restated = (fact_id for fact_id in fact.restates if fact_id in self._facts)
            self._stale.update(self._changes.add(fact, gists), restated, (fact.id,))
            for clause in fact.clauses:
                if clause.expires:
                    bisect.insort(self._deadlines, (clause.expires.timestamp(), fact.id))

    def current(
        self, at: datetime, query: str | None = None, relevance: Relevance | None = None
    ) -> Sequence[Item]:
        """What holds at that time, most needed first. Only what changed is worked out again.

        `relevance` scores a fact id against `query`, from about 0 to 1. It is asked once for each
        fact, so pass the same callable until its scores change.
        """
        self._advance(at.timestamp())
        changed = {moved for fact_id in self._stale for moved in self._refile(fact_id)}
        self._stale.clear()
        for fact_id in changed:
            self._show(fact_id)
        if (query, relevance) != (self._ordering.query, self._ordering.relevance):
            self._ordering = Ordering(query, relevance)
            changed = set(self._shown)
        if changed:
            self._ordering.update(changed, self._shown)
        return self._ordering.items

    def history(self, at: datetime) -> Sequence[Item]:
        """Every fact, newest first. One that is partly out of date comes once for each status."""
        facts = [fact for fact in self._facts.values() if fact.id not in self._restated]
        facts.sort(key=lambda fact: (-fact.at.timestamp(), fact.id))
        return [
            _item(fact, text, status)
            for fact in facts
            for status, text in self._texts(fact, at.timestamp()).items()
        ]

    def status(self, source_id: str, at: datetime) -> Status:
        """What has become of the facts in an exchange, taken together."""
        facts = (
            fact for fact in self._by_source.get(source_id, ()) if fact.id not in self._restated
        )
        statuses = {status for fact in facts for status in self._statuses(fact, at.timestamp())}
        if not statuses or "current" in statuses:
            return "partly outdated" if len(statuses) > 1 else "current"
        return "superseded" if "superseded" in statuses else "expired"

    def _advance(self, now: float) -> None:
        first, last = sorted(
            bisect.bisect_right(self._deadlines, moment, key=lambda deadline: deadline[0])
            for moment in (self._now, now)
        )
        self._stale.update(fact_id for _, fact_id in self._deadlines[first:last])
        self._now = now

    def _statuses(self, fact: Fact, now: float) -> Iterator[Status]:
        """What has become of each clause."""
        for place, clause in enumerate(fact.clauses):
            if (fact.id, place) in self._changes.superseded:
                yield "superseded"
            else:
                yield (
                    "expired" if clause.expires and clause.expires.timestamp() <= now else "current"
                )

    def _texts(self, fact: Fact, now: float) -> dict[Status, str]:
        """The fact's words, divided by what has become of them."""
        statuses = list(self._statuses(fact, now))
        return {
            status: _words(fact, [other == status for other in statuses])
            for status in dict.fromkeys(statuses)
        }

    def _refile(self, fact_id: str) -> set[str]:
        """File a fact under the gists that still hold. Return the ids this may show or hide."""
        fact, gists = self._facts[fact_id], self._gists[fact_id]
        statuses = zip(gists, self._statuses(fact, self._now), strict=True)
        holding = {words for words, status in statuses if status == "current"}
        if fact_id in self._restated:
            holding.clear()
        entry = fact.at.timestamp(), fact_id
        moved = {fact_id}
        for words in gists:
            repeats = self._repeats[words]
            moved.update(newest for _, newest in repeats[-1:])
            index = bisect.bisect_left(repeats, entry)
            filed = repeats[index : index + 1] == [entry]
            repeats[index : index + filed] = [entry] if words in holding else []
            moved.update(newest for _, newest in repeats[-1:])
        return moved

    def _show(self, fact_id: str) -> None:
        """Show the clauses that hold, and that no newer fact repeats."""
        fact = self._facts[fact_id]
        entry = fact.at.timestamp(), fact_id
        newest = [self._repeats[words][-1:] == [entry] for words in self._gists[fact_id]]
        if any(newest):
            self._shown[fact_id] = fact, _item(fact, _words(fact, newest), "current")
        else:
            self._shown.pop(fact_id, None)


def _words(fact: Fact, wanted: Sequence[bool]) -> str:
    if all(wanted):
        return fact.text
    return " … ".join(clause.text for clause in compress(fact.clauses, wanted))


def _item(fact: Fact, text: str, status: Status) -> Item:
    return Item(
        text,
        id=fact.id,
        at=fact.at,
        kind="context" if fact.category in _PASSING else "profile",
        speaker="user",
        status=status,
        source=fact.source,
        session=fact.session,
        why=_WHY[fact.category] + (", distilled by an LLM" if fact.distilled else ""),
    )
