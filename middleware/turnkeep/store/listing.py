"""Notes as the items that callers see, and the way back from an item's id to its exchanges."""

from datetime import datetime

from turnkeep.contract import Item
from turnkeep.profile import Fact, gist
from turnkeep.store.index import Entry, Index
from turnkeep.store.words import wording
from turnkeep.text import DISTINCTIVE_BYTES, byte_length


def item_of(
    index: Index, entry: Entry, at: datetime, score: float | None = None, why: str = ""
) -> Item:
    return Item(
        entry.text,
        id=_id_of(entry),
        at=entry.at,
        speaker="assistant" if entry.role == "assistant" else "user",
        status=index.profile.status(entry.exchange, at) if entry.facts else "current",
        source=entry.exchange,
        session=entry.session,
        score=score,
        why=why,
    )


def all_items(index: Index, at: datetime) -> list[Item]:
    """Every fact, and then every passage that is more than a fact; each newest first."""
    entries = [entry for entry in index.entries if entry and not _is_one_fact(entry)]
    entries.sort(key=lambda entry: entry.at, reverse=True)
    return [*index.profile.history(at), *(item_of(index, entry, at) for entry in entries)]


def sources_of(index: Index, id: str) -> set[str]:
    """The exchanges to erase for an id. What is shown once may have been said often."""
    entries, facts = [entry for entry in index.entries if entry], index.facts.values()
    named_facts = [fact for fact in facts if fact.id == id]
    named = [] if named_facts else [e for e in entries if id in (e.exchange, _id_of(e))]
    named_facts += [fact for entry in named for fact in entry.facts]
    claims = {claim for fact in named_facts for claim in _claims(fact)}
    passages = {
        wording(entry.text)
        for entry in named
        if entry.role == "user" and byte_length(entry.text) >= DISTINCTIVE_BYTES
    }
    return {
        *(entry.exchange for entry in named),
        *(fact.source for fact in facts if claims and not claims.isdisjoint(_claims(fact))),
        *(
            e.exchange
            for e in entries
            if passages and e.role == "user" and wording(e.text) in passages
        ),
    }


def _claims(fact: Fact) -> list[str]:
    """The keys by which the profile and the block merge repeats."""
    return [wording(fact.text), *(gist(clause.text) for clause in fact.clauses)]


def _id_of(entry: Entry) -> str:
    return entry.facts[0].id if _is_one_fact(entry) else f"{entry.exchange}:{entry.part}"


def _is_one_fact(entry: Entry) -> bool:
    return len(entry.facts) == 1 and entry.facts[0].text == entry.text
