"""Timing async work, and how long it keeps the caller's event loop from anything else."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from benchmarks.rig.samples import Samples

TICK = 0.001


@dataclass
class Watched(Samples):
    gaps: Samples = field(default_factory=Samples)

    @property
    def held(self) -> float:
        """The most that a timer was late, whether for our code, our threads or the machine."""
        return (max(self.gaps.seconds) - TICK) * 1000


async def watch(work: Callable[[int], Awaitable[object]], count: int) -> Watched:
    """Await `work(n)` that many times, beside a task that ticks."""
    watched = Watched()

    async def tick() -> None:
        while True:
            began = time.perf_counter()
            await asyncio.sleep(TICK)
            watched.gaps.seconds.append(time.perf_counter() - began)

    ticking = asyncio.create_task(tick())
    for number in range(count):
        await asyncio.sleep(2 * TICK)
        began = time.perf_counter()
        await work(number)
        watched.seconds.append(time.perf_counter() - began)
    await asyncio.sleep(2 * TICK)
    ticking.cancel()
    return watched
