"""Splitting a sentence into statements, leaving out what it asks, supposes or reports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from turnkeep.profile import vocabulary as v
from turnkeep.profile.instructions import is_scoped_instruction
from turnkeep.profile.speech import Sentence
from turnkeep.profile.wording import Rule, any_of, plain

MAX_CLAUSE = 400

_INVERTED = "(?:can|could|would|will|should|do|does|did|is|are|am|have)"
_QUESTION = any_of(
    rf"""what(?:'?s)?(?!_i_(?:love|like|hate|enjoy)) which where who why how
    {_INVERTED}_(?:you|u|i|we|there|it|this|that|my|the)
    any(?=_\w+_?\w*\?|_(?:good_)?(?:tips|ideas|advice|suggestions|rec)) when_{_INVERTED}"""
)
_REQUEST = any_of(
    """give_me(?!.*any_day) tell_me show_me help find suggest recommend write explain list make_me
    create draft
    plan_(?:an?|my) let_me_know generate (?:i_)?(?:need|want)_(?:you|help|some|ideas|advice)"""
)
# Verbs that go on from an earlier "I", as in "I live in Ghent and work at Acme".
_GOES_ON = any_of(
    """live work have am love hate like prefer moved need want speak don'?t can'?t no_longer now
    started got joined allergic"""
)
_SUBJECT = r"(?:i|im|ive|my|we|call me|please|(?:always|never)(?= \w))\b"
_JOINER = any_of(
    """and but so because bc since as given(?:_that)? though although now_that whereas btw
    considering(?:_that)? (?:keep|bear)(?:ing)?_in_mind(?:_that)?"""
)
_TAG = rf"(?:{_INVERTED}(?:n'?t)? (?:i|we)|right|no|correct)\?"
_BOUNDARY = Rule(
    rf"(?!,? {_TAG})(?<!\bme(?= and my ))(?:(?:[,;:(]| [-–—]|—) ?(?=(?:{_JOINER} )?"
    rf"(?:{_SUBJECT}|(?:{_QUESTION}|{_REQUEST}|wanna|quick q\w*)\b(?<!which)(?<!who)(?<!where)))"
    rf"|,? (?=(?:and|but) {_GOES_ON} )|, (?={_GOES_ON} )"
    rf"| (?={_JOINER} {_SUBJECT}|so (?:{_QUESTION}|{_REQUEST})\b|whats\b|what's\b[^.?]{{0,80}}\?"
    r"|any (?:tips|ideas|recs)\b"
    r"|(?:what|how|where|which)(?: \w+)? (?:should|can|do) i\b|(?:can|could) (?:you|u)\b"
    r"|(?:can|should) i\b|is it (?:ok|safe)\b)|, (?=[^,.?]{1,80}\?$|(?:living|based) in )"
    r"|, (?=(?:which|where|who) (?:[^,.?]{0,80}\?|(?:\w+ ){0,3}(?:should|can|do) (?:i|you)\b)))",
    re.IGNORECASE,
)
# What a question takes for granted: "Is this safe with my kidney disease?"
_PRESUPPOSED = Rule(
    rf"(?<= )(?:my|our) (?:(?:\w+(?:'s)? ){{0,2}}{v.HEALTH}"
    r"(?=[?.!,]|$| (?:and|or|but|in|at|when|if|worse)\b)"
    rf"|(?:[\w-]+ ){{0,3}}{v.RELATION},? who \w[^?]*)",
    re.IGNORECASE,
)
_LEADING_JOINER = re.compile(
    r"\s*+(?:(?:and|but|so|because|since(?! \w+ing)|whereas) )?", re.IGNORECASE
)
_ASKS = Rule(rf"(?:{_QUESTION}|{_REQUEST}|quick q\w*)\b")
_ELLIPSIS = Rule(rf"(?:{_GOES_ON}|do not|can not)\b")
# Chat leaves out "I" before verbs that could not be an order to the assistant.
_DROPPED_SUBJECT = Rule(
    rf"(?:{v.DISLIKES}|love|prefer) (?!is\b|the\b|to\b)|(?:moved|relocated) to |got (?:an?|\d|two)"
    r"|do not (?:eat|drink|like|own|drive|smoke)\b|can not (?:eat|drink|have)\b|work (?:at|as) "
    r"|(?:got|was) (?:fired|laid off|promoted|married|engaged|divorced|diagnosed)\b"
    r"|(?:started|quit|left|lost) (?:a new|my) job|started (?:working )?at |turned \d|settled in"
    r"|live in |have an? (?!nice|good|great|look|go|lovely|wonderful)"
)
_SETTING_WORD = any_of(
    r"""at in on for(?!_me) during after before last next this every each most since until these
    (?:the_)?day_after from_now tomorrow today tonight yesterday now nowadays currently
    lately usually (?:\w+_){1,3}ago (?:mon|tues|wednes|thurs|fri|satur|sun)days?"""
)
# When or where a statement holds, said before it: "At work I use Vim".
_SETTING = (
    rf"(?:{_SETTING_WORD}\b(?: (?!(?:i|is|are|was)\b)[\w'-]+){{0,4}}?"
    r"|(?:when|whenever|while) (?:i |it )?[^,]{2,50}?)"
)
_ONLY_SETTING = Rule(rf"{_SETTING}$")
_SETTING_FIRST = Rule(
    rf"({_SETTING})(?:, (?=(?:i|we|my|our) )| (?=(?:i|we) )"
    r"|(?:(?<=day)|(?<=days)|(?<=now)) (?=my ))"
)
_UNREAL = Rule(
    r"(?:what |even |only )?if\b(?! (?:it|that) (?:helps|matters))|unless\b|i wish\b|maybe\b"
    r"|in (?:an? \w+|another) (?:world|life|universe)|(?:for example|e\.g)\W+(?:say|if)\b"
)
_ON_EXPOSURE = Rule(
    rf"if i (?:eat|drink|take|have|touch) [^,?]{{2,40}}?,? (?:i|my) .*\b{v.REACTION}\b"
)
_REPORTED = Rule(
    r".*\b(?:said|says|wrote|writes|asked|thinks|claims|told (?:me|him|her|them)|was like|goes)$"
)
_CONDITIONAL = Rule(rf"\b(?:would|will|could|{v.PAST})\b")
_JOKE = Rule(r"\b(?:just kidding|jk|only joking|yeah right)\b|/s$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Part:
    """A clause. `plain` is its reduced wording, without the `setting` that may open it.

    `opens` is true if only fillers come before it in its sentence.
    """

    start: int
    end: int
    written: str
    plain: str
    setting: str = ""
    asks: bool = False
    opens: bool = True

    @property
    def whole(self) -> str:
        return f"{self.setting}, {self.plain}" if self.setting else self.plain


def parts(sentence: Sentence) -> Iterator[Part]:
    text = sentence.visible
    if _JOKE.search(text):
        return
    if len(text) <= MAX_CLAUSE and _is_one_piece(words := plain(text), text):
        yield Part(0, len(text), text, words)
        return
    own = asked = unreal = False
    opens = True
    for start, end, words in _spans(text):
        if _REPORTED.match(words):
            return
        # "But" comes back to what is so: "Maybe a curry, but I'm allergic to cashews".
        returns = text.endswith("but ", 0, start) and not _CONDITIONAL.search(words)
        if unreal := bool(_UNREAL.match(words)) or (unreal and not returns):
            yield Part(start, end, text[start:end], "", asks=True)
            opens = False
            continue
        setting = _SETTING_FIRST.match(words)
        words = words[setting.end() if setting else 0 :]
        asks = _ASKS.match(words) is not None
        if (own and _ELLIPSIS.match(words)) or (opens and _DROPPED_SUBJECT.match(words)):
            words = f"i {words}"
        elif opens and words.startswith("been ") and "while" not in words:
            words = f"i have {words}"
        own = words.startswith(("i ", "we "))
        # With no other question in it, "I live in Ghent?" is the question.
        aside = asked and words.startswith(("i ", "we ", "my ", "our ", "as "))
        asks = asks or (not aside and end == len(text) and text.endswith("?"))
        asked = asked or asks
        yield Part(start, end, text[start:end], words, setting[1] if setting else "", asks, opens)
        if asks and words and (given := _PRESUPPOSED.compiled.search(text, start, end)):
            yield Part(*given.span(), given[0], plain(given[0]), opens=False)
        opens = opens and not words


def _is_one_piece(words: str, text: str) -> bool:
    """Whether a sentence opens with a condition that the rest cannot do without."""
    return is_scoped_instruction(words) or bool(_ON_EXPOSURE.match(words) and "?" not in text)


def _spans(text: str) -> Iterator[tuple[int, int, str]]:
    """Each clause's place and plain wording. One too long to be a statement has no wording."""
    gaps = [gap.span() for gap in _BOUNDARY.compiled.finditer(text)]
    start, waited = 0, False
    for end, following in (*gaps, (len(text), len(text))):
        joiner = _LEADING_JOINER.match(text, start, end)
        start = joiner.end() if joiner else start
        words = plain(text[start:end]) if end - start <= MAX_CLAUSE else ""
        waited = not waited and end < len(text) and _ONLY_SETTING.match(words) is not None
        if not waited:
            yield start, end, words
            start = following
