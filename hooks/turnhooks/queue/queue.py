"""The queue as the rest of the library uses it."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TypeVar

import anyio

from turnhooks import loop
from turnhooks.chores import Chores
from turnhooks.database import Busy
from turnhooks.errors import Failure, Unavailable
from turnhooks.process import PerProcess
from turnhooks.queue import gauges
from turnhooks.queue.erasure import Erasure
from turnhooks.queue.intake import INSTANT, PATIENCE, admit
from turnhooks.queue.model import Batch, Consumer, Job, Lane, QueuedJob, State, Tally
from turnhooks.queue.schema import POSTGRES, SQLITE
from turnhooks.queue.storage import Storage
from turnhooks.queue.tier import Tier
from turnhooks.queue.tiers import Tiers, successor
from turnhooks.reporting import Origin, Reporter
from turnhooks.sqlite import SqliteDatabase
from turnhooks.steps import Steps, result_of

T = TypeVar("T")
U = TypeVar("U")

MAX_BYTES = 1_000_000_000
_ROUNDS_AT_CLOSE = 3


class Queue:
    def __init__(
        self, data_dir: Path, database_url: str | None, report: Reporter, chores: Chores
    ) -> None:
        self.name = str(data_dir)
        self.consumers: dict[str, Consumer] = {}
        self._report = report
        self._chores = chores
        self._closed = False
        shared = _shared_storage(database_url) if database_url else None
        disk = Storage(SqliteDatabase(data_dir / "queue.db", SQLITE.migrations), SQLITE, MAX_BYTES)
        self._tiers = PerProcess(lambda: Tiers(shared, disk, self.consumers, report))

    def start(self) -> None:
        """Begin delivering, including whatever earlier processes left."""
        tiers = self._tiers.get()
        if not (tiers.started or self._closed):
            tiers.start()
            gauges.watched.add(self)

    def put(self, jobs: Sequence[Job], sent: Batch | None = None) -> Future[None] | None:
        """Commit jobs, at once if that takes no waiting, or else by the time the future is done.

        Faults are reported, not raised.
        """
        tiers = self._tiers.get()
        if tiers.shared is None and tiers.disk.storage.database.exists():
            with contextlib.suppress(Failure):  # The patient attempt reports it.
                tiers.disk.storage.put(jobs, sent, INSTANT)
                tiers.disk.healthy = True
                tiers.disk.notify()
                return None
        return self._chores.start(self._put_patiently(tiers, jobs, sent))

    def revision(self, lane: Lane, timeout: float) -> Steps[int]:
        """A number that changes whenever any process erases something in the lane."""
        merge: Callable[[list[int]], int] = sum
        return self._read(lambda storage, wait: storage.revision(lane, wait), merge, timeout)

    def unconfirmed(self, lane: Lane, limit: int, timeout: float) -> Steps[tuple[int, list[Job]]]:
        """The lane's revision, and its newest jobs that the destination may not show yet."""

        def read(storage: Storage, wait: float) -> tuple[int, float, list[Job]]:
            revision = storage.revision(lane, wait)
            erased = storage.erased_at(lane, wait) if revision else 0.0
            return revision, erased, storage.unconfirmed(lane, limit, wait)

        def merge(results: list[tuple[int, float, list[Job]]]) -> tuple[int, list[Job]]:
            revisions, erasures, lists = zip(*results, strict=True)
            jobs = {job.id: job for jobs in lists for job in jobs if job.said > max(erasures)}
            return sum(revisions), sorted(jobs.values(), key=lambda job: -job.said)[:limit]

        return self._read(read, merge, timeout)

    async def flush(self, confirmed: bool) -> bool:
        """True once all is delivered, unless something was rejected since the last flush."""
        tiers = self._tiers.get()
        await self._chores.finish()
        await tiers.drain(("pending", "accepted") if confirmed else ("pending",))
        rejections, tiers.rejections = tiers.rejections, 0
        return not rejections

    async def close(self, timeout: float) -> bool:
        """Deliver what can be in the time, stop, and report what is left."""
        self.start()
        self._closed = True
        gauges.watched.discard(self)
        tiers = self._tiers.get()
        drained = False
        with anyio.move_on_after(timeout):
            await self._chores.finish()
            drained = await tiers.drain(("pending",), _ROUNDS_AT_CLOSE)
        await tiers.stop()
        with anyio.move_on_after(PATIENCE), contextlib.suppress(Failure):
            if not drained:
                await self._report_undelivered(tiers)
            for tier in tiers:
                await loop.in_thread(tier.storage.database.close)
        return drained

    @contextlib.asynccontextmanager
    async def erasing(self, lane: Lane) -> AsyncIterator[Erasure]:
        """Erase from a lane. On leaving, caches are outdated and the files are wiped."""
        erasure = Erasure(self._tiers.get(), lane)
        try:
            yield erasure
        finally:
            with anyio.CancelScope(shield=True):
                await erasure.wipe()
        erasure.check()

    def destinations(self, key: str) -> set[str]:
        """Where jobs with that key are waiting to go."""
        return {name for tier in self._tiers.get() for name in tier.storage.destinations(key)}

    def tallies(self) -> list[Tally]:
        return [tally for tier in self._tiers.get() for tally in tier.storage.tallies()]

    def jobs(self, state: State | None = None) -> Iterator[QueuedJob]:
        for tier in self._tiers.get():
            yield from tier.storage.jobs(state)

    def retry(self, ids: Collection[str] | None = None) -> int:
        """Queue rejected jobs again, and adopt those queued under another key. Returns how many."""
        count = 0
        for tier, queued in self._chosen(ids):
            destination = queued.job.lane.destination
            adopter = successor(destination, self.consumers)
            if adopter or queued.state == "rejected":
                tier.storage.requeue(queued.job, adopter or destination)
                tier.notify()
                count += 1
        return count

    def drop(self, ids: Collection[str] | None = None) -> int:
        """Delete the jobs of those turns, or else every rejected job. Returns how many."""
        dropped: dict[Tier, int] = {}
        for tier, queued in self._chosen(ids):
            if ids is not None or queued.state == "rejected":
                count = tier.storage.purge(queued.job.lane, [queued.job.id])
                dropped[tier] = dropped.get(tier, 0) + count
        for tier in dropped:
            tier.storage.database.scrub()
        return sum(dropped.values())

    def _chosen(self, ids: Collection[str] | None) -> Iterator[tuple[Tier, QueuedJob]]:
        for tier in self._tiers.get():
            for queued in tier.storage.jobs(None):
                if ids is None or queued.job.id in ids:
                    yield tier, queued

    def _read(
        self, read: Callable[[Storage, float], T], merge: Callable[[list[T]], U], timeout: float
    ) -> Steps[U]:
        tiers = self._tiers.get()

        def read_all(wait: float) -> U:
            return merge([read(tier.storage, wait) for tier in tiers])

        if tiers.shared is None:
            with contextlib.suppress(Busy):
                return read_all(INSTANT)
        elif not tiers.shared.healthy:
            raise Unavailable("The queue's database is down.")
        try:
            return (
                yield from result_of(loop.in_thread(read_all, PATIENCE), min(timeout, PATIENCE))
            )
        except TimeoutError:
            (tiers.shared or tiers.disk).healthy = False
            raise Busy("The queue did not answer in time.") from None

    async def _put_patiently(self, tiers: Tiers, jobs: Sequence[Job], sent: Batch | None) -> None:
        if fault := await admit(tiers, jobs, sent):
            origin = self.consumers[jobs[0].lane.destination].origin(jobs[0])
            await loop.in_thread(self._report, fault, origin)

    async def _report_undelivered(self, tiers: Tiers) -> None:
        names, now = list(self.consumers), time.time()
        for tier in tiers:
            count = await loop.in_thread(tier.claims.backlog, names, ["pending"], now, MAX_BYTES)
            if count:
                fate = "are lost" if tier is tiers.memory else "stay queued for a later process"
                failure = Unavailable(f"{count} turn(s) were undelivered at close, and {fate}.")
                self._report(failure, Origin("retain"))


def _shared_storage(database_url: str) -> Storage:
    from turnhooks.postgres import PostgresDatabase

    database = PostgresDatabase(database_url, "turnkeep_queue", POSTGRES.migrations)
    return Storage(database, POSTGRES, MAX_BYTES)
