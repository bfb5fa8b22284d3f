"""A tool loop is one turn, however the app arranges it."""

import pytest

from tests.memory.chat import assistant, chat, said, text, tool_call, tool_result, user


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
