"""One slot's part in recalls: its cache, its breaker, and its calls to the provider."""

import dataclasses
import time
from collections.abc import Callable, Container
from concurrent.futures import Future
from datetime import datetime

import anyio
from opentelemetry.trace import Span

from turnhooks import loop
from turnhooks.chores import Chores
from turnhooks.process import PerProcess
from turnhooks.queue import Lane, Queue
from turnhooks.steps import Steps, Wait, run_async
from turnhooks.ticker import call_shortly
from turnkeep.block import BYTES_PER_TOKEN, Line
from turnkeep.bounded import Bounded
from turnkeep.capture import exchange_in
from turnkeep.contract import Exchange, Query
from turnkeep.errors import Failure, Rejected, Unavailable
from turnkeep.recall.breaker import Breaker
from turnkeep.recall.cache import MAX_STATEMENTS, CachedProfile, Statement
from turnkeep.recall.search import search
from turnkeep.settings import Settings
from turnkeep.slots import Binding

CACHED_SCOPES = 2048
# How long past the deadline an answer is still worth having, for the cache.
LATENESS = 30.0


class RecallTimeout(Unavailable, TimeoutError):
    """The provider did not answer within `recall_timeout`."""


@dataclasses.dataclass(frozen=True, slots=True)
class Source:
    """What outlives a recall."""

    settings: Settings
    queue: Queue
    in_flight: Chores
    breaker: Breaker
    profiles: Bounded[Lane, CachedProfile] = dataclasses.field(
        default_factory=lambda: Bounded(CACHED_SCOPES)
    )
    refreshes: PerProcess[set["Lookup"]] = dataclasses.field(
        default_factory=lambda: PerProcess(set)
    )

    def statement(self, binding: Binding, exchange: Exchange) -> Statement:
        return Statement(exchange, binding.slot.name, self.settings.max_tokens * BYTES_PER_TOKEN)

    def queued(self, binding: Binding, timeout: float) -> Steps[tuple[int, list[Statement]]]:
        revision, jobs = yield from self.queue.unconfirmed(binding.lane, MAX_STATEMENTS, timeout)
        fresh = (exchange_in(job) for job in jobs if not job.payload["maybe_stored"])
        return revision, [self.statement(binding, each) for each in fresh if each.user]


