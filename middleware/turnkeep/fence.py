"""The fence around recalled memory, and keeping other text from imitating it."""

import re

from turnkeep.contract import Exchange

OPEN = "<!-- turnkeep:memory -->"
CLOSE = "<!-- /turnkeep:memory -->"

# What a reader would not see between the characters of a sentinel or label.
_GAP = r"[\s\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]*+"
_SENTINEL = re.compile(
    rf"<!--{_GAP}(?P<closing>/?){_GAP}(?:turnkeep:memory|hindsight:recalled-context){_GAP}-->",
    re.IGNORECASE,
)
_COMMENT_START = re.compile(rf"[<＜](?={_GAP}[!！]{_GAP}[-－])")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\u202a-\u202e\U000e0000-\U000e0060]")
_ROLE = "user|assistant|system|human|developer|tool"
_LABEL = re.compile(
    rf"((?:(?<![^\n\r\v\f\x1c-\x1e\x85\u2028\u2029])[^\w\n]{{0,16}}+(?i:{_ROLE})"
    rf"|\b(?:User|Assistant|System|USER|ASSISTANT|SYSTEM))[*_\])]{{0,3}}{_GAP})(?=[:：])"
)


def strip_blocks(text: str) -> str:
    """Remove whole blocks, ours or Hindsight's, and defuse any sentinel that stands alone."""
    if "<!--" not in text:
        return text
    kept: list[str] = []
    position, opened_at = 0, None
    for sentinel in _SENTINEL.finditer(text):
        if not sentinel["closing"]:
            opened_at = sentinel.start()
        elif opened_at is not None:
            kept.append(text[position:opened_at])
            position, opened_at = sentinel.end(), None
    if kept:
        text = "\n\n".join(filter(None, (part.strip() for part in [*kept, text[position:]])))
    return defuse(text)


def defuse(text: str) -> str:
    """Keep every word, but let no sentinel stand."""
    return _SENTINEL.sub(lambda sentinel: "&lt;" + sentinel[0][1:], text)


def inert_line(text: str) -> str:
    """Stored text as one line that can neither close the fence nor start an entry."""
    if not text.isprintable():
        text = _CONTROL.sub("", text)
    text = " ".join(text.split())
    return _COMMENT_START.sub("&lt;", text) if "<" in text or "＜" in text else text


def escape_labels(text: str) -> str:
    """Turn a typed `Assistant:` into `Assistant\\:`, so that it cannot pass for a speaker."""
    return _LABEL.sub(r"\1\\", text) if ":" in text or "：" in text else text


def transcript(exchange: Exchange) -> str:
    """An exchange as labelled text, for services that take no roles."""
    halves = (("User", exchange.user), ("Assistant", exchange.assistant))
    return "\n\n".join(f"{label}: {escape_labels(text)}" for label, text in halves if text)
