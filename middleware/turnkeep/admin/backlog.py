"""Inspecting and repairing the queue."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from turnhooks import loop
from turnhooks.queue.model import QueuedJob, State, turn_of
from turnhooks.queue.tiers import address_of, successor
from turnhooks.runner import check_timeout
from turnhooks.steps import Steps, Wait, result_in_thread
from turnkeep.admin.access import OnProgress
from turnkeep.capture import scope_in
from turnkeep.errors import NotFound, UsageError
from turnkeep.memory import Memory
from turnkeep.scope import Identity

Route = Literal["ours", "another key", "elsewhere"]
"""Whether this Memory delivers there, would after a retry, or has no such provider or hook."""

_PROGRESS_EVERY = 0.5


@dataclass(frozen=True, slots=True)
class Backlog:
    """The turns in one state for one destination."""

    destination: str
    state: State
    turns: int
    oldest: datetime
    route: Route


@dataclass(frozen=True, slots=True)
class QueuedTurn:
    """`user` is None for a background hook. `reason` is why the last attempt failed."""

    id: str
    state: State
    destination: str
    user: Identity | None
    queued_at: datetime
    attempts: int
    reason: str | None


def status(memory: Memory) -> Steps[list[Backlog]]:
    """What is in the queue. Nothing is delivered."""
    tallies = yield from result_in_thread(memory.queue.tallies)
    return [
        Backlog(address_of(name), state, count, _moment(oldest), _route(memory, name))
        for name, state, count, oldest in sorted(tallies)
    ]


def turns(memory: Memory, state: State | None = None) -> Steps[list[QueuedTurn]]:
    """The queued turns, or those in one state, without their text."""
    return result_in_thread(lambda: [_turn(queued) for queued in memory.queue.jobs(state)])


def retry(memory: Memory, ids: Collection[str] | None = None) -> Steps[int]:
    """Queue rejected turns again, and adopt those queued under another key. Returns how many."""
    chosen = yield from _known(memory, ids)
    return (yield from result_in_thread(memory.queue.retry, chosen))


def drop(memory: Memory, ids: Collection[str] | None = None) -> Steps[int]:
    """Delete those turns, or else every rejected one. Returns how many."""
    chosen = yield from _known(memory, ids)
    return (yield from result_in_thread(memory.queue.drop, chosen))


def drain(
    memory: Memory, *, timeout: float = 60.0, progress: OnProgress | None = None
) -> Steps[list[Backlog]]:
    """Deliver what can be in the time. Returns what is still pending or rejected."""
    check_timeout(timeout)
    total = _deliverable((yield from status(memory)))
    flushing = loop.submit(memory.aflush(timeout))
    try:
        while not flushing.done():
            if progress:
                progress(max(0, total - _deliverable((yield from status(memory)))), total)
            yield Wait(flushing, _PROGRESS_EVERY)
        flushing.result()
    finally:
        flushing.cancel()
    return [backlog for backlog in (yield from status(memory)) if backlog.state != "accepted"]


def _known(memory: Memory, ids: Collection[str] | None) -> Steps[set[str] | None]:
    if ids is None:
        return None
    if isinstance(ids, str):
        raise UsageError("ids must be a list of turn ids, not one string.")
    known = {turn.id for turn in (yield from turns(memory))}
    if unknown := set(ids) - known - set(map(turn_of, known)):
        raise NotFound(f"The queue holds no turn {min(unknown)}, so nothing was changed.")
    return set(ids)


def _deliverable(backlogs: list[Backlog]) -> int:
    return sum(each.turns for each in backlogs if (each.state, each.route) == ("pending", "ours"))


def _route(memory: Memory, destination: str) -> Route:
    if destination in memory.queue.consumers:
        return "ours"
    return "another key" if successor(destination, memory.queue.consumers) else "elsewhere"


def _turn(queued: QueuedJob) -> QueuedTurn:
    job = queued.job
    user = scope_in(job).value if "scope" in job.payload else None
    place, since = address_of(job.lane.destination), _moment(queued.created)
    return QueuedTurn(job.id, queued.state, place, user, since, queued.attempts, queued.error)


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
