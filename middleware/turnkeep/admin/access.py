"""Reaching a provider directly, for a caller who is told of every failure."""

import functools
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar

import anyio

from turnhooks.reporting import Origin
from turnhooks.steps import Steps, result_of
from turnkeep.contract import Call, Exchange, Item, Provider
from turnkeep.errors import Unsupported, UsageError
from turnkeep.identity import Caller
from turnkeep.memory import Memory
from turnkeep.slots import Binding, NamedSlot, TurnContext

T = TypeVar("T")

OnProgress = Callable[[int, int | None], object]
"""Is told how much is done, and of what total if that is known."""

_PAGE = 500
_LONGEST_POLL = 1.0


def slots_of(memory: Memory, name: str | None) -> list[NamedSlot]:
    return list(memory.slots.values()) if name is None else [memory.slot_named(name)]


def bindings_of(slots: Sequence[NamedSlot], caller: Caller) -> list[Binding]:
    """A turn goes on without a slot whose resolver fails. Here that would hide memories."""
    bindings = []
    for slot in slots if caller.user is not None else ():
        try:
            value = slot.scope_value(TurnContext(caller))
        except Exception as error:
            raise UsageError(
                f"The resolver of slot {slot.name} raised {type(error).__name__}. "
                "Give the context that this user's turns have, or choose another slot."
            ) from error
        bindings += [] if value is None else [slot.bind(value)]
    if not bindings:
        raise UsageError("Memory is off for this user and context.")
    return bindings


def call_for(memory: Memory, binding: Binding) -> Call:
    origin = Origin("retain", slot=binding.slot.name)
    return binding.call(functools.partial(memory.report, origin=origin))


def next_page(source: AsyncIterator[T]) -> Steps[list[T]]:
    async def read() -> list[T]:
        page = []
        async for value in source:
            page.append(value)
            if len(page) == _PAGE:
                break
        return page

    return result_of(read())


async def collect(source: AsyncIterator[T]) -> list[T]:
    return [value async for value in source]


async def holdings(provider: Provider, call: Call) -> AsyncIterator[Exchange | Item]:
    """What was said, or the provider's own memories if it does not keep that."""
    started = False
    try:
        async for exchange in provider.exchanges(call):
            started = True
            yield exchange
    except Unsupported:
        if started:
            raise
        async for item in provider.items(call):
            yield item


async def store(provider: Provider, call: Call, exchanges: Sequence[Exchange]) -> str | None:
    """A note must come alone."""
    if exchanges[0].saved and provider.can("save"):
        return await provider.save(call, exchanges[0])
    return await provider.capture(call, exchanges)


async def catch_up(provider: Provider, call: Call) -> None:
    """What cannot be indexed now is still stored, so a fault here is only reported."""
    try:
        await provider.catch_up(call.report)
    except Exception as fault:
        call.report(fault)


async def until_confirmed(provider: Provider, call: Call, receipt: str | None) -> None:
    pause = 0.02
    while receipt is not None and not await provider.confirm(call, receipt):
        await anyio.sleep(pause := min(pause * 2, _LONGEST_POLL))
