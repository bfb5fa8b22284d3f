"""What a clause claims, so that a later one can be seen to replace it."""

import re
from datetime import datetime

from turnkeep.profile import vocabulary as v
from turnkeep.profile.categories import introduced_name
from turnkeep.profile.clauses import Part
from turnkeep.profile.fact import Claim
from turnkeep.profile.names import head, key, name_values, place_values
from turnkeep.profile.timing import MONTH, WEEKDAYS, lies_years_back
from turnkeep.profile.values import MOVED, excludes_others, single_values
from turnkeep.profile.wording import Rule, stems

_NOW = re.compile(
    r",? ?\b(?:from now on|going forward|now(?:adays)?|currently|these days|instead(?! of)|again"
    r"|(?<=my )new)\b,?"
)
_ADDS = re.compile(
    r"\b(?:also|too|as well|second|part[- ]time|on the side|(?:summers?|winters?|weekends)$)\b"
)
_WORKS_AT_TIMES = Rule(
    rf"i work\b.*\b(?:{'|'.join(WEEKDAYS)}|weekend|evening)s\b|i am working\b.* right now"
)
_ANNOUNCES = Rule(r"\b(?:promoted to|new (?:job|role|position))\b")
_CORRECTS = Rule(r"(?i)\b(?:actually|sorry|correction)\b|, not \w")
_WHILE_AGO = Rule(r"\b(?:last year|ago|in (?:19|20)\d\d)\b")
# A change to one of these puts an end to the others.
_ALTERNATIVES = (("employer", "workplace"), ("home", "near"))
_RETRACTS = re.compile(r" ?\b(?:no longer|any ?more|any longer)\b")
_STOPPED = Rule(
    r"(?:i|we) (?:have )?(?:quit|stopped|gave up|given up|used to(?: be)?|sold|left|got rid of"
    r"|resigned from|outgrew|moved (?:out of|away from)|switched from|am off"
    r"|(?:came|come) off) (.+?)"
    # In "allergic to" and "listening to", what follows is part of what ended.
    r"(?=(?<!ing)(?<!ic)(?<!ant)(?<!ed) to "
    rf"| (?:and|last|in (?:\d+|{MONTH})"
    r"|\w+ \w+ ago|yesterday|this|because|for good)\b|,|$)"
)
_OUT_OF_WORK = Rule(
    r"i (?:(?:have )?(?:quit|left|lost) my job|(?:got|was|have been) (?:laid off|fired)"
    r"|(?:am |have )?retired|am unemployed)"
    r"(?:$|\W\W| (?:today|yesterday|last|this|in|on|at|from|to|after|for|\w+ \w+ ago)\b)"
)
# Events that end something which they do not name.
_ENDS = (
    (
        Rule(r"(?:i|we) (?:have )?(?:broke|split) up\b"),
        ("a girlfriend", "a boyfriend", "a partner"),
    ),
    (Rule(r"i (?:have )?graduated(?:$| (?:today|yesterday|last week))"), ("a student",)),
    (Rule(r"(?:i|we) (?:had (?:the|my|our) baby|gave birth)(?! .*(?:year|ago))"), ("pregnant",)),
)
_ERRAND = Rule(r"'s |\b(?:at|early|late|office|station|airport)\b")
_TOLD_TO_STOP = Rule(r"(?:(?:can|could|would|will) you )?(?:please )?(?:stop|quit) (\w+ing .+)")
_WENT_OFF = Rule(r"i (?:have gone|went) off (.+)")
_WEEKS_ALONG = re.compile(r"\w+ (?:weeks|months) (?=pregnant)")
_MOVED = Rule(MOVED)
_NEGATION = re.compile(r"\b(?:do not|can not|not|never)\b ?")
_DISLIKES = re.compile(rf"\b(?:{v.DISLIKES})\b")
_LIKES = re.compile(rf"\b(?:{v.LIKES}|(?:am )?(?:an? )?(?:big |huge )?fan of|am into)\b")
_LIGHT_VERBS = frozenset(stems("have own got eat drink play use take go drive keep always"))
_DAYS = frozenset(stems(" ".join(WEEKDAYS) + " weekends weekdays mornings evenings"))
_ANOTHER_SUBJECT = re.compile(r"(?:my|our|he|she|they|it)\b")
_LIST = re.compile(r",| (?:and|or) ")
_LONGEST_TOPIC = 4

_Claims = tuple[list[Claim], list[Claim]]


