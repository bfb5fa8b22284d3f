"""Only the new exchange is retained, once, and without its secrets."""

import asyncio
import json
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.memory.chat import IMAGE, OLD_BLOCK, assistant, chat, said, system, text, user
from tests.support.loopback import Response
from turnkeep import UsageError
from turnkeep.fence import OPEN

KEY = "sk-" + "proj-" + "Zq81mXv0Tb7YhN3cLw5RkD92"


def test_each_exchange_of_a_growing_history_is_retained_once(kit, memory):
    history = [system("You are Pip")]
    for number in range(4):
        history.append(user(f"我住在青岛 {number}"))
        chat(memory, history, f"Answer {number}")
        history.append(assistant(f"Answer {number}"))
    assert said(kit) == [(f"我住在青岛 {n}", f"Answer {n}") for n in range(4)]


def test_recall_never_feeds_itself(kit, knowing):
    history = []
    for number in range(20):
        with knowing.turn([*history, user(f"Question {number}")], user="ana") as turn:
            assert "I keep bees" in turn.recall.text
            turn.complete(f"{turn.recall.text}\nTry clover")
        history = [*turn.messages, assistant(f"{turn.recall.text}\nTry clover")]
    assert said(kit) == [(f"Question {number}", "Try clover") for number in range(20)]


def test_hindsights_own_block_is_not_retained(kit, memory):
    theirs = "<!-- hindsight:recalled-context -->\nold\n<!-- /hindsight:recalled-context -->"
    chat(memory, f"{theirs}\n{OLD_BLOCK}\nMy boat is called Wren")
    assert said(kit) == [("My boat is called Wren", "Noted.")]


def test_text_after_an_unclosed_sentinel_is_kept(kit, memory):
    chat(memory, "Hello", f"It begins with {OPEN} and the gate is green")
    [(_, reply)] = said(kit)
    assert reply.endswith("the gate is green")
    assert OPEN not in reply


def test_every_text_part_counts_and_no_image_does(kit, memory):
    chat(memory, [user([text("my fern"), IMAGE, text("is wilting")])])
    assert said(kit) == [("my fern\nis wilting", "Noted.")]
    assert kit.recalled[0].message == "my fern\nis wilting"


def test_an_image_alone_is_neither_a_query_nor_the_previous_question(kit, memory):
    chat(memory, [user("Earlier"), assistant(None), user([IMAGE])], "A fern.")
    assert [recalled.message for recalled in kit.recalled] == [None]
    assert (said(kit), kit.errors) == ([("", "A fern.")], [])


def test_several_user_messages_in_a_row_are_one_question(kit, memory):
    chat(memory, [user("I row"), user("On Mondays")])
    chat(memory, [user("I row"), user("On Mondays"), user("And Fridays")])
    assert [message for message, _ in said(kit)] == ["I row\nOn Mondays", "And Fridays"]


def test_the_same_words_in_a_new_turn_are_retained_again(kit, memory):
    chat(memory, [user("Yes")])
    chat(memory, [user("Yes"), assistant("Sure?"), user("Yes")])
    assert [message for message, _ in said(kit)] == ["Yes", "Yes"]


def test_a_prefilled_reply_does_not_hide_the_question(kit, memory):
    for _ in range(2):
        chat(memory, [user("I row"), assistant("As a rower,")], " you need gloves.")
    assert said(kit) == [("I row", "you need gloves.")] * 2


def test_a_failed_or_abandoned_turn_is_not_retained(kit, memory):
    with pytest.raises(ZeroDivisionError), memory.turn("Failed", user="ana"):
        _ = 1 / 0
    with memory.turn("Abandoned", user="ana") as turn:
        for _ in turn.stream(iter(["Sa", "ffron"])):
            break
    with memory.turn("Forgotten", user="ana"):
        pass
    assert said(kit) == []
    assert ["complete()" in str(error) for error in kit.errors] == [True]


