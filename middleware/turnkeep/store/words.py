"""Text as search terms. Stored notes hold these, so a change needs a new `notes.VERSION`."""

import functools
import unicodedata
import zlib

import regex  # type: ignore[import-untyped, unused-ignore]
from py_rust_stemmers import SnowballStemmer  # type: ignore[import-untyped]

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = regex.compile(
    rf"([[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+)|([[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]+)", regex.V1
)
# A lone letter of these scripts is a word, or most of one. In the others it is only a sound.
_MEANINGFUL_ALONE = regex.compile(r"[\p{Han}\p{Hangul}]")
_ACCENT = regex.compile(r"[\u0300-\u036f]")
_STEMMER = SnowballStemmer("english")
_LONGEST_WORD = 64

_FUNCTION_WORDS = """
    a about all also am an and any are as at be been being but by can could d did do does doing
    for from had has have having he her hers him his how i if in into is it its just ll m me mine
    my of on or our ours re s she should so some t than that the their theirs them then there these
    they this those to us ve was we were what when where which who whom whose why will with would
    you your yours
"""
_SKIPPED = frozenset(_FUNCTION_WORDS.split())


def terms(text: str) -> list[int]:
    """A number for each word that is worth matching: its stem's checksum."""
    found: list[int] = []
    for unspaced, word in _WORD.findall(_folded(text)):
        if unspaced:
            found.extend(zlib.crc32(gram.encode()) for gram in _grams(unspaced))
        elif word not in _SKIPPED:
            found.append(_term(word[:_LONGEST_WORD]))
    return found


def wording(text: str) -> str:
    """The same for two texts that differ only in case, spacing and final punctuation."""
    return " ".join(text.casefold().split()).rstrip(".!。！ ")


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", plain).casefold()


def _grams(run: str) -> list[str]:
    pairs = [run[start : start + 2] for start in range(len(run) - 1)]
    return [*pairs, *_MEANINGFUL_ALONE.findall(run)] or [run]


@functools.lru_cache(maxsize=50_000)
def _term(word: str) -> int:
    return zlib.crc32(_STEMMER.stem_word(word).encode())
