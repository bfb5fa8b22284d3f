"""Erasing from providers, the queue and caches together."""

import contextlib
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Collection, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import anyio

from turnhooks import loop
from turnhooks.errors import describe
from turnhooks.hooks import DESTINATION_PREFIX
from turnhooks.queue import Lane
from turnhooks.queue.erasure import Erasure
from turnhooks.reporting import Origin
from turnhooks.steps import run_async
from turnkeep import spans
from turnkeep.capture import exchange_in
from turnkeep.contract import Call, Exchange
from turnkeep.errors import Failure, ForgetError, NotFound, Unsupported, UsageError
from turnkeep.identity import Caller
from turnkeep.scope import NOBODY, Identity
from turnkeep.slots import Binding, NamedSlot, TurnContext, id_parts
from turnkeep.text import DISTINCTIVE_BYTES, byte_length

if TYPE_CHECKING:
    from turnkeep.memory import Memory

T = TypeVar("T")

TIMEOUT = 600.0
_QUEUED_CONSIDERED = 1000


class _Traced(str):
    """Part of a user's id, told apart from an equal string, such as the id of their team."""

    def __str__(self) -> str:
        return self


def _is_built_from(value: Identity, user: Identity) -> bool:
    parts = id_parts(value)
    return user != NOBODY and all(any(one is part for one in parts) for part in id_parts(user))


def _copies_of(id: str, queued: Sequence[Exchange]) -> list[str]:
    """Recall shows the same queued words once, as when a reply has been regenerated."""
    words = next((exchange.user for exchange in queued if exchange.id == id), "")
    if byte_length(words) < DISTINCTIVE_BYTES:
        return []
    return [exchange.id for exchange in queued if exchange.user == words and exchange.id != id]


