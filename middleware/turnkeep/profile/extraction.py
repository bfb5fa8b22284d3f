"""Picking a user's facts out of what they wrote, by rule and in their own words."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import get_args

from turnkeep.contract import Exchange
from turnkeep.profile.categories import categorize, introduced_name, is_own_event
from turnkeep.profile.claims import claims
from turnkeep.profile.clauses import Part, parts
from turnkeep.profile.fact import Category, Clause, Fact
from turnkeep.profile.languages import foreign_category
from turnkeep.profile.speech import Sentence, own_sentences
from turnkeep.profile.timing import expiry
from turnkeep.text import shorten

EXTRACTOR_VERSION = 1
"""Raise it when the rules change, so that stores extract again from their raw turns."""

_MAX_CLAUSE = 400
_MAX_FOREIGN_BYTES = 300
_BY_NEED: tuple[Category, ...] = get_args(Category)
# Longer sentences without one of these words cannot match a rule, so they are not parsed.
_CUE = re.compile(
    r"\b(?:i|im|ive|my|me|we|our|always|never|you|your|on|forward|future|default|here|as an?)\b",
    re.IGNORECASE,
)
_TERSE = 60
_LIMITED = re.compile(r"\b(?:until|till|through|for the (?:next|rest)|this (?:week|month))\b")

_Reading = tuple[Category, Clause]


def extract(exchange: Exchange) -> list[Fact]:
    """The facts in the user's half. The assistant's claims are never facts about the user."""
    if exchange.saved:
        return [_note(exchange)] if exchange.user.strip() else []
    facts: dict[str, Fact] = {}
    for sentence in own_sentences(exchange.user):
        found = list(_facts_in(sentence, exchange))
        if not found and (category := foreign_category(sentence.visible)):
            found = [Fact.of(exchange, shorten(sentence.text, _MAX_FOREIGN_BYTES), category)]
        facts.update((fact.id, fact) for fact in found)
    return list(facts.values())


def _note(exchange: Exchange) -> Fact:
    """A saved note is kept whole. It changes and expires only if it makes one statement."""
    text = exchange.user.strip()
    found = extract(replace(exchange, saved=False))
    category = min(["saved", *(fact.category for fact in found)], key=_BY_NEED.index)
    if len(found) == 1 and found[0].text == text:
        return Fact.of(exchange, text, category, found[0].clauses)
    sets = tuple(claim for fact in found for clause in fact.clauses for claim in clause.sets)
    return Fact.of(exchange, text, category, (Clause(text, sets=sets),))


def _facts_in(sentence: Sentence, exchange: Exchange) -> Iterator[Fact]:
    """One fact for each run of statements between the sentence's questions."""
    if len(sentence.text) > _TERSE and not _CUE.search(sentence.visible):
        return
    run: list[tuple[Part, _Reading | None]] = []
    for part in parts(sentence):
        too_long = part.end - part.start > _MAX_CLAUSE
        reading = None if too_long else _read(part, sentence, exchange.at)
        left_out = too_long or (part.asks and not reading)
        if run and (left_out or part.end - run[0][0].start > _MAX_CLAUSE):
            yield from _joined(run, sentence, exchange)
            run = []
        if not left_out:
            run.append((part, reading))
    yield from _joined(run, sentence, exchange)


def _joined(
    run: list[tuple[Part, _Reading | None]], sentence: Sentence, exchange: Exchange
) -> Iterator[Fact]:
    if readings := [reading for _, reading in run if reading]:
        text = sentence.text[run[0][0].start : run[-1][0].end].strip()
        category = min((category for category, _ in readings), key=_BY_NEED.index)
        yield Fact.of(exchange, text, category, tuple(clause for _, clause in readings))


def _read(part: Part, sentence: Sentence, said: datetime) -> _Reading | None:
    original = sentence.visible[part.start : part.end]
    category = categorize(part.plain, original)
    if part.asks and category != "instruction":
        return None
    text = sentence.text[part.start : part.end].strip()
    if expires := expiry(part.plain, said):
        lasting = category in ("safety", "instruction", "preference", "identity")
        if (lasting and _LIMITED.search(part.plain)) or (not lasting and is_own_event(part.plain)):
            # What holds only for a while replaces nothing that will outlast it.
            urgent = category if category in ("safety", "instruction") else None
            return urgent or "context", Clause(text, expires=expires)
    if category is None:
        return None
    return category, Clause(text, *claims(part.plain, introduced_name(original)))
