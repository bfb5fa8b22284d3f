"""Proving that a Memory works, in a scope of the check's own."""

import os
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

import anyio

from turnhooks import loop
from turnhooks.errors import describe
from turnhooks.runner import check_timeout
from turnhooks.steps import Steps, result_of
from turnkeep.admin import backlog
from turnkeep.admin.access import catch_up, store, until_confirmed
from turnkeep.admin.masking import effective_settings
from turnkeep.admin.presence import path_of
from turnkeep.contract import Call, Exchange, Item, Provider, Query
from turnkeep.errors import Failure, install_hint
from turnkeep.memory import Memory
from turnkeep.slots import NamedSlot
from turnkeep.store.provider import Store

Status = Literal["ok", "skipped", "warning", "failed"]

_STATEMENT = "My favourite colour is vermilion."
_QUESTION = "What is my favourite colour?"
_ANY_SCOPE = Provider.check_scope
_OVERDUE = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Check:
    """A warning or a failure has a `fix`."""

    name: str
    status: Status
    detail: str
    fix: str = ""


@dataclass(frozen=True, slots=True)
class Checkup:
    settings: dict[str, str]
    checks: list[Check]

    @property
    def healthy(self) -> bool:
        return all(check.status != "failed" for check in self.checks)


def examine(memory: Memory, *, timeout: float = 60.0) -> Steps[Checkup]:
    """Check the queue, and write, recall and forget in each slot. `timeout` is for each step."""
    check_timeout(timeout)
    checks = [_folder_check(memory)]
    try:
        backlogs = yield from backlog.status(memory)
        checks += map(_backlog_check, backlogs)
        checks += [] if backlogs else [Check("queue", "ok", "Nothing is waiting.")]
    except Failure as error:
        fix = "Mend the queue's database, or check TURNKEEP_DATA_DIR and TURNKEEP_DATABASE_URL."
        checks.append(Check("queue", "failed", str(error), fix))
    for slot in memory.slots.values():
        checks += yield from result_of(_Trial(memory, slot, timeout).run())
    return Checkup(effective_settings(memory), checks)


def _folder_check(memory: Memory) -> Check:
    folder = memory.data_dir
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Check("data folder", "ok", f"{folder} can be written.")
    fix = "Set TURNKEEP_DATA_DIR to a folder that this user can write."
    return Check("data folder", "failed", f"{nearest} is not a writable folder.", fix)


def _backlog_check(waiting: backlog.Backlog) -> Check:
    detail = (
        f"{waiting.turns:,} {waiting.state} for {waiting.destination}, "
        f"since {waiting.oldest:%Y-%m-%d %H:%M} UTC."
    )
    fix = ""
    if waiting.state == "rejected":
        fix = "See why with `turnkeep queue rejected`, then retry or drop them."
    elif waiting.route == "another key":
        fix = "They were queued under another key. `turnkeep queue retry` sends them with this one."
    elif waiting.route == "elsewhere":
        fix = "Run `turnkeep queue drain` with the settings, or the --app, that queued them."
    elif datetime.now(UTC) - waiting.oldest > _OVERDUE:
        fix = "Run `turnkeep queue drain`, or keep `turnkeep worker` running."
    return Check("queue", "warning" if fix else "ok", detail, fix)


class _Trial:
    def __init__(self, memory: Memory, slot: NamedSlot, timeout: float) -> None:
        self._settings = memory.settings
        self._slot = slot
        self._provider = slot.provider
        self._timeout = timeout
        self._owner = f"turnkeep-doctor-{uuid.uuid4().hex}"
        self._checks: list[Check] = []
        self._worked_around: list[Exception] = []

    async def run(self) -> list[Check]:
        provider = self._provider
        if (path := path_of(provider)) and not os.path.exists(path):
            fix = "If you expected memories, run in your app's folder or set TURNKEEP_DATA_DIR."
            self._note("store", "warning", f"{path} did not exist. This check creates it.", fix)
        if not (provider.can("erase") and (provider.can("save") or provider.can("capture"))):
            self._note("write", "skipped", f"{provider.name} could not erase a trial memory.")
            if self._slot.shared_scope is None and type(provider).check_scope is not _ANY_SCOPE:
                # Arcana, for one, gives a workspace for good to the first user it sees.
                self._note("recall", "skipped", "Try `turnkeep recall --user` with a real user.")
            else:
                await self._step("recall", self._search_only)
        else:
            if await self._step("write", self._write):
                await self._step("recall", self._recall)
            await self._step("forget", self._forget)  # A write that failed may still have landed.
        self._note_fallbacks()
        return self._checks

    async def _write(self) -> str:
        saved = self._slot.capture == "saved" or not self._provider.can("capture")
        said = Exchange(str(uuid.uuid4()), datetime.now(UTC), _STATEMENT, saved=saved)
        call = self._call()
        await until_confirmed(self._provider, call, await store(self._provider, call, [said]))
        with anyio.move_on_after(self._timeout / 2):
            await catch_up(self._provider, call)
        return f"Stored a memory in {self._provider.name}."

    async def _recall(self) -> str:
        started = anyio.current_time()
        if not await self._search():
            raise Failure("The memory was accepted, but a search did not find it.")
        seconds = anyio.current_time() - started
        if seconds > self._settings.recall_timeout:
            detail = f"Recall took {seconds:.1f} s, which is longer than a turn waits."
            self._note("speed", "warning", detail, "Raise TURNKEEP_RECALL_TIMEOUT.")
        return f"Found it in {seconds * 1000:.0f} ms."

    async def _search_only(self) -> str:
        await self._search()
        return f"{self._provider.name} answered a search."

    async def _forget(self) -> str:
        await self._provider.erase(self._call())
        if await self._search():
            raise Failure(f"The memory of user {self._owner} was erased, but is still found.")
        return "Erased it, and it is no longer found."

    async def _search(self) -> list[Item]:
        settings = self._settings
        query = Query(settings.recall_query, _QUESTION, settings.max_tokens, datetime.now(UTC))
        return list(await self._provider.recall(self._call(), query))

    async def _step(self, name: str, step: Callable[[], Awaitable[str]]) -> bool:
        place = self._provider.url or path_of(self._provider) or self._provider.name
        try:
            with anyio.fail_after(self._timeout):
                self._note(name, "ok", await loop.contained(step()))
            return True
        except TimeoutError:
            fix = f"Check the load on {place}, or allow longer with --timeout."
            self._note(name, "failed", f"No answer in {self._timeout:g} s.", fix)
        except Exception as error:
            fix = f"Check that {place} is in working order, and the {self._slot.name}.* settings."
            self._note(name, "failed", describe(error), fix)
        return False

    def _note_fallbacks(self) -> None:
        for fault in dict.fromkeys(map(describe, self._worked_around)):
            fix = f"Check the {self._slot.name}.* settings that this names."
            if isinstance(self._provider, Store):
                fix = "Check the embedding and LLM settings, or set TURNKEEP_RANKING=keyword."
            self._note("fallback", "warning", fault, fix)
        store = self._provider
        if isinstance(store, Store) and store.ranking == "keyword" and not store.options.ranking:
            fix = install_hint("fastembed", "local")
            self._note("fallback", "warning", "Ranking is by keyword alone.", fix)

    def _call(self) -> Call:
        return self._slot.bind(self._owner).call(self._worked_around.append)

    def _note(self, name: str, status: Status, detail: str, fix: str = "") -> None:
        self._checks.append(Check(f"{self._slot.name}: {name}", status, detail, fix))
