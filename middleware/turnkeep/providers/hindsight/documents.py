"""An exchange as a Hindsight document, and back.

The text is sent once, as a transcript. Metadata holds the little else that restores it.
"""

from datetime import datetime

from turnkeep import fence
from turnkeep.contract import Exchange, Item, Kind
from turnkeep.providers import transcripts
from turnkeep.providers.hindsight.bank import Document, Fact
from turnkeep.providers.labels import labels_of, said_at
from turnkeep.scope import Scope

# The document's id is the exchange's, and a bank is found without sending the user's id.
_NOT_SENT = ("exchange", "owner")


def to_document(exchange: Exchange, scope: Scope, context: str) -> dict[str, object]:
    labels = {**labels_of(exchange, scope), **transcripts.hints(exchange)}
    return {
        "document_id": exchange.id,
        "content": fence.transcript(exchange),
        "context": context,
        "timestamp": exchange.at.isoformat(),
        "metadata": {name: value for name, value in labels.items() if name not in _NOT_SENT},
    }


def is_exchange(document: Document) -> bool:
    """Other tools may write to a shared bank."""
    return bool(document.document_metadata)


def time_of(document: Document) -> datetime:
    return said_at(document.document_metadata) or document.created_at


def session_of(document: Document) -> str | None:
    return document.document_metadata.get("session")


def to_exchange(document: Document) -> Exchange:
    labels = document.document_metadata
    user, assistant = transcripts.halves(document.original_text or "", labels)
    return Exchange(
        document.id, time_of(document), user, assistant, session_of(document), "saved" in labels
    )


def to_item(fact: Fact, kind: Kind = "match") -> Item:
    return Item(
        fact.text,
        id=fact.id,
        at=said_at(fact.metadata) or fact.mentioned_at,
        kind=kind,
        source=fact.document_id,
        session=fact.metadata.get("session"),
    )