def test_sync_async_streamed_and_whole_give_one_payload(kit, memory):
    async def chunks():
        yield "Sa"
        yield "ffron"

    async def in_a_loop():
        async with memory.turn("Spice?", user="ana") as turn:
            turn.complete("Saffron")
        async with memory.turn("Spice?", user="ana") as turn:
            return [chunk async for chunk in turn.stream(chunks())]

    chat(memory, "Spice?", "Saffron")
    with memory.turn("Spice?", user="ana") as turn:
        assert list(turn.stream(["Sa", "ffron"])) == asyncio.run(in_a_loop()) == ["Sa", "ffron"]
    assert said(kit) == [("Spice?", "Saffron")] * 4


def test_byte_chunks_may_split_a_character(kit, memory):
    with memory.turn("Pet?", user="ana") as turn:
        list(turn.stream(bytes([byte]) for byte in "猫".encode()))
    assert said(kit) == [("Pet?", "猫")]


@pytest.mark.parametrize(
    "reply",
    [
        assistant("Saffron"),
        assistant([{"type": "thinking", "thinking": "Hmm"}, text("Saff"), text("ron")]),
        {"choices": [{"message": assistant("Saffron")}]},
        {
            "output": [
                {"type": "message", **assistant([{"type": "output_text", "text": "Saffron"}])}
            ]
        },
        {"message": assistant("Saffron")},
        [text("Saffron")],
    ],
)
def test_a_reply_is_read_in_any_common_shape(kit, memory, reply):
    chat(memory, "Spice?", reply)
    assert (said(kit), kit.errors) == ([("Spice?", "Saffron")], [])


def test_an_unreadable_reply_is_reported_and_the_question_kept(kit, memory):
    chat(memory, "Spice?", object())
    assert said(kit) == [("Spice?", "")]
    assert "object could not be read" in str(kit.errors[0])


def test_retain_takes_either_half(kit, memory):
    memory.retain("Only asked", user="ana")
    memory.retain([assistant("Only answered")], user="ana")
    asyncio.run(memory.aretain([user("Old"), assistant("Old"), user("Q"), assistant("A")], user=7))
    assert sorted(said(kit)) == [("", "Only answered"), ("Only asked", ""), ("Q", "A")]


def test_each_half_can_be_switched_off(kit, knowing):
    assert "bees" in chat(kit.build(retain=False), "One").messages
    assert chat(kit.build(recall=False), "Two").messages == "Two"
    assert said(kit) == [("Two", "Noted.")]
    chat(kit.build(include_assistant_reply=False), "Three")
    assert said(kit)[-1] == ("Three", "")


def test_a_turn_keeps_its_own_time_and_offset(service, remote):
    at = datetime(2026, 5, 9, 23, 40, tzinfo=timezone(timedelta(hours=-7)))
    memory = remote()
    chat(memory, "I fly tomorrow", at=at)
    assert memory.flush()
    assert service.retains[0].json["items"][0]["timestamp"] == "2026-05-09T23:40:00-07:00"


def test_unstorable_characters_are_dropped_and_emoji_survive(kit, memory):
    chat(memory, "plum\ud83c \x00🍑", "ok\udc00")
    assert (said(kit), kit.errors) == ([("plum 🍑", "ok")], [])


def test_a_huge_paste_is_cut_and_reported_and_holds_nothing_up(kit, memory):
    paste = "Start. " + "filler words " * 400_000 + "Which vet do I use?"
    turn = chat(memory, paste)
    chat(memory, "Next")

    (kept, _), (following, _) = said(kit)
    assert turn.messages == paste
    assert (kept[:6], kept[-19:], following) == ("Start.", "Which vet do I use?", "Next")
    assert len(kept) <= 100_000
    assert ["100,000" in str(error) for error in kit.errors] == [True]
    query = kit.recalled[0].message
    assert "Which vet do I use?" in query
    assert len(query) <= 2000


