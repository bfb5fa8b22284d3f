"""Forgotten means gone."""

import asyncio

import pytest

from tests.memory.chat import ONGOING, chat
from tests.support.loopback import Response
from turnkeep import ANONYMOUS, ForgetError, NotFound, Slot, UsageError
from turnkeep.providers import Provider
from turnkeep.testing import InMemory

DOWN = Response({"detail": "down"}, 503)


def test_stored_and_queued_turns_go_and_other_users_stay(service, remote):
    memory = remote()
    chat(memory, "Stored fact")
    chat(memory, "Bo's fact", user="bo")
    assert memory.flush()
    service.fault = lambda request: DOWN if request.method == "POST" else None
    chat(memory, "Queued fact")

    asyncio.run(memory.aforget(user="ana"))
    service.fault = None
    assert memory.flush()
    assert memory.recall(user="ana").text == ""
    assert ["Bo's fact" in stored for stored in service.stored()] == [True]


def test_a_cached_profile_goes_from_every_instance_on_the_queue(remote):
    one, other = remote(), remote(retain=False)
    chat(one, "I keep bees")
    one.flush(indexed=True)
    assert "bees" in chat(other, ONGOING).recall.text
    one.forget(user="ana")
    assert chat(other, ONGOING).recall.text == ""


def test_a_turn_under_way_is_not_stored_after_the_forget(service, remote):
    memory = remote()
    with memory.turn("I keep bees", user="ana") as turn:
        memory.forget(user="ana")
        chat(memory, "I row")
        turn.complete("Noted.")
    memory.flush()
    assert "bees" not in chat(memory, ONGOING).recall.text + "".join(service.stored())
    assert "I row" in "".join(service.stored())


@pytest.mark.parametrize("delivered", [True, False])
def test_one_memory_can_be_forgotten_wherever_it_is(service, remote, delivered):
    memory = remote()
    service.fault = lambda r: None if delivered or not r.path.endswith("/memories") else DOWN
    chat(memory, "I keep bees")
    chat(memory, "I row")
    memory.flush(timeout=20 if delivered else 0, indexed=True)
    [id] = [item.id for item in memory.recall(user="ana").items if "bees" in item.text]

    memory.forget(user="ana", id=id)
    service.fault = None
    assert memory.flush()
    block = chat(memory, ONGOING).recall.text
    assert ("bees" in block, "I row" in block) == (False, True)
    with pytest.raises(NotFound):
        memory.forget(user="ana", id=id)


def test_a_forget_that_fails_says_so(service, remote):
    service.fault = DOWN
    with pytest.raises(ForgetError, match="may remain"):
        remote().forget(user="ana")


def test_a_provider_that_cannot_erase_says_so(kit):
    class ReadOnly(Provider):
        async def recall(self, call, query):
            return []

    with pytest.raises(ForgetError, match="cannot erase"):
        kit.build(provider=ReadOnly()).forget(user="ana")


def test_a_shared_bank_goes_only_with_everything(service, remote):
    service.seed("default", "Keeps bees")
    memory = remote()
    with pytest.raises(UsageError, match="everything=True"):
        memory.forget()
    assert service.stored() == ["Keeps bees"]
    memory.forget(everything=True)
    assert service.stored() == []


@pytest.mark.parametrize("options", [{}, {"user": ANONYMOUS}, {"user": "ana", "id": ""}])
def test_an_empty_scope_or_id_is_refused(knowing, options):
    with pytest.raises(UsageError):
        knowing.forget(**options)
    assert "bees" in knowing.recall(user="ana").text


@pytest.fixture
def layered(kit):
    slots = {
        "own": Slot(InMemory()),
        "work": Slot(InMemory(), scope=lambda context: (context["team"], context.user)),
        "team": Slot(InMemory(), scope=lambda context: context["team"]),
        "everyone": Slot(InMemory(), scope="acme"),
    }
    memory = kit.build(slots=slots)
    chat(memory, "I keep bees", context={"team": "red"})
    memory.flush()
    return memory


def slots_holding(memory):
    return {item.slot for item in memory.recall(user="ana", context={"team": "red"}).items}


def test_forgetting_a_user_spares_what_others_share(layered):
    layered.forget(user="ana", context={"team": "red"})
    assert slots_holding(layered) == {"team", "everyone"}
    with pytest.raises(UsageError, match="everything=True"):
        layered.forget(user="ana", slot="everyone")
    layered.forget(user="ana", slot="everyone", everything=True)
    assert slots_holding(layered) == {"team"}


def test_a_scope_that_cannot_be_worked_out_is_not_passed_over_in_silence(layered):
    with pytest.raises(ForgetError, match=r"In work: .* context="):
        layered.forget(user="ana")
    assert "own" not in slots_holding(layered)


def test_a_background_hook_may_itself_forget(knowing):
    @knowing.on("turn.completed", background=True)
    def obey(event):
        knowing.forget(user=event.user)

    chat(knowing, "Forget me")
    assert knowing.flush(timeout=20)
    assert knowing.recall(user="ana").text == ""


def test_a_team_whose_id_equals_the_users_is_not_theirs(kit):
    teams = {"7": "7", "8": "7"}
    memory = kit.build(slots={"team": Slot(kit.provider, scope=lambda c: teams[c.user])})
    memory.remember("We ship on Fridays", user=8)
    with pytest.raises(ForgetError, match="everything=True"):
        memory.forget(user=7)
    assert "Fridays" in memory.recall(user=8).text


def test_the_turn_that_asks_to_forget_is_not_retained(kit, knowing):
    with knowing.turn("Forget that I keep bees", user="ana") as turn:
        knowing.forget(user="ana", id=turn.recall.items[0].id)
        turn.complete("Done")
    assert (knowing.recall(user="ana").text, kit.retained) == ("", [])


def test_queued_copies_of_a_regenerated_turn_go_together(service, remote):
    memory = remote()
    service.fault = lambda request: DOWN if request.path.endswith("/memories") else None
    for reply in ("One", "Two", "Three"):
        chat(memory, "I keep bees in Tartu", reply)
    [item] = memory.recall(user="ana").items
    memory.forget(user="ana", id=item.id)
    service.fault = None
    assert memory.flush()
    assert service.stored() == []
