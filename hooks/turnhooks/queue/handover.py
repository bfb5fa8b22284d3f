"""Moving a batch up to a better tier, once one will take it."""

import contextlib
import dataclasses
from typing import TYPE_CHECKING

from turnhooks import loop
from turnhooks.errors import Failure
from turnhooks.queue.claims import Outcome
from turnhooks.queue.delivery import retry_later
from turnhooks.queue.model import Batch

if TYPE_CHECKING:
    from turnhooks.queue.tier import Tier

BRIEFLY = 0.1
_REMOTE_WAIT = 5.0
# Holds the wait for the shared database to two seconds or so.
_MAX_BACKOFFS = 2


async def hand_up(tier: "Tier", batch: Batch) -> Outcome | None:
    """None means that the batch must be delivered from where it is."""
    for above in tier.above:
        wait = _REMOTE_WAIT if above.remote else BRIEFLY
        try:
            await loop.in_thread(above.storage.put, batch.jobs, batch, wait)
        except Failure as error:
            if not tier.markers:
                # Only the shared tier knows what other hosts have erased, so the disk waits for it.
                attempts = min(batch.attempts, _MAX_BACKOFFS)
                return retry_later(dataclasses.replace(batch, attempts=attempts), error)
        else:
            above.wake()
            return Outcome("done")
    return await loop.in_thread(_drop_erased, tier, batch) if tier.markers else None


def _drop_erased(tier: "Tier", batch: Batch) -> Outcome | None:
    # Marked first: a forget either is seen below, or sees the marker and waits.
    tier.mark(batch.lane)
    for above in tier.above:
        with contextlib.suppress(Failure):  # A full or locked disk can usually be read.
            standing = above.storage.standings([batch.lane], BRIEFLY).get(batch.lane)
            erased = standing.erased if standing else 0.0
            if stale := [job.id for job in batch.jobs if job.said <= erased]:
                tier.storage.purge(batch.lane, stale)
                return Outcome(batch.state, receipt=batch.receipt)
    return None
