"""Recalling from every slot at once, under one deadline and one budget."""

import functools
import time
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from turnhooks import telemetry
from turnhooks.chores import Chores
from turnhooks.queue import Lane, Queue
from turnhooks.reporting import Origin, Reporter
from turnhooks.steps import Steps
from turnkeep import block, spans
from turnkeep.block import Line
from turnkeep.bounded import Bounded
from turnkeep.contract import Exchange, Item
from turnkeep.errors import Failure
from turnkeep.recall.breaker import Breaker
from turnkeep.recall.lookup import CACHED_SCOPES, Lookup, Source
from turnkeep.recall.search import MAX_QUERY_BYTES
from turnkeep.settings import Settings
from turnkeep.slots import Binding, NamedSlot
from turnkeep.text import focus


@dataclass(frozen=True, slots=True)
class Recall:
    """`text` is the block, or "". `degraded` says that a fault may have left something out."""

    text: str = ""
    items: list[Item] = field(default_factory=list)
    degraded: bool = False
    revisions: Mapping[Lane, int | None] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class _Layout:
    shares: list[list[Line]]
    text: str
    items: list[Item]


class Recaller:
    def __init__(
        self, slots: Iterable[NamedSlot], settings: Settings, queue: Queue, report: Reporter
    ) -> None:
        self._settings = settings
        self._queue = queue
        self._report = report
        self.in_flight = Chores()
        self._layouts: Bounded[Lane, _Layout] = Bounded(CACHED_SCOPES)
        breakers: dict[str, Breaker] = {}
        self._sources = {
            slot.name: Source(
                settings, queue, self.in_flight, breakers.setdefault(slot.destination, Breaker())
            )
            for slot in slots
        }

    def recall(
        self,
        bindings: Sequence[Binding],
        message: Callable[[], str],
        at: datetime,
        origin: Origin,
        continuing: bool = False,
        in_view: Callable[[], Container[str]] = tuple,
    ) -> Steps[Recall]:
        """`message` gives the scrubbed question, and `in_view` what need not be repeated."""
        if not (bindings := [binding for binding in bindings if binding.slot.recall]):
            return Recall()
        deadline = time.monotonic() + self._settings.recall_timeout
        span = telemetry.start_span("turnkeep.recall", origin.span)

        def report(slot: str | None, fault: Exception) -> None:
            self._report(fault, replace(origin, slot=slot, span=span))

        try:
            searching = any(binding.slot.recall != "profile" for binding in bindings)
            query = focus(message(), MAX_QUERY_BYTES) if searching else ""
            lookups = []
            for binding in bindings:
                name = binding.slot.name
                in_slot = functools.partial(report, name)
                lookups.append(Lookup(self._sources[name], binding, at, deadline, span, in_slot))
                yield from lookups[-1].begin(query or None, continuing)
            for lookup in lookups:
                yield from lookup.finish()
            layout = self._lay_out(lookups, in_view)
            degraded = any(lookup.degraded for lookup in lookups)
            revisions = {lookup.binding.lane: lookup.revision for lookup in lookups}
            recall = Recall(layout.text, list(layout.items), degraded, revisions)
        except Exception as fault:
            report(None, fault)
            recall = Recall(degraded=True)
        except BaseException:
            span.end()
            raise
        if recall.degraded:
            spans.degraded_recalls.add(1)
        span.set_attributes(
            {spans.RECORD_COUNT: len(recall.items), "turnkeep.degraded": recall.degraded}
        )
        span.end()
        return recall

    def still_holds(self, recall: Recall) -> Steps[bool]:
        """Whether nothing has been forgotten since, by any process."""
        try:
            for lane, revision in recall.revisions.items():
                if revision != (
                    yield from self._queue.revision(lane, self._settings.recall_timeout)
                ):
                    return False
        except Failure:  # The recall that follows reports it.
            return False
        return True

    def note(self, binding: Binding, exchange: Exchange, recall: Recall) -> None:
        """Add what was just said to a cached profile, unless a forget has come since `recall`."""
        source = self._sources[binding.slot.name]
        cache = source.profiles.get(binding.lane)
        if not (cache and exchange.user):
            return
        if recall.revisions.get(binding.lane, cache.revision) == cache.revision:
            cache.note(source.statement(binding, exchange))

    def drop(self, lane: Lane) -> None:
        self._layouts.clear()
        for source in self._sources.values():
            source.profiles.pop(lane, None)

    def close(self) -> None:
        for source in self._sources.values():
            source.refreshes.get().clear()
        self.in_flight.cancel()

    def _lay_out(self, lookups: list[Lookup], in_view: Callable[[], Container[str]]) -> _Layout:
        shares = [share for lookup in lookups for share in lookup.shares(in_view) if share]
        lane = lookups[0].binding.lane
        layout = self._layouts.get(lane)
        if not (layout and layout.shares == shares):
            name_slots = len(self._sources) > 1
            lines = block.fit(shares, self._settings.max_tokens, name_slots)
            layout = _Layout(shares, block.render(lines, name_slots), [x.item for x in lines])
            self._layouts.put(lane, layout)
        return layout
