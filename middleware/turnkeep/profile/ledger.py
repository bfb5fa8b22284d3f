"""One user's facts: those that hold now, and those that have become history."""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from turnkeep.contract import Item
from turnkeep.profile.changes import Changes
from turnkeep.profile.fact import Category, Fact
from turnkeep.profile.ordering import Ordering, Relevance, Shown
from turnkeep.profile.wording import WORD, plain

Status = Literal["current", "superseded", "expired"]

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
        self._repeats: dict[str, list[tuple[float, str]]] = {}
        self._wording: dict[str, str] = {}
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
            self._stale.update(self._changes.add(fact), (fact.id,))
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
        changed = {moved for fact_id in self._stale for moved in self._review(fact_id)}
        self._stale.clear()
        if (query, relevance) != (self._ordering.query, self._ordering.relevance):
            self._ordering = Ordering(query, relevance)
            changed = set(self._shown)
        if changed:
            self._ordering.update(changed, self._shown)
        return self._ordering.items

    def history(self, at: datetime) -> Sequence[Item]:
        """Every fact, newest first. One that is partly out of date comes once for each status."""
        facts = sorted(self._facts.values(), key=lambda fact: (-fact.at.timestamp(), fact.id))
        return [
            _item(fact, text, status)
            for fact in facts
            for status, text in self._texts(fact, at.timestamp()).items()
        ]

    def status(self, source_id: str, at: datetime) -> Status:
        """An exchange is current until every fact in it is out of date."""
        facts = self._by_source.get(source_id, ())
        statuses = {status for fact in facts for status in self._texts(fact, at.timestamp())}
        if not statuses or "current" in statuses:
            return "current"
        return "superseded" if "superseded" in statuses else "expired"

    def _advance(self, now: float) -> None:
        first, last = sorted(
            bisect.bisect_right(self._deadlines, moment, key=lambda deadline: deadline[0])
            for moment in (self._now, now)
        )
        self._stale.update(fact_id for _, fact_id in self._deadlines[first:last])
        self._now = now

    def _texts(self, fact: Fact, now: float) -> dict[Status, str]:
        """The fact's words, divided by what has become of them."""
        texts: dict[Status, list[str]] = {}
        for place, clause in enumerate(fact.clauses):
            status: Status = "current"
            if (fact.id, place) in self._changes.superseded:
                status = "superseded"
            elif clause.expires and clause.expires.timestamp() <= now:
                status = "expired"
            texts.setdefault(status, []).append(clause.text)
        return {
            status: fact.text if len(texts) == 1 else " … ".join(clauses)
            for status, clauses in texts.items()
        }

    def _review(self, fact_id: str) -> set[str]:
        """File a fact under its wording, of which only the newest is shown. Return ids moved."""
        fact = self._facts[fact_id]
        entry = fact.at.timestamp(), fact_id
        moved = {fact_id}
        self._shown.pop(fact_id, None)
        if (wording := self._wording.pop(fact_id, None)) is not None:
            repeats = self._repeats[wording]
            del repeats[bisect.bisect_left(repeats, entry)]
            if repeats:
                moved.add(self._show(repeats[-1][1]))
        if text := self._texts(fact, self._now).get("current"):
            wording = self._wording[fact_id] = " ".join(WORD.findall(plain(text))) or text
            repeats = self._repeats.setdefault(wording, [])
            if repeats and repeats[-1] < entry:
                self._shown.pop(repeats[-1][1], None)
                moved.add(repeats[-1][1])
            bisect.insort(repeats, entry)
            if repeats[-1] == entry:
                self._show(fact_id)
        return moved

    def _show(self, fact_id: str) -> str:
        fact = self._facts[fact_id]
        # A fact with nothing current left is itself waiting for review.
        if text := self._texts(fact, self._now).get("current"):
            self._shown[fact_id] = fact, _item(fact, text, "current")
        return fact_id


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
