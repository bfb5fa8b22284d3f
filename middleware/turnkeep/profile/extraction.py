"""Picking a user's facts out of what they wrote, by rule and in their own words."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import get_args

from turnkeep.contract import Exchange
from turnkeep.profile.categories import categorize
from turnkeep.profile.claims import claims
from turnkeep.profile.clauses import MAX_CLAUSE, Part, parts
from turnkeep.profile.fact import Category, Clause, Fact
from turnkeep.profile.languages import foreign_statement
from turnkeep.profile.plans import end_of_statement
from turnkeep.profile.speech import Sentence, own_sentences, wholly_quoted
from turnkeep.profile.wording import Rule
from turnkeep.redaction import REDACTED
from turnkeep.text import shorten

EXTRACTOR_VERSION = 5
"""Raise it when the rules change, so that stores extract again from their raw turns."""

_MAX_FACTS = 64
_MAX_FOREIGN_FACTS = 4
_MAX_FOREIGN_BYTES = 300
_BY_NEED: tuple[Category, ...] = get_args(Category)
# Longer sentences without one of these words cannot match a rule, so they are not parsed.
_CUE = Rule(
    r"\b(?:i|im|ive|my|me|we|our|always|never|you|your|on|forward|future|default|here|as an?"
    r"|remember|forget)\b",
    re.IGNORECASE,
)
_TERSE = 80
_TRUSTED_IN_QUOTES = ("safety", "instruction", "preference")
_TELLS_MORE = Rule(r"(?i)(?:(?:his|her|its|their) names?|s?he|they)(?:'s|'re| is| are| has| have) ")
_THIRD_PERSON = re.compile(r"(?i)^(?:the )?user(?:('s)| (is|has|does|\w+s))\b")
_FIRST_PERSON_VERBS = {"is": "am", "has": "have", "does": "do", "was": "was"}


@dataclass(frozen=True, slots=True)
class _Statement:
    text: str
    category: Category
    clauses: tuple[Clause, ...]


def extract(exchange: Exchange) -> list[Fact]:
    """The facts in the user's half. The assistant's claims are never facts about the user."""
    if exchange.saved:
        return [_note(exchange)] if exchange.user.strip() else []
    found = {statement.text: statement for statement in _statements(exchange.user, exchange.at)}
    return [
        Fact.of(exchange, statement.text, statement.category, statement.clauses)
        for statement in _most_needed(list(found.values()))
    ]


def clauses_of(text: str, said: datetime) -> tuple[Clause, ...]:
    """The parts of a known fact that can go out of date alone."""
    found = [clause for statement in _statements(text, said) for clause in statement.clauses]
    return tuple(found[:_MAX_FACTS]) or (Clause(text),)


def _most_needed(statements: list[_Statement]) -> list[_Statement]:
    """One long message must not flood the profile."""
    ranked = sorted(statements, key=lambda statement: _BY_NEED.index(statement.category))
    read = sum(not statement.category.startswith("foreign") for statement in statements)
    kept = {statement.text for statement in ranked[: min(_MAX_FACTS, read + _MAX_FOREIGN_FACTS)]}
    return [statement for statement in statements if statement.text in kept]


def _note(exchange: Exchange) -> Fact:
    """A saved note is kept whole. It changes and expires only if it makes one statement."""
    text = exchange.user.strip()
    spoken = _THIRD_PERSON.sub(_in_first_person, text)
    found = extract(replace(exchange, user=spoken, saved=False))
    category = _neediest(["saved", *(fact.category for fact in found)])
    clauses = [clause for fact in found for clause in fact.clauses]
    if len(clauses) == 1 and clauses[0].text == spoken:
        return Fact.of(exchange, text, category, (replace(clauses[0], text=text),))
    sets = tuple(claim for clause in clauses for claim in clause.sets)
    return Fact.of(exchange, text, category, (Clause(text, sets=sets),))


def _in_first_person(subject: re.Match[str]) -> str:
    """Models save notes such as "The user lives in Porto"."""
    return "My" if subject[1] else f"I {_FIRST_PERSON_VERBS.get(subject[2], subject[2][:-1])}"


def _statements(message: str, said: datetime) -> list[_Statement]:
    # Users put their own tastes in quotes, but a quoted life is as likely to be someone else's.
    if quoted := wholly_quoted(message):
        return [one for one in _spoken(quoted, said) if one.category in _TRUSTED_IN_QUOTES]
    return _spoken(message, said)


def _spoken(message: str, said: datetime) -> list[_Statement]:
    statements: list[_Statement] = []
    open_ended = False
    for sentence in own_sentences(message):
        found = list(_in_english(sentence, said)) or list(_in_another_language(sentence))
        whole = bool(found) and sentence.text.endswith(found[-1].text)
        if open_ended and (longer := _continued(statements[-1], sentence, found)):
            statements[-1] = longer
        else:
            statements += found
            open_ended = whole
    return statements


def _continued(last: _Statement, sentence: Sentence, found: list[_Statement]) -> _Statement | None:
    """Join a sentence to the one before, if it would lose its sense without it."""
    text = f"{last.text} {sentence.text}"
    if not sentence.follows or len(text) > MAX_CLAUSE or sentence.text.endswith("?"):
        return None
    if not found and _TELLS_MORE.match(sentence.visible):
        *others, clause = last.clauses
        told = replace(clause, text=f"{clause.text} {sentence.text}")
        return _Statement(text, last.category, (*others, told))
    # A liking after a dislike is usually its other half: "I hate flying. I prefer trains."
    if [statement.text for statement in found] == [sentence.text] and (
        last.category == found[0].category == "preference"
    ):
        return _Statement(text, "preference", last.clauses + found[0].clauses)
    return None


def _in_another_language(sentence: Sentence) -> Iterator[_Statement]:
    if found := foreign_statement(sentence.visible):
        text = shorten(sentence.text[: found[0]], _MAX_FOREIGN_BYTES)
        yield _Statement(text, found[1], (Clause(text),))


def _in_english(sentence: Sentence, said: datetime) -> Iterator[_Statement]:
    """One statement for each run of clauses between the sentence's questions."""
    if len(sentence.text) > _TERSE and not _CUE.search(sentence.visible):
        return
    run: list[tuple[Part, _Statement | None]] = []
    for part in parts(sentence):
        reading = _read(part, sentence, said)
        left_out = part.end - part.start > MAX_CLAUSE or (part.asks and not reading)
        if run and (left_out or part.end - run[0][0].start > MAX_CLAUSE):
            yield from _joined(run, sentence)
            run = []
        if not left_out:
            run.append((part, reading))
    yield from _joined(run, sentence)


def _joined(run: list[tuple[Part, _Statement | None]], sentence: Sentence) -> Iterator[_Statement]:
    if readings := [reading for _, reading in run if reading]:
        yield _Statement(
            sentence.text[run[0][0].start : run[-1][0].end].strip(),
            _neediest(reading.category for reading in readings),
            tuple(clause for reading in readings for clause in reading.clauses),
        )


def _read(part: Part, sentence: Sentence, said: datetime) -> _Statement | None:
    if not part.plain or part.written.rstrip(" .!").endswith(REDACTED):
        return None
    category = categorize(part)
    if part.asks and not category:
        return None
    text = sentence.text[part.start : part.end].strip()
    if expires := end_of_statement(part, category, said):
        # What holds only for a while replaces nothing that will outlast it.
        urgent = category if category in ("safety", "instruction") else None
        return _Statement(text, urgent or "context", (Clause(text, expires=expires),))
    if category is None:
        return None
    return _Statement(text, category, (Clause(text, *claims(part, said)),))


def _neediest(categories: Iterable[Category]) -> Category:
    return min(categories, key=_BY_NEED.index)
