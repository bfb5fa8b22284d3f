"""Things of which a person has one at a time, and the value that a clause gives one."""

from turnkeep.profile import vocabulary as v
from turnkeep.profile.fact import Claim
from turnkeep.profile.names import (
    could_be_name,
    could_be_place,
    head,
    is_description,
    key,
    name_values,
    place_values,
)
from turnkeep.profile.timing import MONTH
from turnkeep.profile.wording import Rule, any_of

_I = r"(?:(?:i|we|my \w+ and i) )?"
_VALUE_END = any_of(
    r"""and but with as since for in on at after because so where which from last this these now
    yesterday today ago near instead anymore again too to not i we right
    (?:a|a_few|two|three|\d+)_(?:week|month|year|day)s?"""
)
_VALUE = rf"(?P<value>[^,;:(!]+?)(?= {_VALUE_END}\b|[,;:(!]| [-–—]|$)"
_NOT_A_NAME = any_of(
    r"""an? my our his her their your this that it fear hope peace silence constant home night
    nights weekends? least most times? hours? myself free fun money \d\S* bed rural shared student
    one two three four five six eight ten denial
    sweat\w+ jeans leggings p[ay]jamas hoodies shorts terror pain chaos scale
    the_(?:moment|same|weekend|city|country|countryside|suburbs|past|next|office|\w+_floor)"""
)
_NAMED = rf"(?!{_NOT_A_NAME}\b)(?:the )?{_VALUE}"
_PLACE = rf"(?!(?:the )?{v.PLATFORM}\b){_NAMED}"
MOVED = (
    r"(?:ha(?:ve|s) )?(?:moved|relocated|emigrated|made the move) "
    r"(?:back |house |over )?(?:from [^,]{1,40} )?to"
)
_LIVES = (
    r"(?:lives?|resides?|(?:am |are |is )?(?:living|based|located|settled)|have been living"
    r"|have settled|have lived(?=.* (?:since|for)\b))(?: (?:alone|with \w+ \w+))?"
    r"(?: in(?:to)? (?:an?|my|our) [\w -]{2,30}?)?"
)
_ONLY_ONE = "(?:wife|husband|partner|m[ou]m|mother|dad|father|parents)"
_OWN_THING = any_of(
    """name nickname pronouns birthday age e-?mail phone_number address time_?zone job_title
    employer salary rent shoe_size major"""
)
_NUMBER = r"(?:[$€£]?\d[\d.,]*k?|one|two|three|four|five|six|seven|eight|nine|ten)"
_WORKS = (
    r"i (?:(?:work|am working|(?:have )?started(?: working| work)?|have been working)"
    r"(?: (?:remotely|full[- ]time))?(?: (?:as|in) [^,]{1,40}?)? (?:at|for)|am employed (?:at|by)"
    r"|(?:have )?(?:got|started|took|accepted|landed|have) (?:a|my) (?:new )?(?:job|role|position)"
    r"(?: as [^,]{1,40}?)? (?:at|with))"
)
_NOT_A_JOB = any_of(
    r"""m[ou]m dad parent beginner newbie owner veteran
    (?:cycl|tour|femin|athe|buddh|minimal|optim|pessim|perfection|hobby)ist"""
)

