"""Importing a file: all of it is checked, and then it is stored in the order it was said."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO

import anyio
import tenacity

from turnhooks.errors import describe
from turnhooks.runner import check_timeout
from turnhooks.steps import Await, Steps, result_of
from turnkeep.admin.access import OnProgress, call_for, catch_up, holdings, store, until_confirmed
from turnkeep.admin.entries import entries_in
from turnkeep.admin.json_lines import BadLine
from turnkeep.admin.records import Entry
from turnkeep.admin.routing import Router
from turnkeep.admin.staging import Stage
from turnkeep.capture import AN_INSTANT
from turnkeep.contract import Call, Exchange, Item, Provider
from turnkeep.errors import AccessDenied, Rejected, Unavailable, Unsupported, UsageError
from turnkeep.identity import Context, User
from turnkeep.memory import Memory
from turnkeep.scrubbing import MAX_CHARACTERS, scrub
from turnkeep.slots import Binding, NamedSlot

Batch = list[tuple[int, Exchange]]

_CHECKED_AT_ONCE = 200
_ATTEMPTS = 4
_LONGEST_WAIT = 120.0


@dataclass(slots=True)
class Imported:
    """What became of a file's entries. An entry that goes to two slots counts twice.

    `skipped` are of a kind that their slot does not keep, and `rejected` holds the line and reason
    of each that the provider refused. `stopped` says why `remaining` were never sent.
    `unconfirmed` are among `stored`, but the service had not finished with them in time.
    """

    stored: int = 0
    already_there: int = 0
    skipped: int = 0
    rejected: list[tuple[int, str]] = field(default_factory=list)
    remaining: int = 0
    unconfirmed: int = 0
    stopped: str | None = None
    notices: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not (self.skipped or self.rejected or self.unconfirmed or self.stopped)


def import_file(
    memory: Memory,
    file: str | os.PathLike[str] | IO[bytes],
    *,
    user: User = ...,
    shared: bool = False,
    slot: str | None = None,
    context: Context | None = None,
    at: datetime | None = None,
    timeout: float = 600.0,
    progress: OnProgress | None = None,
) -> Steps[Imported]:
    """Import an export or chat transcripts. After `BadLine` nothing is stored.

    `user` (or `shared`, for Hindsight's shared bank) replaces the one user that the file may
    name. `at` dates what has no date. `timeout` bounds the wait for indexing at the end.
    """
    check_timeout(timeout)
    router = Router(memory, user, shared, slot, context)
    with contextlib.ExitStack() as stack:
        if isinstance(file, str | os.PathLike):
            file = stack.enter_context(open(file, "rb"))
        work = _Import(memory, stack.enter_context(contextlib.closing(Stage())), progress)
        yield from work.check(entries_in(file), router, at)
        yield from work.apply(timeout)
        return work.result


class _Import:
    def __init__(self, memory: Memory, stage: Stage, progress: OnProgress | None) -> None:
        self.result = Imported()
        self._memory = memory
        self._stage = stage
        self._progress = progress
        self._receipts: list[tuple[Provider, Call, str, list[int]]] = []
        self._notices: Counter[str] = Counter()
        self._ties: dict[object, tuple[datetime, int]] = {}

    def check(self, entries: Iterable[Entry], router: Router, at: datetime | None) -> Steps[None]:
        when = at if at and at.tzinfo else (at or datetime.now()).astimezone()
        for count, entry in enumerate(entries, 1):
            # In the caller's thread, where Ctrl-C can stop a read, so an async caller needs turns.
            if count % _CHECKED_AT_ONCE == 0:
                yield Await(anyio.sleep(0))
            try:
                bindings = router.bindings(entry)
            except UsageError as error:
                raise BadLine(entry.line, str(error)) from None
            (user, user_cut), (reply, reply_cut) = scrub(entry.user), scrub(entry.assistant)
            if user_cut or reply_cut:
                self._notices[f"over {MAX_CHARACTERS:,} characters, so the middle was cut"] += 1
            if not (entry.at or at):
                self._notices["undated, so dated now (--at gives another date)"] += 1
            keepers = [binding for binding in bindings if _keeps(binding.slot, entry.saved)]
            if not keepers and (user or reply):
                self.result.skipped += 1
                kind = "notes" if entry.saved else "conversations"
                self._notices[f"skipped, as slot {bindings[0].slot.name} keeps no {kind}"] += 1
            moment = self._in_order(entry, entry.at or when)
            for binding in keepers:
                kept = "" if binding.slot.capture == "user" else reply
                if kept != reply:
                    self._notices[f"without the reply, as slot {binding.slot.name} keeps none"] += 1
                said = Exchange(entry.id, moment, user, kept, entry.session, entry.saved)
                if (user or kept) and not self._stage.add(binding, entry.line, said):
                    self.result.already_there += 1
        self.result.remaining = self._stage.size

    def _in_order(self, entry: Entry, at: datetime) -> datetime:
        """A transcript may give a whole chat one time, yet its later words must count as later."""
        if entry.slot is not None:
            return at
        chat = entry.owner, entry.session
        last, ties = self._ties.get(chat, (None, 0))
        ties = ties + 1 if at == last else 0
        self._ties[chat] = at, ties
        return at + ties * AN_INSTANT

    def apply(self, timeout: float) -> Steps[None]:
        try:
            for binding in self._stage.places:
                yield from self._fill(binding)
            yield from result_of(self._settle(timeout))
        except Exception as error:
            self.result.stopped = describe(error)
        self.result.unconfirmed = sum(len(lines) for *_, lines in self._receipts)
        self.result.notices = [f"{count:,} {notice}." for notice, count in self._notices.items()]

    def _fill(self, binding: Binding) -> Steps[None]:
        provider = binding.slot.provider
        ids, notes = yield from result_of(_held(provider, call_for(self._memory, binding)))

        def missing() -> Iterator[tuple[int, Exchange]]:
            for line, said in self._stage.exchanges(binding):
                if said.id in ids or (said.saved and said.user in notes):
                    self.result.already_there += 1
                    self._advance(1)
                else:
                    yield line, said

        try:
            for batch in _batches(missing(), provider.max_batch):
                yield from self._send(binding, batch)
        finally:
            self._memory.recaller.drop(binding.lane)

    def _send(self, binding: Binding, batch: Batch) -> Steps[None]:
        provider, call = binding.slot.provider, call_for(self._memory, binding)
        lines = [line for line, _ in batch]
        try:
            receipt = yield from result_of(_store(provider, call, [said for _, said in batch]))
        except Rejected as error:
            if len(batch) > 1:  # One bad entry must not take the others with it.
                for each in batch:
                    yield from self._send(binding, [each])
                return
            self.result.rejected.append((lines[0], str(error)))
        else:
            self.result.stored += len(batch)
            if receipt is not None:
                self._receipts.append((provider, call, receipt, lines))
            if not (provider.can("exchanges") or provider.can("items")):
                doubt = f"sent to {provider.name}, which cannot be checked for earlier copies"
                self._notices[doubt] += len(batch)
        self._advance(len(batch))

    async def _settle(self, timeout: float) -> None:
        with anyio.move_on_after(timeout):
            while self._receipts:
                provider, call, receipt, lines = self._receipts[-1]
                try:
                    await _patiently(until_confirmed)(provider, call, receipt)
                except Rejected as error:
                    self.result.stored -= len(lines)
                    self.result.rejected += [(line, str(error)) for line in lines]
                self._receipts.pop()
            for binding in {each.slot: each for each in self._stage.places}.values():
                await catch_up(binding.slot.provider, call_for(self._memory, binding))

    def _advance(self, count: int) -> None:
        self.result.remaining -= count
        if self._progress:
            self._progress(self._stage.size - self.result.remaining, self._stage.size)


def _keeps(slot: NamedSlot, saved: bool) -> bool:
    if saved and slot.provider.can("save"):
        return True
    return slot.capture != "saved" and slot.provider.can("capture")


def _batches(entries: Iterable[tuple[int, Exchange]], size: int) -> Iterator[Batch]:
    batch: Batch = []
    for line, said in entries:
        if batch and (len(batch) >= size or said.saved or batch[0][1].saved):
            yield batch
            batch = []
        batch.append((line, said))
    if batch:
        yield batch


def _pause(state: tenacity.RetryCallState) -> float:
    asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
    return float(asked or 0.1 * 2**state.attempt_number)


def _may_pass(error: BaseException) -> bool:
    if not isinstance(error, Unavailable) or isinstance(error, AccessDenied):
        return False
    return (error.retry_after or 0) <= _LONGEST_WAIT


_patiently = tenacity.retry(
    retry=tenacity.retry_if_exception(_may_pass),
    wait=_pause,
    stop=tenacity.stop_after_attempt(_ATTEMPTS),
    reraise=True,
)
_store = _patiently(store)


@_patiently
async def _held(provider: Provider, call: Call) -> tuple[set[str | None], set[str]]:
    """The ids that a scope already holds, and its texts where it keeps no exchanges."""
    ids: set[str | None] = set()
    texts = set()
    with contextlib.suppress(Unsupported):
        async for held in holdings(provider, call):
            ids.add(held.id)
            if isinstance(held, Item):
                ids.add(held.source)
                texts.add(held.text)
    return ids, texts
