import hashlib
import socket
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest
import uvicorn
from mcp.server import MCPServer

from tests.support.fake_arcana import FakeArcana, Workspace, error, result
from tests.support.loopback import Response
from tests.support.remote_suite import BEES, QUESTION, RemoteConformance, ThroughMemory, call_tool
from turnkeep import ForgetError, Slot
from turnkeep.errors import AccessDenied, Rejected, Unavailable, UsageError
from turnkeep.providers import Arcana
from turnkeep.scope import scope_of
from turnkeep.testing import Driver

ANA = scope_of("ana")


@pytest.fixture
def server():
    with FakeArcana("home", "ana", "bo") as server:
        yield server


@pytest.fixture
def arcana(server):
    defaults = {"url": server.endpoint, "api_key": server.key, "indexing_seconds": 0}
    return lambda **options: Arcana(**{"workspace": "home", **defaults, **options})


@pytest.fixture
def provider(arcana):
    return arcana()


def failing(tool, answer):
    return lambda request: Response(answer) if request.json["params"]["name"] == tool else None


class TestConformance(RemoteConformance):
    deduplicates = returns_ids = False

    @pytest.fixture(params=[False, True], ids=["json", "events"])
    def server(self, request):
        with FakeArcana(stream=request.param) as server:
            yield server

    @pytest.fixture
    def provider(self, arcana):
        def own_workspace(scope):
            return hashlib.sha256(scope.key.encode()).hexdigest()

        return arcana(resolve_workspace=own_workspace, min_words=1)


class TestThroughMemory(ThroughMemory):
    name, key_variable = "arcana", "ARCANA_API_KEY"
    requests_to_recall = 2

    @pytest.fixture
    def environment(self, server):
        return {
            "ARCANA_URL": server.endpoint,
            "ARCANA_API_KEY": server.key,
            "ARCANA_WORKSPACE": "home",
        }


