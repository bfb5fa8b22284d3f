"""Which statements hold only until a day that they name."""

from datetime import datetime

from turnkeep.profile import vocabulary as v
from turnkeep.profile.clauses import Part
from turnkeep.profile.fact import Category
from turnkeep.profile.forms import category_by_form
from turnkeep.profile.timing import expiry
from turnkeep.profile.wording import Rule, any_of

_LIMITED = Rule(
    r"\b(?:until|till|for (?:the (?:next|rest)|today|tonight)|this (?:week|month)|today only)\b"
)
_HAPPENED = Rule(rf"(?:i|we) (?:have )?(?:{v.PAST}|quit)\b")
_OCCASION = Rule(rf"\b{v.OCCASION}\b")
_SCHEDULED = any_of(
    """fly leave start land arrive depart return graduate finish sit present defend compete head
    (?:need|have|got)_to must (?:am|are|will) (?:have_)?got(?=_an?\\b) have"""
)
_NO_PLAN = any_of(
    rf"""would can could should might have_(?!got){v.PAST} have_an?_(?:\w+_)?(?:named|called)
    am_(?:an?|\d+|wondering|looking|asking|trying|thinking|feeling|not_sure|so|tired|bored|done)
    need_to_(?:know|ask)"""
)
_PLAN = Rule(
    rf"(?:i|we) (?:also )?(?!{_NO_PLAN}\b){_SCHEDULED}\b"
    r"|(?:my|our) [\w' -]{2,40} (?:is|are|has|starts?|ends?|arrives?|leaves?|lands?|expires?)\b"
    r"|(?:flying|heading|leaving|travell?ing|going|driving|presenting|off) (?:to|for|at) "
    rf"|(?:\w+ ){{0,2}}{v.OCCASION} (?:is )?(?:on|in|at|next|this|tomorrow|tonight|today)\b"
)
# "I swim on Saturday" may be a habit, but "I swim tomorrow" is not.
_ONE_OFF = Rule(
    rf"(?=.*\b(?:today|tonight|tomorrow|next|this|until|till)\b)(?:.*, )?(?:i|we) "
    rf"(?!(?:{_NO_PLAN}|{v.TALK}(?! my)|{v.PAST}|am|quit)\b)"
)
# Once its day has passed, a plan like this is the only sign that an older fact is out of date.
_LASTING_CHANGE = Rule(
    r"(?:i|we) (?:am |are |will (?:be )?)?(?:mov(?:e|ing) to|relocat|retir|emigrat"
    r"|start(?:ing)? (?:at|work|(?:a|my) new (?:job|role)))"
)
# "I am married for ten years" and "my son is 5 today" say how far something has come.
_STATE_SO_FAR = Rule(
    rf"(?:i am|we are) (?:{v.TRAIT}|{v.HEALTH}) for \w+ (?:years?|months)|.* (?:is|are) \d\d? today"
)
_DAY_IN_A_NAME = Rule(r"\b[A-Z]\w+ (?:Today|Tonight|Tomorrow)\b")


def end_of_statement(part: Part, category: Category | None, said: datetime) -> datetime | None:
    expires = expiry(part.whole, said)
    if not expires or _LASTING_CHANGE.match(part.plain) or _outlasts(part, said):
        return None
    if category and _LIMITED.search(part.whole) and not _HAPPENED.match(part.plain):
        return expires
    if category in ("safety", "instruction", "preference") and not _OCCASION.search(part.plain):
        return None
    return expires if _PLAN.match(part.plain) or _ONE_OFF.match(part.whole) else None


def _outlasts(part: Part, said: datetime) -> bool:
    """Whether the date leaves some of the clause true: "I have asthma and a race on Sunday"."""
    if _STATE_SO_FAR.match(part.plain) or _DAY_IN_A_NAME.search(part.written):
        return True
    first, joined, _ = part.plain.partition(" and ")
    if not joined or part.setting or _OCCASION.search(first) or expiry(first, said):
        return False
    return category_by_form(first) not in (None, "context")
