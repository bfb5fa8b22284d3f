"""Memory's spans and metrics. Provider calls follow OpenTelemetry's GenAI memory conventions."""

import contextlib
from collections.abc import Iterator
from typing import Literal
from urllib.parse import urlsplit

from opentelemetry.trace import Span, SpanKind
from opentelemetry.util.types import AttributeValue

from turnhooks import telemetry
from turnkeep.contract import Provider
from turnkeep.slots import Binding

Operation = Literal["search_memory", "upsert_memory", "delete_memory"]

STORE_ID = "gen_ai.memory.store.id"
RECORD_COUNT = "gen_ai.memory.record.count"
SLOT = "turnkeep.slot"

degraded_recalls = telemetry.meter.create_counter(
    "turnkeep.recall.degraded", "{recall}", "Recalls that may have missed something"
)


def kind_for(provider: Provider) -> SpanKind:
    return SpanKind.CLIENT if provider.url else SpanKind.INTERNAL


def attributes_for(name: Operation, provider: Provider) -> dict[str, AttributeValue]:
    attributes: dict[str, AttributeValue] = {
        "gen_ai.operation.name": name,
        "gen_ai.provider.name": provider.name,
    }
    if provider.url and (url := urlsplit(provider.url)).hostname:
        attributes["server.address"] = url.hostname
        if port := url.port or {"http": 80, "https": 443}.get(url.scheme):
            attributes["server.port"] = port
    return attributes


@contextlib.contextmanager
def operation(name: Operation, binding: Binding, parent: Span | None = None) -> Iterator[Span]:
    """A span around one provider call."""
    provider = binding.slot.provider
    where = {STORE_ID: binding.scope.key, SLOT: binding.slot.name}
    attributes = attributes_for(name, provider) | where
    span = telemetry.start_span(name, parent, attributes, kind_for(provider))
    with telemetry.current(span):
        try:
            yield span
        except Exception as error:
            telemetry.mark_failed(span, error)
            raise
