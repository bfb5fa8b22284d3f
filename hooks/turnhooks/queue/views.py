"""What a recall needs to know of a lane, read across the tiers."""

from collections.abc import Sequence
from typing import NamedTuple

from turnhooks.queue.model import Job, Lane
from turnhooks.queue.storage import Standing, Storage
from turnhooks.queue.tiers import Tiers

_UNTOUCHED = Standing(0, 0.0, False)


class Glance(NamedTuple):
    """Asks for a lane's revision, and up to `limit` of its newest jobs."""

    lane: Lane
    limit: int


View = tuple[int, list[Job]]


def view(storages: Sequence[Storage], glances: Sequence[Glance], wait: float) -> list[View]:
    lanes = {glance.lane for glance in glances}
    limit = max(glance.limit for glance in glances)
    standings, jobs = [], []
    for storage in storages:
        standings.append(found := storage.standings(lanes, wait))
        wanted = [g.lane for g in glances if g.limit and found.get(g.lane, _UNTOUCHED).has_jobs]
        if wanted:
            jobs += storage.unconfirmed(wanted, limit, wait)
    newest: dict[Lane, dict[str, Job]] = {}
    for job in sorted(jobs, key=lambda job: -job.said):
        newest.setdefault(job.lane, {})[job.id] = job
    views = []
    for lane, limit in glances:
        revisions, erasures, _ = zip(*(s.get(lane, _UNTOUCHED) for s in standings), strict=True)
        kept = [job for job in newest.get(lane, {}).values() if job.said > max(erasures)]
        views.append((sum(revisions), kept[:limit]))
    return views


async def view_patiently(tiers: Tiers, glances: list[Glance]) -> list[View]:
    storages = [tier.storage for tier in tiers]
    return await (tiers.shared or tiers.disk).ask(view, storages, glances)
