"""Which clauses a later statement has superseded, whatever order they arrive in."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from turnkeep.profile.fact import Claim, Fact
from turnkeep.profile.wording import gist

ClauseId = tuple[str, int]
"""A fact's id, and the clause's place in it."""


def withdrawal(text: str) -> Claim:
    """The claim that supersedes a clause and its repeats by their wording, as an LLM names them."""
    return _wording_topic(gist(text)), "replaced"


def _wording_topic(clause_gist: str) -> str:
    return f"said {clause_gist}"


class _Topic:
    """The newest value set for a topic, and the clauses that still hold one."""

    __slots__ = ("holders", "newest", "newest_other", "value")

    def __init__(self) -> None:
        self.value: str | None = None
        self.newest = self.newest_other = -math.inf
        self.holders: dict[str, list[tuple[float, ClauseId]]] = {}

    def set(self, value: str, when: float) -> None:
        if value == self.value:
            self.newest = max(self.newest, when)
        elif when > self.newest:
            self.value, self.newest, self.newest_other = value, when, self.newest
        else:
            self.newest_other = max(self.newest_other, when)

    def release(self, value: str) -> Iterator[ClauseId]:
        """Remove the holders of this value who spoke before another was set."""
        contradicted = self.newest_other if value == self.value else self.newest
        holders = self.holders[value]
        while holders and holders[0][0] < contradicted:
            yield heapq.heappop(holders)[1]
        if not holders:
            del self.holders[value]


class Changes:
    def __init__(self) -> None:
        self.superseded: set[ClauseId] = set()
        self._topics: defaultdict[str, _Topic] = defaultdict(_Topic)

    def add(self, fact: Fact, gists: Sequence[str]) -> set[str]:
        """Take in a fact and its clauses' gists. Return the ids of facts that lost a clause."""
        when = fact.at.timestamp()
        lost: list[ClauseId] = []
        for place, clause in enumerate(fact.clauses):
            for name, value in (*clause.holds, (_wording_topic(gists[place]), "held")):
                topic = self._topics[name]
                heapq.heappush(topic.holders.setdefault(value, []), (when, (fact.id, place)))
                lost += topic.release(value)
            for name, value in clause.sets:
                topic = self._topics[name]
                topic.set(value, when)
                for held in list(topic.holders):
                    lost += topic.release(held)
        self.superseded.update(lost)
        return {fact_id for fact_id, _ in lost}
