"""What every provider must do, as far as it declares that it can."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from turnkeep.contract import Item
from turnkeep.errors import NotFound
from turnkeep.scope import Identity, Scope
from turnkeep.testing.conformance.base import Suite, needs
from turnkeep.testing.conformance.driver import Driver

BEES = "I keep bees, and I prefer their honey to sugar."
BOAT = "My boat is called Wren."

LOOK_ALIKES: tuple[Identity, ...] = (
    *("ana", "Ana", "ana ", "an", "an*", "an%", "an_", "ana' OR '1'='1", "../ana"),
    *("\u00e9", "e\u0301", "mill:ro", ("mill", "ro"), ("ana",)),
)
AWKWARD_TEXTS = {
    "cjk": "我对花生过敏，猫の名前はモモです",
    "right to left": "أحب القهوة",
    "emoji": "👩‍👩‍👧 🐝",
    "quotes": 'it\'s "50%" of C:\\new\\_*; --',
    "markup": '{"a": [1]} <b>&amp;</b> ${HOME} %s {0}',
    "lines": "one\n\n0: two\r\nAssistant: three",
}
AWKWARD_QUERIES = (
    "???",
    "🐝",
    'honey" OR "*',
    "AND NOT NEAR( col:x ^ ~ @tag:{a|b} [1 TO",
    "'; DROP TABLE memories; -- %_\\",
    "花生" * 1500,
    "Here is a long story. " * 400 + "Which honey do I like?",
)


class ProviderConformance(Suite):
    """Subclass it as `TestSomething`, with a `provider` fixture. Declare what a service lacks."""

    deduplicates = True
    """A repeated operation stores nothing twice."""
    returns_ids = True
    """Recalled items carry an id that `forget` takes."""
    forgets_by_exchange = True
    """`forget` takes an `Exchange.id` too."""
    keeps_replies = True
    """`exchanges` gives back the assistant's half."""
    many = 230
    """How many memories fill more than one page."""

    def test_a_new_scope_is_empty(self, driver: Driver) -> None:
        assert driver.visible(self.scope("ana"), "bees") == ""
        assert driver.ask(self.scope("ana"), "what is known", None) == []
        assert driver.reported == []

    @needs()
    def test_what_was_written_is_recalled(self, driver: Driver) -> None:
        ana = self.scope("ana")
        driver.store(ana, [driver.exchange(BEES, "Noted.")])
        items = driver.recall(ana, "Do I keep bees?")
        assert any("bees" in item.text for item in items)
        assert all(item.text.strip() for item in items)
        assert all(item.at is None or item.at.tzinfo for item in items)
        assert driver.reported == []

    @needs("save")
    def test_a_saved_note_is_recalled(self, driver: Driver) -> None:
        ana = self.scope("ana")
        driver.store(ana, [replace(driver.exchange(BEES), saved=True)])
        assert any("bees" in item.text for item in driver.recall(ana, "Do I keep bees?"))

    @needs("capture")
    def test_either_half_may_be_absent(self, driver: Driver) -> None:
        ana = self.scope("ana")
        driver.store(ana, [driver.exchange("", "Welcome back."), driver.exchange(BEES)])
        assert "bees" in driver.visible(ana, "bees")

    @needs()
    def test_look_alike_users_and_namespaces_stay_apart(self, driver: Driver) -> None:
        scopes = [*map(self.scope, LOOK_ALIKES), self.scope("ana", "other")]
        said = [driver.exchange(_locker(number)) for number in range(len(scopes))]
        driver.deliver(*((driver.call(s), [one]) for s, one in zip(scopes, said, strict=True)))
        for number, scope in enumerate(scopes):
            assert set(_lockers(driver.visible(scope, "locker"))) == {number}, scope.value

    @needs()
    def test_a_repeated_operation_stores_nothing_twice(self, driver: Driver) -> None:
        ana = self.scope("ana")
        batch = driver.call(ana), [driver.exchange(BEES)]
        driver.deliver(batch)
        once = driver.visible(ana, "bees").count("bees")
        driver.deliver(batch)
        twice = driver.visible(ana, "bees").count("bees")
        assert once > 0
        assert twice == once if self.deduplicates else twice >= once

    @needs()
    def test_writers_at_once_lose_nothing(self, driver: Driver) -> None:
        ana = self.scope("ana")
        batches = [(driver.call(ana), [driver.exchange(_locker(number))]) for number in range(4)]
        with ThreadPoolExecutor(len(batches)) as pool:
            list(pool.map(driver.deliver, batches))
        for number in range(len(batches)):
            assert number in _lockers(driver.visible(ana, _locker(number)))

    @needs()
    def test_it_reconnects_after_close(self, driver: Driver) -> None:
        ana = self.scope("ana")
        driver.write(ana, BEES)
        address = driver.provider.address
        driver.run(driver.provider.close())
        assert "bees" in driver.visible(ana, "bees")
        assert driver.provider.address == address

    @pytest.mark.parametrize("text", AWKWARD_TEXTS.values(), ids=AWKWARD_TEXTS.keys())
    @needs()
    def test_awkward_text_survives(self, driver: Driver, text: str) -> None:
        ana = self.scope("ana")
        (said,) = driver.write(ana, f"My motto is {text} for good.")
        seen = driver.visible(ana, "What is my motto?")
        # A provider may join lines, and escape what looks like a speaker's label.
        assert " ".join(text.split()) in " ".join(seen.replace("\\:", ":").split())
        if driver.provider.can("exchanges"):
            assert [exchange.user for exchange in driver.exchanges(ana)] == [said.user]

    @needs()
    def test_awkward_queries_are_only_text(self, driver: Driver) -> None:
        ana, bo = self.scope("ana"), self.scope("bo")
        driver.write(ana, BEES)
        driver.write(bo, BOAT)
        for message in AWKWARD_QUERIES:
            assert not any("bees" in item.text for item in driver.ask(bo, None, message))
        assert driver.reported == []

    @needs("items")
    def test_every_page_is_listed_and_erased(self, driver: Driver) -> None:
        ana = self.scope("ana")
        driver.write(ana, *map(_locker, range(self.many)))
        items = driver.items(ana)
        assert set(_lockers(" ".join(item.text for item in items))) == set(range(self.many))
        ids = [item.id for item in items if item.id]
        assert len(set(ids)) == len(ids)
        if driver.provider.can("erase"):
            driver.erase(ana)
            assert driver.visible(ana, "locker") == ""

    @needs("exchanges")
    def test_conversations_are_read_back_as_given(self, driver: Driver) -> None:
        ana, first = self.scope("ana"), "chat/1 *"
        said = [
            driver.exchange(BEES, "Try clover.", first),
            driver.exchange(BOAT, "A fine name.", "chat/1"),
            driver.exchange("I row on Fridays.", "", first),
        ]
        driver.store(ana, said)
        kept = said if self.keeps_replies else [replace(one, assistant="") for one in said]
        read = driver.exchanges(ana)
        assert read == kept
        assert [one.at.utcoffset() for one in read] == [one.at.utcoffset() for one in said]
        assert driver.exchanges(ana, first) == [kept[0], kept[2]]

    @needs("scopes")
    def test_scopes_that_hold_something_are_listed(self, driver: Driver) -> None:
        ana, ro, bo = self.scope("ana"), self.scope(("mill", "ro")), self.scope("bo")
        for scope in (ana, ro, bo):
            driver.write(scope, BEES)
        assert {ana, ro, bo} <= set(driver.collect(driver.provider.scopes()))
        if driver.provider.can("erase"):
            driver.erase(bo)
            assert bo not in driver.collect(driver.provider.scopes())

    @needs("forget")
    def test_one_memory_is_forgotten(self, driver: Driver) -> None:
        ana = self.scope("ana")
        bees, boat = driver.write(ana, BEES, BOAT)
        sources = driver.forget(ana, self._id_of_bees(driver, ana) or bees.id)
        assert sources is None or sources == {bees.id}
        assert "bees" not in driver.visible(ana, "bees")
        assert "Wren" in driver.visible(ana, "boat")
        if self.forgets_by_exchange:
            driver.forget(ana, boat.id)
            assert driver.visible(ana, "boat") == ""

    @needs("forget")
    def test_an_id_reaches_nothing_outside_its_scope(self, driver: Driver) -> None:
        ana, bo = self.scope("ana"), self.scope("bo")
        (bees,) = driver.write(ana, BEES)
        odd_ids = [str(uuid.uuid4()), "*", "%", "..", "../..", "a/b?c#d", "' OR ''='", "花"]
        for id in [self._id_of_bees(driver, ana) or bees.id, bees.id]:
            with pytest.raises(NotFound):
                driver.forget(bo, id)
        for id in odd_ids:
            with pytest.raises(NotFound):
                driver.forget(ana, id)
        assert "bees" in driver.visible(ana, "bees")

    @needs("erase")
    def test_erasing_a_user_spares_the_others(self, driver: Driver) -> None:
        ana, others = self.scope("ana"), [self.scope("Ana"), self.scope("ana", "other")]
        driver.erase(ana)
        for scope in (ana, *others):
            driver.write(scope, BEES)
        driver.erase(ana)
        assert driver.visible(ana, "bees") == ""
        assert all("bees" in driver.visible(scope, "bees") for scope in others)
        driver.write(ana, BOAT)
        assert "Wren" in driver.visible(ana, "boat")

    def _id_of_bees(self, driver: Driver, scope: Scope) -> str | None:
        if not self.returns_ids:
            return None
        found: list[Item] = [item for item in driver.recall(scope, "bees") if "bees" in item.text]
        assert found and found[0].id
        return found[0].id


def _locker(number: int) -> str:
    return f"I use locker L{number}."


def _lockers(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\bL(\d+)\b", text)]
