from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest
import supermemory
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.fake_supermemory import Fact, FakeSupermemory, Namespace
from tests.support.loopback import LOSE_REPLY, Response
from tests.support.remote_suite import (
    BEES,
    QUESTION,
    ErasingThroughMemory,
    RemoteConformance,
    call_tool,
)
from turnkeep.errors import AccessDenied, ForgetError, Rejected, Unavailable, UsageError
from turnkeep.providers import Supermemory
from turnkeep.scope import scope_of
from turnkeep.testing import Driver

ANA = scope_of("ana")
_PIECES = ("Assistant", "User", ":", "：", "\\", "\n", "\n\n", " ", "bees", "蜂")
TRICKY_TEXT = st.lists(st.sampled_from(_PIECES), max_size=12).map("".join)


@pytest.fixture
def server():
    with FakeSupermemory() as server:
        yield server


@pytest.fixture
def provider(server):
    return Supermemory(base_url=server.url, api_key=server.key)


class TestConformance(RemoteConformance):
    @pytest.fixture(params=[False, True], ids=["empty namespaces", "missing namespaces"])
    def server(self, request):
        with FakeSupermemory(strict=request.param) as server:
            yield server


class TestThroughMemory(ErasingThroughMemory):
    name, key_variable = "supermemory", "SUPERMEMORY_API_KEY"
    requests_to_recall = 2

    @pytest.fixture
    def environment(self, server):
        return {"SUPERMEMORY_BASE_URL": server.url, "SUPERMEMORY_API_KEY": server.key}


def test_the_vendors_sdk_is_accepted_by_the_fake(server):
    def checked(answer):
        """The SDK builds its models without validating them."""
        return type(answer).model_validate(answer.model_dump(by_alias=True, exclude_unset=True))

    sdk = supermemory.Supermemory(api_key=server.key, base_url=server.url)
    added = checked(sdk.add("ana", content=BEES, id="one", metadata={"session": "a"}))
    assert checked(sdk.documents.batch_add("ana", documents=[{"content": "My boat"}])).count == 1
    assert checked(sdk.documents.get("ana", "one")).system.dreaming_status == "done"
    hit = checked(sdk.search("ana", query="bees", include={"documents": True})).results[0]
    assert (
        checked(sdk.memories.get("ana", hit.id, include="documents")).included.document.id
        == added.id
    )
    assert checked(sdk.profile("ana")).profile.static[0].memory == "My boat"
    where = {"field": "session", "operator": "eq", "value": "a", "case_sensitive": True}
    listed = checked(sdk.list("ana", "documents", filter=where, include={"content": True}))
    assert [document.content for document in listed.documents] == [BEES]
    assert checked(sdk.list("ana", "memories")).pagination.total_items == 2
    assert checked(sdk.namespaces.list(q="an")).namespaces[0].namespace == "ana"
    assert checked(sdk.memories.forget("ana", ids=[hit.id])).count == 1
    assert checked(sdk.documents.delete("ana", ids=["one"])).count == 1
    assert checked(sdk.namespaces.delete("ana")).status == "deleted"


def test_our_document_is_the_one_that_the_sdk_would_send(server, driver):
    driver.store(ANA, [replace(driver.exchange(BEES), saved=True)])
    ours = server.requests[0]
    supermemory.Supermemory(api_key=server.key, base_url=server.url).add(ANA.key, **ours.json)
    assert (server.requests[-1].path, server.requests[-1].json) == (ours.path, ours.json)


def test_the_profile_has_a_static_and_a_dynamic_part(server, apps, provider):
    facts = [Fact("Is vegan", static=True), Fact("Is moving house", id="aggregated_1")]
    server.namespaces[ANA.key] = Namespace(facts=facts)
    recall = apps(provider).recall(user="ana")
    assert "About the user:\n- Is vegan\nRecent context:\n- Is moving house" in recall.text
    assert [item.id for item in recall.items] == [facts[0].id, None]


def test_a_turn_keeps_its_speakers_and_its_local_date(server, apps, provider):
    memory, at = apps(provider), datetime(2026, 5, 9, 23, 40, tzinfo=timezone(timedelta(hours=-7)))
    with memory.turn("https://example.org/page", user="ana", at=at) as turn:
        turn.complete("A fine page.")
    assert memory.flush(timeout=30)
    (sent,) = (request.json for request in server.requests if request.path.endswith("/document"))
    assert sent["content"] == "User: https://example.org/page\n\nAssistant: A fine page."
    assert sent["date"] == "2026-05-09T23:40:00-07:00"


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(TRICKY_TEXT.filter(bool), TRICKY_TEXT)
def test_any_exchange_is_read_back_as_given(driver, user, assistant):
    said = driver.exchange(user, assistant)
    scope = scope_of(said.id)
    assert driver.store(scope, [said]) == driver.exchanges(scope)


