"""What a plain clause claims, so that a later one can be seen to replace it."""

import re

from turnkeep.profile import vocabulary as v
from turnkeep.profile.fact import Claim
from turnkeep.profile.timing import WEEKDAYS
from turnkeep.profile.wording import any_of, stems

_I = r"(?:(?:i|we|my \w+ and i) )?"
_VALUE_END = any_of(
    "and but with as since for in on at after because so where which from last this these now "
    "yesterday today ago near instead anymore again too (?:a|two|three|\\d+)_(?:week|month|year|day)s?"
)
_VALUE = rf"(?P<value>[^,;:(!]+?)(?= {_VALUE_END}\b|[,;:(!]| [-–—]|$)"
_NOT_A_NAME = any_of(
    r"""an? my our his her their your this that it fear hope peace silence constant home night nights
    weekends? least most times? hours? myself free fun money \d\S* bed rural shared student
    the_(?:moment|same|weekend|city|country|countryside|suburbs|past|next|office|\w+_floor)"""
)
_NAMED = rf"(?!{_NOT_A_NAME}\b)(?:the )?{_VALUE}"
_MOVED = r"(?:have )?(?:moved|relocated|emigrated) (?:back |house )?(?:from [^,]{1,40} )?to"
_OWN_THING = any_of(
    "name nickname pronouns birthday age e-?mail phone_number address time_?zone job_title employer "
    "manager boss dentist landlord salary rent shoe_size major"
)
# Things of which a person has one at a time. A `topic` group narrows the name.
_SINGLE_VALUED = tuple(
    (name, re.compile(pattern))
    for name, pattern in (
        (
            "home",
            rf"{_I}(?:(?:live|reside|(?:am |are )?(?:living|based|located)|have been living) in|{_MOVED}) {_NAMED}",
        ),
        ("home", rf"my home is (?:in )?{_NAMED}"),
        (
            "employer",
            rf"i (?:work|am working|am employed|started(?: working| work)?|have been working)(?: as [^,]{{1,40}}?)? (?:at|for|by) {_NAMED}",
        ),
        (
            "employer",
            rf"i (?:have )?(?:got|started|took|accepted|have) a (?:new )?(?:job|role|position)(?: as [^,]{{1,40}}?)? (?:at|with) {_NAMED}",
        ),
        ("employer", rf"i am an? (?:[\w-]+ ){{0,2}}(?!student){v.ROLE} at {_NAMED}"),
        ("employer", rf"i (?:have )?joined {_NAMED}(?= as an? )"),
        ("job", rf"(?:i (?:work|am working) as|my job is) (?:an? )?{_VALUE}"),
        (
            "name",
            rf"(?:i (?:have )?changed my name to|i am called|(?:the )?name(?: is|:)) {_VALUE}",
        ),
        (
            "nickname",
            rf"(?:(?:you can )?call me|address me as|refer to me as|i go by|i prefer to be called) {_VALUE}",
        ),
        (
            "age",
            r"i (?:am|turned|have turned) (?P<value>\d\d?)(?:$|,| ?(?:years? old|yo|today|last|yesterday)\b)",
        ),
        (
            "diet",
            rf"(?:i (?:am|became|went|have gone|have become) (?:an? )?(?:strict )?)?(?P<value>{v.DIET})(?: here)?(?:$|,| (?:since|for|last|this))",
        ),
        (
            "marriage",
            r"i (?:am|got) (?P<value>married|single|divorced|engaged|widowed)(?:$|,| (?:to|last|in|yesterday))",
        ),
        (
            "reply language",
            rf"(?:always |only )?(?:answer|reply|respond|speak|talk|write)(?: to| with)?(?: me)?(?: only)? in (?P<value>{v.LANGUAGE})$",
        ),
        ("units", r"(?:always |only )?use (?P<value>metric|imperial)(?: units)?$"),
        (
            "favorite ",
            r"my (?:all-time |current |absolute )?favorite (?P<topic>[\w -]{2,30}?) (?:is|has changed to) (?P<value>.+)",
        ),
        ("favorite ", r"(?P<value>.{2,60}) is my (?:all-time )?favorite (?P<topic>[\w -]{2,30})$"),
        (
            "",
            rf"my (?:current )?(?P<topic>{_OWN_THING})(?: address)? (?:is|are|(?:has )?changed to) (?!\w+ing\b|an? |not |so |on |out |too )(?P<value>[^,]+)",
        ),
    )
)
_A_PERSON = re.compile(r"my (?:manager|boss|dentist|landlord) is (?!called|named)")
_NOW = re.compile(
    r",? ?\b(?:from now on|going forward|now(?:adays)?|currently|these days|instead(?! of)|again"
    r"|(?<=my )new)\b,?"
)
_ADDS = re.compile(
    r"\b(?:also|too|as well|second|part[- ]time|on the side|(?:summers?|winters?|weekends)$)\b"
)
_RETRACTS = re.compile(r" ?\b(?:no longer|any ?more|any longer)\b")
_STOPPED = re.compile(
    r"(?:i|we) (?:have )?(?:quit|stopped|gave up|given up|used to(?: be)?|sold|left|got rid of"
    r"|resigned from|outgrew|moved (?:out of|away from)|switched from) (.+?)"
    r"(?= (?:to|last|in \d+|\w+ \w+ ago|yesterday|this|because|for good)\b|,|$)"
)
_OUT_OF_WORK = re.compile(
    r"i (?:(?:have )?(?:quit|left|lost) my job|(?:got|was|have been) (?:laid off|fired)"
    r"|(?:am |have )?retired|am unemployed)\b"
)
_NEGATION = re.compile(r"\b(?:do not|can not|not|never)\b ?")
_DISLIKES = re.compile(rf"\b(?:{v.DISLIKES})\b")
_LIKES = re.compile(rf"\b(?:{v.LIKES}|(?:am )?(?:an? )?(?:big |huge )?fan of|am into)\b")
_REGION = re.compile(v.REGION)
_LIGHT_VERBS = frozenset(stems("have own got eat drink play use take go drive keep always"))
_DAYS = frozenset(stems(" ".join(WEEKDAYS) + " weekends weekdays mornings evenings"))
_ANOTHER_SUBJECT = re.compile(r"(?:my|our|he|she|they|it)\b")
_LONGEST_TOPIC = 4


