from opentelemetry.trace import SpanKind, StatusCode

from tests.memory.chat import chat
from tests.support.loopback import Response


def test_a_turn_has_spans_for_its_recall_and_its_delivery(service, remote, spans):
    memory = remote()
    id = chat(memory, "I keep bees").id
    assert memory.flush()
    memory.forget(user="ana")

    names = ["turnkeep.turn", "turnkeep.recall", "search_memory", "upsert_memory", "delete_memory"]
    [turn], [recall], [search], [upsert], [delete] = map(spans, names)
    assert turn.attributes["turnhooks.turn.id"] == id
    assert recall.parent.span_id == turn.context.span_id
    assert search.parent.span_id == recall.context.span_id
    assert [link.context.span_id for link in upsert.links] == [turn.context.span_id]
    for span in (search, upsert, delete):
        assert span.kind is SpanKind.CLIENT
        assert span.attributes["gen_ai.operation.name"] == span.name
        assert span.attributes["gen_ai.provider.name"] == "hindsight"
        host, port = span.attributes["server.address"], span.attributes["server.port"]
        assert f"http://{host}:{port}" == service.url
        assert span.attributes["gen_ai.memory.store.id"].startswith("memscope1_")


def test_faults_show_in_spans_and_metrics(service, remote, spans, metric):
    counters = ("turnkeep.recall.degraded", "turnhooks.queue.rejected")
    before = [metric(name) for name in counters]
    service.fault = Response({"detail": "no"}, 422)
    memory = remote()
    chat(memory, "I keep bees")
    assert not memory.flush()

    for name in ("turnkeep.recall", "search_memory", "upsert_memory"):
        [span] = spans(name)
        assert (span.status.status_code, span.attributes["error.type"]) == (
            StatusCode.ERROR,
            "Rejected",
        )
    assert [metric(name) - 1 for name in counters] == before


def test_the_queues_depth_and_age_are_metrics(service, remote, metric):
    before = metric("turnhooks.queue.depth")
    service.fault = Response({"detail": "down"}, 503)
    memory = remote()
    chat(memory, "I keep bees")
    chat(memory, "I row")
    assert metric("turnhooks.queue.depth") == before + 2
    assert metric("turnhooks.queue.age") > 0
