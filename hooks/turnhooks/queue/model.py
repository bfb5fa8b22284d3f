"""The queue's vocabulary."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from opentelemetry.trace import SpanKind

from turnhooks.errors import Failure
from turnhooks.reporting import Origin
from turnhooks.telemetry import Attributes

State = Literal["pending", "accepted", "rejected"]
"""A job is `accepted` once its destination has it, and deleted once that is confirmed."""


class QueueFull(Failure):
    """The queue is at its size bound, and refused the turn."""


class Lane(NamedTuple):
    """Jobs in one lane are delivered in order, by one worker at a time.

    A destination may end in `#` and a fingerprint of the credential it is reached with.
    """

    destination: str
    key: str


@dataclass(frozen=True)
class Job:
    """`id` is its turn's, followed by `/` and a suffix if the turn has several in one lane.

    `said` is when the turn began: erasing the lane since then drops the job.
    """

    id: str
    lane: Lane
    body: str
    said: float
    label: str = ""
    trace: str = ""

    @functools.cached_property
    def payload(self) -> Mapping[str, Any]:
        return json.loads(self.body)  # type: ignore[no-any-return]


def turn_of(job_id: str) -> str:
    return job_id.partition("/")[0]


@dataclass(frozen=True, slots=True)
class Batch:
    """Jobs that are sent together. Its members and `id` are committed before the first send."""

    id: str
    lane: Lane
    jobs: Sequence[Job]
    attempts: int = 0
    receipt: str | None = None

    @property
    def state(self) -> State:
        return "pending" if self.receipt is None else "accepted"


@dataclass(frozen=True, slots=True)
class QueuedJob:
    """A job as an operator sees it."""

    job: Job
    state: State
    created: float
    attempts: int
    error: str | None


class Tally(NamedTuple):
    destination: str
    state: State
    jobs: int
    oldest: float


class Consumer:
    """Takes the jobs of one destination. Runs on the library's loop."""

    destination: str
    max_batch = 1
    span_name = "turnhooks.deliver"
    span_kind = SpanKind.INTERNAL
    span_attributes: Attributes

    async def deliver(self, batch: Batch) -> str | None:
        """Return a receipt if the work can still fail, and `confirm` will be asked about it."""
        raise NotImplementedError

    async def confirm(self, batch: Batch) -> bool:
        """Whether accepted work is finished. Raise `Rejected` if it failed."""
        return True

    def origin(self, job: Job) -> Origin:
        """Where to say that a fault with this job struck."""
        raise NotImplementedError