def claims(clause: str, name: str | None) -> tuple[tuple[Claim, ...], tuple[Claim, ...]]:
    """What the clause holds true, and what it sets against earlier clauses."""
    changed = _NOW.search(clause) is not None
    clause = " ".join(_NOW.sub(" ", clause).split())
    adds = _ADDS.search(clause) is not None
    clause = clause.replace("i also ", "i ")
    if _OUT_OF_WORK.match(clause):
        return (("employer", ""),), (("employer", ""), ("job", ""))
    if stopped := _STOPPED.match(clause):
        ended = _retraction(f"i {stopped[1]}")
        places = [(f"{topic}={_key(stopped[1])}", "no") for topic in ("employer", "home")]
        return (), (*ended, *places)
    if _RETRACTS.search(clause):
        affirmed = _NEGATION.sub("", _RETRACTS.sub("", clause))
        topic, denied = _stance(affirmed)
        return ((" ".join(topic), "yes" if denied else "no"),), _retraction(affirmed)

    values = [("name", name)] if name else _single_values(clause)
    holds = [*values, *((f"{topic}={value}", "yes") for topic, value in values)]
    # People have two jobs often enough that only "now" makes one replace the other.
    sets = [] if adds else [claim for claim in values if changed or claim[0] != "job"]
    if "region" in dict(sets) and re.search(_MOVED, clause):
        sets.append(("home", ""))
    if not _ANOTHER_SUBJECT.match(clause):
        topic, denied = _stance(clause)
        answer = "no" if denied else "yes"
        holds.append((" ".join(topic), answer))
        sets.append((" ".join(topic), answer))
        # A list outlives the retraction of its first item.
        if not re.search(r",| (?:and|or) ", clause):
            lengths = range(1, min(len(topic), _LONGEST_TOPIC) + 1)
            holds += [(" ".join(topic[:length]) + "…", answer) for length in lengths]
        if days := [word for word in topic if word in _DAYS]:
            habit = "when " + " ".join(word for word in topic if word not in {*days, "ever"})
            holds.append((habit, " ".join(days)))
            sets += [holds[-1]] if changed and not adds else []
    return tuple(claim for claim in holds if claim[0]), tuple(claim for claim in sets if claim[0])


def _single_values(clause: str) -> list[Claim]:
    values = {}
    for name, pattern in _SINGLE_VALUED:
        if found := pattern.match(clause):
            # "My boss is Ana" names one; "my boss is hard to please" does not.
            if _A_PERSON.match(clause) and (" " in found["value"] or len(clause) > 30):
                continue
            topic = name + found.groupdict().get("topic", "")
            is_region = topic == "home" and _REGION.fullmatch(found["value"])
            values["region" if is_region else topic] = _key(found["value"])
    return list(values.items())


def _retraction(affirmed: str) -> tuple[Claim, ...]:
    ended = [(f"{topic}={value}", "no") for topic, value in _single_values(affirmed)]
    topic, denied = _stance(affirmed)
    if topic and not _ANOTHER_SUBJECT.match(affirmed):
        answer = "yes" if denied else "no"
        ended += [(" ".join(topic), answer), (" ".join(topic) + "…", answer)]
    return tuple(ended)


def _stance(clause: str) -> tuple[list[str], bool]:
    """The words of what is said, and whether it is denied. Hating is not liking."""
    clause, dislikes = _DISLIKES.subn("like", clause)
    clause, negations = _NEGATION.subn("", clause)
    words = stems(_LIKES.sub("like", clause))
    while len(words) > 1 and words[0] in _LIGHT_VERBS:
        del words[0]
    return words, (dislikes + negations) % 2 == 1


def _key(value: str) -> str:
    return " ".join(stems(value)) or value
