"""One place that jobs are kept, with the worker that empties it.

A job goes to the best tier that will take it: the shared database, then the disk, then memory.
A lower tier's worker hands jobs up once it can.
"""

import asyncio
import collections
import contextlib
import dataclasses
import functools
import time
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from typing import Any, TypeVar

import anyio

from turnhooks import loop
from turnhooks.database import Busy
from turnhooks.errors import Failure, Unavailable
from turnhooks.queue.claims import LEASE, Claims, Outcomes, Want
from turnhooks.queue.delivery import Delivery
from turnhooks.queue.handover import hand_up
from turnhooks.queue.markers import Markers
from turnhooks.queue.model import Batch, Consumer, Lane
from turnhooks.queue.storage import Storage
from turnhooks.reporting import Origin, Reporter
from turnhooks.ticker import call_shortly

T = TypeVar("T")

# How long a turn waits for the queue's lock: first in its own thread, then in one of ours.
INSTANT = 0.002
PATIENCE = 1.0
# For each destination, so that one that hangs holds up no other.
CONCURRENCY = 64
POLL = 0.5
RENEW_EVERY = LEASE / 4
_STOP_PATIENCE = 0.75
_ACQUIRE_POLL = 0.02
_PAUSE_AFTER_FAULT = 0.05


@dataclasses.dataclass(eq=False)
class Tier:
    """`above` lists the better tiers, nearest first. Only the tier in memory has `markers`."""

    storage: Storage
    consumers: Mapping[str, Consumer]
    report: Reporter
    on_progress: Callable[[Outcomes], None]
    above: Sequence["Tier"] = ()
    markers: Markers | None = None
    remote: bool = False
    healthy: bool = True

    def __post_init__(self) -> None:
        self.claims = Claims(self.storage)
        self._owner = uuid.uuid4().hex
        # A lane is in `_tasks` until its outcomes are recorded, however long that takes: to give
        # up would mean sending the batch again, which not every service can ignore.
        self._tasks: dict[Lane, asyncio.Task[None]] = {}
        self._finished: dict[Lane, Outcomes] = {}
        self._cut_off: set[Lane] = set()
        self._renew_at = 0.0
        self._wakeup = asyncio.Event()
        self._look = True
        self._added = self._stopping = False
        self._worker: asyncio.Task[None] | None = None

    def start(self) -> None:
        self._worker = asyncio.create_task(self._work())

    async def stop(self) -> None:
        """Call off deliveries, and free their lanes so that the next process need not wait."""
        self._stopping = True
        self.wake()
        if self._worker:
            await asyncio.wait([self._worker], timeout=_STOP_PATIENCE * 2)

    def notify(self) -> None:
        """Say, from any thread, that a job was added."""
        if not self._added:
            self._added = True
            call_shortly(self.wake)

    def wake(self) -> None:
        self._added, self._look = False, True
        self._wakeup.set()

    async def ask(self, call: Callable[..., T], *arguments: Any) -> T:
        """Use the database for a turn that is waiting. `call` also gets how long it may wait.

        Once a tier has failed, turns stop waiting for it until it is seen to work again.
        """
        if self.remote and not self.healthy:
            raise Unavailable("The queue's database is down.")
        try:
            with anyio.move_on_after(PATIENCE * 2):
                return await loop.in_thread(call, *arguments, PATIENCE if self.healthy else INSTANT)
            raise Busy("The queue did not answer in time.")
        except Unavailable:
            self.healthy = False
            raise

    def mark(self, lane: Lane) -> None:
        if self.markers and lane in self._tasks:
            self.markers.place(lane, self._owner)

    @contextlib.asynccontextmanager
    async def exclusive(self, lane: Lane, patience: float) -> AsyncIterator[None]:
        """Wait out any delivery in the lane, by any process, and hold off the next."""
        owner, deadline = uuid.uuid4().hex, anyio.current_time() + patience

        def acquire() -> bool:
            marked = self.markers and self.markers.any_on(lane)
            return self.claims.acquire(lane, owner, only_ask=bool(marked))

        async def renew() -> None:
            while True:
                await anyio.sleep(RENEW_EVERY)
                with contextlib.suppress(Failure):
                    await loop.in_thread(self.claims.settle, owner, {}, [lane])

        while not await loop.in_thread(acquire):
            if anyio.current_time() > deadline:
                raise Unavailable("A delivery is still in flight.")
            await anyio.sleep(_ACQUIRE_POLL)
        renewal = asyncio.create_task(renew())
        try:
            yield
        finally:
            renewal.cancel()
            with anyio.CancelScope(shield=True), contextlib.suppress(Failure):  # It will lapse.
                await loop.in_thread(self.claims.settle, owner, {lane: []})
            self.wake()

    async def _work(self) -> None:
        reported = False
        while not self._stopping:
            self._wakeup.clear()
            try:
                await self._step()
            except Exception as error:
                if not reported:
                    self.report(error, Origin("retain"))
                reported = True
                await anyio.sleep(_PAUSE_AFTER_FAULT)
            else:
                reported = False
            timer = asyncio.get_running_loop().call_later(POLL, self.wake)
            await self._wakeup.wait()
            timer.cancel()
        await self._wind_down()

    async def _step(self) -> None:
        """Record what has finished, renew what has not, and start on the lanes that are due."""
        if not self.storage.database.exists():
            return
        finished, renewed, wants = dict(self._finished), [], self._wants()
        if time.monotonic() >= self._renew_at:
            renewed = [lane for lane in self._tasks if lane not in finished]
        if not (finished or renewed or wants):
            return
        began = time.monotonic()
        batches = await loop.in_thread(self._settle, finished, renewed, wants)
        # A locked file can still be read, so there only a write proves health.
        self.healthy = self.healthy or self.remote
        if began >= self._renew_at:
            self._renew_at = began + RENEW_EVERY
        for lane in finished:
            del self._tasks[lane], self._finished[lane]
        for batch in batches:
            # Our own lease can lapse while the database is locked. The first task then goes on.
            if batch.lane not in self._tasks:
                self._tasks[batch.lane] = asyncio.create_task(self._serve(batch))
        if finished:
            self.on_progress([each for outcomes in finished.values() for each in outcomes])

    def _wants(self) -> list[Want]:
        look, self._look = self._look, False
        if self._stopping or not look:
            return []
        busy = collections.Counter(
            lane.destination for lane in self._tasks if lane not in self._finished
        )
        return [
            Want(name, CONCURRENCY - busy[name], consumer.max_batch)
            for name, consumer in list(self.consumers.items())
            if busy[name] < CONCURRENCY
        ]

    def _settle(
        self, finished: Mapping[Lane, Outcomes], renewed: Sequence[Lane], wants: Sequence[Want]
    ) -> list[Batch]:
        if self.markers:
            for lane in renewed:
                self.markers.place(lane, self._owner)
            for lane in finished.keys() - self._cut_off:
                self.markers.remove(lane, self._owner)
        return self.claims.settle(self._owner, finished, renewed, wants)

    async def _serve(self, batch: Batch) -> None:
        consumer = self.consumers[batch.lane.destination]
        delivery = Delivery(consumer, self.report)
        try:
            if outcome := await hand_up(self, batch):
                delivery.outcomes.append((batch, outcome))
            else:
                await delivery.run(batch, functools.partial(loop.in_thread, self.claims.following))
        except asyncio.CancelledError:
            if batch.state == "pending":
                self._cut_off.add(batch.lane)
            raise
        except Exception as error:
            self.report(error, Origin("retain"))
            await anyio.sleep(POLL)  # With no outcome, the batch is due again at once.
        finally:
            self._finished[batch.lane] = delivery.outcomes
            behind = len(batch.jobs) >= consumer.max_batch or len(self._tasks) >= CONCURRENCY
            (self.wake if behind or self.above else self.notify)()
            self._wakeup.set()

    async def _wind_down(self) -> None:
        if not self._tasks:
            return
        for task in self._tasks.values():
            task.cancel()
        await asyncio.wait(self._tasks.values(), timeout=_STOP_PATIENCE)
        # A task that was cancelled before it began has sent nothing.
        unstarted: dict[Lane, Outcomes] = {
            lane: [] for lane, task in self._tasks.items() if task.done()
        }
        self._finished = unstarted | self._finished
        with contextlib.suppress(Failure):  # The leases will lapse.
            if self._cut_off:
                await loop.in_thread(self.claims.cut_off, list(self._cut_off))
            await self._step()