# A `topic` group narrows the name.
_SINGLE_VALUED = (
    ("home", rf"{_I}(?:{_LIVES} in|{MOVED}) {_PLACE}"),
    ("near", rf"{_I}{_LIVES} (?:near|outside) {_PLACE}"),
    ("home", rf"my home is (?:in )?{_PLACE}"),
    ("home", r"(?!this|that|it|here)(?P<value>\w+) is (?:my )?home$"),
    ("home of ", rf"my (?P<topic>{_ONLY_ONE}) (?:{_LIVES} in|{MOVED}) {_PLACE}"),
    ("employer", rf"{_WORKS} {_NAMED}"),
    ("workplace", rf"{_WORKS} (?:an?|the) (?!moment|same|weekend|living){_VALUE}"),
    ("employer", rf"i am an? (?:[\w-]+ ){{0,2}}(?!student){v.ROLE} at {_NAMED}"),
    ("employer", rf"i (?:have )?joined {_NAMED}(?= as an? )"),
    ("employer", rf"i (?:have )?(?:changed|switched) jobs? to {_NAMED}"),
    ("job", rf"(?:i (?:work|am working) as|my job is) (?:an? )?{_VALUE}"),
    ("job", rf"i (?:got|was|have been) promoted to (?:an? )?{_VALUE}"),
    ("job", rf"i am an? (?P<value>(?:[\w-]+ ){{0,2}}(?!{_NOT_A_JOB}){v.ROLE})(?:$| at )"),
    ("name", rf"(?:i (?:have )?changed my name to|i am called|(?:the )?name(?: is|:)) {_VALUE}"),
    (
        "nickname",
        r"(?:(?:you can )?call me|address me as|refer to me as|i go by|i prefer to be called) "
        + _VALUE,
    ),
    (
        "age",
        r"i (?:am|turned|have turned) (?P<value>\d\d?)(?:$|,| ?(?:years? old|yo|today|last|yest))",
    ),
    (
        "diet",
        r"(?:i (?:am|became|went|have gone|have become|have been) (?:an? )?(?:strict )?)?"
        rf"(?P<value>{v.DIET})(?: here)?(?:$|,| (?:since|for|last|this|in (?!the|my)))",
    ),
    ("diet", r"i (?:eat|am eating|(?:have )?started eating) (?P<value>meat)$"),
    (
        "marriage",
        r"(?:i|we) (?:am|are|got) (?P<value>married|single|divorced|engaged|widowed)"
        rf"(?:$|,| (?:to|last|today|yesterday|(?:in|on) (?:\d|\w+day|{MONTH}\b)))",
    ),
    (
        "reply language",
        r"(?:always |only )?(?:answer|reply|respond|speak|talk|write)(?: to| with)?(?: me)?"
        rf"(?: only)? in (?P<value>{v.LANGUAGE})$",
    ),
    ("units", r"(?:always |only )?use (?P<value>metric|imperial)(?: units)?$"),
    (
        "favorite ",
        r"my (?:all.time |current |absolute )?favorite (?P<topic>[\w -]{2,30}?) "
        r"(?:is|has changed to) (?!not |(?:hard|difficult|impossible) to )(?P<value>[^,]+)",
    ),
    (
        "favorite ",
        r"(?P<value>.{2,60}) (?:is|has become) my (?:all.time )?favorite (?P<topic>[\w -]{2,30})$",
    ),
    (
        "",
        rf"my (?:current )?(?P<topic>{_OWN_THING})(?: address)? (?:is|are|(?:has )?changed to) "
        r"(?!\w+ing\b|an? |not |so |on |out |too |\w+ (?:to|by)\b)(?P<value>[^,]+)",
    ),
    ("own ", r"my (?P<topic>manager|boss|dentist|doctor|landlord|vet) is (?P<name>[\w. ]{2,25})$"),
    ("car", r"i drive an? (?P<value>[^,]+)"),
    ("number of ", rf"(?:i|we) have (?P<value>{_NUMBER}) (?P<topic>\w+)$"),
    (
        "number for ",
        rf"my (?P<topic>[\w' -]{{2,30}}) (?:is|turned) (?P<value>{_NUMBER})(?: \w+){{0,2}}$",
    ),
    ("choice of ", r"i (?:prefer|use) (?P<value>[\w-]+) (?P<topic>\w+)$"),
)
_RULES = tuple((name, Rule(pattern)) for name, pattern in _SINGLE_VALUED)
# People can have two of these, so only a word such as "now" makes one replace the other.
_SEVERAL_POSSIBLE = ("job", "workplace", "near", "car", "number ", "choice ")
# "My email is down" and "my rent is due" give no new value.
_IN_FIGURES = Rule(r"(?:birthday|age|e-?mail|phone number|address|salary|rent|shoe size)$")
_FIGURE = Rule(rf"[\d@]|\b{_NUMBER}\b")
_RANKS = Rule(r"i prefer (.{2,40}?) (?:over|to|rather than) ([^,]{2,40})")


def single_values(clause: str, written: str) -> list[Claim]:
    """`written` is the clause as it was typed, whose capitals mark names."""
    values: dict[str, str] = {}
    for name, rule in _RULES:
        if found := rule.match(clause):
            values.update(_values(name, found.groupdict(), written))
    if ranked := _RANKS.match(clause):
        values["better of " + "/".join(sorted(map(key, ranked.groups())))] = key(ranked[1])
    return list(values.items())


def _values(name: str, groups: dict[str, str], written: str) -> list[Claim]:
    topic, value = name + groups.get("topic", ""), groups.get("value") or groups["name"]
    if topic == "home":
        return place_values(value) if could_be_place(value, written) else []
    if topic == "employer":
        return [(topic, head(value))] if could_be_name(value, written) else []
    if _IN_FIGURES.match(topic):
        return [(topic, key(value))] if _FIGURE.search(value) else []
    if (topic == "name" or "name" in groups) and (
        not could_be_name(value, written) or (value in written and is_description(value))
    ):
        return []
    return name_values(value) if topic == "name" else [(topic, key(value))]


def excludes_others(topic: str) -> bool:
    return not topic.startswith(_SEVERAL_POSSIBLE)
