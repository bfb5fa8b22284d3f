"""Cutting an exchange into the notes that are searched."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from turnkeep.contract import Exchange, Speaker
from turnkeep.profile import EXTRACTOR_VERSION, Fact, extract
from turnkeep.store.traits import traits_of
from turnkeep.store.words import terms
from turnkeep.text import head

VERSION = 1 + EXTRACTOR_VERSION
"""Exchanges that were cut by an earlier version are cut again in the background."""

PASSAGE_BYTES = 700
SHORT_PASSAGE = 280

Role = Literal["user", "assistant", "fact", "distilled"]
"""A passage by either speaker, a fact found by the rules, or one written by an LLM."""

_BREAKS = tuple(map(re.compile, (r"\n\s*\n", r"\n|[.!?؟]\s|[。！？]", r"[\s，、]")))


class Note(NamedTuple):
    """`part` numbers an exchange's passages, and `fact` is a `Fact` as JSON.

    A fact has the `part` of the passage that it stands in, or -1. If that passage is short, the
    fact is found through it, and has no `terms` or vector of its own.
    """

    role: Role
    part: int
    text: str
    terms: bytes
    traits: int
    fact: str | None = None


class StoredNote(NamedTuple):
    number: int
    exchange: str
    at: str
    session: str | None
    role: Role
    part: int
    text: str
    terms: bytes
    traits: int
    fact: str | None


def notes_of(exchange: Exchange) -> list[Note]:
    halves: tuple[tuple[Speaker, str], ...] = (
        ("user", exchange.user),
        ("assistant", exchange.assistant),
    )
    said = [(speaker, passage) for speaker, text in halves for passage in passages(text)]
    notes = [
        Note(role, part, text, _terms(text), traits_of(text))
        for part, (role, text) in enumerate(said)
    ]
    own = [(note.part, " ".join(note.text.split())) for note in notes if note.role == "user"]
    for fact in extract(exchange):
        words = " ".join(fact.text.split()).rstrip(".")
        part, passage = next((found for found in own if words in found[1]), (-1, ""))
        searched = part < 0 or len(passage) > max(SHORT_PASSAGE, 2 * len(words))
        notes.append(_fact_note("fact", part, fact, searched))
    return notes


def distilled_notes(facts: Iterable[Fact]) -> list[Note]:
    return [_fact_note("distilled", -1, fact, searched=True) for fact in facts]


def passages(text: str) -> Iterator[str]:
    """A short message whole, and a long one in pieces that end at the best break there is."""
    start = 0
    while start < len(text):
        window = head(text[start : start + PASSAGE_BYTES], PASSAGE_BYTES)
        end = len(window) if start + len(window) == len(text) else _last_break(window)
        if passage := window[:end].strip():
            yield passage
        start += end


def _fact_note(role: Role, part: int, fact: Fact, searched: bool) -> Note:
    own_terms = _terms(fact.text) if searched else b""
    return Note(role, part, fact.text, own_terms, traits_of(fact.text), fact.to_json())


def _last_break(window: str) -> int:
    for pattern in _BREAKS:
        if ends := [found.end() for found in pattern.finditer(window, len(window) // 3)]:
            return ends[-1]
    return len(window)


def _terms(text: str) -> bytes:
    # Never empty, since no terms would mean that the note is not searched.
    found = terms(text) or [0]
    return struct.pack(f"<{len(found)}I", *found)
