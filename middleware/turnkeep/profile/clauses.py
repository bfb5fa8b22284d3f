"""Splitting a sentence into statements, leaving out what it asks, supposes or reports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from turnkeep.profile.speech import Sentence
from turnkeep.profile.wording import any_of, plain

_QUESTION = any_of(
    """what(?:'?s)? which where who why how (?:can|could|would|will|should|do|does|did|is|are|am|have)
    _(?:you|u|i|we|there|it|this|that|my|the) any(?=_\\w+_?\\w*\\?|_(?:tips|ideas|advice|suggestions))
    when_(?:is|are|do|does|should|can|will|did)""".replace("\n    _", "_")
)
_REQUEST = any_of(
    """give_me tell_me show_me help find suggest recommend write explain list make_me create draft plan_(?:an?|my)
    let_me_know generate (?:i_)?(?:need|want)_(?:you|help|some|ideas|advice|an?) (?:i'?m_|i_am_)?looking_for"""
)
# Verbs that go on from an earlier "I", as in "I live in Ghent and work at Acme".
_GOES_ON = any_of(
    """live work have am love hate like prefer moved need want speak don'?t can'?t no_longer now
    started got joined allergic"""
)
_SUBJECT = r"(?:i|im|ive|my|we|call me|please|always|never)\b"
_JOINER = any_of("and but so because since as given(?:_that)? though although now_that considering")
_BOUNDARY = re.compile(
    rf"(?:[,;:(]| [-–—]|—) ?(?=(?:{_JOINER} )?(?:{_SUBJECT}|(?:{_QUESTION}|{_REQUEST})\b(?<!which)(?<!who)(?<!where)))"
    rf"|,? (?=(?:and|but) (?:{_GOES_ON}) )|, (?={_GOES_ON} )"
    rf"| (?={_JOINER} {_SUBJECT}|so (?:{_QUESTION}|{_REQUEST})\b|(?:what|how|where|which) (?:should|can|do) i\b"
    r"|(?:can|could) (?:you|u)\b)|, (?=(?:which|where) (?:\w+ ){0,3}(?:should|can|do|would) (?:i|you)\b)",
    re.IGNORECASE,
)
_ASKS = re.compile(rf"(?:{_QUESTION}|{_REQUEST}|i am looking for)\b")
_ELLIPSIS = re.compile(rf"(?:{_GOES_ON}|do not|can not)\b")
_UNREAL = re.compile(
    r"(?:what |even |only )?if\b(?! (?:it|that) (?:helps|matters))|unless\b|i wish\b|maybe\b|in a \w+ world"
    r"|.*\b(?:said|says|wrote|writes|asked|thinks|claims|told (?:me|him|her|them)|was like|goes)$"
)
_JOKE = re.compile(r"\b(?:just kidding|jk|only joking|yeah right)\b|/s$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Part:
    """A clause: where it lies in its sentence, and its plain wording."""

    start: int
    end: int
    plain: str
    asks: bool


def parts(sentence: Sentence) -> Iterator[Part]:
    text = sentence.visible
    if _JOKE.search(text):
        return
    gaps = list(_BOUNDARY.finditer(text))
    starts = [0, *(gap.end() for gap in gaps)]
    ends = [*(gap.start() for gap in gaps), len(text)]
    own = asked = False
    for start, end in zip(starts, ends, strict=True):
        words = plain(text[start:end])
        if _UNREAL.match(words):
            return
        asks = _ASKS.match(words) is not None
        if own and not asks and _ELLIPSIS.match(words):
            words = f"i {words}"
        own = words.startswith(("i ", "we "))
        # With no other question in it, "I live in Ghent?" is the question.
        asks = asks or (not asked and end == len(text) and text.endswith("?"))
        asked = asked or asks
        yield Part(start, end, words, asks)
