"""Reducing the many ways to word a clause to the one that the rules read."""

import functools
import re
from collections.abc import Iterator


def any_of(words: str) -> str:
    """A pattern for any of these space-separated words. `_` stands for a space inside one."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class Rule:
    """A pattern compiled on first use, so that a process which only recalls never pays for it."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._source = pattern, flags

    @functools.cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(*self._source)

    def match(self, text: str) -> re.Match[str] | None:
        return self.compiled.match(text)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text)


def _slips(word: str) -> Iterator[str]:
    """The word with one letter dropped, doubled or swapped, or one vowel mistaken."""
    for place in range(1, len(word)):
        before, letter, after = word[:place], word[place], word[place + 1 :]
        yield from (before + after, before + letter * 2 + after)
        yield before + after[:1] + letter + after[1:]
        if letter in "aeiou":
            yield from (before + vowel + after for vowel in "aeiou")


APOSTROPHES = str.maketrans("’‘ʼ´", "''''")
WORD = re.compile(r"[^\W_]+(?:[+#]+|'[^\W_]+)?")

_OFTEN_MISSPELLED = word_set(
    """allergic allergy allergies vegetarian favorite favourite diabetic diabetes prefer pregnant
    intolerant asthma tomorrow really actually always because dislike"""
)
_SPELLING = {slip: word for word in sorted(_OFTEN_MISSPELLED) for slip in _slips(word)}
_SPELLING |= {"tommorow": "tomorrow", "liv": "live", "luv": "love", "hav": "have"}
_EMPHASIS = """really actually just absolutely totally honestly basically definitely truly simply
    strongly firmly strictly particularly especially personally genuinely deeply highly extremely
    very quite pretty super kinda sorta somewhat greatly completely utterly finally recently
    officially literally still already severely seriously slightly mildly deathly thoroughly
    specifically actively much happily technically lowkey"""
_HABITUALLY = """generally typically normally often sometimes regularly frequently mostly mainly
    primarily consistently occasionally"""
