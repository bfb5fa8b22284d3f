"""Arcana's answers as items. A search gives one Markdown text, with no ids, dates or scores."""

import re
from typing import Any

from turnkeep import fence
from turnkeep.contract import Item

_COUNT = re.compile(r"\b(\d+) result\(s\)")
_ENTRY_STARTS = [re.compile(rf"^(?={mark} )", re.MULTILINE) for mark in ("#+", r"\d+\.", "[-*]")]
_BULLET = re.compile(r"\A(?:#+|\d+\.|[-*]) ")


def text_of(answer: Any) -> str | None:
    content = answer.get("content") if isinstance(answer, dict) else answer
    return content if isinstance(content, str) else None


def matches_in(markdown: str, query: str) -> list[Item]:
    """An item for each entry, so that the token budget drops the worst and not the middle."""
    heading, _, rest = markdown.strip().partition("\n")
    if _COUNT.search(heading):
        count = _COUNT.search(heading.replace(query, "")) or _COUNT.search(heading)
        if count and not int(count[1]):
            return []
        markdown = rest or heading
    markdown = markdown.strip()
    start = next((start for start in _ENTRY_STARTS if start.match(markdown)), None)
    entries = start.split(markdown) if start else [markdown]
    texts = (_BULLET.sub("", entry).strip() for entry in entries)
    return [Item(fence.escape_labels(text)) for text in texts if text]


def notes_in(answer: Any) -> list[Item] | None:
    results = answer.get("results") if isinstance(answer, dict) else None
    if not isinstance(results, list):
        return None
    return [
        Item(fence.escape_labels(" - ".join(filter(None, (note.get("title"), note["content"])))))
        for note in results
        if isinstance(note, dict)
        and isinstance(note.get("title") or "", str)
        and (text_of(note) or "").strip()
    ]
