from datetime import UTC, datetime, timedelta

import pytest

from turnkeep import Memory

WEDNESDAY = datetime(2026, 3, 11, 10, tzinfo=UTC)


class Chat:
    """One user of a `Memory`, with times given in days from a fixed Wednesday."""

    def __init__(self, memory):
        self.memory = memory

    def say(self, text, day=0, reply="Noted."):
        messages = [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
        self.memory.retain(messages, user="ana", at=WEDNESDAY + timedelta(days=day))

    def recall(self, query=None, day=0):
        assert self.memory.flush(timeout=20)
        return self.memory.recall(query, user="ana", at=WEDNESDAY + timedelta(days=day))

    def profile(self, day=0):
        return [item.text for item in self.recall(day=day).items]


@pytest.fixture
def errors():
    return []


@pytest.fixture
def open_chat(monkeypatch, errors):
    monkeypatch.setenv("TURNKEEP_RANKING", "keyword")
    opened = []

    def open_chat(**options):
        options = {
            "recall_timeout": 30,
            "on_error": lambda error, _: errors.append(error),
        } | options
        opened.append(Memory(**options))
        return Chat(opened[-1])

    yield open_chat
    for memory in opened:
        memory.close()


@pytest.fixture
def chat(open_chat, errors):
    yield open_chat()
    assert errors == []
