"""The Hindsight drop-in."""

from types import EllipsisType
from typing import Any, Literal

from turnkeep.errors import UsageError
from turnkeep.memory import Memory
from turnkeep.settings import Settings


def hindsight_memory(
    *,
    api_url: str | None = None,
    api_key: str | EllipsisType | None = ...,
    bank_id: str | None = None,
    budget: Literal["low", "mid", "high"] | None = None,
    context: str | None = None,
    **memory_options: Any,
) -> Memory:
    """A `Memory` on Hindsight, set up from the `HINDSIGHT_*` variables.

    Calls with no user share `bank_id`; calls with one each get a bank of their own. An instance
    serves only the way that it was first called.
    """
    from turnkeep.providers.hindsight import Hindsight

    if memory_options.keys() & {"provider", "slots"}:
        raise UsageError("hindsight_memory() has one provider. To choose others, use Memory().")
    provider = Hindsight(
        api_url=api_url, api_key=api_key, bank_id=bank_id, budget=budget, context=context
    )
    if (
        not memory_options.get("role")
        and "role" not in Settings.load(**memory_options).model_fields_set
    ):
        memory_options["role"] = "system"
    memory = Memory(provider, **memory_options)
    memory.identities.allows_nobody = True
    return memory
