"""Telling names from descriptions, and reducing two ways to write a name to one."""

import re

from turnkeep.profile import vocabulary as v
from turnkeep.profile.fact import Claim
from turnkeep.profile.wording import WORD, Rule, any_of, stems

_COUNTRY = Rule(
    any_of(
        """usa uk ireland canada mexico brazil argentina chile colombia peru france germany spain
        portugal italy belgium netherlands switzerland austria poland czechia hungary romania greece
        turkey ukraine russia sweden norway denmark finland iceland estonia latvia lithuania croatia
        serbia bulgaria india pakistan bangladesh china japan korea taiwan vietnam thailand
        indonesia malaysia philippines australia new_zealand egypt morocco nigeria ghana kenya
        south_africa israel iran"""
    )
    + "$"
)
# The topic of these places, then the topic and name of the one they lie in.
_PARTS = {
    ("state", "country", "usa"): """california texas florida ohio oregon colorado illinois michigan
        massachusetts arizona virginia pennsylvania""",
    ("state", "country", "uk"): "england scotland wales",
    ("state", "country", "canada"): "ontario quebec alberta",
    ("state", "country", "germany"): "bavaria",
    ("district", "home", "new york"): "brooklyn manhattan queens bronx harlem",
    ("district", "home", "london"): "hackney camden islington brixton peckham clapham shoreditch",
    ("district", "home", "berlin"): "kreuzberg neukölln mitte friedrichshain",
}
_WITHIN = {part: where for where, parts in _PARTS.items() for part in parts.split()}
_ALIASES = {
    **dict.fromkeys(("us", "america", "states", "united states"), "usa"),
    **dict.fromkeys(("britain", "united kingdom"), "uk"),
    **dict.fromkeys(("nyc", "ny"), "new york"),
    "holland": "netherlands",
    "sf": "san francisco",
    "la": "los angeles",
    "dc": "washington",
}
_CONTINENTS = ("europe", "asia", "africa", "eu")
_PART_OF = re.compile(
    r"^(?:(?:(?:north|south|east|west){1,2}(?:ern)?|central|downtown|cent(?:er|re)|greater|sunny"
    r"|outskirts|suburbs)(?: of)? )(?!africa|carolina|dakota)"
)
_OPTIONAL_SUFFIX = re.compile(r" (?:city|corp|corporation|inc|ltd|llc|gmbh|plc|co)$")
# Many names start with these, so the next word is needed to tell two apart.
_COMMON_START = any_of(
    """new san santa sao são los las la le el st saint fort port mount lake salt cape hong kuala
    buenos tel abu rio addis ho palo milton university bank city first general national royal
    north south"""
)
_HEAD = re.compile(rf"(?:{_COMMON_START}\.? (?:of )?)?\S+")
_DESCRIBES = Rule(
    rf"(?:{v.TRAIT}|{v.PASSING_STATE}|{v.HEALTH}|{v.LANGUAGE}|not|hard|long|short|common|unusual"
    r"|new|(?:mis)?spel\w+|pronounced|missing|north|south|east|west)\b"
)
_LONGEST_NAME = 4


def key(value: str) -> str:
    return " ".join(stems(_OPTIONAL_SUFFIX.sub("", value))) or value


def head(name: str) -> str:
    """What "Stripe" and "Stripe Dublin", or "Leeds" and "Leeds UK", have in common."""
    found = _HEAD.match(name)
    return key(found[0] if found else name)


def place_values(place: str) -> list[Claim]:
    """A district, a town, a state and a country each replace only their like."""
    place = _PART_OF.sub("", place)
    place = _ALIASES.get(place, place)
    if place in _WITHIN:
        topic, wider, name = _WITHIN[place]
        return [(topic, place), (wider, key(name))]
    if _COUNTRY.match(place):
        return [("country", key(place))]
    return [] if place in _CONTINENTS else [("home", head(place))]


def name_values(name: str) -> list[Claim]:
    """Giving a full name does not contradict a first name."""
    first, _, rest = name.partition(" ")
    return [("name", first), ("surname", rest)] if rest else [("name", first)]


def is_description(value: str) -> bool:
    return _DESCRIBES.match(value) is not None


def could_be_name(value: str, written: str) -> bool:
    """Capitals decide, unless the writer does without them."""
    words = WORD.findall(value)
    capitalised = {word.lower() for word in WORD.findall(written) if not word.islower()}
    if not capitalised.isdisjoint(words):
        return True
    careful = written[:1].isupper() and written.endswith(".")
    return not careful and len(words) <= _LONGEST_NAME and f"the {value}" not in written


def could_be_place(value: str, written: str) -> bool:
    """In lower case, "oat milk" is told from "new york" by how place names start and end."""
    last = value.rpartition(" ")[2]
    if "home" not in dict(place_values(value)):
        return True
    if not could_be_name(value, written) or (last == value and is_description(value)):
        return False
    return (
        value not in written
        or head(town := _PART_OF.sub("", value)) == key(town)
        or re.match(rf"{_COMMON_START}\b", value) is not None
        or "home" not in dict(place_values(last))
    )