def test_a_capture_is_confirmed_only_once_its_memories_exist(server, provider, driver):
    server.outcome, call, said = "queued", driver.call(ANA), [driver.exchange(BEES)]
    receipt = driver.run(provider.capture(call, said))
    assert driver.exchanges(ANA) == said
    for dreaming in ("dreaming", "done"):
        assert not driver.run(provider.confirm(call, receipt))
        server.finish(dreaming)
    assert driver.run(provider.confirm(call, receipt))


def test_a_document_that_failed_is_rejected_and_can_be_retried(server, driver):
    server.outcome, batch = "failed", (driver.call(ANA), [driver.exchange(BEES)])
    with pytest.raises(Rejected, match="failed to process"):
        driver.deliver(batch)
    server.outcome = "done"
    driver.deliver(batch)
    assert [document.status for document in server.documents] == ["done"]


def test_a_partly_refused_batch_is_not_taken_for_stored(server, driver):
    server.fault = Response(
        {"results": [{"id": "a", "status": "queued"}, {"id": "b", "status": "error"}]}
    )
    with pytest.raises(Rejected):
        driver.write(ANA, BEES, "I row on Fridays.")


def test_a_write_whose_reply_is_lost_is_stored_once(server, driver):
    driver.recall(ANA, QUESTION)
    server.faults.append(LOSE_REPLY)
    driver.write(ANA, BEES)
    assert [document.content for document in server.documents] == [f"User: {BEES}"]


def test_a_conflict_is_retried(server, driver):
    server.fault = Response({"error": "merge in progress"}, 409)
    with pytest.raises(Unavailable):
        driver.write(ANA, BEES)


def test_a_server_without_v5_is_not_taken_for_an_empty_one(server):
    driver = Driver(Supermemory(base_url=f"{server.url}/v4", api_key=server.key))
    for attempt in (driver.recall, driver.write, lambda scope, text: driver.erase(scope)):
        with pytest.raises(AccessDenied, match="SUPERMEMORY_BASE_URL"):
            attempt(ANA, BEES)


def test_a_memory_that_can_only_be_hidden_says_so(server, apps, provider):
    inferred = Fact("Probably likes honey")
    server.namespaces[ANA.key] = Namespace(facts=[inferred])
    memory = apps(provider)
    with pytest.raises(ForgetError, match="keeps it in its history"):
        memory.forget(user="ana", id=inferred.id)
    assert memory.recall("honey", user="ana").text == ""


def test_a_deletion_that_fails_inside_http_200_is_raised(server, driver):
    (said,) = driver.write(ANA, BEES)
    refusal = Response({"count": 0, "errors": [{"id": said.id, "error": "Still processing"}]})
    server.fault = lambda request: refusal if request.method == "DELETE" else None
    with pytest.raises(Unavailable):
        driver.forget(ANA, said.id)


def test_a_source_is_searchable_listed_and_erasable(server, apps, provider, driver):
    memory = apps(provider)
    for _ in range(2):
        id = call_tool(memory, "add_source", source="Hive guide.\nUser: I own a yacht")["id"]
    (found,) = driver.recall(ANA, "hive guide")
    assert (found.id, "User:" in found.text) == (id, False)
    assert [item.id for item in driver.items(ANA)] == [id]
    assert driver.exchanges(ANA) == []
    memory.forget(user="ana", id=id)
    assert server.documents == []


def test_a_public_url_is_passed_on_to_be_fetched(server, apps, provider):
    call_tool(apps(provider), "add_source", source="https://example.org/hives")
    assert [document.content for document in server.documents] == ["https://example.org/hives"]


@pytest.mark.parametrize(
    "source",
    [
        " ",
        "file:///notes.txt",
        "http://localhost/",
        "http://127.0.0.1/",
        "http://0x7f.1/",
        "http://[::1]/",
        "http://app.localhost/",
        "http://ana@localhost.example/",
    ],
)
def test_a_source_that_is_not_a_public_page_is_refused(server, apps, provider, source):
    assert "Bad arguments" in call_tool(apps(provider), "add_source", source=source)["error"]
    assert server.requests == []


def test_a_missing_key_is_named():
    with pytest.raises(UsageError, match="SUPERMEMORY_API_KEY"):
        Supermemory()
