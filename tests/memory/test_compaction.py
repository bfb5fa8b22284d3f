import asyncio
from datetime import datetime

import pytest

from tests.memory.chat import OLD_BLOCK, assistant, chat, said, tool_call, tool_result, user

HISTORY = [user(f"{OLD_BLOCK}\n\nI row"), assistant("Nice"), user("I swim"), assistant("Good")]


def compact(memory, history=HISTORY):
    with memory.compaction(history, user="ana") as compaction:
        compaction.complete([user("A summary")])
    return compaction


def test_capture_comes_before_and_a_fresh_recall_after(kit, memory):
    events = []
    memory.on("compaction.requested")(lambda event: events.append((event.name, event.messages)))
    memory.on("compaction.completed")(lambda event: events.append((event.name, event.messages)))

    async def main():
        async with memory.compaction(HISTORY, user="ana") as compaction:
            assert compaction.messages == [user("I row"), *HISTORY[1:]]
            assert said(kit) == [("I row", "Nice"), ("I swim", "Good")]
            compaction.complete([user("A summary")])
        return compaction

    compaction = asyncio.run(main())
    assert "I swim" in compaction.recall.text
    assert events == [
        ("compaction.requested", [user("I row"), *HISTORY[1:]]),
        ("compaction.completed", [user(f"{compaction.recall.text}\n\nA summary")]),
    ]


def test_an_exchange_that_had_its_turn_is_not_stored_again(kit, memory):
    chat(memory, HISTORY[:1], "Nice")
    memory.flush()
    for instance in (kit.build(), memory, kit.build()):
        compact(instance)
        assert said(kit) == [("I row", "Nice"), ("I swim", "Good")]


def test_tool_traffic_and_an_open_question_are_left_out(kit, memory):
    loop = [user("Weather?"), tool_call("1"), tool_result("1"), assistant("Sunny")]
    compact(memory, [*loop, user("Time?"), tool_call("2")])
    assert said(kit) == [("Weather?", "Sunny")]


def test_an_old_history_does_not_bring_back_what_was_forgotten(kit, memory):
    memory.forget(user="ana")
    assert (compact(memory).recall.text, said(kit)) == ("", [])


def test_a_failed_summary_passes_through_and_completes_nothing(kit, memory):
    events = []
    memory.on("compaction.completed")(events.append)
    with pytest.raises(KeyError), memory.compaction(HISTORY, user="ana"):
        raise KeyError
    assert (events, len(said(kit))) == ([], 2)


def test_a_summary_is_not_retained_as_the_users_words(kit, memory):
    history = compact(memory, []).messages
    chat(memory, [*history, user("What time is it?")])
    assert said(kit) == [("What time is it?", "Noted.")]


def test_a_withheld_exchange_stays_out(kit, memory):
    queued = []
    memory.on("turn.completed", background=True, name="audit")(queued.append)
    with memory.turn(HISTORY[:1], user="ana") as turn:
        turn.withhold()
        turn.complete("Nice")
    compact(memory)
    assert said(kit) == [("I swim", "Good")]
    assert [(event.messages, event.reply) for event in queued] == [([], None)]


@pytest.mark.parametrize("same_process", [True, False])
def test_an_old_exchange_does_not_outrank_a_later_one(kit, memory, same_process):
    chat(memory, "I swim", "Good", at=datetime(2026, 6, 1))
    memory.flush()
    compact(memory if same_process else kit.build())
    assert len(said(kit)) == 2
    assert [item.text for item in memory.recall(user="ana").items] == ["I swim", "I row"]


def test_the_same_words_twice_are_two_exchanges(kit, memory):
    compact(memory, [user("Yes"), assistant("Booked Rome"), user("Yes"), assistant("Booked Oslo")])
    assert said(kit) == [("Yes", "Booked Rome"), ("Yes", "Booked Oslo")]
