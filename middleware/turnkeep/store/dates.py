"""The days that a message names, so that "what did I say on 9 May?" finds what was said then."""

import calendar
import contextlib
import re
from datetime import date, timedelta

Span = tuple[date, date]

_MONTHS = "january february march april may june july august september october november december"
_NUMBER_OF = {name[:3]: number for number, name in enumerate(_MONTHS.split(), 1)}
_MONTH = "|".join((*_MONTHS.split(), *_NUMBER_OF, "sept"))
_NAMED = re.compile(
    rf"\b(?:(?P<day_first>\d\d?)(?:st|nd|rd|th)? (?:of )?|(?P<cue>in|of|during|last|early|late) )?"
    rf"(?P<month>{_MONTH})\b\.?(?: (?P<day>\d\d?)(?:st|nd|rd|th)?\b)?(?:,? ?(?P<year>\d{{4}})\b)?"
)
_ISO = re.compile(r"\b\d{4}-\d\d-\d\d\b")
_DAYS_AGO = {
    "yesterday": (1, 1),
    "last night": (1, 1),
    "last week": (14, 3),
    "last month": (60, 14),
}


def named_spans(message: str, today: date) -> list[Span]:
    """First and last days. A date without a year is the latest one that has begun."""
    text = message.lower()
    spans = [
        (today - timedelta(first), today - timedelta(last))
        for words, (first, last) in _DAYS_AGO.items()
        if words in text and today.toordinal() > first
    ]
    for found in (*_NAMED.finditer(text), *_ISO.finditer(text)):
        with contextlib.suppress(ValueError):
            spans.append(_span(found, today))
    return spans


def _span(found: re.Match[str], today: date) -> Span:
    if found.re is _ISO:
        return (date.fromisoformat(found[0]),) * 2
    month, day = _NUMBER_OF[found["month"][:3]], int(found["day"] or found["day_first"] or 0)
    if not (day or found["year"] or found["cue"]):
        raise ValueError("Alone, the word may be a verb or a name.")
    year = int(found["year"] or today.year - ((month, day) > (today.month, today.day)))
    last = day or calendar.monthrange(year, month)[1]
    return date(year, month, day or 1), date(year, month, last)
