"""Notes as the items that callers see, and the way back from an item's id to its exchanges."""

from datetime import datetime

from turnkeep.contract import Item
from turnkeep.store.index import Entry, Index
from turnkeep.store.words import wording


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
    """The exchanges to erase for an id. A fact is shown once, but may have been said often."""
    facts = index.facts.values()
    if named := next((fact for fact in facts if fact.id == id), None):
        words = wording(named.text)
        return {fact.source for fact in facts if wording(fact.text) == words}
    entries = filter(None, index.entries)
    return {entry.exchange for entry in entries if id in (entry.exchange, _id_of(entry))}


def _id_of(entry: Entry) -> str:
    return entry.facts[0].id if _is_one_fact(entry) else f"{entry.exchange}:{entry.part}"


def _is_one_fact(entry: Entry) -> bool:
    return len(entry.facts) == 1 and entry.facts[0].text == entry.text
