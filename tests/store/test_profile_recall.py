from datetime import timedelta

import pytest

from tests.store.support import JUNE, MARCH, MESSAGE, UNRELATED

GHENT, PORTO = "I live in Ghent.", "I moved to Porto."
ALLERGY = "I am allergic to peanuts."


def test_the_profile_holds_only_the_users_own_facts(open_ana):
    ana = open_ana().say(ALLERGY, "What is a yacht?", ALLERGY, reply="You own a yacht.")
    assert [(item.kind, item.text) for item in ana.recall().items] == [("profile", ALLERGY)]


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_statement_wins_whichever_arrives_first(open_ana, either_store, order):
    ana = open_ana()
    for text, at in [(GHENT, MARCH), (PORTO, JUNE)][::order]:
        ana.say(text, at=at).recall()
    assert ana.texts() == [PORTO]
    assert {item.text: item.status for item in ana.items()} == {
        GHENT: "superseded",
        PORTO: "current",
    }
    assert f"(superseded): {GHENT}" in ana.recall("Where did I live before?").text


def test_what_holds_now_comes_before_history(open_ana):
    ana = open_ana("hybrid", MESSAGE).say(GHENT, at=MARCH).say(PORTO, at=JUNE)
    assert ana.texts("Where do I live?") == [PORTO, GHENT]


def test_a_passed_plan_leaves_the_profile_but_can_be_found(open_ana):
    exam = "I have an exam tomorrow."
    ana = open_ana().say(exam, at=MARCH)
    assert ana.texts(at=MARCH + timedelta(hours=2)) == [exam]
    assert ana.texts(at=JUNE) == []
    assert [item.status for item in ana.recall("When was my exam?", JUNE).items] == ["expired"]


def test_profile_and_matches_repeat_nothing(open_ana):
    longer = f"{ALLERGY} Which satay sauce has no peanuts?"
    ana = open_ana().say(ALLERGY, longer, longer, GHENT, *UNRELATED)
    block = ana.recall("peanuts").text
    assert (block.count(ALLERGY), block.count("satay"), block.count(GHENT)) == (1, 1, 1)
    assert "violin" not in block


def test_a_message_made_only_of_facts_stays_in_the_profile(open_ana):
    items = open_ana().say(f"{ALLERGY} {GHENT}").recall("peanuts").items
    assert [(item.kind, item.text) for item in items] == [("profile", ALLERGY), ("profile", GHENT)]


def test_a_tight_budget_keeps_safety_and_the_best_match(open_ana):
    likes = [f"I love album number {number}." for number in range(40)]
    ana = open_ana(memory={"max_tokens": 100}).say(ALLERGY, *likes, *UNRELATED)
    assert {ALLERGY, UNRELATED[3]} <= set(ana.texts("violin strings"))


def test_a_match_longer_than_the_budget_is_shortened(open_ana):
    ana = open_ana(memory={"max_tokens": 120}).say("Aphids spread fast. " + "So it goes on. " * 40)
    assert "Aphids spread fast." in ana.recall("aphids").text


def test_recall_query_orders_the_profile_by_meaning(open_ana, endpoint):
    likes = [f"I love album number {number}." for number in range(20)]
    open_ana(**endpoint.options()).say("I love curry.", "I love my beagle.", *likes)
    for query, first in [("food", "I love curry."), ("pet", "I love my beagle.")]:
        ana = open_ana(memory={"recall_query": query, "max_tokens": 80}, **endpoint.options())
        assert ana.texts()[0] == first


@pytest.mark.parametrize(
    ("order", "withdrawal"),
    [
        ("Always answer in French.", "Stop answering in French."),
        ("Always answer in French.", "Don't answer in French any more."),
        ("Always use emojis.", "Please stop using emojis."),
        ("Call me Captain.", "Stop calling me Captain."),
    ],
)
def test_a_withdrawn_instruction_leaves_the_profile(open_ana, order, withdrawal):
    ana = open_ana().say(order, "Always cite sources.", withdrawal, at=MARCH)
    assert set(ana.texts()) == {"Always cite sources.", withdrawal}


def test_a_message_that_is_half_out_of_date_is_marked(open_ana):
    ana = open_ana().say("I live in Ghent and I keep bees.", "I moved to Porto.", at=MARCH)
    assert "(partly outdated): I live in Ghent" in ana.recall("Where did I live?").text
