"""A tool loop is one turn, however the app arranges it."""

import pytest

from tests.memory.chat import (
    IMAGE,
    OLD_BLOCK,
    assistant,
    chat,
    said,
    text,
    tool_call,
    tool_result,
    user,
)


def openai_round(id):
    return tool_call(id), tool_result(id)


def anthropic_round(id):
    use = {"type": "tool_use", "id": id, "name": "lookup", "input": {}}
    result = {"type": "tool_result", "tool_use_id": id, "content": "TOOL OUTPUT"}
    return assistant([text("Let me look."), use]), user([result])


def responses_round(id):
    call = {"type": "function_call", "call_id": id, "name": "lookup", "arguments": "{}"}
    return call, {"type": "function_call_output", "call_id": id, "output": "TOOL OUTPUT"}


@pytest.mark.parametrize("round", [openai_round, anthropic_round, responses_round])
def test_a_turn_for_each_round_is_one_recall_and_one_retain(kit, knowing, round):
    history, turns = [user("Weather?")], []
    for number in range(5):
        call, result = round(f"call_{number}")
        turns.append(chat(knowing, history, call))
        assert turns[-1].messages[1:] == history[1:]
        history += [call, result]
    turns.append(chat(knowing, history, "Sunny"))

    assert len({(turn.id, turn.messages[0]["content"]) for turn in turns}) == 1
    assert "bees" in turns[-1].messages[0]["content"]
    assert (len(kit.recalled), said(kit), kit.errors) == (1, [("Weather?", "Sunny")], [])


def test_rounds_may_also_share_one_block(kit, knowing):
    with knowing.turn([user("Weather?")], user="ana") as turn:
        turn.complete(tool_call("1"))
        turn.complete("Sunny")
    assert said(kit) == [("Weather?", "Sunny")]


def test_a_result_sent_alone_finds_its_question(kit, knowing):
    call, result = responses_round("1")
    chat(knowing, "Weather?", [call])
    assert "bees" in chat(knowing, [result], "Sunny").recall.text
    assert (len(kit.recalled), said(kit)) == (1, [("Weather?", "Sunny")])


def test_another_process_can_finish_the_loop(kit, knowing):
    chat(knowing, [user("Weather?")], tool_call("1"))
    turn = chat(kit.build(), [user("Weather?"), *openai_round("1")], "Sunny")
    assert "bees" in turn.recall.text
    assert said(kit) == [("Weather?", "Sunny")]


def test_a_reused_call_id_carries_nothing_across(kit, knowing):
    chat(knowing, [user("Weather?")], tool_call("1"))
    other_user = chat(knowing, [user("Weather?"), *openai_round("1")], "Rain", user="bo")
    chat(knowing, [user("Time?"), *openai_round("1")], "Noon")
    assert other_user.recall.text == ""
    assert sorted(said(kit)) == [("Time?", "Noon"), ("Weather?", "Rain")]


def test_a_forget_between_rounds_holds(kit, knowing):
    chat(knowing, [user("I also row")], tool_call("1"))
    knowing.forget(user="ana")
    turn = chat(knowing, [user("I also row"), *openai_round("1")], "Done")
    assert (turn.recall.text, said(kit)) == ("", [])


def test_words_typed_beside_a_tool_result_are_the_users(kit, memory):
    call, result = anthropic_round("1")
    chat(memory, [user("Weather?")], call)
    result["content"].append(text("I am in Porto"))
    chat(memory, [user("Weather?"), call, result], "Sunny")
    assert said(kit) == [("Weather?\nI am in Porto", "Sunny")]


def test_a_user_who_breaks_in_does_not_lose_their_question(kit, memory):
    history = [user("I am vegan. Book a table."), *openai_round("1"), user("Make it eight")]
    chat(memory, history[:1], history[1])
    chat(memory, history, tool_call("2"))
    chat(memory, [*history, *openai_round("2")], "Booked")
    assert said(kit) == [("I am vegan. Book a table.\nMake it eight", "Booked")]


def test_a_tools_image_in_a_user_message_is_not_the_users(kit, knowing):
    history = [user("Book a table"), *openai_round("1"), user([text("A screenshot:"), IMAGE])]
    chat(knowing, history[:1], history[1])
    chat(knowing, history, tool_call("2"))
    chat(knowing, [*history, *openai_round("2")], "Booked")
    assert (len(kit.recalled), said(kit)) == (1, [("Book a table", "Booked")])


def test_a_block_in_a_tools_output_is_defused_and_not_removed(memory):
    turn = chat(memory, [user("Look"), tool_call("1"), tool_result("1", OLD_BLOCK)])
    assert turn.messages[2]["content"] == OLD_BLOCK.replace("<", "&lt;")
