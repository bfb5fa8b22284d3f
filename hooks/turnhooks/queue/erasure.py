"""Removing a lane's jobs for good, in step with removing what they delivered."""

import contextlib
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator

from turnhooks import loop
from turnhooks.errors import Failure, Unavailable
from turnhooks.queue.model import Lane
from turnhooks.queue.storage import Storage
from turnhooks.queue.tiers import Tiers, address_of

# Longer than a request to a service may take, and than a dead worker's lease.
IN_FLIGHT_PATIENCE = 45.0


class Erasure:
    """A tier that fails does not stop the rest: its fault is raised once all else is done."""

    def __init__(self, tiers: Tiers, lane: Lane) -> None:
        self._tiers = tiers
        self._lane = lane
        self._faults: list[Failure] = []

    async def purge(self, ids: Collection[str] | None = None) -> int:
        """Delete the jobs of those turns. With no ids: all, and those of turns now under way."""
        erased = time.time() if ids is None else 0.0

        def purge(storage: Storage) -> int:
            return sum(storage.purge(lane, ids, erased) for lane in self._lanes(storage))

        return await self._everywhere(purge)

    async def purge_accepted(self) -> int:
        """Delete our copies of what the destination already has."""
        return await self._everywhere(
            lambda storage: storage.purge(self._lane, storage.accepted(self._lane))
        )

    async def receipts(self) -> set[str]:
        """Those of the writes that the destination has accepted and may not have finished."""
        receipts: set[str] = set()
        for tier in self._tiers:
            with self._noting_fault(tier.storage):
                receipts.update((await loop.in_thread(tier.storage.accepted, self._lane)).values())
        return receipts

    @contextlib.asynccontextmanager
    async def holding(self) -> AsyncIterator[None]:
        """Wait out any delivery in the lane, and hold off the next."""
        async with contextlib.AsyncExitStack() as held:
            for tier in self._tiers:
                with self._noting_fault(tier.storage):
                    for lane in sorted(await loop.in_thread(self._lanes, tier.storage)):
                        await held.enter_async_context(tier.exclusive(lane, IN_FLIGHT_PATIENCE))
            yield

    async def wipe(self) -> None:
        # A cache filled since the purge may hold what was erased after it.
        await self.purge(())
        for tier in self._tiers:
            with self._noting_fault(tier.storage):
                await loop.in_thread(tier.storage.database.scrub)

    def check(self) -> None:
        if self._faults:
            raise Unavailable(f"The queue may still hold a copy. {self._faults[0]}")

    def _lanes(self, storage: Storage) -> set[Lane]:
        """The lane, and its namesakes that were queued under other credentials."""
        address = address_of(self._lane.destination)
        others = storage.destinations(self._lane.key)
        return {self._lane} | {
            Lane(name, self._lane.key) for name in others if address_of(name) == address
        }

    async def _everywhere(self, action: Callable[[Storage], int]) -> int:
        total = 0
        for tier in self._tiers:
            with self._noting_fault(tier.storage):
                total += await loop.in_thread(action, tier.storage)
        return total

    @contextlib.contextmanager
    def _noting_fault(self, storage: Storage) -> Iterator[None]:
        try:
            yield
        except Failure as fault:
            if storage.database.exists():  # A queue that could never be created holds nothing.
                self._faults.append(fault)
