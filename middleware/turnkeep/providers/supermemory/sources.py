"""Reference material that the model adds: a web page, or a text."""

import re
import uuid
from datetime import datetime

from pydantic import BaseModel, Field, HttpUrl, field_validator

from turnkeep import fence
from turnkeep.contract import Item
from turnkeep.providers import labels
from turnkeep.providers.supermemory.shapes import Document
from turnkeep.scope import Scope
from turnkeep.text import storable

IS_SOURCE = {"kind": "source"}

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://\S+")
_PUBLIC_HOST = re.compile(r".+\.(?!(?:localhost|local|internal|lan|arpa)$)[a-z][a-z0-9-]+")


class NewSource(BaseModel):
    source: str = Field(
        min_length=1, max_length=100_000, description="A public web page's URL, or the text itself."
    )

    @field_validator("source")
    @classmethod
    def _fetchable(cls, source: str) -> str:
        source = storable(source).strip()
        if not source:
            raise ValueError("it is blank")
        if not _URL.fullmatch(source):
            return source
        # A self-hosted server would fetch it from inside the app's own network.
        url = HttpUrl(source)
        if url.username or url.password or not _PUBLIC_HOST.fullmatch(url.host or ""):
            raise ValueError("a URL must name a public host, with no user or password")
        return str(url)


def to_document(source: str, scope: Scope) -> dict[str, object]:
    return {
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{scope.key} {source}")),
        "content": source if _URL.fullmatch(source) else f"Source:\n{source}",
        "date": datetime.now().astimezone().isoformat(),
        "metadata": {labels.MARK: labels.VERSION, "owner": labels.owner_label(scope), **IS_SOURCE},
    }


def to_item(document: Document) -> Item:
    name = fence.escape_labels(document.url or document.title or "a text")
    return Item(f"Source: {name}", id=document.id, at=document.created_at)
