"""Extraction and the ledger, on the labelled cases and on generated input."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.profile_quality import CASES, SAID, facts_of, scores
from turnkeep.contract import Exchange
from turnkeep.errors import Unsupported
from turnkeep.profile import Fact, Profile, asks_about_the_past, extract

STATEMENTS = [
    "I live in Ghent.",
    "I moved to Porto.",
    "I live in Ghent and I like tea.",
    "I like tea.",
    "I hate tea. I prefer coffee.",
    "I no longer live in Porto.",
    "I work at Acme, and I have an exam tomorrow.",
    "I work at Globex now.",
    "I got laid off.",
    "I'm allergic to nuts.",
    "我住在青岛",
]
PIECES = [
    *STATEMENTS,
    *[
        "I",
        "my",
        ",",
        ".",
        "?",
        '"',
        "'",
        "```",
        ":",
        "if",
        "not",
        "on",
        "31",
        "February",
        "13/13",
        "9999-12-31",
    ],
    "\n",
]

histories = st.lists(st.tuples(st.sampled_from(STATEMENTS), st.integers(0, 6)), max_size=12)
messages = st.lists(st.sampled_from(PIECES) | st.text(max_size=6), max_size=12).map(" ".join)


def on(day):
    return SAID + timedelta(days=day)


def facts_in(history):
    exchanges = (Exchange(str(n), on(day), text) for n, (text, day) in enumerate(history))
    return [fact for exchange in exchanges for fact in extract(exchange)]


@pytest.mark.parametrize("path", sorted(CASES.glob("tuning*.toml")), ids=lambda path: path.stem)
def test_the_rules_keep_their_quality_on_the_tuning_cases(path):
    measured = dict(scores(path))
    for name in ("extraction", "change", "expiry"):
        assert measured[name].recall >= 0.95, measured[name].missed
        assert measured[name].precision >= 0.97, measured[name].wrong
    assert measured["change"].wrong == measured["expiry"].wrong == []
    assert measured["  safety"].missed == []


@given(histories, st.randoms(use_true_random=False), st.integers(0, 9))
def test_a_profile_built_piecemeal_in_any_order_equals_one_built_at_once(history, random, day):
    facts = facts_in(history)
    piecemeal = Profile()
    for fact in random.sample(facts * 2, len(facts) * 2):
        piecemeal.add([fact])
        piecemeal.current(on(random.randrange(10)))
    assert piecemeal.current(on(day)) == Profile(facts).current(on(day))
    assert piecemeal.history(on(day)) == Profile(facts).history(on(day))


@given(histories)
def test_no_fact_is_ever_lost_from_history(history):
    facts = facts_in(history)
    assert {item.id for item in Profile(facts).history(on(999))} == {fact.id for fact in facts}


@given(messages)
def test_facts_are_the_users_own_words_and_survive_storage(message):
    for fact in facts_of(message):
        assert "".join(fact.text.split()) in "".join(message.split())
        assert Fact.from_json(fact.to_json()) == fact


def test_a_plan_at_the_end_of_the_calendar_is_kept():
    [fact] = facts_of("I have an exam tomorrow.", datetime.max.replace(tzinfo=UTC))
    assert fact.clauses[0].expires is None


@pytest.mark.parametrize("unit", ["a", " ", '"', "my ", "always ", "when i ", "i do not ", "'a "])
def test_a_fact_is_found_beside_a_long_odd_run(unit):
    facts = facts_of("I keep bees.\n" + unit * (100_000 // len(unit)))
    assert [fact.text for fact in facts] == ["I keep bees."]


def test_one_message_cannot_flood_the_profile():
    facts = facts_of("\n".join([*(f"I own boat {n}." for n in range(500)), "I have asthma."]))
    assert len(facts) == 64
    assert facts[-1].text == "I have asthma."


def test_a_saved_note_is_kept_whole_and_can_supersede():
    note = Exchange("note", on(1), "The user lives in Porto.", saved=True)
    profile = Profile(facts_of("I live in Ghent.") + extract(note))
    assert [item.text for item in profile.current(on(2))] == [note.user]
    profile.add(facts_of("I moved to Lyon.", on(3)))
    assert [item.text for item in profile.current(on(3))] == ["I moved to Lyon."]


def test_a_fact_from_a_newer_release_is_refused():
    [fact] = facts_of("I keep bees.")
    with pytest.raises(Unsupported, match="Upgrade"):
        Fact.from_json(fact.to_json().replace('"format":1', '"format":2'))


@pytest.mark.parametrize(
    ("question", "looks_back"),
    [("Where did I use to work?", True), ("我以前住在哪里？", True), ("Where do I work?", False)],
)
def test_questions_about_the_past_are_recognised(question, looks_back):
    assert asks_about_the_past(question) is looks_back
