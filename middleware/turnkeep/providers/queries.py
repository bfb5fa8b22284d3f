"""A user's message as a service's query."""

import re

from turnkeep.text import focus, storable

_MAX_QUERY_BYTES = 1000
# Thai, Lao, Burmese, Khmer, kana and Han, which put no spaces between words.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
_WORD = re.compile(rf"[^\W_{_UNSPACED}]+|[^\W_]")


def bounded(message: str | None, max_bytes: int = _MAX_QUERY_BYTES) -> str:
    """Empty if there is nothing to search for."""
    return focus(storable(message or ""), max_bytes).strip()


def words(text: str) -> list[str]:
    """In a script without spaces, each character counts as a word."""
    return _WORD.findall(text.lower())
