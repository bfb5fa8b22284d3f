import uuid
from dataclasses import replace

import pytest
import upstash_redis

from tests.support.fake_upstash import MAX_INDEXES, FakeUpstash
from tests.support.loopback import LOSE_REPLY, Response
from tests.support.remote_suite import (
    BEES,
    QUESTION,
    ErasingThroughMemory,
    RemoteConformance,
    call_tool,
)
from turnkeep.errors import AccessDenied, Rejected, Unavailable, UsageError
from turnkeep.providers import Upstash
from turnkeep.scope import scope_of
from turnkeep.testing import Driver

ANA = scope_of("ana")


@pytest.fixture
def server(redis_url):
    with FakeUpstash(redis_url) as server:
        yield server


@pytest.fixture
def provider(server):
    return Upstash(url=server.url, token=server.token)


@pytest.fixture
def sdk(server):
    with upstash_redis.Redis(server.url, server.token, allow_telemetry=False) as sdk:
        yield sdk


def texts(items):
    return [item.text for item in items]


class TestConformance(RemoteConformance):
    pass


class TestThroughMemory(ErasingThroughMemory):
    name, key_variable = "upstash", "UPSTASH_REDIS_REST_TOKEN"

    @pytest.fixture
    def environment(self, server):
        return {"UPSTASH_REDIS_REST_URL": server.url, "UPSTASH_REDIS_REST_TOKEN": server.token}


def test_the_vendors_sdk_is_accepted_by_the_fake(sdk):
    assert sdk.pipeline().set("a", "青岛").get("a").exec() == [True, "青岛"]
    assert sdk.multi().hset("pet:1", values={"name": "Momo cat"}).exec() == [1]
    assert sdk.eval("return redis.call('GET', KEYS[1])", keys=["a"]) == "青岛"
    schema = {"name": "TEXT"}
    index = sdk.search.create_index(name="pets", schema=schema, data_type="HASH", prefixes="pet:")
    index.wait_indexing()
    (hit,) = index.query(filter={"name": {"$smart": "momo"}}, limit=5)
    assert (hit.key, hit.data) == ("pet:1", {"name": "Momo cat"})


def test_our_index_is_the_one_that_the_sdk_would_create(server, driver, sdk):
    driver.write(ANA, BEES)
    (ours,) = (command for command in server.commands if command[0] == "SEARCH.CREATE")
    sdk.search.create_index(
        name="turnkeep_memories",
        schema={"scope": "KEYWORD", "kind": "KEYWORD", "words": "TEXT"},
        data_type="HASH",
        prefixes="turnkeep:entry:",
        exists_ok=True,
    )
    assert server.commands[-1] == ours


def test_by_default_only_the_users_words_are_kept(apps, provider):
    memory = apps(provider)
    with memory.turn(BEES, user="ana", session="monday") as turn:
        turn.complete("You own a yacht.")
    assert memory.flush(timeout=30)
    (said,) = call_tool(memory, "read_conversation", session="monday")["exchanges"]
    assert (said["user"], said["assistant"]) == (BEES, "")


def test_a_captured_reply_is_never_recalled(driver):
    driver.store(ANA, [driver.exchange(BEES, "You own a yacht.")])
    assert driver.recall(ANA, "yacht") == []
    assert "yacht" not in str(driver.recall(ANA, "bees"))


def test_recall_is_ranked_and_cut_to_top_k(server):
    driver = Driver(Upstash(url=server.url, token=server.token, top_k=2))
    driver.write(ANA, "I keep hens.", BEES, "I keep goats.", "It rained.")
    found = driver.recall(ANA, QUESTION)
    assert (len(found), found[0].text) == (2, BEES)
    assert found[0].score > found[1].score


@pytest.mark.parametrize(
    ("query", "found"), [("花生", "我对花生过敏"), ("猫", "猫の名前はモモです")]
)
def test_scripts_without_spaces_are_searchable(driver, query, found):
    driver.write(ANA, "我对花生过敏", "猫の名前はモモです")
    assert texts(driver.recall(ANA, query)) == [found]


def test_the_profile_is_what_was_saved(driver):
    driver.write(ANA, "It rained.")
    driver.store(ANA, [replace(driver.exchange(text), saved=True) for text in ("Older", "Newer")])
    assert texts(driver.ask(ANA, "preferences", None)) == ["Newer", "Older"]


def test_exchanges_that_share_a_time_keep_their_order(driver):
    first = driver.exchange("0")
    said = [replace(first, id=str(uuid.uuid4()), user=str(n)) for n in range(45)]
    assert driver.store(ANA, said) == driver.exchanges(ANA)


def test_long_messages_fit_in_replies_and_are_read_back_whole(driver):
    said = driver.write(ANA, *(f"bees {n} " + "蜂" * 330_000 for n in range(3)))
    said += [driver.write(ANA, "bees " + "蜂" * 990_000)[0] for _ in range(2)]
    assert len(driver.recall(ANA, "bees")) == 5
    assert driver.exchanges(ANA) == said


def test_forgetting_leaves_no_key_and_no_index_entry(server, driver):
    first, _ = driver.write(ANA, BEES, "I row on Fridays.")
    driver.forget(ANA, first.id)
    assert "bees" not in str(server.indexes["turnkeep_memories"].documents)
    driver.erase(ANA)
    assert (server.redis.keys(), server.indexes["turnkeep_memories"].documents) == ([], {})


def test_a_dropped_index_is_rebuilt(server, driver):
    driver.write(ANA, BEES)
    server.indexes.clear()
    assert texts(driver.recall(ANA, QUESTION)) == [BEES]


def test_a_database_with_no_room_for_the_index_says_so(server, driver, sdk):
    for n in range(MAX_INDEXES):
        sdk.search.create_index(name=f"i{n}", schema={"a": "TEXT"}, data_type="HASH", prefixes="a")
    with pytest.raises(AccessDenied, match="room for another index"):
        driver.recall(ANA, QUESTION)


def test_a_write_whose_reply_is_lost_is_stored_once(server, driver):
    driver.recall(ANA, QUESTION)
    server.faults.append(LOSE_REPLY)
    assert driver.write(ANA, BEES) == driver.exchanges(ANA)


def test_each_request_asks_to_see_our_earlier_writes(server, driver):
    driver.write(ANA, BEES)
    assert all(request.headers["Upstash-Sync-Token"] for request in server.requests[1:])


def test_a_read_only_token_is_named(server):
    driver = Driver(Upstash(url=server.url, token=server.read_only_token))
    with pytest.raises(AccessDenied, match="UPSTASH_REDIS_REST_TOKEN"):
        driver.write(ANA, BEES)


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("ERR max requests limit exceeded", Unavailable),
        ("ERR max request size exceeded", Rejected),
        ("ERR unknown command, with args: NOPERM bees", Rejected),
    ],
)
def test_an_error_inside_a_batch_is_sorted(server, driver, message, kind):
    server.fault = lambda request: Response([{"error": message} for _ in request.json])
    with pytest.raises(kind) as caught:
        driver.write(ANA, BEES)
    assert type(caught.value) is kind
    assert "bees" not in str(caught.value)


def test_missing_settings_are_named():
    with pytest.raises(UsageError, match=r"UPSTASH_REDIS_REST_URL.*UPSTASH_REDIS_REST_TOKEN"):
        Upstash()
