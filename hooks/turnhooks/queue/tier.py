"""One place that jobs are kept, with the worker that empties it.

A job goes to the best tier that will take it: the shared database, then the disk, then memory.
A lower tier's worker hands jobs up once it can.
"""

import asyncio
import contextlib
import dataclasses
import functools
import uuid
from collections.abc import AsyncIterator, Callable, Mapping

import anyio
import tenacity

from turnhooks import loop
from turnhooks.errors import Failure, Unavailable
from turnhooks.queue.claims import LEASE, Claims, Outcome
from turnhooks.queue.delivery import Delivery, Outcomes, retry_later
from turnhooks.queue.model import Batch, Consumer, Lane
from turnhooks.queue.storage import Storage
from turnhooks.reporting import Origin, Reporter

CONCURRENCY = 32
# Turns that arrive within this time go out together, and clear of the turn that queued them.
LINGER = 0.05
POLL = 0.5
BRIEFLY = 0.1


@dataclasses.dataclass(eq=False)
class Tier:
    storage: Storage
    consumers: Mapping[str, Consumer]
    report: Reporter
    on_progress: Callable[[Outcomes], None]
    above: "Tier | None" = None
    remote: bool = False
    healthy: bool = True

    def __post_init__(self) -> None:
        self.claims = Claims(self.storage)
        self._tasks: dict[Lane, asyncio.Task[None]] = {}
        self._owner = uuid.uuid4().hex
        self._wakeup = asyncio.Event()
        self._lingering = False
        self._worker: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._worker = asyncio.create_task(self._work())

    async def stop(self) -> None:
        tasks = [task for task in (self._worker, *self._tasks.values()) if task]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=1)

    def notify(self) -> None:
        """Say, from any thread, that a job was added."""
        if not self._lingering:
            self._lingering = True
            loop.call_soon(lambda: asyncio.get_running_loop().call_later(LINGER, self.wake))

    def wake(self) -> None:
        self._lingering = False
        self._wakeup.set()

    @contextlib.asynccontextmanager
    async def exclusive(self, lane: Lane, patience: float) -> AsyncIterator[None]:
        """Wait out any delivery in the lane, by any process, and hold off the next."""
        owner, deadline = uuid.uuid4().hex, anyio.current_time() + patience
        while not await loop.in_thread(self.claims.acquire, lane, owner):
            if anyio.current_time() > deadline:
                raise Unavailable("A delivery is still in flight.")
            await anyio.sleep(0.02)
        async with self._holding(lane, owner, []):
            yield

    async def _work(self) -> None:
        reported = False
        while True:
            self._wakeup.clear()
            try:
                if await self._claim():
                    continue
            except Exception as error:
                if not reported:
                    self.report(error, Origin("retain"))
                reported = True
            else:
                reported = False
                # A locked file can still be read, so there only a write proves health.
                self.healthy = self.healthy or self.remote
            with anyio.move_on_after(POLL):
                await self._wakeup.wait()

    async def _claim(self) -> bool:
        """Start on the lanes that are due. True if more may be."""
        room = CONCURRENCY - len(self._tasks)
        if not (room and self.consumers and self.storage.database.exists()):
            return False
        sizes = {name: consumer.max_batch for name, consumer in list(self.consumers.items())}
        batches = await loop.in_thread(self.claims.claim, sizes, self._owner, room)
        for batch in batches or ():
            # Our own lease can lapse while the database is locked. The first task then goes on.
            if batch.lane not in self._tasks:
                self._tasks[batch.lane] = asyncio.create_task(self._serve(batch))
        return batches is not None and len(batches) < room

    async def _serve(self, batch: Batch) -> None:
        consumer = self.consumers[batch.lane.destination]
        delivery = Delivery(consumer, self.report)
        try:
            async with self._holding(batch.lane, self._owner, delivery.outcomes):
                outcome = await self._hand_up(batch)
                if outcome:
                    delivery.outcomes.append((batch, outcome))
                else:
                    following = functools.partial(loop.in_thread, self.claims.following)
                    await delivery.run(batch, following)
        except Exception as error:
            self.report(error, consumer.origin(batch.jobs[0]))
        finally:
            behind = len(batch.jobs) >= consumer.max_batch or len(self._tasks) >= CONCURRENCY
            del self._tasks[batch.lane]
            (self.wake if behind else self.notify)()
            self.on_progress(delivery.outcomes)

    async def _hand_up(self, batch: Batch) -> Outcome | None:
        """Move a batch to the tier above. None means that it must be delivered from here."""
        if self.above is None:
            return None
        above = self.above
        try:
            await loop.in_thread(
                above.storage.put, batch.jobs, batch, 5 if above.remote else BRIEFLY
            )
        except Failure as error:
            if not above.remote:
                return await self._drop_if_erased(batch)
            # Only the shared tier knows what other hosts have erased, so the batch waits for it.
            return retry_later(dataclasses.replace(batch, attempts=min(batch.attempts, 2)), error)
        above.wake()
        return Outcome("done")

    async def _drop_if_erased(self, batch: Batch) -> Outcome | None:
        tier = self.above
        while tier:
            with contextlib.suppress(Failure):  # A full or locked disk can usually be read.
                erased = await loop.in_thread(tier.storage.erased_at, batch.lane, BRIEFLY)
                if stale := [job.id for job in batch.jobs if job.said <= erased]:
                    await loop.in_thread(self.storage.purge, batch.lane, stale)
                    return Outcome(
                        "pending" if batch.receipt is None else "accepted", receipt=batch.receipt
                    )
            tier = tier.above
        return None

    @contextlib.asynccontextmanager
    async def _holding(self, lane: Lane, owner: str, outcomes: Outcomes) -> AsyncIterator[None]:
        renewal = asyncio.create_task(self._renew(lane, owner))
        try:
            yield
            await self._release_patiently(lane, owner, outcomes)
        except BaseException:
            with anyio.CancelScope(shield=True), contextlib.suppress(Failure):
                await loop.in_thread(self.claims.release, lane, owner, outcomes)
            raise
        finally:
            renewal.cancel()

    # Giving up would mean sending the batch again, which not every service can ignore.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(Failure),
        wait=tenacity.wait_exponential(multiplier=0.05, max=1),
        stop=tenacity.stop_after_delay(60),
        reraise=True,
    )
    async def _release_patiently(self, lane: Lane, owner: str, outcomes: Outcomes) -> None:
        await loop.in_thread(self.claims.release, lane, owner, outcomes)

    async def _renew(self, lane: Lane, owner: str) -> None:
        while True:
            await anyio.sleep(LEASE / 4)
            with contextlib.suppress(Failure):
                await loop.in_thread(self.claims.renew, lane, owner)