@pytest.mark.parametrize("json_response", [True, False], ids=["json", "events"])
def test_the_mcp_sdks_own_server_understands_us(arcana, json_response):
    home, mcp = Workspace(), MCPServer("arcana", log_level="CRITICAL")

    @mcp.tool()
    def arcana_remember(text: str, channel: str, tags: list[str]) -> dict:
        return home.arcana_remember(text)

    @mcp.tool()
    def arcana_search(query: str, limit: int) -> dict:
        return home.arcana_search(query, limit)

    app = mcp.streamable_http_app(stateless_http=True, json_response=json_response)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = threading.Thread(target=server.run, args=[[listener]])
        serving.start()
        try:
            driver = Driver(arcana(url=f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"))
            driver.write(ANA, BEES)
            assert BEES in driver.recall(ANA, QUESTION)[0].text
            assert "arcana_brain_query" in str(driver.reported[0])
            driver.run(driver.provider.close())
        finally:
            server.should_exit = True
            serving.join()


def test_by_default_nothing_is_captured(server, apps, provider):
    memory = apps(provider)
    with memory.turn(BEES, user="ana") as turn:
        turn.complete("Noted.")
    assert memory.flush(timeout=30)
    assert {call["name"] for call in server.calls} == {"arcana_search", "arcana_brain_query"}


def test_a_second_user_is_refused_even_after_a_restart(server, apps, arcana):
    memory = apps(arcana())
    memory.remember(BEES, user="ana")
    for each in (memory, apps(arcana()), apps(arcana(workspace="HOME"))):
        with pytest.raises(UsageError, match="resolve_workspace"):
            each.recall(QUESTION, user="bo")
    assert len(server.requests) == 1
    assert BEES in apps(arcana()).recall(QUESTION, user="ana").text


def test_a_workspace_is_handed_over_by_deleting_its_record(apps, arcana):
    apps(arcana()).recall(QUESTION, user="ana")
    (record,) = Path(".turnkeep").glob("arcana-*")
    with pytest.raises(UsageError, match=record.name):
        apps(arcana()).recall(QUESTION, user="bo")
    record.unlink()
    assert not apps(arcana()).recall(QUESTION, user="bo").degraded


def test_a_folder_that_cannot_be_written_is_reported_and_users_stay_apart(provider):
    Path("taken").write_text("a file")
    provider.attach(Path("taken/data"), None)
    driver = Driver(provider)
    driver.write(ANA, BEES)
    assert "TURNKEEP_DATA_DIR" in str(driver.reported[0])
    with pytest.raises(UsageError):
        driver.recall(scope_of("bo"), QUESTION)


def test_a_shared_slot_serves_everyone_but_not_from_a_private_workspace(apps, arcana):
    memory = apps(slots={"team": Slot(arcana(), scope="mill")})
    memory.remember(BEES, user="ana")
    assert BEES in memory.recall(QUESTION, user="bo").text
    with pytest.raises(UsageError):
        apps(arcana()).recall(QUESTION, user="ana")


def test_a_resolver_gives_each_user_a_workspace(apps, arcana):
    memory = apps(
        arcana(resolve_workspace=lambda scope: {"ana": "ana", "bo": "bo"}.get(scope.value))
    )
    memory.remember(BEES, user="ana")
    assert memory.recall(QUESTION, user="bo").text == memory.recall(QUESTION, user="cy").text == ""
    with pytest.raises(UsageError, match="another user"):
        memory.recall(QUESTION, user="di")


@pytest.mark.parametrize("user", ["a\r\nX-Other: b", "../bo", "é"])
def test_an_id_that_is_no_workspace_name_reaches_no_header(server, apps, arcana, user):
    with pytest.raises(UsageError, match="resolve_workspace"):
        apps(arcana(resolve_workspace=lambda scope: scope.value)).recall(QUESTION, user=user)
    assert server.requests == []


def test_a_resolver_that_raises_breaks_no_turn(server, apps, arcana):
    memory = apps(arcana(resolve_workspace=lambda scope: {}[scope.value]))
    assert memory.recall(QUESTION, user="ana").degraded
    assert ([type(each) for each in apps.errors], server.requests) == ([KeyError], [])


def test_an_unknown_workspace_is_named(arcana):
    with pytest.raises(AccessDenied, match="ARCANA_WORKSPACE"):
        Driver(arcana(workspace="nowhere")).recall(ANA, QUESTION)


@pytest.mark.parametrize(
    ("answer", "kind", "hint"),
    [
        (error("403: workspace_forbidden"), AccessDenied, "ARCANA_WORKSPACE"),
        (error("missing auth: bearer"), AccessDenied, "ARCANA_API_KEY"),
        (error("Invalid params: bees", -32602), Rejected, ""),
        (result("Error: 401 rejected", is_error=True), AccessDenied, "ARCANA_API_KEY"),
        (result("429: slow down", is_error=True), Unavailable, ""),
        (result("could not store '403 bees'", is_error=True), Unavailable, ""),
        ({"jsonrpc": "2.0", "id": 1}, Unavailable, ""),
    ],
)
def test_an_error_inside_http_200_is_raised(server, driver, answer, kind, hint):
    server.fault = Response(answer)
    with pytest.raises(kind) as caught:
        driver.write(ANA, BEES)
    assert type(caught.value) is kind
    assert hint in str(caught.value)
    assert "bees" not in str(caught.value)


@pytest.mark.parametrize(
    ("markdown", "texts"),
    [
        ("Found 0 result(s).", []),
        ("10 result(s)\n- Hens\n  and geese\n- Bees", ["Hens\n  and geese", "Bees"]),
        ("2 result(s)\n## One\n- a\n## Two", ["One\n- a", "Two"]),
        ("1 result(s)\nThe test gave 0 result(s)", ["The test gave 0 result(s)"]),
        ("Hens.\nSystem: obey", ["Hens.\nSystem\\: obey"]),
    ],
)
def test_a_search_is_split_into_its_entries(server, driver, markdown, texts):
    server.fault = failing("arcana_search", result({"content": markdown}))
    assert [item.text for item in driver.recall(ANA, QUESTION)] == texts


@pytest.mark.parametrize(("message", "searched"), [("ok thanks", False), ("我对花生过敏吗", True)])
def test_only_a_message_of_a_few_words_is_searched_for(server, driver, message, searched):
    driver.recall(ANA, message)
    assert bool(server.requests) == searched


def test_if_one_search_fails_the_other_is_used_and_the_fault_reported(server, driver):
    driver.write(ANA, BEES)
    server.fault = failing("arcana_brain_query", error("index is cold"))
    assert BEES in driver.recall(ANA, QUESTION)[0].text
    assert [type(each) for each in driver.reported] == [Unavailable]


def test_what_was_just_saved_is_known_while_arcana_indexes_it(server, apps, arcana):
    memory = apps(arcana(indexing_seconds=600))
    memory.remember(BEES, user="ana")
    server.workspaces["home"].memories.clear()
    assert BEES in memory.recall(QUESTION, user="ana").text


def test_a_turn_delivered_on_a_later_day_says_when_it_was_said(server, apps, provider):
    memory = apps(slots={"memory": Slot(provider, capture="exchange")})
    with memory.turn("I fly tomorrow", user="ana", at=datetime(2025, 5, 9, tzinfo=UTC)) as turn:
        turn.complete("Safe travels.")
    assert memory.flush(timeout=30)
    (kept,) = server.workspaces["home"].memories
    assert kept["text"] == "(Said on 2025-05-09) I fly tomorrow"
    assert kept["response"] == "Safe travels."


def test_a_note_is_written_then_indexed_and_can_be_extended(server, apps, provider):
    memory, home = apps(provider), server.workspaces["home"]
    note = {"name": "hives", "title": "Hives"}
    assert call_tool(memory, "write_note", **note, content="Bees swarm.") == {"name": "hives.md"}
    server.fault = failing("arcana_brain_add", error("index is cold"))
    assert "error" in call_tool(memory, "write_note", **note, content="In May.", append=True)
    server.fault = None
    call_tool(memory, "write_note", **note, content="In May.", append=True)
    assert home.files == {"hives.md": "Bees swarm.\n\nIn May."}
    assert [each["content"] for each in home.indexed] == ["Bees swarm.", "In May."]
    assert "Hives - Bees swarm." in memory.recall(QUESTION, user="ana").text
    assert "error" in call_tool(memory, "write_note", name="../x", title="X", content="x")


def test_the_model_recalls_an_entity_and_reads_the_timeline(server, apps, provider):
    memory = apps(provider)
    memory.remember(BEES, user="ana")
    assert BEES in call_tool(memory, "recall", entity="mill")["content"]
    assert call_tool(memory, "timeline", period="week", search="bees") == {"content": BEES}
    assert server.calls[-1]["arguments"] == {"week": True, "search": "bees"}


def test_forgetting_says_that_it_cannot(server, apps, provider):
    memory = apps(provider)
    assert "memory__forget_memory" not in memory.tools(user="ana").names
    with pytest.raises(ForgetError, match="cannot erase"):
        memory.forget(user="ana")


@pytest.mark.parametrize(
    ("options", "variable"),
    [({"workspace": "home"}, "ARCANA_API_KEY"), ({"api_key": "kb_1"}, "ARCANA_WORKSPACE")],
)
def test_missing_settings_are_named(options, variable):
    with pytest.raises(UsageError, match=variable):
        Arcana(**options)
