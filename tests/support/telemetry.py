"""Fixtures that record spans and metrics. OpenTelemetry lets a process set its providers once."""

import functools

import pytest
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.sdk.trace.sampling import ALWAYS_OFF, ALWAYS_ON, Sampler


class _Switch(Sampler):
    on = False

    def should_sample(self, *arguments, **options):
        return (ALWAYS_ON if self.on else ALWAYS_OFF).should_sample(*arguments, **options)

    def get_description(self):
        return "switch"


@functools.cache
def _tracing():
    switch, exporter = _Switch(), InMemorySpanExporter()
    provider = TracerProvider(sampler=switch)
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    return switch, exporter


@functools.cache
def _metric_reader():
    reader = InMemoryMetricReader()
    metrics.set_meter_provider(MeterProvider([reader]))
    return reader


@pytest.fixture
def spans():
    """Call it for the finished spans, or for those of one name."""
    switch, exporter = _tracing()
    exporter.clear()
    switch.on = True
    yield lambda name=None: [s for s in exporter.get_finished_spans() if name in (None, s.name)]
    switch.on = False


@pytest.fixture
def metric():
    """Call it with a name for the sum of that metric's points."""
    reader = _metric_reader()

    def read(name):
        data = reader.get_metrics_data()
        return sum(
            point.value
            for resource in (data.resource_metrics if data else ())
            for scope in resource.scope_metrics
            for each in scope.metrics
            if each.name == name
            for point in each.data.data_points
        )

    return read
