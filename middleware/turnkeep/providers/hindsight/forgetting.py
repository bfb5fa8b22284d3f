"""Erasing one memory.

Hindsight cannot delete a fact, only the document it was drawn from. It also keeps each
document's text in the record of the operation that stored it.
"""

import contextlib
from uuid import UUID

import anyio

from turnkeep.errors import NotFound, Rejected, Unavailable
from turnkeep.providers.hindsight.bank import NO_SUCH_MEMORY, Bank, Fact, Operation
from turnkeep.providers.hindsight.documents import is_exchange

_MAX_ID_CHARACTERS = 4096
_PATIENCE = 20.0
_POLL_INTERVAL = 0.2


async def forget(bank: Bank, id: str) -> set[str]:
    """Erase a memory or a document, and return the ids of the documents that went."""
    if not id.strip("./") or len(id) > _MAX_ID_CHARACTERS:  # No URL can name such a document.
        raise NotFound(NO_SUCH_MEMORY)
    documents = await _sources(bank, id) or {id}
    records = await _operations_holding(bank, documents)
    # Documents go last: if we are interrupted, the memory's id still leads back to them.
    for operation in records:
        await _wait_for(bank, operation)
        await bank.request("DELETE", "operations", operation.id, "delete")
    found = bool(records)
    for document in documents:
        with contextlib.suppress(NotFound):
            await bank.request("DELETE", "documents", document)
            found = True
    if not found:
        raise NotFound(NO_SUCH_MEMORY)
    return documents


async def _sources(bank: Bank, id: str) -> set[str]:
    """The documents behind a fact, or behind the facts that an observation sums up."""
    try:
        memory_id = UUID(id)
    except ValueError:
        return set()
    try:
        fact = (await bank.request("GET", "memories", str(memory_id))).parse(Fact)
    except NotFound:
        return set()
    if not fact.document_id:
        sources = fact.source_memory_ids or ()
        return {document for source in sources for document in await _sources(bank, source)}
    if not is_exchange(await bank.document(fact.document_id)):
        raise Rejected(
            "That memory comes from a document that another tool stored, and Hindsight erases "
            "only whole documents. To erase all of it, pass the memory's source as the id."
        )
    return {fact.document_id}


async def _operations_holding(bank: Bank, documents: set[str]) -> list[Operation]:
    holding = {}
    async for listed in bank.rows(Operation, "operations", type="retain"):
        # The listing names a document only for an operation that has just one.
        if listed.document_id is None or listed.document_id in documents:
            operation = await bank.operation(listed.id, include_payload="true")
            contents = operation.task_payload.contents if operation.task_payload else ()
            if any(content.document_id in documents for content in contents):
                holding[operation.id] = operation
    return list(holding.values())


async def _wait_for(bank: Bank, operation: Operation) -> None:
    """A document deleted too early would still appear, and cancelling would lose its batch."""
    with anyio.move_on_after(_PATIENCE):
        while operation.running:
            await anyio.sleep(_POLL_INTERVAL)
            operation = await bank.operation(operation.id)
        return
    raise Unavailable("Hindsight is still storing that memory, so it cannot be erased yet.")
