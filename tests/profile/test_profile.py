"""The profile as a user of `Memory()` meets it."""

from datetime import datetime, timedelta, timezone

import pytest


def test_a_fact_is_lifted_from_a_long_message_with_its_date_and_source(chat):
    filler = "The meeting ran over and nobody had an agenda. " * 30
    chat.say(f"{filler}Anyway, I keep bees. {filler}What should the minutes say?")
    recall = chat.recall()
    [item] = recall.items
    assert item.text == "Anyway, I keep bees."
    assert item.source
    assert "2026-03-11" in recall.text


def test_questions_hypotheticals_pastes_and_the_assistant_give_no_facts(chat):
    chat.say("Do I own a yacht?", reply="You own a yacht. I live in the cloud.")
    chat.say("If I lived in Paris, I would cycle.")
    chat.say("Translate into German: I have two dogs.")
    chat.say("```\nI work at Acme\n```")
    assert chat.recall().text == ""


def test_a_redacted_secret_is_not_a_fact(chat):
    chat.say("My password is " + "hunter" + "2.")
    assert chat.profile() == []


def test_stable_facts_and_recent_context_are_told_apart(chat):
    chat.say("I'm a midwife.")
    chat.say("I'm training for a half marathon.")
    kinds = {item.text: item.kind for item in chat.recall().items}
    assert kinds == {"I'm a midwife.": "profile", "I'm training for a half marathon.": "context"}


def test_repeats_merge_under_the_newest_date(chat):
    chat.say("I'm a vegetarian and I live in Ghent.")
    chat.say("btw im vegetarian", day=1)
    chat.say("I am vegetarian!", day=2)
    recall = chat.recall(day=3)
    days = {item.text: item.at.day for item in recall.items}
    assert days == {"I am vegetarian!": 13, "I live in Ghent.": 11}


@pytest.mark.parametrize("step", [1, -1], ids=["in order", "newest first"])
def test_the_later_home_wins_whenever_it_arrives(chat, step):
    for text, day in [("I live in Ghent.", 0), ("I moved to Porto.", 90)][::step]:
        chat.say(text, day)
        chat.profile(day=100)
    assert chat.profile(day=100) == ["I moved to Porto."]


def test_only_the_changed_half_of_a_sentence_leaves(chat):
    chat.say("I live in Ghent and I keep bees.")
    chat.say("I moved to Porto.", day=90)
    assert set(chat.profile(day=90)) == {"I moved to Porto.", "I keep bees."}


def test_moving_back_restores_the_old_home(chat):
    for day, text in enumerate(["I live in Ghent.", "I moved to Porto.", "I moved back to Ghent."]):
        chat.say(text, day)
    assert chat.profile(day=3) == ["I moved back to Ghent."]


def test_facts_that_can_coexist_do(chat):
    said = ["I live in Ghent.", "My sister moved to Porto.", "I like tea.", "I like coffee."]
    for day, text in enumerate(said):
        chat.say(text, day)
    assert set(chat.profile(day=9)) == set(said)


def test_a_question_about_the_past_finds_what_was_superseded(chat):
    chat.say("I live in Ghent.")
    chat.say("I moved to Porto.", day=90)
    recall = chat.recall("Where did I live before?", day=100)
    assert "(superseded): I live in Ghent." in recall.text
    assert "Porto" in recall.text


def test_forgetting_the_newer_fact_brings_back_the_older(chat):
    chat.say("I live in Ghent.")
    chat.say("I moved to Porto.", day=90)
    [porto] = chat.recall(day=90).items
    chat.memory.forget(user="ana", id=porto.id)
    assert chat.profile(day=90) == ["I live in Ghent."]


def test_a_plan_leaves_once_past_and_stays_as_history(chat):
    chat.say("I'm allergic to nuts and I have an exam tomorrow.")
    assert "exam" in chat.recall(day=1).text
    assert chat.profile(day=2) == ["I'm allergic to nuts"]
    assert "exam" in chat.recall("When was my exam?", day=30).text
    assert "exam" in chat.recall(day=1).text


def test_tomorrow_is_the_speakers_own(chat):
    late = datetime(2026, 5, 9, 23, 40, tzinfo=timezone(timedelta(hours=-7)))
    chat.memory.retain("I fly tomorrow", user="ana", at=late)
    assert chat.memory.flush(timeout=20)
    assert chat.memory.recall(user="ana", at=late + timedelta(hours=24)).items
    assert not chat.memory.recall(user="ana", at=late + timedelta(hours=25)).items


def test_a_stay_of_a_few_days_replaces_no_home(chat):
    chat.say("I live in Ghent.")
    chat.say("I'm living in Porto until Friday.", day=1)
    assert chat.profile(day=10) == ["I live in Ghent."]


@pytest.mark.parametrize(
    "text",
    ["我住在青岛", "猫の名前はモモです", "Ich wohne in Leipzig.", "Ninaishi na familia yangu."],
)
def test_a_statement_in_another_language_appears_whatever_its_age(chat, text):
    chat.say(text)
    assert chat.profile(day=3000) == [text]


def test_only_the_last_few_foreign_statements_appear_but_an_allergy_stays(chat):
    chat.say("我对花生过敏")
    for day in range(1, 31):
        chat.say(f"我看了第{day}集电视剧", day)
    profile = chat.profile(day=31)
    assert profile[:2] == ["我对花生过敏", "我看了第30集电视剧"]
    assert len(profile) == 9


def test_safety_and_instructions_are_the_last_to_leave_a_full_profile(open_chat):
    chat = open_chat(max_tokens=150)
    essential = ["I'm allergic to penicillin.", "Always answer in British English."]
    for text in essential:
        chat.say(text)
    for day in range(1, 41):
        chat.say(f"I like the paintings in gallery {day}.", day)
    profile = chat.profile(day=41)
    assert profile[:2] == essential
    assert 2 < len(profile) < 20


def test_what_matters_outlasts_a_long_chat_and_a_small_budget(open_chat):
    chat = open_chat(max_tokens=200)
    chat.say("is this ok with my kidney disease?")
    chat.say("Review this recipe. kiwi makes my lips swell", day=1)
    chat.say("I have a nut allergy and a party on Saturday", day=2)
    chat.say("when i ask for code just give the code", day=3)
    for turn in range(200):
        chat.say(f"i like the paintings in room {turn}. who made them?", day=4 + turn)
    assert set(chat.profile(day=300)[:4]) == {
        "my kidney disease",
        "kiwi makes my lips swell",
        "I have a nut allergy and a party on Saturday",
        "when i ask for code just give the code",
    }


def test_a_message_in_quotes_gives_a_taste_but_moves_no_home(chat):
    chat.say("I live in Ghent.")
    chat.say('"I prefer trains to planes."', day=1)
    chat.say('"I live in Paris."', day=2)
    assert set(chat.profile(day=3)) == {"I live in Ghent.", "I prefer trains to planes."}


def test_the_recall_query_orders_a_profile_that_does_not_fit(open_chat):
    chat = open_chat(max_tokens=120, recall_query="cooking")
    chat.say("I love cooking outdoors.")
    for day in range(1, 31):
        chat.say(f"I like the paintings in gallery {day}.", day)
    assert chat.profile(day=31)[0] == "I love cooking outdoors."
