"""The queue as the rest of the library uses it."""

import contextlib
import functools
import time
from collections.abc import AsyncIterator, Collection, Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

import anyio

from turnhooks import loop
from turnhooks.chores import Chores
from turnhooks.database import Busy
from turnhooks.errors import Failure, Unavailable
from turnhooks.extras import import_extra
from turnhooks.process import PerProcess
from turnhooks.queue import gauges
from turnhooks.queue.erasure import Erasure
from turnhooks.queue.gathering import Gatherer
from turnhooks.queue.intake import Arrival, admit
from turnhooks.queue.model import Batch, Consumer, Job, Lane, QueuedJob, State, Tally, turn_of
from turnhooks.queue.pace import Pace
from turnhooks.queue.schema import POSTGRES
from turnhooks.queue.storage import Storage
from turnhooks.queue.tier import INSTANT, PATIENCE, Tier
from turnhooks.queue.tiers import MAX_BYTES, Tiers, successor
from turnhooks.queue.views import Glance, View, view, view_patiently
from turnhooks.reporting import Origin, Reporter
from turnhooks.steps import Steps, result_of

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
        self._arrivals = PerProcess(lambda: Gatherer(functools.partial(admit, self._tiers.get())))
        self._glances = PerProcess(
            lambda: Gatherer(functools.partial(view_patiently, self._tiers.get()))
        )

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
        return self._chores.start(self._put_patiently(Arrival(jobs, sent)))

    def revision(self, lane: Lane, timeout: float) -> Steps[int]:
        """A number that changes whenever any process erases something in the lane."""
        tiers = self._tiers.get()
        if tiers.shared is None:  # Every continuing turn comes this way.
            with contextlib.suppress(Busy):
                on_disk = tiers.disk.storage.revision(lane, INSTANT)
                return on_disk + tiers.memory.storage.revision(lane, INSTANT)
        return (yield from self.unconfirmed(lane, 0, timeout))[0]

    def unconfirmed(self, lane: Lane, limit: int, timeout: float) -> Steps[View]:
        """The lane's revision, and its newest jobs that the destination may not show yet."""
        tiers, glance = self._tiers.get(), Glance(lane, limit)
        if tiers.shared is None:
            with contextlib.suppress(Busy):
                return view([tier.storage for tier in tiers], [glance], INSTANT)[0]
        try:
            return (yield from result_of(self._glances.get().ask(glance), timeout))
        except TimeoutError:
            raise Busy("The queue did not answer in time.") from None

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
        for (tier, lane), jobs in self._chosen(ids).items():
            adopter = successor(lane.destination, self.consumers)
            if again := [id for id, state in jobs.items() if adopter or state == "rejected"]:
                tier.storage.requeue(lane, again, adopter or lane.destination)
                tier.notify()
                count += len(again)
        return count

    def drop(self, ids: Collection[str] | None = None) -> int:
        """Delete the jobs of those turns, or else every rejected job. Returns how many."""
        doomed = self._chosen(ids, "rejected" if ids is None else None)
        count = sum(tier.storage.purge(lane, jobs) for (tier, lane), jobs in doomed.items())
        for tier in {tier for tier, _ in doomed}:
            tier.storage.database.scrub()
        return count

    def _chosen(
        self, ids: Collection[str] | None, state: State | None = None
    ) -> dict[tuple[Tier, Lane], dict[str, State]]:
        chosen: dict[tuple[Tier, Lane], dict[str, State]] = {}
        for tier in self._tiers.get():
            for queued in tier.storage.jobs(state):
                job = queued.job
                if ids is None or job.id in ids or turn_of(job.id) in ids:
                    chosen.setdefault((tier, job.lane), {})[job.id] = queued.state
        return chosen

    async def _put_patiently(self, arrival: Arrival) -> None:
        if fault := await self._arrivals.get().ask(arrival):
            first = arrival.jobs[0]
            origin = self.consumers[first.lane.destination].origin(first)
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
    return Storage(database, POSTGRES, MAX_BYTES, Pace())
