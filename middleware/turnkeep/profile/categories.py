"""Deciding whether a clause is a fact about its speaker, and of what kind."""

from turnkeep.profile import vocabulary as v
from turnkeep.profile.clauses import Part
from turnkeep.profile.fact import Category
from turnkeep.profile.forms import category_by_form
from turnkeep.profile.instructions import is_instruction
from turnkeep.profile.names import is_description
from turnkeep.profile.wording import Rule

_HEALTH = Rule(rf"\b{v.HEALTH}\b")
_CANNOT_TAKE = Rule(
    rf"(?:i|(?:my|our) (?:\w+ )?{v.RELATION}) (?:can|must|should) not "
    r"(?:eat|have|drink|take|digest|tolerate)\b"
)
_OWN_HEALTH = Rule(
    r"i (?:also )?(?:am (?!\w+ing (?!from|with))|was |have |had |suffer|take|use|carry|get|got"
    r"|need (?!to|an? (?!wheel)|help|info|some)|can not|must|live with|developed|started|inject)"
    rf"|(?:(?:due to|because of|with) )?(?:my|our) (?:\w+ ){{0,2}}{v.HEALTH}|as an? |as someone "
    rf"|.{{3,40}} (?:sends?|gives?|puts?) me |.{{3,40}} (?:triggers?|sets? off|flares?) my "
    rf"|my (?:\w+ )?{v.CLINICIAN} .{{0,30}}\b(?:me|i|my)\b"
)
# These need no word of medicine to be about health.
_WARNING = Rule(
    rf"(?!(?:{v.POINTER}|he|she|they)\b)(?=.*\b{v.REACTION}\b)"
    r"(?:.*\b(?:makes?|made|gives?|gave|puts?|lands?|sends?) (?:me|my)\b"
    r"|i (?:have |had |get |break out |react|swell)|.*\bi (?:eat|ate|have|had|take|took|drink)\b)"
    rf"|{v.ALLERGEN} (?:will|would|can|could) kill me|no {v.ALLERGEN} for me\b"
    rf"|my (?:\w+ )?{v.CLINICIAN} (?:has )?(?:(?:told|advised|wants|warned) me (?:not )?to"
    r"|put me on|(?:says|said) (?:no|not to|to avoid|i (?:can|should|must|need|have)))\b"
    r"|i am not (?:allowed|supposed) to (?:eat|drink|take|lift)\b"
)
# Missing a condition costs so much that it counts behind any lead-in that does not suppose it.
_CONDITION_WITHIN = Rule(
    r"(?!.*\b(?:if|whether|say|saying|like|pretend\w*|dream\w*|jok\w+|lie|lied|wish|hope|not think"
    r"|thinks|thought|write|wrote|word|phrase|sentence|mean)\b)"
    rf".* i (?:am|have|have got|have had|suffer from) (?:[\w-]+ ){{0,2}}{v.HEALTH}\b"
    rf"|(?:\w+ )?(?:severe|serious|life-threatening) (?:\w+ ){{1,2}}allergy (?!is|can)"
)
_ABOUT_A_TOPIC = Rule(
    r"\b(?:questions?|essay|paper|article|curious|about|presentation|exam|patients?|dataset"
    r"|character|protagonist"
    r"|not sure|research\w*|study\w*|teach\w*)\b"
)
_ASKED_TO_REMEMBER = Rule(r"(?i)\W*+(?:please,? )?(?:remember|don'?t forget)(?: that|:) ")
_NAME = Rule(
    r"\b(?:I'?m|I am) ([A-Z][^\W\dA-Z_]+(?: [A-Z][^\W\dA-Z_]+)?)"
    r"(?:$|[,.!]| (?:and|from|by the|btw)\b)"
)
_NOT_A_NAME = Rule(r"\w+(?:ing|[^r]ed|ish)$")


def categorize(part: Part) -> Category | None:
    if any(is_instruction(words, opens_sentence=part.opens) for words in {part.whole, part.plain}):
        return "instruction"
    if part.asks:
        return None
    category = "identity" if introduced_name(part.written) else category_by_form(part.plain)
    if category is None and _ASKED_TO_REMEMBER.match(part.written):
        category = "saved"
    if (category and _CANNOT_TAKE.match(part.plain)) or _WARNING.match(part.whole):
        return "safety"
    if _HEALTH.search(part.plain) and not _ABOUT_A_TOPIC.search(part.plain):
        own = category or _OWN_HEALTH.match(part.plain) or _CONDITION_WITHIN.match(part.plain)
        return "safety" if own else None
    return category


def introduced_name(written: str) -> str | None:
    """The name in "I'm Ana". Only its capital tells it from "I'm hungry"."""
    found = _NAME.search(written)
    name = found[1].lower() if found else ""
    return name if name and not (_NOT_A_NAME.match(name) or is_description(name)) else None
