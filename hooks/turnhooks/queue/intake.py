"""Finding a tier that will take a turn, when the first choice is slow or broken."""

import contextlib
from collections.abc import Sequence

import anyio

from turnhooks import loop
from turnhooks.database import Busy
from turnhooks.errors import Failure, Unavailable, describe
from turnhooks.queue.model import Batch, Job, QueueFull
from turnhooks.queue.tier import Tier
from turnhooks.queue.tiers import Tiers

# How long a turn waits for the queue's lock: first in its own thread, then in one of ours.
INSTANT = 0.002
PATIENCE = 1.0


async def admit(tiers: Tiers, jobs: Sequence[Job], sent: Batch | None) -> Failure | None:
    """Commit jobs to the best tier that will have them. Returns what should be reported."""
    fault: Exception | None = None
    fate = "It was not kept."
    for tier in reversed(list(tiers)):
        if tier.remote and tier.healthy and await _held_on_disk(tiers, jobs):
            continue
        try:
            await _put(tier, jobs, sent)
        except QueueFull as error:
            return error
        except Exception as error:
            # Anything but a Failure is this turn's own fault, and says nothing of the tier.
            fault, tier.healthy = error, tier.healthy and not isinstance(error, Failure)
        else:
            tier.notify()
            fate = "It is held on disk." if tier is tiers.disk else "It is delivered from memory."
            break
    if fault is None:
        return None
    failure = Unavailable(f"A turn could not be queued as usual. {describe(fault)} {fate}")
    failure.__cause__ = fault
    return failure


async def _put(tier: Tier, jobs: Sequence[Job], sent: Batch | None) -> None:
    # Once a tier has failed, turns stop waiting for it until it is seen to work again.
    if tier.remote and not tier.healthy:
        raise Unavailable("The queue's database is down.")
    with anyio.move_on_after(PATIENCE * 2):
        await loop.in_thread(tier.storage.put, jobs, sent, PATIENCE if tier.healthy else INSTANT)
        tier.healthy = True
        return
    raise Busy("The queue did not answer in time.")


async def _held_on_disk(tiers: Tiers, jobs: Sequence[Job]) -> bool:
    """Whether earlier jobs of these lanes are yet to move up, and so must be followed."""
    disk = tiers.disk.storage
    with contextlib.suppress(Failure):
        return disk.database.exists() and await loop.in_thread(
            lambda: any(disk.unconfirmed(job.lane, 1, PATIENCE) for job in jobs)
        )
    return False
