"""What can be told of a passage before any query. Stored, so a change needs a new `VERSION`."""

import enum
import re


class Trait(enum.IntFlag):
    FIRST_PERSON = 1
    TELLS_TIME = 2
    ASKS = 4
    ENDS_ASKING = 8
    STATES_FACT = 16
    STATES_PREFERENCE = 32


_FIRST_PERSON = re.compile(r"\b(?:i|me|my|we|our)\b|[我私僕]", re.IGNORECASE)
_TIME = re.compile(
    r"\b(?:tomorrow|tonight|ago|recently|last|next|since|week|weekend|month|years?|\w+day|\d{4})\b",
    re.IGNORECASE,
)
_QUESTION_MARKS = ("?", "？", "؟")


def traits_of(text: str) -> int:
    """Those that its wording shows. The index adds those of its facts."""
    return (
        Trait.FIRST_PERSON * bool(_FIRST_PERSON.search(text))
        + Trait.TELLS_TIME * bool(_TIME.search(text))
        + Trait.ASKS * any(mark in text for mark in _QUESTION_MARKS)
        + Trait.ENDS_ASKING * text.endswith(_QUESTION_MARKS)
    )
