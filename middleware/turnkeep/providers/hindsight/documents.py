"""An exchange as a Hindsight document, and back.

The text is sent once, as a transcript. Metadata holds the little else that restores it.
"""

import contextlib
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from turnkeep import fence
from turnkeep.contract import Exchange, Item, Kind
from turnkeep.providers.hindsight.bank import Document, Fact
from turnkeep.text import storable

_VERSION = "1"
_COLON = re.compile(r"(\\?)([:：])")
_REPLY_LABEL = re.compile(r"(?:^|\n\n)Assistant: ")


def to_document(exchange: Exchange, context: str) -> dict[str, object]:
    metadata = {
        "turnkeep": _VERSION,
        # The server turns timestamps into UTC, which can change the date.
        "at": exchange.at.isoformat(),
        "session": storable(exchange.session or ""),
        "saved": "true" * exchange.saved,
        "user_backslashes": _typed_backslashes(exchange.user),
        "assistant_backslashes": _typed_backslashes(exchange.assistant),
    }
    return {
        "document_id": exchange.id,
        "content": fence.transcript(exchange),
        "context": context,
        "timestamp": exchange.at.isoformat(),
        "metadata": {name: value for name, value in metadata.items() if value},
    }


def is_exchange(document: Document) -> bool:
    """Other tools may write to a shared bank."""
    return (document.document_metadata or {}).get("turnkeep") == _VERSION


def time_of(document: Document) -> datetime:
    return _said_at(document.document_metadata) or document.created_at


def session_of(document: Document) -> str | None:
    return (document.document_metadata or {}).get("session")


def to_exchange(document: Document) -> Exchange:
    metadata = document.document_metadata or {}
    user, assistant, *_ = (*_REPLY_LABEL.split(document.original_text or "", maxsplit=1), "")
    return Exchange(
        id=document.id,
        at=time_of(document),
        user=_unescaped(user.removeprefix("User: "), metadata.get("user_backslashes", "")),
        assistant=_unescaped(assistant, metadata.get("assistant_backslashes", "")),
        session=session_of(document),
        saved="saved" in metadata,
    )


def to_item(fact: Fact, kind: Kind = "match") -> Item:
    return Item(
        fact.text,
        id=fact.id,
        at=_said_at(fact.metadata) or fact.mentioned_at,
        kind=kind,
        source=fact.document_id,
        session=(fact.metadata or {}).get("session"),
    )


def _said_at(metadata: Mapping[str, Any] | None) -> datetime | None:
    if metadata and metadata.get("turnkeep") == _VERSION:
        with contextlib.suppress(KeyError, TypeError, ValueError):
            return datetime.fromisoformat(metadata["at"])
    return None


def _typed_backslashes(text: str) -> str:
    """Which colons had a backslash before the transcript gave one to each forged label."""
    return " ".join(str(place) for place, colon in enumerate(_COLON.finditer(text)) if colon[1])


def _unescaped(text: str, typed_backslashes: str) -> str:
    typed, places = set(typed_backslashes.split()), iter(range(len(text)))
    return _COLON.sub(lambda colon: colon[0 if str(next(places)) in typed else 2], text)
