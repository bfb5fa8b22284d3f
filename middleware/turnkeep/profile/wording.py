"""Reducing the many ways to word a clause to the one that the rules read."""

import functools
import re


def any_of(words: str) -> str:
    """A pattern for any of these space-separated words. `_` stands for a space inside one."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


APOSTROPHES = str.maketrans("’‘ʼ`´", "'''''")
WORD = re.compile(r"[^\W_]+(?:[+#]+|'[^\W_]+)?")

_CONTRACTIONS = {
    "i'm": "i am",
    "im": "i am",
    "i've": "i have",
    "ive": "i have",
    "i'd": "i would",
    "i'll": "i will",
    "we're": "we are",
    "we've": "we have",
    "we'll": "we will",
    "you're": "you are",
    "it's": "it is",
    "that's": "that is",
    "name's": "name is",
    "can't": "can not",
    "cant": "can not",
    "cannot": "can not",
    "won't": "will not",
    "wont": "will not",
    "gonna": "going to",
    "wanna": "want to",
    "pls": "please",
    "plz": "please",
    "tmrw": "tomorrow",
    "fav": "favorite",
    "fave": "favorite",
    "favourite": "favorite",
    "colour": "color",
    "u": "you",
    **{
        verb + ending: f"{verb} not"
        for verb in word_set("do does did is are was were have has would could should must")
        for ending in ("n't", "nt")
    },
}
_ADVERBS = word_set(
    """really actually just absolutely totally honestly basically generally usually typically
    normally definitely truly simply strongly firmly strictly particularly especially personally
    genuinely deeply highly extremely very quite pretty super kinda sorta somewhat mostly mainly
    primarily greatly completely utterly finally recently officially literally still already
    often sometimes regularly frequently severely seriously slightly mildly deathly thoroughly
    specifically actively consistently vehemently adamantly much happily technically"""
)
_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?")
_OPENER = any_of(
    r"""and but so also well oh ok okay hey hi hello yes yeah yep no(?=,) nope nah btw fyi ps um hmm
    lol haha ugh anyway anyways plus though because since cause as(?=_(?:i|my|we)\b)
    given(?:_that)? considering(?:_that)? seeing_as now_that although even_though while(?=_i_am)
    by_the_way for_(?:context|reference|the_record|what_it_is_worth|background) to_be_(?:honest|clear)
    tbh heads_up so_you_know you_should_know(?:_that)? (?:quick_|side_)?(?:note|update|correction)(?:_that)?
    (?:good|big|bad|great)_news guess_what thanks thank_you sorry sadly unfortunately luckily please
    (?:can_you_|could_you_)?(?:remember|keep_in_mind|bear_in_mind|do_not_forget)(?:_that)?(?!_to)
    (?:did_i_mention|i_forgot_to_(?:say|mention)|i_should_(?:say|mention|add))(?:_that)?
    (?:as|like)_i_(?:said|mentioned) turns_out in_general there(?=[,!])"""
)
_OPENERS = re.compile(rf"(?:[\W_]*+{_OPENER}(?![\w'])){{0,6}}[\W_]*+")
_TRAILER = re.compile(
    r"(?:[\s,]{1,3}(?:btw|fyi|by the way|lol|haha|though|tho|thanks|thank you|please|tbh)){1,3}$"
)
_STOP_WORDS = word_set(
    """a an the any some my our i we am is are be been to of in on at for with and or that this it
    as from by now also too anymore longer more currently these days again all kind kinds sort
    user s you me do does"""
)


def plain(text: str) -> str:
    """Lower case, with contractions spelled out and fillers and emphasis dropped."""
    text = " ".join(_TOKEN.sub(_spell_out, text.lower().translate(APOSTROPHES)).split())
    opening = _OPENERS.match(text)
    text = text[opening.end() if opening else 0 :].rstrip(" .,;:!?…)-–—")
    return _TRAILER.sub("", text)


def _spell_out(token: re.Match[str]) -> str:
    word = token[0]
    return "" if word in _ADVERBS else _CONTRACTIONS.get(word, word)


def stems(text: str) -> list[str]:
    """The words of lower-case text that carry its meaning, without their endings."""
    return [_stem(word) for word in WORD.findall(text) if word not in _STOP_WORDS]


_ENDING = re.compile(r"(?<=\w\w\w)(?:'s|ing|ed|ies|es|(?<!s)s|e|y)$")
_DOUBLED = re.compile(r"([bdgmnprt])\1$")


@functools.lru_cache(maxsize=8192)
def _stem(word: str) -> str:
    return _DOUBLED.sub(r"\1", _ENDING.sub("", "use" if word == "using" else word))
