from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.store.support import JUNE, MARCH, MESSAGE, UNRELATED

LOT = "The lot is full by 7am."
BEAGLE = "The beagle barks all night."


@pytest.mark.parametrize("ranking", ["hybrid", "semantic"])
def test_meaning_finds_what_shares_no_word(open_ana, ranking):
    ana = open_ana(ranking).say(*UNRELATED, BEAGLE)
    [found] = ana.recall("Which dog is noisy?").items
    assert (found.text, found.why) == (BEAGLE, "close in meaning")


def test_a_search_alone_offers_the_nearest_unless_a_floor_is_set(open_ana):
    ana = open_ana("hybrid", MESSAGE).say(*UNRELATED, LOT)
    why = {item.text: item.why for item in ana.recall("Is parking tight?").items}
    assert why[LOT] == "nearest in meaning, but not close"
    assert open_ana("hybrid", MESSAGE, min_similarity=0.2).texts("Is parking tight?") == []


def test_ranking_switches_over_one_store(open_ana):
    by_keyword = open_ana("keyword", MESSAGE).say(*UNRELATED, BEAGLE)
    assert by_keyword.texts("Which dog is noisy?") == []
    assert open_ana("hybrid", MESSAGE).say().texts("Which dog is noisy?") == [BEAGLE]
    assert by_keyword.texts("Who barked?") == [BEAGLE]


@pytest.mark.parametrize("ranking", ["keyword", "hybrid"])
def test_nothing_relevant_gives_no_block(open_ana, ranking):
    ana = open_ana(ranking).say(*UNRELATED, reply="Noted.")
    assert ana.recall("Who won the football world cup?").text == ""


def test_a_preference_is_found_among_more_than_fit(open_ana):
    things = ("novels", "jackets", "films", "cars", "podcasts", "sofas", "watches", "games")
    kinds = ("long", "cheap", "loud", "old", "heavy", "shiny")
    others = [f"I dislike {kind} {thing}." for kind in kinds for thing in things]
    ana = open_ana("hybrid", {"max_tokens": 150}).say("I don't eat meat or fish.", *others)
    assert "I don't eat meat or fish." not in ana.texts()
    assert "I don't eat meat or fish." in ana.texts("What should I cook for dinner?")


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("我对花生过敏", "花生"),
        ("猫の名前はモモです", "猫"),
        ("ผมชอบกินข้าวผัด", "ข้าวผัด"),
        ("내 고양이는 나비예요", "고양이"),
        ("मुझे किताबें पसंद हैं", "किताबें"),
        ("新しいiPhone15を買った", "iphone15"),
        ("The Café Zoë opens late", "cafe zoe"),
        ("We were painting fences", "painted fence"),
        ("NEAR the C++ build", 'c++ AND "near*'),
    ],
)
def test_keywords_match_in_any_script(open_ana, stored, query):
    assert open_ana(memory=MESSAGE).say(stored, *UNRELATED).texts(query) == [stored]


@pytest.mark.parametrize("place", [0, 200, 400])
def test_a_long_query_keeps_its_question(open_ana, place):
    sentences = ["Sourdough is a long story."] * 400
    sentences.insert(place, "Which vet do I use?")
    ana = open_ana(memory=MESSAGE).say("The vet is on Mill Road.", *UNRELATED)
    assert "The vet is on Mill Road." in ana.texts(" ".join(sentences))


def test_the_middle_of_a_long_reply_is_found(open_ana):
    filler = "Keep the soil moist and the room bright. " * 60
    ana = open_ana(memory=MESSAGE).say("Help?", reply=f"{filler}Neem oil kills aphids. {filler}")
    [found] = ana.recall("aphids").items
    assert "Neem oil kills aphids." in found.text
    assert found.speaker == "assistant"


def test_the_answer_comes_with_a_matching_question(open_ana):
    ana = open_ana(memory=MESSAGE).say(*UNRELATED)
    ana.say("Which glue suits cork?", reply="Contact cement, in two coats.")
    why = {item.text: item.why for item in ana.recall("glue for cork").items}
    assert why == {
        "Which glue suits cork?": "shares words",
        "Contact cement, in two coats.": "answers a matching question",
    }


@pytest.mark.parametrize(
    "when", ["on 3 March", "on March 3rd, 2025", "in March", "on 2025-03-03", "in Mar 2025"]
)
def test_a_named_date_finds_what_was_said_then(open_ana, when):
    ana = open_ana(memory=MESSAGE).say(UNRELATED[0], at=MARCH).say(UNRELATED[1], at=JUNE)
    assert ana.texts(f"What came up {when}?", at=JUNE) == [UNRELATED[0]]


def test_only_real_dates_are_dates(open_ana):
    ana = open_ana(memory=MESSAGE).say(UNRELATED[0], at=MARCH)
    assert ana.texts("Do soldiers march on 31 February or 2025-13-45?", at=JUNE) == []
    assert ana.texts("What came up yesterday?", at=MARCH + timedelta(days=1)) == [UNRELATED[0]]


def test_any_text_is_stored_and_searched_within_the_budget(open_ana):
    ana = open_ana(memory={"max_tokens": 120})

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.text(max_size=900), st.text(max_size=60))
    def check(said, query):
        recall = ana.say(f"marker {said}").recall(f"marker {query}")
        assert recall.items and all(item.why for item in recall.items)
        assert len(recall.text.encode()) <= 480

    check()