class Lookup:
    """One slot in one recall: `begin` sends its questions, and `finish` waits for them."""

    def __init__(
        self,
        source: Source,
        binding: Binding,
        at: datetime,
        deadline: float,
        span: Span,
        report: Callable[[Exception], None],
    ) -> None:
        self.binding = binding
        self.degraded = False
        self.revision: int | None = None
        self._source = source
        self._at = at
        self._deadline = deadline
        self._span = span
        self._report = report
        self._statements: list[Statement] = []
        self._answers: list[list[Line]] = []
        self._awaited: list[Future[list[Line]]] = []

    def begin(self, message: str | None, continuing: bool) -> Steps[None]:
        source, slot = self._source, self.binding.slot
        message = None if slot.recall == "profile" else message
        profile = None if slot.recall == "message" and message else source.settings.recall_query
        apart = profile is not None and slot.provider.cache_profile
        asked_at, cache = time.monotonic(), None
        try:
            if apart and continuing and (yield from self._use_cache()):
                profile = None
            else:
                self.revision, self._statements = yield from source.queued(self.binding, self._left)
                if apart:
                    cache = self._cache_at(self.revision)
                    cache.refreshes = 0
        except Failure as fault:
            self._degrade(fault)
        questions = [(profile, None), (None, message)] if apart else [(profile, message)]
        if not (profile or message):
            return
        verdict = source.breaker.admit()
        if verdict != "wait":
            name = slot.provider.name
            self._degrade(Unavailable(f"The {name} provider keeps failing, so it was passed over."))
        for broad, narrow in questions:
            if verdict != "skip" and (broad or narrow):
                asking = self._ask(
                    broad, narrow, cache if broad else None, self._statements, asked_at
                )
                future = source.in_flight.start(asking)
                if verdict == "wait":
                    self._awaited.append(future)

    def finish(self) -> Steps[None]:
        faults: list[BaseException] = []
        for future in self._awaited:
            if not future.done():
                yield Wait(future, self._left)
            if not future.done() or future.cancelled():
                faults.append(self._too_late())
            elif fault := future.exception():
                faults.append(fault)
            else:
                self._answers.append(future.result())
        if faults:
            self._degrade(faults[0])  # type: ignore[arg-type]
            # A refusal is an answer, and may concern one user alone.
            if not all(isinstance(fault, Rejected) for fault in faults):
                self._source.breaker.failed(any(isinstance(f, TimeoutError) for f in faults))

    def shares(self, in_view: Callable[[], Container[str]]) -> list[list[Line]]:
        """Lists of lines, each best first, with no repeats between them."""
        shares = self._answers[:1]
        unseen = self._statements and [s for s in self._statements if s.text not in in_view()]
        if unseen or len(self._answers) > 1:
            known = {line.item.text for line in self._answers[0]} if shares else set()
            for answer in self._answers[1:]:
                shares.append([line for line in answer if line.item.text not in known])
                known.update(line.item.text for line in answer)
            recent = {s.text: s.line for s in reversed(unseen or ()) if s.text not in known}
            shares.insert(0, list(reversed(recent.values())))
        return shares

    @property
    def _left(self) -> float:
        return max(0.0, self._deadline - time.monotonic())

    def _degrade(self, fault: Exception) -> None:
        self.degraded = True
        self._report(fault)

    def _too_late(self) -> RecallTimeout:
        return RecallTimeout(
            f"The {self.binding.slot.provider.name} provider timed out "
            f"(recall_timeout is {self._source.settings.recall_timeout} s)."
        )

    def _use_cache(self) -> Steps[bool]:
        source, lane = self._source, self.binding.lane
        cache = source.profiles.get(lane)
        if not (cache and cache.usable):
            return False
        if cache.revision != (yield from source.queue.revision(lane, self._left)):
            return False
        self.revision, self._statements = cache.revision, cache.statements
        self._answers.append(cache.lines)
        # With a message to search for, that call is the breaker's probe.
        probes = self.binding.slot.recall == "profile"
        refreshes = source.refreshes.get()
        if cache.claim_refresh(len(refreshes)) and (
            source.breaker.closed or (probes and source.breaker.admit() != "skip")
        ):
            # Begun at once, it would compete for the interpreter with the request to the model.
            refreshes.add(self)
            call_shortly(self._start_refresh)
        return True

    def _start_refresh(self) -> None:
        refreshes = self._source.refreshes.get()
        if self in refreshes:  # Closing empties the set.
            refresh = self._source.in_flight.start(self._refresh())
            refresh.add_done_callback(lambda _: refreshes.discard(self))

    def _cache_at(self, revision: int) -> CachedProfile:
        # An answer that was in flight during a forget fills the object that this replaces.
        cache = self._source.profiles.get(self.binding.lane)
        if not (cache and cache.revision == revision):
            cache = CachedProfile(revision)
        self._source.profiles.put(self.binding.lane, cache)
        return cache

    async def _refresh(self) -> None:
        source, asked_at = self._source, time.monotonic()
        try:
            reading = source.queued(self.binding, source.settings.recall_timeout)
            revision, queued = await run_async(reading)
            cache = self._cache_at(revision)
            await self._ask(source.settings.recall_query, None, cache, queued, asked_at)
        except Exception as fault:
            if not isinstance(fault, Rejected):
                source.breaker.failed(isinstance(fault, TimeoutError))
            self._report(fault)

    async def _ask(
        self,
        profile: str | None,
        message: str | None,
        cache: CachedProfile | None,
        queued: list[Statement],
        asked_at: float,
    ) -> list[Line]:
        settings, whole = self._source.settings, True

        def worked_around(fault: Exception) -> None:
            nonlocal whole
            whole = False
            self._degrade(fault)

        query = Query(profile, message, settings.max_tokens, self._at)
        with anyio.move_on_after(settings.recall_timeout + LATENESS):
            lines = await loop.contained(search(self.binding, query, worked_around, self._span))
            if cache and whole:
                cache.fill(lines, queued, asked_at)
            if time.monotonic() < asked_at + settings.recall_timeout:
                self._source.breaker.succeeded()
            return lines
        raise self._too_late()