_REWORDED = {
    **dict.fromkeys(_EMPHASIS.split(), ""),
    **dict.fromkeys(_HABITUALLY.split(), "usually"),
    **dict.fromkeys(("i'm", "im", "iam"), "i am"),
    **dict.fromkeys(("i've", "ive"), "i have"),
    **dict.fromkeys(("can't", "cant", "cannot"), "can not"),
    **dict.fromkeys(("won't", "wont"), "will not"),
    **dict.fromkeys(("pls", "plz"), "please"),
    **dict.fromkeys(("tmrw", "tmr", "tmw"), "tomorrow"),
    **dict.fromkeys(("fav", "fave", "favourite"), "favorite"),
    **dict.fromkeys(("bc", "cuz", "coz"), "because"),
    **{f"{who}'d": f"{who} would" for who in ("i", "we")},
    **{f"{who}'ll": f"{who} will" for who in ("i", "we")},
    **{f"{who}'re": f"{who} are" for who in ("we", "you", "they")},
    **{f"{what}'s": f"{what} is" for what in ("it", "that", "name", "he", "she")},
    **{
        verb + ending: f"{verb} not"
        for verb in word_set("do does did is are was were have has would could should must")
        for ending in ("n't", "nt")
    },
    "we've": "we have",
    "gonna": "going to",
    "wanna": "want to",
    "gotta": "have to",
    "colour": "color",
    "rn": "right now",
    "yrs": "years",
    "u": "you",
    "ur": "your",
}
_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?")
_OPENER = any_of(
    r"""and but so also well oh ok okay hey hi hello yo yes yeah yep no(?=,) no(?=_i\b) nope nah
    btw fyi ps um
    hmm lol haha ugh ngl fwiw omg anyway anyways plus though because since(?=_(?:i|my|we)\b) cause
    as(?=_(?:i|my|we)\b) given(?:_that)? considering(?:_that)? seeing_as now_that although however
    even_though while(?=_i_am) by_the_way for_(?:context|reference|the_record|background) tbh
    for_what_it_is_worth to_be_(?:honest|clear|fair) heads_up so_you_know you_should_know(?:_that)?
    (?:quick_|side_)?(?:note|update|correction|reminder)(?:_that)? (?:good|big|bad|great)_news
    guess_what thanks thank_you sorry sadly unfortunately luckily please turns_out in_general
    (?:can_you_|could_you_)?(?:remember|do_not_forget)(?:_that)?(?!_to)
    (?:can_you_|could_you_)?(?:keep|bear)(?:ing)?_in_mind(?:_that)?
    (?:did_i_mention|i_forgot_to_(?:say|mention)|i_should_(?:say|mention|add))(?:_that)?
    (?:as|like)_i_(?:said|mentioned) there(?=[,!]) (?:the_)?(?:thing|problem|truth)_is(?:_that)?
    i_(?:must|have_to)_(?:say|admit) (?:wanted_)?to_let_you_know(?:_that)?
    like(?=,?_i\b) fun_fact"""
)
_OPENERS = re.compile(rf"(?:[\W_]*+{_OPENER}(?![\w'])){{0,6}}[\W_]*+")
_TRAILER = re.compile(
    r"(?:[\s,]{1,3}(?:btw|fyi|by the way|lol|haha|though|tho|thanks|thank you|please|tbh)){1,3}$"
)
# Turns of phrase, put in the subject-first order that the rules read.
_REPHRASED = tuple(
    (Rule(pattern), wording)
    for pattern, wording in (
        (r"i m\b", "i am"),
        (r"me and my \w+ ", "i "),
        (r"my names (?!are)", "my name is "),
        (r"my (\w+?)'?s (?=called|named)", r"my \1 is "),
        (r"(?:ever )?since (mov|relocat)ing to ", r"i \1ed to "),
        (r"(?!th|here|it )([\w ]{2,30}) is where i live\b", r"i live in \1"),
        (r"(?!s?he |they |who )(\w+(?: \w+)?) hired me\b", r"i got a job at \1"),
        (r"(?:today|yesterday) was my first day at ", "i started at "),
        (r"(?:one|two|both|all)(?: of)? (?=my |our )", ""),
        (r"home is (?=in |an? )", "my home is "),
    )
)
_STOP_WORDS = word_set(
    """a an the any some my our i we am is are be been to of in on at for with and or that this it
    as from by now also too anymore longer more currently these days again all kind kinds sort
    user s you me do does usually"""
)
_ADDS_NOTHING = word_set("i a an the also")
_ENDING = re.compile(r"(?<=\w\w\w)(?:'s|ing|ed|ies|es|(?<!s)s|e|(?<![aeo])y)$")
_DOUBLED = re.compile(r"([bdgmnprt])\1$")


def plain(text: str) -> str:
    """Lower case, with contractions spelled out and fillers and emphasis dropped."""
    text = " ".join(_TOKEN.sub(_reword, text.lower().translate(APOSTROPHES)).split())
    opening = _OPENERS.match(text)
    text = text[opening.end() if opening else 0 :].rstrip(" .,;:!?…)-–—")
    for rule, wording in _REPHRASED:
        if found := rule.match(text):
            text = found.expand(wording) + text[found.end() :]
    return _TRAILER.sub("", text)


def _reword(token: re.Match[str]) -> str:
    word = _SPELLING.get(token[0], token[0])
    return _REWORDED.get(word, word)


def gist(text: str) -> str:
    """What two statements share if one only repeats the other."""
    words = (word for word in WORD.findall(plain(text)) if word not in _ADDS_NOTHING)
    return " ".join(words) or text


def stems(text: str) -> list[str]:
    """The words of lower-case text that carry its meaning, without their endings."""
    return [_stem(word) for word in WORD.findall(text) if word not in _STOP_WORDS]


def _stem(word: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", "use" if word == "using" else word))
