"""Browsing a user's memories."""

from dataclasses import replace

from turnhooks.steps import Steps, result_of
from turnkeep.admin.access import bindings_of, call_for, collect, slots_of
from turnkeep.contract import Item
from turnkeep.identity import Context, User
from turnkeep.memory import Memory


def memories(
    memory: Memory, *, user: User = ..., slot: str | None = None, context: Context | None = None
) -> Steps[list[Item]]:
    """Every memory of a user's, with superseded and expired history."""
    caller = memory.identities.resolve(user, None, context)
    bindings = bindings_of(slots_of(memory, slot), caller)
    items = []
    for binding in bindings:
        found = yield from result_of(
            collect(binding.slot.provider.items(call_for(memory, binding)))
        )
        items += [replace(item, slot=binding.slot.name) for item in found]
    return items
