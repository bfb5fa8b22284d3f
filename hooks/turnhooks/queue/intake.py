"""Finding a tier that will take a turn, when the first choice is remote, slow or broken."""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple

from turnhooks import loop
from turnhooks.errors import Failure, Unavailable, describe
from turnhooks.queue.model import Batch, Job, Lane, QueueFull
from turnhooks.queue.tier import PATIENCE, Tier
from turnhooks.queue.tiers import Tiers


class Arrival(NamedTuple):
    """Jobs that are committed together, and the batch that they have already gone out in."""

    jobs: Sequence[Job]
    sent: Batch | None


async def admit(tiers: Tiers, arrivals: list[Arrival]) -> list[Failure | None]:
    """Commit each to the best tier that will have it. Returns what should be reported for each."""
    held = await _held_on_disk(tiers, {job.lane for each in arrivals for job in each.jobs})
    groups: dict[tuple[bool, str | None], list[int]] = {}
    for n, (jobs, sent) in enumerate(arrivals):
        follows = any(job.lane in held for job in jobs)
        groups.setdefault((follows, sent.id if sent else None), []).append(n)
    faults: dict[int, Failure | None] = {}
    for (follows, _), members in groups.items():
        choices = [tier for tier in tiers if not (follows and tier.remote and tier.healthy)][::-1]
        jobs = [job for n in members for job in arrivals[n].jobs]
        kept, fault = await _place(choices, Arrival(jobs, arrivals[members[0]].sent))
        for n in members:
            # One turn that is too large, or malformed, must not cost the others their place.
            alone = not kept and len(members) > 1
            faults[n] = (await _place(choices, arrivals[n]))[1] if alone else fault
    return [faults[n] for n in range(len(arrivals))]


async def _place(choices: Sequence[Tier], arrival: Arrival) -> tuple[bool, Failure | None]:
    fault: Exception | None = None
    for tier in choices:
        try:
            await tier.ask(tier.storage.put, *arrival)
        except QueueFull as error:
            return False, error
        except Failure as error:
            fault = error
        except Exception as error:
            return False, _unusual(error, "It was not kept.")
        else:
            tier.healthy = True
            tier.notify()
            fate = "It is delivered from memory." if tier.markers else "It is held on disk."
            return True, _unusual(fault, fate) if fault else None
    return False, _unusual(fault, "It was not kept.") if fault else None


def _unusual(fault: Exception, fate: str) -> Failure:
    failure = Unavailable(f"A turn could not be queued as usual. {describe(fault)} {fate}")
    failure.__cause__ = fault
    return failure


async def _held_on_disk(tiers: Tiers, lanes: set[Lane]) -> set[Lane]:
    """The lanes whose earlier jobs are yet to move up, and so must be followed."""
    disk = tiers.disk.storage
    with contextlib.suppress(Exception):  # The attempt to commit reports it.
        if tiers.shared and disk.database.exists():
            standings = await loop.in_thread(disk.standings, lanes, PATIENCE)
            return {lane for lane, standing in standings.items() if standing.has_jobs}
    return set()
