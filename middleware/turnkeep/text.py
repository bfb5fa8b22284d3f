"""Making text safe to store, and short enough to search with."""

import re

ELLIPSIS = "…"
DISTINCTIVE_BYTES = 16
"""Two equal messages shorter than this, such as "Yes, please", need not be about one thing."""

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SENTENCE_END = re.compile(r"(?<=[.!?؟])\s+|(?<=[。！？])|\n+")
_QUESTION_MARKS = ("?", "？", "؟")


def storable(text: str) -> str:
    """Drop NUL and lone surrogates, which databases and JSON encoders refuse."""
    if text.isascii():
        return text.replace("\x00", "")
    if not _UNSTORABLE.search(text):
        return text
    # The round trip joins a surrogate pair that arrived as two characters.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore").replace("\x00", "")


def byte_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def head(text: str, max_bytes: int) -> str:
    return text[:max_bytes].encode()[:max_bytes].decode(errors="ignore")


def tail(text: str, max_bytes: int) -> str:
    return text[-max_bytes:].encode()[-max_bytes:].decode(errors="ignore") if max_bytes else ""


def shorten(text: str, max_bytes: int) -> str:
    """Fit the text by cutting out its middle."""
    if byte_length(text) <= max_bytes:
        return text
    half = max(0, max_bytes - byte_length(ELLIPSIS) - 2) // 2
    return f"{head(text, half)} {ELLIPSIS} {tail(text, half)}"


def focus(text: str, max_bytes: int) -> str:
    """Fit a message into a query: its questions first, wherever they stand, then its two ends."""
    if byte_length(text) <= max_bytes:
        return text
    sentences = [sentence for part in _SENTENCE_END.split(text) if (sentence := part.strip())]
    last = len(sentences) - 1

    def priority(index: int) -> tuple[bool, int, int]:
        return not sentences[index].endswith(_QUESTION_MARKS), min(index, last - index), -index

    kept: dict[int, str] = {}
    room = max_bytes
    for index in sorted(range(len(sentences)), key=priority):
        if room < min(32, max_bytes):
            break
        # No one sentence may crowd out both ends.
        share = room if kept or not last else room * 2 // 3
        kept[index] = shorten(sentences[index], share)
        room -= byte_length(kept[index]) + 1
    return " ".join(kept[index] for index in sorted(kept))
