"""Erasing one memory.

Supermemory's own forgetting only hides a memory. Deleting the document behind it is permanent.
"""

import re

from turnkeep.errors import ForgetError, NotFound, Unavailable
from turnkeep.providers.supermemory.api import Api
from turnkeep.providers.supermemory.shapes import Deleted, Memory, Source

_ID = re.compile(r"[A-Za-z0-9_:-]{1,255}")
_NO_SUCH_MEMORY = "Supermemory holds no such memory for this user."


async def forget(api: Api, namespace: str, id: str) -> set[str]:
    """Erase a memory or a document, and return the id of the exchange that went."""
    if not _ID.fullmatch(id):
        raise NotFound(_NO_SUCH_MEMORY)
    path = f"/{namespace}/memories/{id}"
    memory = await api.find(Memory, "GET", path, params={"include": "documents"})
    if memory:
        source = memory.document
    elif not (source := await api.find(Source, "GET", f"/{namespace}/document/{id}")):
        raise NotFound(_NO_SUCH_MEMORY)
    if source:
        await delete_document(api, namespace, source.id)
    # A memory that was inferred, or that another document supports, outlives its source.
    if memory and await api.find(Memory, "GET", path):
        hidden = await api.send(Deleted, "DELETE", f"/{namespace}/memories", {"ids": [id]})
        outcome = "no longer recalls" if hidden.count else "could not erase"
        raise ForgetError(
            f"Supermemory {outcome} that memory, and keeps it in its history. "
            "Only erasing the user removes it."
        )
    return {source.metadata["exchange"]} if source and "exchange" in source.metadata else set()


async def delete_document(api: Api, namespace: str, id: str) -> None:
    # A failure comes inside HTTP 200, and looks the same as having been deleted already.
    deleted = await api.send(Deleted, "DELETE", f"/{namespace}/document", {"ids": [id]})
    if not deleted.count and await api.find(Source, "GET", f"/{namespace}/document/{id}"):
        raise Unavailable("Supermemory could not delete a document.")
