"""Users never mix."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.memory.chat import ONGOING, chat, user
from turnkeep import ANONYMOUS, Memory, UsageError
from turnkeep.scope import identity_of, scope_of


def test_interleaved_users_never_see_each_other(remote):
    memory = remote()

    def converse(name):
        blocks = []
        for number in range(25):
            history = [*ONGOING[: 2 * (number % 2)], user(f"{name} fact {number}")]
            blocks.append(chat(memory, history, user=name).recall.text)
        return "".join(blocks)

    with ThreadPoolExecutor() as pool:
        ana, bo = pool.map(converse, ["Ana", "Bo"])
    assert ("Ana fact" in ana, "Bo fact" in ana) == (True, False)
    assert ("Bo fact" in bo, "Ana fact" in bo) == (True, False)


def test_for_user_is_local_to_each_task(kit, memory):
    async def converse(name):
        with memory.for_user(name):
            await asyncio.sleep(0.01)
            async with memory.turn(f"I am {name}") as turn:
                turn.complete("Hi")

    async def main():
        await asyncio.gather(*map(converse, "abcdef"))

    asyncio.run(main())
    assert {(each.user, each.message) for each in kit.retained} == {
        (name, f"I am {name}") for name in "abcdef"
    }


def test_for_user_reaches_neither_another_instance_nor_past_its_block(kit, memory):
    with memory.for_user("ana"), pytest.raises(UsageError, match="No user"):
        kit.build().turn("Hello")
    with pytest.raises(UsageError, match="No user"):
        memory.turn("Hello")


@pytest.mark.parametrize("id", [None, "", "  ", (), ("acme", ""), True, 1.5, ["ana"], b"ana"])
def test_a_bad_id_is_refused_with_no_read_or_write(kit, memory, id):
    for use in (memory.turn, memory.recall, memory.retain, memory.remember):
        with pytest.raises(UsageError, match="user"):
            use("Hello", user=id)
    for use in (memory.forget, memory.for_user, kit.build):
        with pytest.raises(UsageError, match="user"):
            use(user=id)
    assert kit.recalled == kit.retained == []


def test_an_anonymous_turn_has_no_memory(kit, knowing):
    turn = chat(knowing, "Hello", user=ANONYMOUS)
    assert (turn.messages, turn.tools) == ("Hello", [])
    assert kit.recalled == kit.retained == []


def test_a_pinned_user_is_the_only_one(kit, knowing):
    pinned = kit.build(user="ana")
    assert "bees" in pinned.recall().text
    with pytest.raises(UsageError, match="pinned"):
        pinned.turn("Hello", user="bo")


def test_the_environment_cannot_name_a_user(monkeypatch):
    monkeypatch.setenv("TURNKEEP_USER", "ana")
    with pytest.raises(UsageError, match="No user"):
        Memory().turn("Hello")


@pytest.mark.parametrize("order", [[{}, {"user": "ana"}], [{"user": "ana"}, {}]])
def test_the_drop_in_serves_one_way_or_the_other(remote, order):
    memory = remote()
    memory.recall(**order[0])
    with pytest.raises(UsageError, match="every call or on none"):
        memory.recall(**order[1])


def test_an_id_is_the_same_user_in_any_type(memory):
    id = uuid.uuid4()
    memory.retain("I keep bees", user=("mill", 7, id))
    assert "bees" in memory.recall(user=("mill", "7", str(id))).text
    assert memory.recall(user=f"mill,7,{id}").text == ""


def test_namespaces_keep_apps_apart(kit):
    staging = kit.build(namespace="staging")
    staging.retain("I keep bees", user="ana")
    assert staging.flush()
    assert kit.memory.recall(user="ana").text == ""
    assert "bees" in kit.build(namespace="staging").recall(user="ana").text


part = st.text("a:/\x00é ", min_size=1, max_size=3).filter(str.strip)
ids = part | st.lists(part, min_size=1, max_size=3).map(tuple)


@given(st.sets(ids, max_size=30))
def test_distinct_ids_get_distinct_scopes(distinct):
    assert len({scope_of(identity_of(id)).key for id in distinct}) == len(distinct)


def test_scope_keys_never_change():
    assert scope_of("alice", "app").key == "memscope1_wLHSaipSb-T1S9NnrdV4mRwnFwPlKVug3gJx1f5ktE4"
    key = scope_of(("acme", "alice"), "app").key
    assert key == "memscope1_D6EkrI-a_QA4JLQIj0JBDszpHDrdWuEVnbrV-4uqB_0"


def test_blocks_left_out_of_order_leave_no_user_behind(memory):
    def within(name):
        with memory.for_user(name):
            yield

    generators = [within("ana"), within("bo")]
    for _ in range(2):
        for generator in generators:
            next(generator, None)
    with pytest.raises(UsageError, match="No user"):
        memory.turn("Hello")
