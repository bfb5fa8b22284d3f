"""Spans, metrics and log events. None of them carries message text."""

import contextlib
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from opentelemetry import metrics, trace
from opentelemetry.trace import Link, Span, SpanContext, SpanKind, StatusCode, TraceFlags
from opentelemetry.util.types import AttributeValue

Attributes = Mapping[str, AttributeValue]

tracer = trace.get_tracer("turnhooks")
meter = metrics.get_meter("turnhooks")

errors = meter.create_counter("turnhooks.errors", "{error}", "Faults passed to on_error")
rejected = meter.create_counter("turnhooks.queue.rejected", "{turn}", "Turns refused for good")


def start_span(
    name: str,
    parent: Span | None = None,
    attributes: Attributes | None = None,
    kind: SpanKind = SpanKind.INTERNAL,
    links: Sequence[Link] = (),
) -> Span:
    """Start a span under `parent`, or else under the current one."""
    context = trace.set_span_in_context(parent) if parent else None
    return tracer.start_span(name, context, kind, attributes, links)


def current(span: Span) -> Any:
    """Make a span current, and end it. Exceptions are not recorded, as they may quote a user."""
    return trace.use_span(
        span, end_on_exit=True, record_exception=False, set_status_on_exception=False
    )


def mark_failed(span: Span, error: BaseException) -> None:
    span.set_attribute("error.type", type(error).__name__)
    span.set_status(StatusCode.ERROR)


def reference_to(span: Span) -> str:
    """What a later process needs to link to this span."""
    ids = span.get_span_context()
    return f"{ids.trace_id:x}-{ids.span_id:x}-{ids.trace_flags:x}" if ids.is_valid else ""


def link_to(reference: str) -> Link:
    trace_id, span_id, flags = (int(part, 16) for part in reference.split("-"))
    return Link(SpanContext(trace_id, span_id, is_remote=True, trace_flags=TraceFlags(flags)))


def warn(event: str, **fields: object) -> None:
    """Log through the app's structlog if it has set one up, and otherwise to stderr."""
    import structlog

    if structlog.is_configured():
        structlog.get_logger("turnhooks").warning(event, **fields)
    else:
        renderer = structlog.processors.LogfmtRenderer(key_order=["level", "event"])
        processors: list[Any] = [structlog.processors.add_log_level, renderer]
        structlog.wrap_logger(structlog.PrintLogger(sys.stderr), processors).warning(
            event, **fields
        )


def debug(event: str, **fields: object) -> None:
    """Log only if the app has set structlog up, since its default is to print everything."""
    structlog = sys.modules.get("structlog")
    if structlog and hasattr(structlog, "is_configured") and structlog.is_configured():
        with contextlib.suppress(Exception):  # The app's logger must not break a turn.
            structlog.get_logger("turnhooks").debug(event, **fields)
