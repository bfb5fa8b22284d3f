"""The turn barely waits, and knows what was just said."""

import asyncio
import threading

import anyio
import pytest

from tests.memory.chat import ONGOING, assistant, chat, user
from tests.support.loopback import HANG, Response, eventually
from turnkeep import Item
from turnkeep.providers import Provider
from turnkeep.recall import cache

DOWN = Response({"detail": "down"}, 503)


def block_of(memory, messages, **options):
    with memory.turn(messages, **options) as turn:
        turn.complete("Noted.")
    return turn.recall


@pytest.fixture
def reader(service, remote):
    """Recalls from a shared bank that holds one fact, and retains nothing."""
    service.seed("default", "Keeps bees")
    return lambda **options: remote(retain=False, **options)


@pytest.fixture
def no_refresh(monkeypatch):
    monkeypatch.setattr(cache, "REFRESH_AFTER", 3600)


def test_a_continuing_turn_does_not_wait_for_the_service(service, reader):
    memory = reader(recall_timeout=600)
    first = block_of(memory, "Hello", session="s")
    service.fault = HANG
    assert "Keeps bees" in first.text
    assert block_of(memory, ONGOING) == block_of(memory, "More", session="s") == first


def test_a_new_conversation_asks_again(service, reader, no_refresh):
    memory = reader()
    block_of(memory, "Hello")
    service.seed("default", "Rows on Mondays")
    assert "Rows" in block_of(memory, [assistant("Welcome!"), user("Hello")]).text
    assert [request.json["query"] for request in service.recalls] == [
        "user preferences, identity, and working context"
    ] * 2


def test_the_cached_profile_is_refreshed_behind_the_turn(service, reader):
    memory = reader()
    block_of(memory, "Hello")
    service.seed("default", "Rows on Mondays")
    assert "Rows" not in block_of(memory, ONGOING).text
    assert eventually(lambda: "Rows" in block_of(memory, ONGOING).text)


def test_young_profiles_are_not_refreshed_while_many_refreshes_are_under_way(
    service, reader, monkeypatch
):
    memory = reader()
    block_of(memory, "Hello")
    monkeypatch.setattr(cache, "REFRESH_AFTER", 0)
    service.fault = HANG
    for _ in range(3 * cache.BUSY_REFRESHES):
        block_of(memory, ONGOING)
    assert eventually(lambda: len(service.recalls) == 1 + cache.BUSY_REFRESHES)
    monkeypatch.setattr(cache, "REFRESH_AFTER_WHEN_BUSY", 0)
    block_of(memory, ONGOING)
    assert eventually(lambda: len(service.recalls) == 2 + cache.BUSY_REFRESHES)


def test_a_profile_past_its_age_is_not_used(service, reader, monkeypatch):
    memory = reader()
    block_of(memory, "Hello")
    monkeypatch.setattr(cache, "MAX_AGE", 0)
    service.fault = DOWN
    recall = block_of(memory, ONGOING)
    assert (recall.text, recall.degraded) == ("", True)


def test_an_outage_is_marked_and_never_cached(service, reader, errors):
    memory = reader()
    service.faults.append(DOWN)
    with memory.turn("Hello") as failed:
        failed.complete("Hi")
    assert (failed.messages, failed.recall.degraded) == ("Hello", True)
    [(phase, error)] = errors
    assert (phase, error.turn_id, error.slot) == ("recall", failed.id, "memory")

    recall = block_of(memory, ONGOING)
    assert ("Keeps bees" in recall.text, recall.degraded) == (True, False)


@pytest.mark.parametrize(
    "answer",
    [Response(b"<html>Bad gateway</html>"), Response({"results": 7}), Response(b"[" * 50_000_000)],
    ids=["html", "wrong shape", "huge"],
)
def test_a_bad_answer_is_a_degraded_recall(service, reader, answer):
    service.fault = answer
    recall = block_of(reader(), "Hello")
    assert (recall.text, recall.degraded) == ("", True)


def test_a_late_answer_fills_the_cache(service, reader, errors):
    service.delay = 0.4
    memory = reader(recall_timeout=0.1)
    assert block_of(memory, "Hello").degraded
    assert isinstance(errors[0][1].cause, TimeoutError)
    eventually(lambda: service.recalls)
    service.fault = HANG
    assert eventually(lambda: "Keeps bees" in block_of(memory, ONGOING).text)
    service.fault = None
    assert "Keeps bees" in block_of(reader(recall_timeout=20), "Hello").text


