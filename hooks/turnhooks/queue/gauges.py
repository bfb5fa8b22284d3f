"""The queue's depth and age, read whenever the app's metrics are collected."""

import time
import weakref
from collections.abc import Iterator
from typing import Protocol

from opentelemetry.metrics import CallbackOptions, Observation

from turnhooks.queue.model import Tally
from turnhooks.telemetry import meter


class Watched(Protocol):
    name: str

    def tallies(self, *, partial: bool) -> list[Tally]: ...


watched: weakref.WeakSet[Watched] = weakref.WeakSet()


def _tallies() -> list[Tally]:
    queues = {queue.name: queue for queue in list(watched)}.values()
    return [tally for queue in queues for tally in queue.tallies(partial=True)]


def _depth(_: CallbackOptions) -> Iterator[Observation]:
    tallies = _tallies()
    for state in ("pending", "accepted", "rejected"):
        depth = sum(tally.jobs for tally in tallies if tally.state == state)
        yield Observation(depth, {"turnhooks.queue.state": state})


def _age(_: CallbackOptions) -> Iterator[Observation]:
    ages = (time.time() - tally.oldest for tally in _tallies() if tally.state == "pending")
    yield Observation(max(ages, default=0.0))


meter.create_observable_gauge("turnhooks.queue.depth", [_depth], "{turn}", "Turns in the queue")
meter.create_observable_gauge("turnhooks.queue.age", [_age], "s", "Age of the oldest pending turn")
