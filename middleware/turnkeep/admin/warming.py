"""Bringing a new process to the state that a running application is in."""

from datetime import UTC, datetime

import anyio

from turnhooks.runner import check_timeout
from turnhooks.steps import Steps, result_of
from turnkeep.admin.access import call_for, catch_up
from turnkeep.contract import Query
from turnkeep.memory import Memory
from turnkeep.store.provider import Store


def warm_up(memory: Memory, *, timeout: float = 60.0) -> Steps[None]:
    """Wait for the embedding model. Turns never do, and rank by keyword while it loads."""

    async def load() -> None:
        with anyio.move_on_after(timeout):
            for slot in memory.slots.values():
                if isinstance(slot.provider, Store) and slot.provider.ranking != "keyword":
                    call = call_for(memory, slot.bind("turnkeep-warm-up"))
                    await slot.provider.recall(call, Query(None, "hello", 64, datetime.now(UTC)))
                    await catch_up(slot.provider, call)

    check_timeout(timeout)
    return result_of(load())