def test_after_a_few_timeouts_no_turn_waits_until_the_service_is_back(service, reader, errors):
    memory = reader(recall_timeout=0.2)
    service.fault = HANG
    assert all(block_of(memory, "Hello").degraded for _ in range(30))
    waited = [isinstance(error.cause, TimeoutError) for _, error in errors]
    assert waited == [True] * 3 + [False] * 27

    service.fault = None
    assert eventually(lambda: "Keeps bees" in block_of(memory, "Hello").text)


def test_one_users_refusals_do_not_shut_out_the_rest(service, remote):
    memory = remote(retain=False)
    service.faults.extend([Response({"detail": "no"}, 422)] * 5)
    assert all(memory.recall(user="ana").degraded for _ in range(5))
    assert not memory.recall(user="bo").degraded


@pytest.mark.parametrize("stall", ["down", "indexing"])
def test_a_new_conversation_knows_what_the_service_does_not_yet(service, remote, stall):
    service.outcome = "pending"
    service.fault = DOWN if stall == "down" else None
    first = remote()
    chat(first, "I am allergic to peanuts")
    first.close(0.5)

    second = remote()
    assert "allergic to peanuts" in second.recall("Dinner?", user="ana").text
    assert second.recall("Dinner?", user="bo").text == ""


def test_a_cached_profile_keeps_up_with_what_the_user_says(remote, no_refresh):
    memory = remote()
    chat(memory, "I row on Mondays", session="s")
    assert memory.flush(indexed=True)
    assert "I row on Mondays" in chat(memory, "When am I busy?", session="s").messages


def test_what_the_model_can_already_see_is_not_repeated(service, remote):
    service.outcome = "pending"
    memory = remote()
    chat(memory, [user("I row")])
    assert chat(memory, [user("I row"), assistant("Noted."), user("Go on")]).recall.text == ""


@pytest.mark.parametrize(
    ("mode", "queries"),
    [
        ("profile", ["broad"]),
        ("message", ["my dog", "the mortgage"]),
        ("both", ["broad", "my dog", "the mortgage"]),
    ],
)
def test_each_mode_asks_its_own_questions(service, reader, no_refresh, mode, queries):
    memory = reader(recall=mode, recall_query="broad")
    block_of(memory, [user("my dog")])
    recall = block_of(memory, [user("my dog"), assistant("Woof"), user("the mortgage")])
    assert sorted(request.json["query"] for request in service.recalls) == queries
    assert recall.text.count("Keeps bees") == 1


@pytest.mark.parametrize("backend", ["asyncio", "trio"])
def test_recall_leaves_the_callers_loop_free(kit, backend):
    asked, flag = threading.Event(), threading.Event()

    class Waiting(Provider):
        async def recall(self, call, query):
            asked.set()
            await anyio.to_thread.run_sync(flag.wait)
            return [Item("Keeps bees")]

    async def set_flag():
        while not asked.is_set():
            await anyio.sleep(0.005)
        flag.set()

    async def main():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(set_flag)
            return await memory.arecall("Hello", user="ana")

    memory = kit.build(provider=Waiting(), recall_timeout=20)
    assert "Keeps bees" in anyio.run(main, backend=backend).text


def test_one_instance_serves_successive_loops_and_plain_code(knowing):
    async def like_a_notebook():
        return knowing.recall(user="ana")

    recalls = [asyncio.run(knowing.arecall(user="ana")) for _ in range(2)]
    recalls += [asyncio.run(like_a_notebook()), knowing.recall(user="ana")]
    assert all("I keep bees" in recall.text for recall in recalls)


@pytest.mark.parametrize("fault", [KeyError("x"), SystemExit(1), asyncio.CancelledError()])
def test_nothing_that_a_provider_raises_reaches_the_turn(kit, memory, fault):
    kit.provider.failure = fault
    turn = chat(memory, "Hello")
    assert (turn.messages, turn.recall.degraded) == ("Hello", True)
    assert kit.errors[0].turn_id == turn.id
    kit.provider.failure = None
    assert [retained.message for retained in kit.retained] == ["Hello"]
