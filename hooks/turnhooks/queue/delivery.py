"""One attempt at a batch, and what its result means."""

import dataclasses
import random
import time
from collections.abc import Awaitable, Callable

import anyio
import tenacity
from opentelemetry.trace import INVALID_SPAN, Span

from turnhooks import loop, telemetry
from turnhooks.errors import Rejected, Unavailable, describe
from turnhooks.queue.claims import Outcome, Outcomes
from turnhooks.queue.model import Batch, Consumer
from turnhooks.reporting import Reporter

TIMEOUT = 300.0
FIRST_CHECK = 3.0
CONFIRM_WITHIN = 24 * 3600
# After this many unexplained failures in a row, the work behind a batch is tried first.
STRIKES = 8
LOOKAHEAD = 4

_backoff = tenacity.wait_exponential(multiplier=0.5, max=60)
# Not the global generator, which the app may have seeded.
_jitter = random.SystemRandom()


class Delivery:
    """The outcomes gather in `outcomes`, so that those known survive a cancellation."""

    def __init__(self, consumer: Consumer, report: Reporter) -> None:
        self.outcomes: Outcomes = []
        self._consumer = consumer
        self._report = report

    async def run(
        self, batch: Batch, following: Callable[[Batch], Awaitable[Batch | None]]
    ) -> None:
        if batch.receipt is not None:
            await self._attempt(batch, self._confirm, "turnhooks.confirm")
            return
        error = await self._attempt(batch, self._send)
        if not _suspect(error) or batch.attempts + 1 < STRIKES:
            return
        later: Batch | None = batch
        for _ in range(LOOKAHEAD):
            if not (later := later and await following(later)):
                return
            if await self._attempt(later, self._send) is None:
                # The service works, so a batch that fails once more is itself the fault.
                await self._attempt(batch, self._send, last_chance=True)
                return

    async def _send(self, batch: Batch) -> Outcome:
        receipt = await self._consumer.deliver(batch)
        telemetry.debug("queue.delivered", operation_id=batch.id, turns=len(batch.jobs))
        if receipt is None:
            return Outcome("done")
        return Outcome("accepted", receipt=str(receipt), due=time.time() + FIRST_CHECK)

    async def _confirm(self, batch: Batch) -> Outcome:
        if await self._consumer.confirm(batch):
            return Outcome("done")
        if batch.attempts * 60 > CONFIRM_WITHIN:
            raise Rejected("The service accepted this turn but never finished storing it.")
        return retry_later(batch)

    async def _attempt(
        self,
        batch: Batch,
        action: Callable[[Batch], Awaitable[Outcome]],
        span_name: str | None = None,
        last_chance: bool = False,
    ) -> Exception | None:
        span = self._start_span(batch, span_name or self._consumer.span_name)
        with telemetry.current(span):
            try:
                with anyio.fail_after(TIMEOUT):
                    self.outcomes.append((batch, await loop.contained(action(batch))))
            except Exception as error:
                telemetry.mark_failed(span, error)
                definite = isinstance(error, Rejected) or (last_chance and _suspect(error))
                self.outcomes.append((batch, self._failed(batch, error, definite, span)))
                return error
        return None

    def _failed(self, batch: Batch, error: Exception, definite: bool, span: Span) -> Outcome:
        if definite and len(batch.jobs) > 1:
            telemetry.debug("queue.split", operation_id=batch.id, error=describe(error))
            return Outcome("split")
        self._report(error, dataclasses.replace(self._consumer.origin(batch.jobs[0]), span=span))
        if definite:
            telemetry.rejected.add(1)
            return Outcome("rejected", batch.attempts + 1, error=_storable(error))
        return retry_later(batch, error)

    def _start_span(self, batch: Batch, name: str) -> Span:
        attributes = {
            **self._consumer.span_attributes,
            "turnhooks.operation.id": batch.id,
            "turnhooks.attempt": batch.attempts + 1,
        }
        links = [telemetry.link_to(job.trace) for job in batch.jobs if job.trace]
        return telemetry.start_span(name, INVALID_SPAN, attributes, self._consumer.span_kind, links)


def retry_later(batch: Batch, error: Exception | None = None) -> Outcome:
    state = tenacity.RetryCallState(tenacity.Retrying(), None, (), {})
    state.attempt_number = batch.attempts + 1
    now = time.time()
    hold = now + error.retry_after if isinstance(error, Unavailable) and error.retry_after else 0.0
    return Outcome(
        batch.state,
        state.attempt_number,
        batch.receipt,
        due=max(hold, now + _backoff(state) + _jitter.uniform(0, 0.25)),
        hold=hold,
        error=_storable(error) if error else None,
    )


def _storable(error: Exception) -> str:
    return describe(error).encode(errors="replace").decode().replace("\0", "?")


def _suspect(error: Exception | None) -> bool:
    if isinstance(error, Unavailable):
        return error.suspect and not error.retry_after
    return error is not None and not isinstance(error, Rejected)
