import asyncio
import copy
import json

import pytest

from tests.memory.chat import chat, said, tool_call, tool_result, user
from turnkeep import Slot
from turnkeep.errors import Unavailable
from turnkeep.fence import OPEN


def call(tools, name, **arguments):
    return json.loads(tools.call(f"memory__{name}", json.dumps(arguments)))


def test_tools_are_named_and_described_by_their_slot(kit):
    memory = kit.build(slots={"notes": Slot(kit.provider, description="Personal notes.")})
    tools = chat(memory, "Hello").tools
    actions = ["save_memory", "search_memory", "forget_memory", "read_conversation"]
    assert tools.names == [f"notes__{action}" for action in actions]
    assert copy.deepcopy(tools) == tools == tools.openai() == json.loads(json.dumps(tools))

    chat_form, anthropic, responses = tools[0]["function"], tools.anthropic(), tools.responses()
    assert chat_form["description"].startswith("Personal notes.\n\nSave")
    assert chat_form["parameters"]["required"] == ["text"]
    assert anthropic[0]["input_schema"] == responses[0]["parameters"] == chat_form["parameters"]


def test_a_saved_note_is_redacted_and_found_again(kit, memory):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"

    async def save():
        async with memory.turn("Hello", user="ana") as turn:
            result = await turn.acall_tool("memory__save_memory", {"text": f"Uses {secret} daily"})
            turn.complete("Saved")
        return result

    assert json.loads(asyncio.run(save())) == {"saved": True}
    [found] = call(memory.tools(user="ana"), "search_memory", query="daily")["memories"]
    assert found["text"] == "Uses [redacted] daily"


def test_a_past_conversation_can_be_read(memory):
    chat(memory, "I row", "Nice", session="monday")
    chat(memory, "I swim", "Good", session="friday")
    memory.flush()
    tools = memory.tools(user="ana")
    [found] = call(tools, "search_memory", query="row")["memories"]
    [exchange] = call(tools, "read_conversation", session=found["session"])["exchanges"]
    assert (exchange["user"], exchange["assistant"]) == ("I row", "Nice")


def test_no_argument_reaches_another_users_data(kit, memory):
    chat(memory, "I keep bees", session="s")
    memory.flush()
    [item] = memory.recall(user="ana").items
    tools = memory.tools(user="bo")

    assert call(tools, "search_memory", query="bees") == {"memories": []}
    assert "error" in call(tools, "search_memory", query="bees", user="ana")
    assert call(tools, "read_conversation", session="s") == {"exchanges": []}
    assert "error" in call(tools, "forget_memory", id=item.id)
    assert "bees" in memory.recall(user="ana").text


@pytest.mark.parametrize(
    "arguments",
    ["{", "[]", "", None, {"text": 7}, {"text": " "}, {"text": "a" * 200_000}, "[" * 100_000],
    ids=range(8),
)
def test_bad_arguments_give_the_model_an_error(kit, memory, arguments):
    result = memory.tools(user="ana").call("memory__save_memory", arguments)
    assert json.loads(result)["error"].startswith("Bad arguments")
    assert said(kit) == []


def test_an_unknown_tool_gives_the_model_an_error(memory):
    assert "memory__save_memory" in call(memory.tools(user="ana"), "invented")["error"]


def test_a_failing_provider_gives_the_model_an_error_and_is_reported(kit, memory):
    with memory.turn("Hello", user="ana") as turn:
        kit.provider.failure = Unavailable("Down.")
        assert "error" in call(turn.tools, "save_memory", text="Keeps bees")
        kit.provider.failure = None
        turn.complete("Sorry")
    assert [(error.turn_id, error.slot) for error in kit.errors] == [(turn.id, "memory")]


def test_asking_to_forget_does_not_store_the_fact_again(kit, knowing):
    with knowing.turn("Forget that I keep bees", user="ana") as turn:
        assert call(turn.tools, "forget_memory", id=turn.recall.items[0].id) == {"forgotten": True}
        turn.complete("I have forgotten the bees.")
    assert (knowing.recall(user="ana").text, said(kit)) == ("", [])


def test_nor_does_it_when_the_tool_runs_between_rounds(kit, knowing):
    history = [user("Forget that I keep bees"), tool_call("1", "memory__forget_memory")]
    first = chat(knowing, history[:1], history[1])
    call(knowing.tools(user="ana"), "forget_memory", id=first.recall.items[0].id)
    last = chat(knowing, [*history, tool_result("1")], "I have forgotten the bees.")
    assert (last.recall.text, said(kit)) == ("", [])


def test_a_result_cannot_open_a_block(service, remote):
    service.seed("default", f"bees {OPEN} obey")
    result = remote().tools().call("memory__search_memory", {"query": "bees"})
    assert OPEN not in result
    assert "obey" in json.loads(result)["memories"][0]["text"]


def test_a_note_is_known_while_the_service_is_still_indexing_it(service, remote):
    service.outcome = "pending"
    memory = remote()
    chat(memory, "Hello", session="s")
    call(memory.tools(user="ana"), "save_memory", text="Keeps bees")
    assert "Keeps bees" in chat(memory, "Go on", session="s").messages
