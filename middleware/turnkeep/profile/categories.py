"""Deciding whether a clause is a fact about its speaker, and of what kind."""

from turnkeep.profile import vocabulary as v
from turnkeep.profile.clauses import Part
from turnkeep.profile.fact import Category
from turnkeep.profile.forms import category_by_form
from turnkeep.profile.instructions import is_instruction
from turnkeep.profile.wording import Rule

_HEALTH = Rule(rf"\b{v.HEALTH}\b")
_CANNOT_TAKE = Rule(r"i (?:can|must|should) not (?:eat|have|drink|take|digest|tolerate)\b")
_OWN_HEALTH = Rule(
    r"i (?:also )?(?:am (?!\w+ing (?!from|with))|was |have |had |suffer|take|use|carry|get|got"
    r"|need (?!to|an? (?!wheel)|help|info|some)|can not|must|live with)"
    rf"|(?:my|(?:due to|because of|with) my) (?:\w+ ){{0,2}}{v.HEALTH}|as an? |as someone "
    rf"|.{{3,40}} (?:sends?|gives?|puts?) me |.{{3,40}} triggers? my "
    r"|my (?:\w+ )?(?:doctor|gp|\w+ologist) .{0,30}\b(?:me|i|my)\b"
)
_ABOUT_A_TOPIC = Rule(
    r"\b(?:questions?|essay|paper|article|curious|about|presentation|exam|patients?|dataset"
    r"|not sure|research\w*|study\w*|teach\w*)\b"
)
_ASKED_TO_REMEMBER = Rule(r"(?i)\W*+(?:please,? )?(?:remember|don'?t forget)(?: that|:) ")
_NAME = Rule(
    r"\b(?:I'?m|I am) ([A-Z][^\W\dA-Z_]+(?: [A-Z][^\W\dA-Z_]+)?)"
    r"(?:$|[,.!]| (?:and|from|by the|btw)\b)"
)
_NOT_A_NAME = Rule(rf"(?:{v.TRAIT}|{v.PASSING_STATE}|{v.HEALTH}|\w+(?:ing|[^r]ed|ish)|not .*)$")


def categorize(part: Part) -> Category | None:
    if any(is_instruction(words, opens_sentence=part.opens) for words in {part.whole, part.plain}):
        return "instruction"
    if part.asks:
        return None
    category = "identity" if introduced_name(part.written) else category_by_form(part.plain)
    if category is None and _ASKED_TO_REMEMBER.match(part.written):
        category = "saved"
    if category and _CANNOT_TAKE.match(part.plain):
        return "safety"
    if _HEALTH.search(part.plain) and not _ABOUT_A_TOPIC.search(part.plain):
        return "safety" if category or _OWN_HEALTH.match(part.plain) else None
    return category


def introduced_name(written: str) -> str | None:
    """The name in "I'm Ana". Only its capital tells it from "I'm hungry"."""
    found = _NAME.search(written)
    return found[1].lower() if found and not _NOT_A_NAME.match(found[1].lower()) else None