def claims(part: Part, said: datetime) -> tuple[tuple[Claim, ...], tuple[Claim, ...]]:
    """What the clause holds true, and what it sets against earlier clauses."""
    clause = " ".join(_NOW.sub(" ", part.plain).split()).replace("i also ", "i ")
    holds, sets = _ending(clause, part) or _assertion(clause, part)
    # An event of years ago may itself have been overtaken by what was said last month.
    if lies_years_back(part.whole, said):
        sets = []
    return tuple(claim for claim in holds if claim[0]), tuple(claim for claim in sets if claim[0])


def _ending(clause: str, part: Part) -> _Claims | None:
    if _OUT_OF_WORK.match(clause):
        return [("employer", "")], [("employer", ""), ("workplace", ""), ("job", "")]
    for event, states in _ENDS:
        if event.match(clause):
            return [], [claim for state in states for claim in _retraction(f"i am {state}", part)]
    if unwanted := _TOLD_TO_STOP.match(clause):
        topic, _ = _stance(unwanted[1])
        return [(" ".join(topic), "no")], _retraction(unwanted[1], part)
    if liked := _WENT_OFF.match(clause):
        return [], _retraction(f"i like {liked[1]}", part)
    if stopped := _STOPPED.match(clause):
        left = stopped[1].removeprefix("the ")
        values = [("employer", head(left)), ("car", key(left)), *place_values(left)[:1]]
        ended = [(f"{topic}={value}", "no") for topic, value in values if not _ERRAND.search(left)]
        return [], _retraction(f"i {stopped[1]}", part) + ended
    if _RETRACTS.search(clause):
        affirmed = _NEGATION.sub("", _RETRACTS.sub("", clause))
        topic, denied = _stance(affirmed)
        return [(" ".join(topic), "yes" if denied else "no")], _retraction(affirmed, part)
    return None


def _assertion(clause: str, part: Part) -> _Claims:
    changed = bool(_NOW.search(part.whole) or _ANNOUNCES.search(part.plain))
    adds = any(map(_ADDS.search, (part.plain, part.setting))) or _WORKS_AT_TIMES.match(part.plain)
    name = introduced_name(part.written)
    values = name_values(name) if name else single_values(clause, part.written)
    holds = [*values, *((f"{topic}={value}", "yes") for topic, value in values)]
    # "I'm Swiss" looks just like "I'm Ana".
    unsure = adds or (name and not changed and not _CORRECTS.search(part.written))
    sets = [claim for claim in values if not unsure and (changed or excludes_others(claim[0]))]
    moved = _MOVED.search(clause) and not _WHILE_AGO.search(part.whole)
    sets += _displaced({topic for topic, _ in sets}, changed=changed, moved=bool(moved))
    if _ANOTHER_SUBJECT.match(clause):
        return holds, sets

    # "At work I use Vim" says nothing about home.
    topic, denied = _stance(f"{clause} {_NOW.sub('', part.setting)}")
    answer = "no" if denied else "yes"
    holds.append((" ".join(topic), answer))
    sets.append((" ".join(topic), answer))
    # A list outlives the retraction of its first item.
    if not _LIST.search(clause):
        lengths = range(1, min(len(topic), _LONGEST_TOPIC) + 1)
        holds += [(" ".join(topic[:length]) + "…", answer) for length in lengths]
    if days := [word for word in topic if word in _DAYS]:
        habit = "when " + " ".join(word for word in topic if word not in {*days, "ever"})
        holds.append((habit, " ".join(days)))
        sets += [holds[-1]] if changed and not adds else []
    return holds, sets


def _displaced(topics: set[str], *, changed: bool, moved: bool) -> list[Claim]:
    """What else ends when these topics get a new value."""
    ended = {"home", "near"} if moved and "country" in topics else set()
    for alternatives in _ALTERNATIVES if changed or moved else ():
        if not topics.isdisjoint(alternatives):
            ended.update(alternatives)
    return [(topic, "") for topic in sorted(ended - topics)]


def _retraction(affirmed: str, part: Part) -> list[Claim]:
    ended = [(f"{topic}={value}", "no") for topic, value in single_values(affirmed, part.written)]
    topic, denied = _stance(affirmed)
    if topic and not _ANOTHER_SUBJECT.match(affirmed):
        answer = "yes" if denied else "no"
        ended += [(" ".join(topic), answer), (" ".join(topic) + "…", answer)]
    return ended


def _stance(clause: str) -> tuple[list[str], bool]:
    """The words of what is said, and whether it is denied. Hating is not liking."""
    clause, dislikes = _DISLIKES.subn("like", _WEEKS_ALONG.sub("", clause))
    clause, negations = _NEGATION.subn("", clause)
    words = stems(_LIKES.sub("like", clause))
    while len(words) > 1 and words[0] in _LIGHT_VERBS:
        del words[0]
    return words, (dislikes + negations) % 2 == 1
