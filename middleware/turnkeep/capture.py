"""An exchange's form in the queue, and its way from there to a provider."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from opentelemetry import trace

from turnhooks.queue import Batch, Consumer, Job
from turnhooks.reporting import Origin, Reporter
from turnkeep import spans
from turnkeep.contract import Call, Exchange, Provider
from turnkeep.errors import Unavailable
from turnkeep.scope import Scope
from turnkeep.slots import NamedSlot

PAYLOAD_VERSION = 1
AN_INSTANT = timedelta(milliseconds=1)


def to_payload(exchange: Exchange, scope: Scope, maybe_stored: bool = False) -> dict[str, Any]:
    """`maybe_stored` marks an old exchange, which its own turn may already have retained."""
    return {
        "version": PAYLOAD_VERSION,
        "scope": (scope.namespace, scope.value, scope.shared),
        "at": exchange.at.isoformat(),
        "user": exchange.user,
        "assistant": exchange.assistant,
        "session": exchange.session,
        "saved": exchange.saved,
        "maybe_stored": maybe_stored,
    }


def exchange_in(job: Job) -> Exchange:
    payload = job.payload
    if payload["version"] > PAYLOAD_VERSION:
        raise Unavailable("A turn was queued by a newer release. Upgrade turnkeep.")
    said = (payload[name] for name in ("user", "assistant", "session", "saved"))
    return Exchange(job.id, datetime.fromisoformat(payload["at"]), *said)


def scope_in(job: Job) -> Scope:
    namespace, value, shared = job.payload["scope"]
    return Scope(job.lane.key, namespace, value if isinstance(value, str) else tuple(value), shared)


class Capture(Consumer):
    """Delivers to one destination, for all the slots that use it."""

    span_name = "upsert_memory"

    def __init__(self, slots: Sequence[NamedSlot], report: Reporter) -> None:
        self._providers = {slot.name: slot.provider for slot in slots}
        self._any_provider = provider = slots[0].provider
        self._report = report
        self.destination = slots[0].destination
        self.max_batch = min(slot.provider.max_batch for slot in slots)
        self.span_kind = spans.kind_for(provider)
        self.span_attributes = spans.attributes_for("upsert_memory", provider)

    async def deliver(self, batch: Batch) -> str | None:
        provider, call = self._address(batch)
        trace.get_current_span().set_attributes(
            {spans.STORE_ID: batch.lane.key, spans.RECORD_COUNT: len(batch.jobs)}
        )
        exchanges = await _not_stored(provider, call, batch.jobs)
        if len(exchanges) == 1 and exchanges[0].saved:
            return await provider.save(call, exchanges[0])
        return await provider.capture(call, exchanges) if exchanges else None

    async def confirm(self, batch: Batch) -> bool:
        provider, call = self._address(batch)
        return await provider.confirm(call, batch.receipt or "")

    def origin(self, job: Job) -> Origin:
        return Origin("retain", job.id, job.label)

    def _address(self, batch: Batch) -> tuple[Provider, Call]:
        first = batch.jobs[0]
        report = functools.partial(self._report, origin=self.origin(first))
        # The slot may have been renamed since the turn was queued.
        provider = self._providers.get(first.label, self._any_provider)
        return provider, Call(scope_in(first), batch.id, report)


def captures_for(slots: Iterable[NamedSlot], report: Reporter) -> dict[str, Consumer]:
    by_destination: dict[str, list[NamedSlot]] = {}
    for slot in slots:
        by_destination.setdefault(slot.destination, []).append(slot)
    return {name: Capture(sharing, report) for name, sharing in by_destination.items()}


async def _not_stored(provider: Provider, call: Call, jobs: Sequence[Job]) -> list[Exchange]:
    exchanges = [exchange_in(job) for job in jobs]
    doubtful = {job.id: job.payload["user"] for job in jobs if job.payload["maybe_stored"]}
    if not (doubtful and provider.can("exchanges")):
        return exchanges
    texts = set(doubtful.values())
    stored = {old.user: old.at async for old in provider.exchanges(call) if old.user in texts}
    kept, latest = [], exchanges[-1].at
    for exchange in reversed(exchanges):
        if exchange.id not in doubtful:
            kept.append(exchange)
        elif exchange.user in stored:
            latest = min(latest, stored[exchange.user] - AN_INSTANT)
        else:  # It was said before those that follow it, whose true dates are now known.
            kept.append(dataclasses.replace(exchange, at=min(latest, exchange.at)))
            latest = kept[-1].at - AN_INSTANT
    return kept[::-1]
