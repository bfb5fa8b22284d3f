import os
import random
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.store.support import MARCH, MESSAGE, UNRELATED
from turnkeep.scope import scope_of
from turnkeep.testing.conformance.driver import Driver

SECRET = "I am allergic to zanzibarite."


def on_disk(files="*"):
    # Read by another process: closing a file here would drop SQLite's locks on it.
    paths = [path for path in Path(".turnkeep").glob(files) if path.is_file()]
    return subprocess.check_output(["cat", os.devnull, *paths])


@pytest.mark.parametrize("whole_user", [True, False])
def test_forgotten_text_leaves_the_files(open_ana, endpoint, whole_user):
    ana = open_ana(**endpoint.options())
    # Enough around it that pages split and rows move.
    for batch in range(4):
        ana.say(*(f"Crate {batch}-{number} weighs {number} kg." for number in range(50)))
        ana.say(SECRET, reply="No zanzibarite, then. " * 300)
    ana.memory.retain("I keep bees.", user="bo")
    assert ana.say() and b"zanzibarite" in on_disk()
    ana.forget(None if whole_user else ana.recall().items[0].id)
    assert b"zanzibarite" not in on_disk()
    assert len(ana.said()) == (0 if whole_user else 200)
    assert "bees" in ana.memory.recall(user="bo").text


def test_no_copy_of_a_forgotten_user_lingers_among_the_others(open_ana, endpoint):
    rng, memory = random.Random(1), open_ana(**endpoint.options()).memory
    endpoint.dimensions = 384
    for number in range(400):
        user = rng.randrange(20)
        memory.retain(f"mark{user}x " * rng.randrange(1, 50), user=user)
        assert number % 50 < 49 or memory.flush(timeout=60)
    for user in range(20):
        assert b"mark%dx" % user in on_disk("memory.db*")
        memory.forget(user=user)
        assert b"mark%dx" % user not in on_disk("memory.db*")


def test_a_forget_elsewhere_reaches_a_warm_index(open_ana, either_store):
    here, elsewhere = open_ana().say(SECRET, *UNRELATED), open_ana()
    elsewhere.forget(here.recall("zanzibarite").items[0].id)
    assert here.texts("zanzibarite") == []
    elsewhere.forget()
    elsewhere.say(*UNRELATED[:3], "The tuba is dented.", "So is the drum.", "And the gong.")
    assert here.texts("violin or tuba") == ["The tuba is dented."]


def test_a_late_retry_does_not_bring_a_forgotten_turn_back(open_ana, either_store):
    driver, scope = Driver(open_ana().store), scope_of("ana")
    [said] = driver.write(scope, SECRET)
    driver.forget(scope, said.id)
    driver.store(scope, [said])
    assert driver.visible(scope, "zanzibarite") == ""


def test_retention_by_count_drops_the_oldest_said(open_ana, either_store):
    ana = open_ana(max_exchanges=3).say(*UNRELATED)
    ana.say(SECRET, at=MARCH).memory.retain("I keep bees.", user="bo")
    assert ana.say().said() == list(UNRELATED[1:])
    assert ana.texts("boiler zanzibarite") == []


def test_retention_by_age_also_covers_users_who_stay_away(open_ana, either_store):
    recent = datetime.now(UTC) - timedelta(days=5)
    keeps_all = open_ana().say(SECRET, at=MARCH).say(UNRELATED[0], at=recent)
    assert keeps_all.said() == [SECRET, UNRELATED[0]]
    other_app = open_ana(memory={"namespace": "other"}).say("I keep bees.", at=MARCH)
    strict = open_ana(max_age_days=30)
    strict.memory.recall(user="bo")
    assert strict.say().said() == [UNRELATED[0]]
    assert b"zanzibarite" not in on_disk("memory.db*")
    assert other_app.texts() == ["I keep bees."]
    assert open_ana(max_age_days=1).texts("boiler") == []


@pytest.mark.parametrize("seed", range(3))
def test_a_long_lived_index_finds_what_a_fresh_one_does(open_ana, endpoint, either_store, seed):
    rng, words = random.Random(seed), ("lot", "dog", "soup", "fern", "kite")
    ana = open_ana(memory=MESSAGE, max_exchanges=12, **endpoint.options())
    for step in range(25):
        items = ana.items()
        if items and rng.random() < 0.25:
            ana.forget(rng.choice([None, *(item.id for item in items)]))
        else:
            ana.say(*(f"I like {rng.choice(words)} {step}{n}." for n in range(rng.randint(1, 3))))
        word = rng.choice(words)
        assert set(ana.texts(word)) >= {text for text in ana.said() if word in text}
        assert set(ana.texts(word)) <= set(ana.said())
    assert ana.items() == open_ana().items()


@pytest.mark.parametrize(
    ("query", "said"),
    [
        (None, ["I'm fond of zebras.", "I’m fond of zebras."]),
        (None, ["I keep zebras.", "I also keep zebras."]),
        (None, ["I live in Ghent and I keep zebras.", "I keep zebras."]),
        ("zebras", ["The safe is behind the zebras."] * 3),
        ("what do zebras eat", ["I keep zebras.", "I keep zebras. What do they eat?"]),
    ],
)
@pytest.mark.parametrize("delivered", [True, False])
def test_what_is_shown_once_is_forgotten_wherever_it_was_said(open_ana, query, said, delivered):
    ana = open_ana().say("The tuba is dented.", *said[:-1], at=MARCH)
    ana.say(said[-1], flush=delivered)
    ana.forget(next(item.id for item in ana.recall(query).items if "zebras" in item.text))
    assert ana.say().said() == ["The tuba is dented."]
    assert b"zebras" not in on_disk()


def test_forgetting_one_yes_leaves_the_others(open_ana):
    ana = open_ana().say("Yes", reply="Booked Rome.").say("Yes", reply="Booked Oslo.")
    ana.forget(ana.recall("Rome").items[0].source)
    assert ana.said() == ["Yes"]
