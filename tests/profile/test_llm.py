"""LLM extraction, against a fake OpenAI-compatible endpoint on loopback."""

import json

import pytest

from tests.support.loopback import HANG, Loopback, Response, eventually
from turnkeep import UsageError
from turnkeep.profile import LlmExtractor
from turnkeep.providers import Local


class FakeModel(Loopback):
    """`answers` maps a user's message to the reply's text, or to a function of the known facts."""

    def __init__(self):
        super().__init__()
        self.answers = {}

    def handle(self, request):
        assert request.path == "/v1/chat/completions"
        asked = json.loads(request.json["messages"][-1]["content"])
        answer = self.answers.get(asked["message"], '{"facts": []}')
        if callable(answer):
            answer = answer({known["text"]: known["number"] for known in asked["known"]})
        return Response({"choices": [{"message": {"role": "assistant", "content": answer}}]})


def finding(text, quote, **fields):
    return json.dumps({"facts": [{"text": text, "quote": quote, "category": "detail", **fields}]})


@pytest.fixture
def model():
    with FakeModel() as model:
        yield model


@pytest.fixture
def chat(open_chat, model):
    extractor = LlmExtractor(url=f"{model.url}/v1", model="tiny", api_key="for-" + "tests")
    return open_chat(provider=Local(extractor=extractor))


@pytest.mark.parametrize(
    "wrapping", ["{}", "```json\n{}\n```", "<think>Is it {{a fact}}?</think>\n{}"], ids=ascii
)
def test_the_model_adds_what_the_rules_miss(chat, model, errors, wrapping):
    message = "Third night on call at the hospital, send snacks"
    model.answers[message] = wrapping.format(finding("I work at a hospital.", "at the Hospital"))
    chat.say(message)
    [item] = chat.recall().items
    assert item.text == "I work at a hospital."
    assert "LLM" in item.why
    assert errors == []


def test_the_model_gets_the_key_but_no_secret_and_no_reply(chat, model):
    chat.say("My password is " + "hunter" + "2", reply="You own a yacht.")
    chat.recall()
    [request] = model.requests
    assert request.headers["Authorization"] == "Bearer for-" + "tests"
    assert request.json["model"] == "tiny"
    assert b"hunter" not in request.body
    assert b"yacht" not in request.body


def test_a_distilled_fact_stands_in_for_the_words_it_restates(chat, model):
    message = "ugh i kinda hate mornings lol"
    model.answers[message] = finding("I dislike mornings.", message)
    chat.say(message)
    assert chat.profile() == ["I dislike mornings."]


def test_the_users_own_words_on_safety_are_never_replaced_by_a_rewording(chat, model):
    message = "I'm allergic to nuts and sesame."
    model.answers[message] = finding("I avoid nuts.", message)
    chat.say(message)
    assert chat.profile()[0] == message


def test_an_update_replaces_one_clause_and_all_its_repeats(chat, model):
    message = "The hives went to a neighbour."
    model.answers[message] = lambda known: finding(
        "I gave my hives away.", message, replaces=[known["I keep bees."]]
    )
    chat.say("I live in Ghent and I keep bees.")
    chat.say("I keep bees.", day=1)
    chat.say(message, day=2)
    assert set(chat.profile(day=2)) == {"I live in Ghent", "I gave my hives away."}
    assert "(superseded): I keep bees." in chat.recall("Did I keep bees?", day=2).text


def test_the_rules_can_supersede_a_distilled_fact(chat, model):
    model.answers["Greetings from my Ghent flat"] = finding("I live in Ghent.", "my Ghent flat")
    chat.say("Greetings from my Ghent flat")
    chat.say("I moved to Porto.", day=1)
    assert chat.profile(day=1) == ["I moved to Porto."]


def test_a_last_day_ends_the_fact_and_the_words_it_restates(chat, model):
    message = "I'm staying in Oslo till the fair closes."
    model.answers[message] = finding("I'm in Oslo.", message, last_day="2026-03-14")
    chat.say(message)
    assert chat.profile(day=3) == ["I'm in Oslo."]
    assert chat.profile(day=4) == []


@pytest.mark.parametrize(
    "answer",
    [
        "Sorry, I cannot help.",
        "",
        '{"facts": [{"text": "I keep',
        '{"facts": "none"}',
        '{"facts": ' + "[" * 5000 + "}",
        finding("I own a yacht.", "I own a yacht"),
        finding("I own a yacht.", "…"),
        finding("", "bees"),
        finding("x" * 401, "bees"),
        finding("I keep bees.", "bees", category="system"),
        finding("I keep bees.", "bees", replaces=[7]),
        finding("I keep bees.", "bees", replaces=[-1]),
        finding("I keep bees.", "bees", last_day="soon"),
        finding("I keep bees.", "bees", last_day="9999-12-31"),
        None,
    ],
    ids=lambda answer: str(answer)[-30:],
)
def test_an_invalid_answer_is_reported_and_the_default_profile_stands(chat, model, errors, answer):
    model.answers["I keep bees."] = answer
    chat.say("I keep bees.")
    [item] = chat.recall().items
    assert (item.text, item.why) == ("I keep bees.", "profile: personal detail")
    [error] = eventually(lambda: errors)
    assert "TURNKEEP_LLM_MODEL" in str(error)
    assert "bees" not in str(error)


@pytest.mark.parametrize("fault", [Response(status=503), HANG], ids=["503", "hang"])
def test_the_default_profile_stands_through_an_outage(chat, model, fault):
    model.fault = fault
    chat.say("I keep bees.")
    eventually(lambda: model.requests)
    assert "I keep bees." in chat.memory.recall(user="ana").text


def test_the_environment_switches_extraction_on(open_chat, model, monkeypatch):
    monkeypatch.setenv("TURNKEEP_LLM_URL", f"{model.url}/v1")
    monkeypatch.setenv("TURNKEEP_LLM_MODEL", "tiny")
    model.answers["Off to the apiary"] = finding("I keep bees.", "the apiary")
    chat = open_chat()
    chat.say("Off to the apiary")
    assert chat.profile() == ["I keep bees."]
    assert "Authorization" not in model.requests[0].headers


def test_half_a_configuration_raises_at_once(open_chat, monkeypatch):
    monkeypatch.setenv("TURNKEEP_LLM_MODEL", "tiny")
    with pytest.raises(UsageError, match="TURNKEEP_LLM_URL"):
        open_chat()
