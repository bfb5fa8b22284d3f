"""Writing out what a user, or everyone, has stored or queued."""

import contextlib
import os
import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from turnhooks.queue import Lane
from turnhooks.steps import Steps, result_in_thread, result_of
from turnkeep.admin import json_lines
from turnkeep.admin.access import (
    OnProgress,
    bindings_of,
    call_for,
    collect,
    holdings,
    next_page,
    slots_of,
)
from turnkeep.admin.records import HEADER, record_of
from turnkeep.capture import exchange_in, scope_in
from turnkeep.contract import Call, Exchange, Item, Provider
from turnkeep.errors import Unsupported, UsageError
from turnkeep.identity import Context, User
from turnkeep.memory import Memory
from turnkeep.providers import Local
from turnkeep.scope import NOBODY, Scope
from turnkeep.slots import Binding, NamedSlot

Queued = dict[tuple[str, Scope], list[Exchange]]


@dataclass(slots=True)
class Exported:
    """`scopes` counts those that held something."""

    records: int = 0
    scopes: int = 0


def export(
    memory: Memory,
    file: str | os.PathLike[str] | IO[bytes],
    *,
    user: User = ...,
    everyone: bool = False,
    slot: str | None = None,
    context: Context | None = None,
    progress: OnProgress | None = None,
) -> Steps[Exported]:
    """Stream JSON Lines to a binary file, or to a path: owner-only, and whole or not at all."""
    slots, bindings = slots_of(memory, slot), []
    if not everyone:
        bindings = bindings_of(slots, memory.identities.resolve(user, None, context))
    elif user is not ...:
        raise UsageError("Export one user or everyone, not both.")
    for each in slots:
        _check_readable(each, everyone)
    if isinstance(file, str | os.PathLike):
        _check_not_live(memory, Path(file).resolve())
    # The queue is read first, so a turn that is delivered meanwhile is not missed by both.
    lanes = None if everyone else {binding.lane for binding in bindings}
    queued = yield from result_in_thread(_queued, memory, lanes)
    for each in slots if everyone else ():
        bindings += yield from _everyone_in(each, queued)

    result = Exported()
    with _opened(file) as output:
        output.write(json_lines.encode(HEADER))
        for binding in bindings:
            waiting = queued.get((binding.lane.destination, binding.scope), [])
            source = _contents(binding.slot.provider, call_for(memory, binding), waiting)
            before = result.records
            while page := (yield from next_page(source)):
                lines = [json_lines.encode(record_of(binding, stored)) for stored in page]
                output.write(b"".join(lines))
                result.records += len(page)
                if progress:
                    progress(result.records, None)
            result.scopes += result.records > before
        output.write(json_lines.encode({"type": "end", "records": result.records}))
        output.flush()
    return result


def _check_readable(slot: NamedSlot, everyone: bool) -> None:
    provider = slot.provider
    place = f"The {provider.name} provider of slot {slot.name}"
    if not (provider.can("exchanges") or provider.can("items")):
        raise Unsupported(f"{place} cannot list what it holds, so it cannot be exported.")
    if everyone and not (provider.can("scopes") or slot.shared_scope is not None):
        raise Unsupported(f"{place} cannot list its users. Export them one at a time.")


def _queued(memory: Memory, lanes: set[Lane] | None) -> Queued:
    queued: Queued = {}
    destinations = {slot.destination for slot in memory.slots.values()}
    for job in (each.job for each in memory.queue.jobs()):
        if job.lane.destination in destinations and (lanes is None or job.lane in lanes):
            queued.setdefault((job.lane.destination, scope_in(job)), []).append(exchange_in(job))
    return queued


def _everyone_in(slot: NamedSlot, queued: Queued) -> Steps[list[Binding]]:
    if slot.shared_scope is not None:
        return [slot.bind(slot.shared_scope)]
    scopes = yield from result_of(collect(slot.provider.scopes()))
    scopes += [scope for destination, scope in queued if destination == slot.destination]
    values = dict.fromkeys(scope.value for scope in scopes if scope.namespace == slot.namespace)
    return [slot.bind(value) for value in values]


async def _contents(
    provider: Provider, call: Call, queued: list[Exchange]
) -> AsyncIterator[Exchange | Item]:
    seen: set[str | None] = set()
    async for held in holdings(provider, call):
        seen.add(held.source if isinstance(held, Item) else held.id)
        yield held
    if call.scope.value == NOBODY and provider.can("items"):
        # What other tools put in a shared bank came from no exchange of ours.
        async for item in provider.items(call):
            if item.source and item.source not in seen:
                yield item
    for exchange in queued:
        if exchange.id not in seen:
            seen.add(exchange.id)
            yield exchange


def _check_not_live(memory: Memory, path: Path) -> None:
    stores = (slot.provider for slot in memory.slots.values())
    folders = [
        memory.data_dir,
        *(store.path.parent for store in stores if isinstance(store, Local)),
    ]
    if ".db" in path.name and path.parent in [folder.resolve() for folder in folders]:
        raise UsageError(f"{path} would replace one of Turnkeep's databases. Choose another name.")


@contextlib.contextmanager
def _opened(file: str | os.PathLike[str] | IO[bytes]) -> Iterator[IO[bytes]]:
    if not isinstance(file, str | os.PathLike):
        yield file
    elif Path(file).exists() and not Path(file).is_file():  # A pipe or device is not replaced.
        with open(file, "wb") as output:
            yield output
    else:
        path = Path(file).resolve()
        if not path.parent.is_dir():
            raise UsageError(f"There is no folder {path.parent} to export into.")
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        try:
            with open(descriptor, "wb") as output:
                yield output
                os.fsync(descriptor)
            os.replace(draft, path)
        finally:
            Path(draft).unlink(missing_ok=True)
