"""An exchange as a Supermemory document, and what comes back as items."""

from turnkeep import fence
from turnkeep.contract import Exchange, Item, Kind
from turnkeep.providers import labels, transcripts
from turnkeep.providers.supermemory.shapes import Document, Memory
from turnkeep.scope import Scope

_SUMMARY_PREFIX = "aggregated_"


def to_document(exchange: Exchange, scope: Scope) -> dict[str, object]:
    return {
        "id": exchange.id,
        # The speaker's label also keeps a message that is only a URL from being fetched.
        "content": fence.transcript(exchange),
        "date": exchange.at.isoformat(),
        "metadata": {**labels.labels_of(exchange, scope), **transcripts.hints(exchange)},
    }


def to_exchange(document: Document, content: str) -> Exchange:
    metadata = document.metadata
    return Exchange(
        metadata["exchange"],
        labels.said_at(metadata) or document.created_at,
        *transcripts.halves(content, metadata),
        session=metadata.get("session"),
        saved="saved" in metadata,
    )


def to_item(memory: Memory, kind: Kind = "match") -> Item:
    metadata = memory.metadata or (memory.document.metadata if memory.document else {})
    source = metadata.get("exchange")
    id: str | None
    if memory.memory:
        text = fence.escape_labels(memory.memory)
        id = None if memory.id.startswith(_SUMMARY_PREFIX) else memory.id
    else:  # A chunk is erased with its document. Only in our transcripts are its labels real.
        text = (memory.chunk or "") if source else fence.escape_labels(memory.chunk or "")
        id = source or (memory.document.id if memory.document else None)
    return Item(
        text,
        id=id,
        at=labels.said_at(metadata) or memory.updated_at,
        kind=kind,
        status="superseded" if memory.memory and not memory.is_latest else "current",
        source=source,
        session=metadata.get("session"),
        score=memory.similarity,
    )