@pytest.mark.parametrize("offset", range(49_960, 50_010, 7))
def test_a_cut_never_leaves_half_a_secret(kit, memory, offset):
    filler = ("word " * 50_000)[:offset]
    chat(memory, f"{filler} {KEY} {'word ' * 30_000} {KEY} {filler}")
    [(kept, _)] = said(kit)
    assert not any(KEY[start : start + 6] in kept for start in range(len(KEY) - 5))


def test_secrets_reach_no_query_queue_log_or_span(service, remote, spans, capsys):
    service.fault = Response({"detail": "down"}, 503)
    memory = remote(recall="both", on_error=None)
    memory.on("turn.completed", background=True, name="audit")(lambda event: 1 / 0)
    turn = chat(memory, f"My walrus key is {KEY}", f"Got {KEY}", context={"token": KEY})
    memory.flush(timeout=0.5)

    assert KEY in turn.messages
    on_disk = b"".join(path.read_bytes() for path in Path(".turnkeep").iterdir())
    sent = b"".join(request.body for request in service.requests)
    for place in (on_disk, sent):
        assert b"walrus" in place
        assert KEY.encode() not in place
    told = capsys.readouterr().err + "".join(span.to_json() for span in spans())
    assert "recall.failed" in told
    assert "walrus" not in told


@pytest.mark.parametrize(
    "messages",
    [
        None,
        7,
        b"Hello",
        user("Hello"),
        ["Hello"],
        iter([]),
        [{"content": "Hi"}],
        [{"role": "user", "parts": ["Hi"]}],
    ],
)
def test_what_is_not_a_chat_is_refused_at_once(memory, messages):
    with pytest.raises(UsageError, match="messages"):
        memory.turn(messages, user="ana")


NAMES = ["role", "type", "content", "text", "tool_calls", "id", "function", "output", "choices"]
WORDS = ["user", "assistant", "tool", "system", "text", "tool_use", "tool_result", OPEN, "x_call"]
junk = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner),
    max_leaves=12,
)


@pytest.mark.filterwarnings("ignore:Do not use the `random` module")  # For span ids.
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.dictionaries(st.sampled_from(NAMES), junk), max_size=4), junk, st.booleans())
def test_no_shape_of_message_or_reply_breaks_a_turn(knowing, history, reply, streamed):
    history = [
        {**message, "role": "user" if index % 2 else "assistant"}
        for index, message in enumerate(history)
    ]
    before = json.dumps(history)
    with knowing.turn(history, user="ana") as turn:
        if streamed:
            assert list(turn.stream([reply, reply])) == [reply, reply]
        else:
            turn.complete(reply)
    assert json.dumps(history) == before
    assert "bees" in json.dumps(turn.messages) or len(turn.recall.items) > 1


def delta(content, finish_reason=None):
    return {"choices": [{"delta": {"content": content}, "finish_reason": finish_reason}]}


def test_a_stream_held_at_its_last_chunk_is_retained_by_a_flush(kit, memory):
    with memory.turn("Spice?", user="ana") as turn:
        chunks = turn.stream(iter([delta("Sa"), delta("ffron", "stop"), {"choices": []}]))
    next(chunks)
    assert said(kit) == []
    next(chunks)
    assert said(kit) == [("Spice?", "Saffron")]
    list(chunks)
    assert said(kit) == [("Spice?", "Saffron")]


@pytest.mark.parametrize(
    "last", [{"error": {"code": 500}}, delta("", "error"), {"type": "response.failed"}]
)
def test_a_stream_that_ends_in_an_error_is_a_failed_turn(kit, memory, last):
    failed = []
    memory.on("turn.failed")(failed.append)
    with memory.turn("Spice?", user="ana") as turn:
        list(turn.stream([delta("Try cl"), last]))
    chat(memory, "Spice?", {"status": "failed", "output": []})
    assert (said(kit), len(failed)) == ([], 2)