class Forgetting:
    """One request to forget. Scopes are chosen in the caller's thread, and erased on the loop."""

    def __init__(self, memory: "Memory", caller: Caller) -> None:
        self._memory = memory
        self._caller = caller
        self.problems: list[tuple[str, Exception | None]] = []

    def own_scopes(self, slots: Sequence[NamedSlot], has_context: bool) -> list[Binding]:
        """The scopes that are this user's alone. Those that others share are passed over."""
        bindings = []
        user = self._caller.user or NOBODY
        traced = _Traced(user) if isinstance(user, str) else tuple(map(_Traced, user))
        for slot in slots:
            context = TurnContext(dataclasses.replace(self._caller, user=traced))
            try:
                value = slot.scope_value(context)
            except Exception as error:
                self._unsure(slot, error)
                continue
            if value is not None and _is_built_from(value, traced):
                bindings.append(slot.bind(value))
            elif slot.resolver and (not has_context if value is None else context.user_was_read):
                self._unsure(slot, None)
        return bindings

    async def erase(self, bindings: Sequence[Binding], with_hooks: bool) -> None:
        for binding in bindings:
            await self._attempt(binding.slot.name, self._erase(binding))
        if with_hooks:
            await self._attempt("background hooks", self._purge_hooks(None))
        self._raise_problems()

    async def forget(self, bindings: Sequence[Binding], id: str) -> None:
        sources: set[str] = set()
        for binding in bindings:
            found = await self._attempt(binding.slot.name, self._forget(binding, id))
            sources.update(found or ())
        if not sources:
            self._raise_problems()
            raise NotFound("This user has no memory with that id.")
        # A provider that erases no single memory is a problem only if no other held this one.
        self.problems = [each for each in self.problems if not isinstance(each[1], Unsupported)]
        await self._attempt("background hooks", self._purge_hooks(sources))
        self._raise_problems()

    async def run_tool(self, binding: Binding, tool: Callable[[], Awaitable[T]]) -> T:
        """Run a provider's own erasing tool, which does not say which turns it touched."""

        async def action(erasure: Erasure) -> T:
            async with erasure.holding():
                result = await tool()
                await erasure.purge_accepted()
                return result

        return await self._in_lane(binding, action)

    async def _erase(self, binding: Binding) -> None:
        async def action(erasure: Erasure) -> None:
            # Purging first stops more from being sent, but loses the receipts.
            if not binding.slot.provider.can("settle"):
                await erasure.purge()
            async with erasure.holding():
                await self._settle(binding, erasure)
                await erasure.purge()
                await binding.slot.provider.erase(self._call(binding))

        await self._in_lane(binding, action)

    async def _forget(self, binding: Binding, id: str) -> Collection[str]:
        """The ids that were erased: none if this slot did not hold the memory."""

        provider = binding.slot.provider

        async def action(erasure: Erasure) -> Collection[str]:
            async with erasure.holding():
                await self._settle(binding, erasure)
                queued = await self._queued(binding)
                if provider.merges_repeats:  # Only it can tell which of these are repeats.
                    for start in range(0, len(queued), provider.max_batch):
                        batch = queued[start : start + provider.max_batch]
                        await provider.capture(self._call(binding), batch)
                erased: list[str] = []
                for each in (id, *_copies_of(id, queued)):
                    erased += await self._forget_one(binding, erasure, each)
                return erased

        return await self._in_lane(binding, action)

    async def _forget_one(self, binding: Binding, erasure: Erasure, id: str) -> list[str]:
        was_queued = await erasure.purge([id])
        try:
            sources = await binding.slot.provider.forget(self._call(binding), id)
        except NotFound:
            return [id] if was_queued else []
        await (erasure.purge_accepted() if sources is None else erasure.purge(sources))
        return [id, *(sources or ())]

    async def _queued(self, binding: Binding) -> list[Exchange]:
        """Oldest first."""
        with contextlib.suppress(Failure):  # The erasure meets the same fault, and raises it.
            reading = self._memory.queue.unconfirmed(binding.lane, _QUEUED_CONSIDERED, TIMEOUT)
            _, jobs = await run_async(reading)
            return [exchange_in(job) for job in reversed(jobs) if not job.payload["maybe_stored"]]
        return []

    async def _settle(self, binding: Binding, erasure: Erasure) -> None:
        if binding.slot.provider.can("settle"):
            await binding.slot.provider.settle(self._call(binding), await erasure.receipts())

    async def _in_lane(self, binding: Binding, action: Callable[[Erasure], Awaitable[T]]) -> T:
        try:
            with spans.operation("delete_memory", binding), anyio.fail_after(TIMEOUT):
                async with self._memory.queue.erasing(binding.lane) as erasure:
                    return await action(erasure)
        finally:
            self._memory.recaller.drop(binding.lane)

    async def _purge_hooks(self, ids: Collection[str] | None) -> None:
        queue, key = self._memory.queue, self._memory.hook_key(self._caller)
        queued = await loop.in_thread(queue.destinations, key)
        for destination in {*queue.consumers, *queued}:
            if destination.startswith(DESTINATION_PREFIX):
                # The lane is not held, since it may be a hook that is asking to forget.
                async with queue.erasing(Lane(destination, key)) as erasure:
                    await erasure.purge(ids)

    def _call(self, binding: Binding) -> Call:
        origin = Origin("retain", slot=binding.slot.name)
        return binding.call(functools.partial(self._memory.report, origin=origin))

    async def _attempt(self, place: str, work: Awaitable[T]) -> T | None:
        try:
            return await loop.contained(work)
        except Exception as error:
            self.problems.append((f"In {place}: {describe(error)}", error))
            return None

    def _unsure(self, slot: NamedSlot, cause: Exception | None) -> None:
        advice = (
            f"In {slot.name}: its resolver gave no scope that is this user's alone. Pass the "
            f'context= that their turns had, or slot="{slot.name}" with everything=True.'
        )
        self.problems.append((advice, cause))

    def _raise_problems(self) -> None:
        if self.problems:
            messages, causes = zip(*self.problems, strict=True)
            raise ForgetError(f"Something may remain. {' '.join(messages)}") from causes[0]


def plan(
    memory: "Memory",
    caller: Caller,
    id: str | None,
    slot: str | None,
    has_context: bool,
    everything: bool,
) -> Callable[[], Coroutine[Any, Any, None]]:
    """Check a request, and return the work that carries it out."""
    if caller.user is None:
        raise UsageError("An anonymous user has no memory to forget. Pass their id as user=.")
    forgetting = Forgetting(memory, caller)
    slots = list(memory.slots.values()) if slot is None else [memory.slot_named(slot)]
    if id is not None:
        if not (isinstance(id, str) and id.strip()):
            raise UsageError("id must be the id of a memory. To erase them all, leave it out.")
        bindings = [binding for binding in memory.bind(caller) if binding.slot in slots]
        return functools.partial(forgetting.forget, bindings, id)
    if everything and (slot is not None or caller.user == NOBODY):
        values = ((each, each.scope_value(TurnContext(caller))) for each in slots)
        bindings = [each.bind(value) for each, value in values if value is not None]
    else:
        bindings = forgetting.own_scopes(slots, has_context or bool(caller.context))
        if not (bindings or forgetting.problems):
            raise UsageError(
                "That memory is shared, so erasing it would erase it for everyone. To do so, "
                f"pass everything=True{'' if caller.user == NOBODY else ' and slot='}."
            )
    return functools.partial(forgetting.erase, bindings, slot is None)
