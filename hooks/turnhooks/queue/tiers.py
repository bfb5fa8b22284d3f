"""One process's tiers: starting, draining and stopping their workers."""

import asyncio
import contextlib
import contextvars
import functools
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import anyio

from turnhooks import loop
from turnhooks.errors import Failure
from turnhooks.queue.claims import Outcomes
from turnhooks.queue.markers import Markers
from turnhooks.queue.model import Consumer, State
from turnhooks.queue.pace import Pace
from turnhooks.queue.schema import PAGE_BYTES, SQLITE
from turnhooks.queue.storage import Storage
from turnhooks.queue.tier import Tier
from turnhooks.reporting import Origin, Reporter
from turnhooks.sqlite import SqliteDatabase

MAX_BYTES = 1_000_000_000
MAX_MEMORY_BYTES = 100_000_000
_RECHECK = 0.05
_MAX_PAUSE = 1.0


class Tiers:
    def __init__(
        self,
        shared: Storage | None,
        folder: Path,
        consumers: Mapping[str, Consumer],
        report: Reporter,
    ) -> None:
        self._consumers = consumers
        self._report = report
        self._progress = asyncio.Event()
        self._starts = itertools.count()
        self.started = False
        self.rejections = 0
        tier = functools.partial(
            Tier, consumers=consumers, report=report, on_progress=self._note_progress
        )
        self.shared = tier(shared, remote=True) if shared else None
        above = [self.shared] if self.shared else []
        self.disk = tier(_sqlite(folder / "queue.db", MAX_BYTES), above=above)
        self.memory = tier(
            _sqlite(None, MAX_MEMORY_BYTES), above=[self.disk, *above], markers=Markers(folder)
        )

    def __iter__(self) -> Iterator[Tier]:
        """Lowest first, so that a job moving up is seen at least once."""
        return filter(None, (self.memory, self.disk, self.shared))

    def start(self) -> None:
        self.started = True
        if next(self._starts) == 0:
            # The workers outlive the turn that starts them, and must not inherit its context.
            contextvars.Context().run(loop.submit, self._start())

    async def stop(self) -> None:
        await asyncio.gather(*(tier.stop() for tier in self))

    async def drain(self, states: Sequence[State], rounds: int | None = None) -> bool:
        """Wait until what is queued now has left those states, retrying without backoff.

        With `rounds`, give up once that many retries have failed.
        """
        before, hurry_at, pause = time.time(), 0.0, _RECHECK
        hurried = 0
        while True:
            progress = self._progress
            may_hurry = rounds is None or hurried < rounds
            if may_hurry and time.monotonic() >= hurry_at:
                await self._hurry(states)
                hurry_at, pause = time.monotonic() + pause, min(pause * 2, _MAX_PAUSE)
                hurried += 1
            # Asked first, or work that ended between the two questions would count as stuck.
            stuck = not may_hurry and not await loop.in_thread(self._active)
            with contextlib.suppress(Failure):  # The worker has reported an unreadable queue.
                if not await self.backlog(states, before, 1):
                    return True
            if stuck:
                return False
            with anyio.move_on_after(_RECHECK):
                await progress.wait()
            for tier in self:
                tier.wake()

    async def backlog(self, states: Sequence[State], before: float, limit: int) -> int:
        def count() -> int:
            names = list(self._consumers)
            return sum(tier.claims.backlog(names, states, before, limit) for tier in self)

        return await loop.in_thread(count) if self._consumers else 0

    async def _start(self) -> None:
        for tier in self:
            tier.start()
        with contextlib.suppress(Failure):  # The worker reports an unreadable queue.
            await loop.in_thread(self._report_strays)

    def _report_strays(self) -> None:
        for tier in self:
            for tally in tier.storage.tallies():
                if tally.state == "pending" and successor(tally.destination, self._consumers):
                    failure = Failure(
                        f"{tally.jobs} turn(s) for {address_of(tally.destination)} were queued "
                        "under another key. To send them with this one, run `turnkeep queue retry`."
                    )
                    self._report(failure, Origin("retain"))

    async def _hurry(self, states: Sequence[State]) -> None:
        for tier in self:
            if self._consumers and tier.storage.database.exists():
                with contextlib.suppress(Failure):
                    await loop.in_thread(tier.claims.hurry, list(self._consumers), states)
                tier.wake()

    def _active(self) -> bool:
        with contextlib.suppress(Failure):
            return any(tier.claims.active(list(self._consumers)) for tier in self)
        return False

    def _note_progress(self, outcomes: Outcomes) -> None:
        self.rejections += sum(outcome.state == "rejected" for _, outcome in outcomes)
        self._progress.set()
        self._progress = asyncio.Event()


def _sqlite(path: Path | None, max_bytes: int) -> Storage:
    database = SqliteDatabase(path, SQLITE.migrations, PAGE_BYTES)
    # What is only in memory cannot afford to wait.
    return Storage(database, SQLITE, max_bytes, Pace() if path else None)


def address_of(destination: str) -> str:
    """A destination without its credential's fingerprint."""
    return destination.rpartition("#")[0] or destination


def successor(destination: str, consumers: Mapping[str, Consumer]) -> str | None:
    """The destination of ours that differs from this one only in its credential."""
    if destination in consumers:
        return None
    return next((ours for ours in consumers if address_of(ours) == address_of(destination)), None)
