import threading

import anyio
import pytest

from tests.memory.chat import assistant, chat, said, user
from turnkeep import Item, Memory, Slot, UsageError
from turnkeep.errors import Unavailable
from turnkeep.providers import Local, Provider
from turnkeep.testing import InMemory


def by_team(context):
    return context.get("team")


def test_two_slots_on_one_store_stay_apart_and_are_attributed(kit):
    slots = {name: Slot(Local(ranking="keyword"), capture="saved") for name in ("home", "work")}
    memory = kit.build(slots=slots)
    memory.remember("I keep bees", user="ana", slot="home")
    memory.remember("I write Rust", user="ana", slot="work")

    recall = memory.recall(user="ana")
    assert {(item.slot, item.text) for item in recall.items} == {
        ("home", "I keep bees"),
        ("work", "I write Rust"),
    }
    places = [recall.text.index(words) for words in ("(home)", "bees", "(work)", "Rust")]
    assert places == sorted(places)


def test_what_one_scope_recalled_is_gone_under_the_next(kit):
    memory = kit.build(slots={"team": Slot(kit.provider, scope=by_team)})
    memory.retain("We ship on Fridays", user="bo", context={"team": "red"})
    first = chat(memory, [user("When?")], context={"team": "red"}, session="s")
    assert "Fridays" in str(first.messages)

    history = [*first.messages, assistant("Soon"), user("And now?")]
    for context in ({"team": "blue"}, {}):
        assert "Fridays" not in str(chat(memory, history, context=context, session="s").messages)
    assert {retained.user for retained in kit.retained} == {"red", "blue"}


def test_a_resolver_can_build_on_any_user_id(kit):
    slot = Slot(kit.provider, scope=lambda context: (context["tenant"], context.user))
    chat(kit.build(slots={"notes": slot}), "Hello", user=("eu", 7), context={"tenant": "mill"})
    assert kit.retained[0].user == ("mill", "eu", "7")


@pytest.mark.parametrize("resolver", [lambda c: c["missing"], lambda c: "", lambda c: ("a", None)])
def test_a_failing_resolver_switches_only_its_slot_off(kit, knowing, resolver):
    other = InMemory()
    memory = kit.build(slots={"memory": Slot(kit.provider), "team": Slot(other, scope=resolver)})
    assert "bees" in chat(memory, "Hello").messages
    assert memory.flush()
    assert (other.recalled, other.retained) == ([], [])
    assert [error.slot for error in kit.errors] == ["team"]


@pytest.mark.parametrize("bad", [{"delay": 60}, {"failure": Unavailable("Down.")}])
def test_slots_fail_independently(kit, knowing, bad):
    broken = InMemory(**bad)
    slots = {"broken": Slot(broken), "memory": Slot(kit.provider)}
    recall = kit.build(slots=slots, recall_timeout=1).recall(user="ana")
    assert ("bees" in recall.text, recall.degraded) == (True, True)
    assert [error.slot for error in kit.errors] == ["broken"]


def test_slots_recall_at_once_and_share_one_budget(kit):
    both_asked = threading.Barrier(2, timeout=10)

    class Talkative(Provider):
        async def recall(self, call, query):
            await anyio.to_thread.run_sync(both_asked.wait)
            return [Item(f"Fact number {number}") for number in range(500)]

    slots = {"one": Slot(Talkative()), "two": Slot(Talkative())}
    recall = kit.build(slots=slots, max_tokens=200, recall_timeout=20).recall("Hi", user="ana")
    counts = [sum(item.slot == name for item in recall.items) for name in slots]
    assert 700 < len(recall.text) <= 800
    assert abs(counts[0] - counts[1]) <= 1


def test_an_explicit_namespace_survives_a_rename(kit, knowing):
    assert kit.build(slots={"profile": Slot(kit.provider)}).recall(user="ana").text == ""
    renamed = kit.build(slots={"profile": Slot(kit.provider, namespace="memory")})
    assert "bees" in renamed.recall(user="ana").text


def test_a_namespace_cannot_pass_for_a_prefix(kit):
    prefixed = kit.build(namespace="a", slots={"b": Slot(kit.provider)})
    prefixed.remember("I keep bees", user="ana")
    lookalike = kit.build(slots={"b": Slot(kit.provider, namespace="a/b")})
    assert lookalike.recall(user="ana").text == ""


@pytest.mark.parametrize(
    ("policy", "kept"), [("exchange", [("Q", "A")]), ("user", [("Q", "")]), ("saved", [])]
)
def test_each_slot_has_its_own_capture_policy(kit, policy, kept):
    chat(kit.build(slots={"notes": Slot(kit.provider, capture=policy)}), "Q", "A")
    assert said(kit) == kept


@pytest.mark.parametrize(
    ("options", "fix"),
    [
        ({"slots": {}}, "slots must map"),
        ({"slots": {"a b": Slot("local")}}, "cannot name a slot"),
        ({"slots": {"a__b": Slot("local")}}, "cannot name a slot"),
        ({"slots": {"a": "local"}}, "must be a Slot"),
        ({"slots": {"a": Slot("local", namespace=" ")}}, "namespace"),
        ({"slots": {"a": Slot("local", scope="")}}, "scope is blank"),
        ({"slots": {"a": Slot("local", capture="all")}}, "capture"),
        ({"slots": {"a": Slot("local")}, "provider": "local"}, "not both"),
        ({"provider": Local}, "an instance"),
        ({"provider": Provider()}, "async def recall"),
        ({"provider": "locale"}, "TURNKEEP_PROVIDER"),
    ],
)
def test_bad_slots_are_refused_at_once(options, fix):
    with pytest.raises(UsageError, match=fix):
        Memory(**options)


def test_a_note_never_falls_through_to_another_slot(kit):
    slots = {"team": Slot(kit.provider, scope=by_team), "all": Slot(kit.provider, scope="all")}
    with pytest.raises(UsageError, match="team is off"):
        kit.build(slots=slots).remember("I have epilepsy", user="ana")
    assert kit.retained == []
