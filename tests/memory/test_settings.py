from pathlib import Path

import pytest

from tests.memory.chat import chat, user
from turnkeep import Memory, UsageError


def test_an_argument_beats_a_variable_and_an_empty_one_is_unset(kit, knowing, monkeypatch):
    monkeypatch.setenv("TURNKEEP_RECALL", "false")
    monkeypatch.setenv("TURNKEEP_MAX_TOKENS", "")
    assert kit.build().recall(user="ana").text == ""
    assert "bees" in kit.build(recall="profile").recall(user="ana").text


def test_the_environment_picks_the_provider_and_folder(service, monkeypatch):
    monkeypatch.setenv("TURNKEEP_PROVIDER", "Hindsight")
    monkeypatch.setenv("TURNKEEP_DATA_DIR", "elsewhere")
    monkeypatch.setenv("HINDSIGHT_API_URL", service.url)
    with Memory() as memory:
        chat(memory, "I keep bees")
    assert len(service.stored()) == 1
    assert [path.name for path in Path().iterdir()] == ["elsewhere"]


@pytest.mark.parametrize(("variable", "role"), [("", "system"), ("user", "user")])
def test_the_drop_ins_role_yields_to_the_environment(service, remote, monkeypatch, variable, role):
    monkeypatch.setenv("TURNKEEP_ROLE", variable)
    service.seed("default", "Keeps bees")
    first = chat(remote(), [user("Hello")], user=...).messages[0]
    assert (first["role"], "Keeps bees" in first["content"]) == (role, True)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("recall", "everything"),
        ("recall_timeout", 0),
        ("recall_timeout", float("nan")),
        ("max_tokens", -1),
        ("role", "assistant"),
        ("recall_query", " "),
        ("namespace", ""),
    ],
)
def test_a_bad_option_names_itself_and_its_variable(name, value):
    with pytest.raises(UsageError, match=f"{name} .or TURNKEEP_{name.upper()}"):
        Memory(**{name: value})


@pytest.mark.parametrize("options", [{"at": "today"}, {"session": ""}, {"context": ["a"]}])
def test_a_bad_turn_argument_raises_at_once(memory, options):
    with pytest.raises(UsageError, match=next(iter(options))):
        memory.turn("Hello", user="ana", **options)
