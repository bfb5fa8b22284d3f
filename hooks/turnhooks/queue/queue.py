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
from turnhooks.extras import import_extra
from turnhooks.process import PerProcess
from turnhooks.queue import gauges
from turnhooks.queue.erasure import Erasure
from turnhooks.queue.intake import INSTANT, PATIENCE, admit
from turnhooks.queue.model import Batch, Consumer, Job, Lane, QueuedJob, State, Tally, turn_of
from turnhooks.queue.schema import POSTGRES
from turnhooks.queue.storage import Storage
from turnhooks.queue.tier import Tier
from turnhooks.queue.tiers import MAX_BYTES, Tiers, successor
from turnhooks.reporting import Origin, Reporter
from turnhooks.steps import Steps, result_of

T = TypeVar("T")
U = TypeVar("U")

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
        self._tiers = PerProcess(lambda: Tiers(shared, data_dir, self.consumers, report))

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
            with contextlib.suppress(Exception):  # The patient attempt reports it.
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
        with anyio.move_on_after(PATIENCE):
            for tier in tiers:
                with contextlib.suppress(Failure):  # The worker has reported an unreadable queue.
                    if not drained:
                        await self._report_undelivered(tier, tier is tiers.memory)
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

    def tallies(self, *, partial: bool = False) -> list[Tally]:
        """With `partial`, a database that cannot be read is passed over."""
        tallies = []
        for tier in self._tiers.get():
            with contextlib.suppress(*([Failure] if partial else [])):
                tallies += tier.storage.tallies()
        return tallies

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
        doomed: dict[tuple[Tier, Lane], list[str]] = {}
        for tier, queued in self._chosen(ids):
            if ids is not None or queued.state == "rejected":
                doomed.setdefault((tier, queued.job.lane), []).append(queued.job.id)
        count = sum(tier.storage.purge(lane, jobs) for (tier, lane), jobs in doomed.items())
        for tier in {tier for tier, _ in doomed}:
            tier.storage.database.scrub()
        return count

    def _chosen(self, ids: Collection[str] | None) -> Iterator[tuple[Tier, QueuedJob]]:
        for tier in self._tiers.get():
            for queued in tier.storage.jobs(None):
                if ids is None or queued.job.id in ids or turn_of(queued.job.id) in ids:
                    yield tier, queued

    def _read(
        self, read: Callable[[Storage, float], T], merge: Callable[[list[T]], U], timeout: float
    ) -> Steps[U]:
        tiers = self._tiers.get()

        def read_all(wait: float) -> U:
            return merge([read(tier.storage, wait) for tier in tiers])

        if tiers.shared is None:
            try:
                return read_all(INSTANT)
            except Busy:
                if not tiers.disk.healthy:
                    raise
        elif not tiers.shared.healthy:
            raise Unavailable("The queue's database is down.")
        try:
            return (
                yield from result_of(loop.in_thread(read_all, PATIENCE), min(timeout, PATIENCE))
            )
        except TimeoutError:
            if timeout >= PATIENCE:  # A caller's haste says nothing about the database.
                (tiers.shared or tiers.disk).healthy = False
            raise Busy("The queue did not answer in time.") from None

    async def _put_patiently(self, tiers: Tiers, jobs: Sequence[Job], sent: Batch | None) -> None:
        if fault := await admit(tiers, jobs, sent):
            origin = self.consumers[jobs[0].lane.destination].origin(jobs[0])
            await loop.in_thread(self._report, fault, origin)

    async def _report_undelivered(self, tier: Tier, lost: bool) -> None:
        names, now = list(self.consumers), time.time()
        if names and (
            count := await loop.in_thread(tier.claims.backlog, names, ["pending"], now, MAX_BYTES)
        ):
            fate = "are lost" if lost else "stay queued for a later process"
            failure = Unavailable(f"{count} turn(s) were undelivered at close, and {fate}.")
            self._report(failure, Origin("retain"))


def _shared_storage(database_url: str) -> Storage:
    import_extra("psycopg", "postgres")
    from turnhooks.postgres import PostgresDatabase

    database = PostgresDatabase(database_url, "turnkeep_queue", POSTGRES.migrations)
    return Storage(database, POSTGRES, MAX_BYTES)
