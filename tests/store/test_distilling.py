import threading

import pytest

from tests.store.support import JUNE, MARCH
from tests.support.loopback import Response, eventually

ALLERGY = "I am allergic to peanuts."
NEWS = "Greetings from the new flat, down by the Douro."
DISTILLED = {"text": "I live by the Douro.", "quote": "by the Douro", "category": "identity"}


@pytest.fixture(autouse=True)
def llm(endpoint, monkeypatch, isolated):
    monkeypatch.setenv("TURNKEEP_LLM_URL", endpoint.url)
    monkeypatch.setenv("TURNKEEP_LLM_MODEL", "any")


def test_a_distilled_fact_replaces_an_older_one(open_ana, endpoint, either_store):
    def facts(message, known):
        replaces = [fact["number"] for fact in known if "Ghent" in fact["text"]]
        return [{**DISTILLED, "replaces": replaces}] if message == NEWS else []

    endpoint.facts = facts
    ana = open_ana().say("I live in Ghent.", at=MARCH).say(NEWS, at=JUNE)
    [fact] = ana.recall().items
    assert fact.text == DISTILLED["text"]
    assert len(endpoint.requests) == 2
    ana.forget(fact.id)
    assert "Douro" not in ana.recall("Douro").text


def test_an_invalid_answer_leaves_the_turn_and_the_rules_facts(open_ana, endpoint, errors):
    endpoint.faults.append(Response({"choices": [{"message": {"content": "Gladly!"}}]}))
    assert open_ana().say(ALLERGY).say().texts() == [ALLERGY]
    assert "TURNKEEP_LLM_MODEL" in errors.pop()
    assert len(endpoint.requests) == 1


def test_a_later_process_distils_what_an_outage_left(open_ana, endpoint, errors):
    endpoint.fault, endpoint.facts = Response({}, 503), lambda message, known: [DISTILLED]
    first = open_ana().say(NEWS, flush=False)
    first.memory.flush(timeout=60)
    assert NEWS in first.texts("Douro")
    first.memory.close()
    assert errors and all("503" in error for error in errors)
    errors.clear()
    endpoint.fault = None
    assert DISTILLED["text"] in open_ana().say().texts()


def test_an_answer_that_arrives_after_a_forget_is_dropped(open_ana, endpoint):
    forgotten = threading.Event()
    endpoint.facts = lambda message, known: forgotten.wait(60) and [DISTILLED] * (message == NEWS)
    ana = open_ana().say(NEWS, flush=False)
    eventually(lambda: endpoint.requests)
    ana.forget()
    ana.say(ALLERGY, flush=False)
    forgotten.set()
    assert [item.text for item in ana.say().items()] == [ALLERGY]
